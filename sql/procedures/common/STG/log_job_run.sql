-- Logs a successful run of a DM job. p_violation_count and p_warnings come from its assertions of severity 'warning'.
CREATE OR REPLACE PROCEDURE `${project}.STG.log_job_run`(
  p_run_id STRING, p_mode STRING, p_row_count INT64, p_violation_count INT64, p_warnings STRING
)
BEGIN
  INSERT INTO `${project}.STG.log_tables` (
    meta_run_id, meta_source_system, meta_step, meta_status, meta_num_lines, meta_error_lines, message, logged_at
  )
  VALUES (
    p_run_id, 'ODS', 'ODS to DM', 'OK', p_row_count, IFNULL(p_violation_count, 0),
    COALESCE(p_warnings, NULLIF(p_mode, 'incremental')), CURRENT_TIMESTAMP()
  );
END;
