CREATE OR REPLACE VIEW `${project}.STG.V_batch_problems`
OPTIONS (description = 'The batches that are held or did not load, each with a message that names the fix.') AS
SELECT
  feed, batch_id, state, landed_at, failed_at, needs_attention,
  CONCAT(
    source_name, IF(state = 'HELD', ' is held. ', CONCAT(' (batch ', batch_id, ') did not load: ')), message,
    CASE state
      WHEN 'HELD' THEN CONCAT(' Correct the source and load it again, or run: deploy release ', batch_id)
      WHEN 'FAILED'
        THEN CONCAT(' It is marked FAILED. Land it again, or fix the cause and run: deploy release ', batch_id)
      ELSE ' The next run retries it.'
    END
  ) AS problem
FROM `${project}.STG.V_batches`
WHERE state IN ('HELD', 'FAILED') OR state = 'PENDING' AND failures > 0;
