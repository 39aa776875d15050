-- Adds a row to run_jobs for each of a pipeline's due steps, in one statement.
-- A run's id is get_run_id(p_call_id, name). p_started_steps lists the steps that already have their row.
CREATE OR REPLACE PROCEDURE `${project}.STG.start_runs`(
  p_call_id STRING,
  p_execution_id STRING,
  p_steps ARRAY<STRUCT<name STRING, job_name STRING, position INT64>>,
  INOUT p_started_steps ARRAY<STRING>
)
BEGIN
  INSERT INTO `${project}.STG.run_jobs` (job_name, meta_run_id, meta_execution_id, meta_start_date)
  SELECT DISTINCT
    job_name, `${project}.STG.get_run_id`(p_call_id, name), p_execution_id,
    TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL position MICROSECOND)  -- So that the runs sort in execution order.
  FROM UNNEST(p_steps)
  WHERE job_name IS NOT NULL AND name NOT IN UNNEST(p_started_steps);
  SET p_started_steps = ARRAY_CONCAT(p_started_steps, ARRAY(SELECT name FROM UNNEST(p_steps)));
END;
