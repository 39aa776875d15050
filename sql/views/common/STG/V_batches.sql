-- A series is a sequence of batches that replace each other: one source file's versions, or one scope's snapshots.
CREATE OR REPLACE VIEW `${project}.STG.V_batches`
OPTIONS (
  description = 'One row per batch, with its state: PENDING, ACCEPTED, HELD, OUTDATED, REVERTED, FAILED or DISCARDED.'
) AS
WITH registry AS (
  SELECT
    batch_id, feed, source_name, source_size, checksum, row_count, layout, scope, cursor, is_snapshot,
    extracted_at, landed_at, uri, meta_execution_id,
    IF(is_snapshot, '', source_name) AS series_name, IF(cursor IS NULL, scope, '') AS series_scope,
    -- A file whose modification time alone changed is registered again under its id, so that it is not fetched again.
    LAST_VALUE(source_modified_at) OVER (
      PARTITION BY feed, batch_id ORDER BY landed_at ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    ) AS source_modified_at
  FROM `${project}.STG.batches`
  QUALIFY ROW_NUMBER() OVER (PARTITION BY feed, batch_id ORDER BY landed_at) = 1
)
SELECT
  batch_id, feed, source_name, source_size, source_modified_at, checksum, row_count, layout, registry.scope,
  cursor, is_snapshot, registry.extracted_at, registry.landed_at, uri, meta_execution_id,
  IFNULL(states.state, 'PENDING') AS state,
  IFNULL(states.failures, 0) AS failures,
  states.failed_at,
  states.accepted_rows,
  states.rejected_rows,
  states.meta_run_id,
  states.loaded_at,
  states.message,
  ROW_NUMBER() OVER newest_first = 1 AS is_latest_of_series,
  CASE
    WHEN states.state IN ('HELD', 'FAILED') THEN ROW_NUMBER() OVER newest_first = 1
    WHEN states.state = 'OUTDATED' THEN registry.landed_at = MAX(registry.landed_at) OVER series
    ELSE FALSE
  END AS needs_attention
FROM registry
LEFT JOIN `${project}.STG.V_batch_states` AS states USING (feed, batch_id)
WINDOW
  series AS (PARTITION BY feed, series_name, series_scope),
  newest_first AS (
    series ORDER BY IFNULL(states.state = 'REVERTED', FALSE), registry.extracted_at DESC, registry.landed_at DESC
  );
