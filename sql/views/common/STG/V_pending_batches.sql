CREATE OR REPLACE VIEW `${project}.STG.V_pending_batches`
OPTIONS (description = 'The batches that are landed and wait to be loaded, one row per batch.') AS
SELECT
  feed, batch_id, source_name, row_count, layout, batches.scope, cursor, is_snapshot, batches.extracted_at,
  batches.landed_at, uri, meta_execution_id, IFNULL(failures, 0) AS failures, IFNULL(splits, 0) AS splits, failed_at
FROM `${project}.STG.batches` AS batches
LEFT JOIN `${project}.STG.V_batch_states` USING (feed, batch_id)
WHERE IFNULL(state, 'PENDING') = 'PENDING'
QUALIFY ROW_NUMBER() OVER (PARTITION BY feed, batch_id ORDER BY batches.landed_at) = 1;
