-- Rolls back the failed step p_step of a pipeline, and decrements p_attempts_left or sets it to 0.
--   1. A conflict on the step's own lock table means that a concurrent run does the same work, unless this is a reload.
--   2. Any other transaction conflict is retried: someone else may have a transaction open on the table.
--   3. Any other error, and the last conflict, is logged and appended to p_errors.
CREATE OR REPLACE PROCEDURE `${project}.STG.handle_step_error`(
  p_run_id STRING, p_step STRING, p_mode STRING, p_message STRING, p_stack_trace STRING,
  INOUT p_attempts_left INT64, INOUT p_errors ARRAY<STRING>
)
BEGIN
  DECLARE v_error STRING DEFAULT CONCAT(p_message, '\n', p_stack_trace);

  CALL `${project}.STG.roll_back`();
  -- Scripts have no error codes, so a conflict is recognized by BigQuery's message.
  IF p_mode = 'incremental'
    AND REGEXP_CONTAINS(p_message, CONCAT(r'concurrent update against table \S*\.lock_', p_step, r'\b')) THEN
    SET p_attempts_left = 0;
  ELSEIF p_attempts_left > 1 AND p_message LIKE '%due to concurrent update%' THEN
    SET p_attempts_left = p_attempts_left - 1;
  ELSE
    SET (p_attempts_left, p_errors) = (0, ARRAY_CONCAT(p_errors, [CONCAT(p_step, ': ', v_error)]));
    INSERT INTO `${project}.STG.log_tables` (
      meta_run_id, meta_source_system, meta_step, meta_status, meta_num_lines, meta_error_lines, message, logged_at
    )
    SELECT
      p_run_id, source_system, IF(kind = 'feed', 'Staging to ODS', 'ODS to DM'), 'ERROR', 0, 0, v_error,
      CURRENT_TIMESTAMP()
    FROM `${project}.STG.V_pipeline_steps`
    WHERE name = p_step AND job_name IS NOT NULL;
  END IF;
END;
