-- Raises one error if a step of p_pipeline failed (p_errors), a file failed since p_started_at, or a batch is held.
CREATE OR REPLACE PROCEDURE `${project}.STG.finish_pipeline`(
  p_pipeline STRING, p_started_at TIMESTAMP, p_errors ARRAY<STRING>
)
BEGIN
  DECLARE v_message STRING DEFAULT ARRAY_TO_STRING(ARRAY_CONCAT(p_errors, ARRAY(
    SELECT CONCAT(feed, ': ', problem)
    FROM `${project}.STG.V_batch_problems`
    INNER JOIN `${project}.STG.V_pipeline_steps` ON name = feed
    WHERE pipeline = p_pipeline AND IF(state = 'HELD', needs_attention, failed_at >= p_started_at)
    ORDER BY position, landed_at
  )), '\n');
  IF v_message != '' THEN
    RAISE USING MESSAGE = v_message;
  END IF;
END;
