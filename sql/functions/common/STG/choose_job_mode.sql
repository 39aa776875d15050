-- Returns the mode in which a job runs, or NULL if it has nothing to do. p_mode is the pipeline's mode. The counts are
-- of the job's inputs: all of them, those that are due, and those that must be applied again.
CREATE OR REPLACE FUNCTION `${project}.STG.choose_job_mode`(
  p_mode STRING, p_input_count INT64, p_due_count INT64, p_rebuild_count INT64
) RETURNS STRING AS (
  CASE
    WHEN p_mode != 'incremental' AND p_input_count > 0 THEN p_mode
    WHEN p_rebuild_count > 0 THEN 'reload'
    WHEN p_due_count > 0 THEN 'incremental'
  END
);
