CREATE OR REPLACE VIEW `${project}.STG.V_accepted_batches`
OPTIONS (description = 'The batches that DM follows from: loaded, and not held, outdated, reverted or discarded.') AS
SELECT
  feed, batch_id, scope, extracted_at, landed_at, accepted_rows, rejected_rows, invalid_rows, meta_run_id, loaded_at,
  ROW_NUMBER() OVER (PARTITION BY feed, scope ORDER BY extracted_at DESC, landed_at DESC) = 1 AS is_latest_of_scope
FROM `${project}.STG.V_batch_states`
WHERE state = 'ACCEPTED';
