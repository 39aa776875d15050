CREATE OR REPLACE VIEW `${project}.STG.V_batch_cursors`
OPTIONS (description = 'The fields of each batch cursor. A batch has the changes from start_date to reached.') AS
WITH cursors AS (
  SELECT
    feed, batch_id, landed_at, state, cursor,
    JSON_VALUE(cursor, '$.watermark') AS meta_file_name,
    JSON_VALUE(cursor, '$.basis') AS basis,
    JSON_VALUE(cursor, '$.chain') AS chain,
    TIMESTAMP_SECONDS(SAFE_CAST(JSON_VALUE(cursor, '$.origin') AS INT64)) AS origin,
    SAFE_CAST(JSON_VALUE(cursor, '$.reached') AS TIMESTAMP) AS reached
  FROM `${project}.STG.V_batches`
  WHERE cursor IS NOT NULL
)
SELECT
  feed, batch_id, landed_at, state, cursor, meta_file_name, basis, chain, reached,
  COALESCE(LAG(reached) OVER (PARTITION BY meta_file_name, chain ORDER BY landed_at), origin) AS start_date
FROM cursors;
