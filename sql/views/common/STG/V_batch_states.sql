CREATE OR REPLACE VIEW `${project}.STG.V_batch_states`
OPTIONS (description = 'The state that results from the events of a batch, one row per batch that has any.') AS
WITH events AS (
  SELECT
    feed,
    batch_id,
    LOGICAL_OR(event = 'DISCARDED') AS is_discarded,
    MAX(IF(event = 'IN_ODS', recorded_at, NULL)) AS loaded_at,
    MAX(IF(event = 'HELD', recorded_at, NULL)) AS held_at,
    MAX(IF(event = 'OUTDATED', recorded_at, NULL)) AS outdated_at,
    MAX(IF(event = 'REVERTED', recorded_at, NULL)) AS reverted_at,
    MAX(IF(event IN ('HELD', 'OUTDATED', 'REVERTED', 'RELEASED', 'REQUEUED'), recorded_at, NULL)) AS decided_at,
    MAX(IF(event = 'FAILED', recorded_at, NULL)) = MAX(
      IF(event IN ('FAILED', 'RETRIED'), recorded_at, NULL)
    ) AS has_failed,
    MAX(IF(event IN ('LOAD_FAILED', 'FAILED'), recorded_at, NULL)) AS failed_at,
    COUNTIF(event IN ('LOAD_FAILED', 'FAILED')) AS failures,
    COUNTIF(event = 'SPLIT') AS splits,
    MAX(scope) AS scope,
    MAX(extracted_at) AS extracted_at,
    MAX(landed_at) AS landed_at,
    MAX(accepted_rows) AS accepted_rows,
    MAX(rejected_rows) AS rejected_rows,
    MAX(invalid_rows) AS invalid_rows,
    MAX(IF(event = 'IN_ODS', meta_run_id, NULL)) AS meta_run_id,
    MAX_BY(message, IF(message IS NULL, NULL, recorded_at)) AS message
  FROM `${project}.STG.batch_events`
  WHERE target IS NULL
  GROUP BY feed, batch_id
)
SELECT
  feed,
  batch_id,
  CASE
    WHEN is_discarded THEN 'DISCARDED'
    WHEN reverted_at = decided_at THEN 'REVERTED'
    WHEN outdated_at = decided_at THEN 'OUTDATED'
    WHEN held_at = decided_at THEN 'HELD'
    WHEN loaded_at IS NOT NULL THEN 'ACCEPTED'
    WHEN has_failed THEN 'FAILED'
    ELSE 'PENDING'
  END AS state,
  failures, splits, failed_at, scope, extracted_at, landed_at, accepted_rows, rejected_rows,
  IFNULL(invalid_rows, 0) AS invalid_rows, meta_run_id, loaded_at, message
FROM events;
