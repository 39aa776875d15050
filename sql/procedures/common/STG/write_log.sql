-- Appends a loader's runs and their steps to the log. All the steps of one run must come in one call.
CREATE OR REPLACE PROCEDURE `${project}.STG.write_log`(
  p_execution_id STRING,
  p_started_at TIMESTAMP,
  p_steps ARRAY<STRUCT<
    run_id STRING, job_name STRING, source_system STRING, step STRING, status STRING,
    num_lines INT64, error_lines INT64, message STRING
  >>
)
BEGIN
  INSERT INTO `${project}.STG.run_jobs` (job_name, meta_run_id, meta_execution_id, meta_start_date)
  SELECT DISTINCT entry.job_name, entry.run_id, p_execution_id, p_started_at
  FROM UNNEST(p_steps) AS entry;

  INSERT INTO `${project}.STG.log_tables` (
    meta_run_id, meta_source_system, meta_step, meta_status, meta_num_lines, meta_error_lines, message, logged_at
  )
  SELECT
    entry.run_id, entry.source_system, entry.step, entry.status, entry.num_lines, entry.error_lines,
    entry.message, CURRENT_TIMESTAMP()
  FROM UNNEST(p_steps) AS entry;
END;
