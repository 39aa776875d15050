-- A typed view joins on both columns, so that a file with missing or extra rows does not load.
CREATE OR REPLACE VIEW `${project}.STG.V_loadable_batches`
OPTIONS (description = 'The pending batches, under names that no source column has.') AS
SELECT
  batch_id AS meta_batch_id, row_count AS meta_row_count,
  STRUCT(feed, source_name, cursor, extracted_at, meta_execution_id) AS meta_batch
FROM `${project}.STG.V_pending_batches`;
