-- Records that the files of p_batch_ids did not load. Unless p_is_isolated, the invalid file is not known yet, so the
-- batches are marked SPLIT and retried in smaller loads. An isolated batch is marked FAILED at its third failure.
CREATE OR REPLACE PROCEDURE `${project}.STG.record_load_failure`(
  p_run_id STRING, p_batch_ids ARRAY<STRING>, p_is_isolated BOOL, p_error STRING
)
BEGIN
  INSERT INTO `${project}.STG.batch_events` (feed, batch_id, event, message, meta_run_id, recorded_at)
  SELECT
    feed, batch_id, CASE WHEN NOT p_is_isolated THEN 'SPLIT' WHEN failures < 2 THEN 'LOAD_FAILED' ELSE 'FAILED' END,
    IF(p_is_isolated, p_error, NULL), p_run_id, CURRENT_TIMESTAMP()
  FROM `${project}.STG.V_pending_batches`
  WHERE batch_id IN UNNEST(p_batch_ids);

  IF @@row_count > 0 AND p_is_isolated THEN
    INSERT INTO `${project}.STG.log_tables` (
      meta_run_id, meta_source_system, meta_step, meta_status, meta_num_lines, meta_error_lines, message, logged_at
    )
    SELECT p_run_id, source_system, 'Bucket to Staging', 'ERROR', 0, 0, problem, CURRENT_TIMESTAMP()
    FROM `${project}.STG.V_batch_problems`
    INNER JOIN `${project}.STG.V_pipeline_steps` ON name = feed
    WHERE batch_id IN UNNEST(p_batch_ids);
  END IF;
END;
