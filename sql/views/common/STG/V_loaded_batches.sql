CREATE OR REPLACE VIEW `${project}.STG.V_loaded_batches`
OPTIONS (description = 'For a reload: the batches that reached ODS, in order, and whether their rejects expired.') AS
SELECT
  feed, batch_id, scope, extracted_at, landed_at, state, accepted_rows,
  ROW_NUMBER() OVER (ORDER BY extracted_at, landed_at, batch_id) AS position,
  rejected_rows > 0 AND batch_id NOT IN (SELECT batch_id FROM `${project}.STG.rejected_rows`) AS has_expired_rejects
FROM `${project}.STG.V_batch_states`
WHERE loaded_at IS NOT NULL;
