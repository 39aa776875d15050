-- Accepts a held or reverted batch, or retries a failed one. With p_discard, drops it permanently instead.
-- The next run of the feed's plan acts on it. Idempotent.
--   CALL STG.release_batch('5f0c…', FALSE);
CREATE OR REPLACE PROCEDURE `${project}.STG.release_batch`(p_batch_id STRING, p_discard BOOL)
BEGIN
  DECLARE v_batch DEFAULT (
    SELECT AS STRUCT feed, state, is_snapshot, scope, extracted_at, landed_at
    FROM `${project}.STG.V_batches`
    WHERE batch_id = p_batch_id
  );
  IF v_batch.state IS NULL THEN
    RAISE USING MESSAGE = CONCAT('There is no batch ', p_batch_id, '. `deploy status` lists those that wait.');
  ELSEIF p_discard AND v_batch.state = 'ACCEPTED' THEN
    RAISE USING MESSAGE = CONCAT(
      'Batch ', p_batch_id, ' is accepted already. To take it out of DM, run: deploy revert ', p_batch_id
    );
  ELSEIF NOT p_discard AND v_batch.state IN ('DISCARDED', 'OUTDATED') THEN
    RAISE USING MESSAGE = CONCAT('Batch ', p_batch_id, ' is ', LOWER(v_batch.state), '. Load the data again.');
  ELSEIF NOT p_discard AND v_batch.state = 'HELD' AND v_batch.is_snapshot AND EXISTS (
    SELECT 1
    FROM `${project}.STG.V_accepted_batches`
    WHERE feed = v_batch.feed
      AND IFNULL(scope, '') = IFNULL(v_batch.scope, '')
      AND (extracted_at > v_batch.extracted_at
        OR extracted_at = v_batch.extracted_at AND landed_at > v_batch.landed_at)
  ) THEN
    RAISE USING MESSAGE = CONCAT('A newer snapshot has replaced batch ', p_batch_id, '. Nothing is left to do.');
  ELSEIF p_discard OR v_batch.state IN ('HELD', 'REVERTED', 'FAILED') THEN
    INSERT INTO `${project}.STG.batch_events` (feed, batch_id, event, recorded_at)
    VALUES (
      v_batch.feed, p_batch_id,
      CASE WHEN p_discard THEN 'DISCARDED' WHEN v_batch.state = 'FAILED' THEN 'RETRIED' ELSE 'RELEASED' END,
      CURRENT_TIMESTAMP()
    );
  END IF;
END;
