-- A batch's cursor names its watermark, the time that it reached, its basis and its chain.
-- The basis identifies the last value that a user set. Batches that were read from an earlier basis are ignored.
-- A chain is a sequence of batches that each resume where the previous one stopped. The watermark advances along it
-- up to the first batch that is not accepted. If a batch is lost or held, the loader reads its rows again.
CREATE OR REPLACE VIEW `${project}.STG.V_watermarks`
OPTIONS (description = 'One row per watermark: its value, where it is due to move, and where its loader resumes.') AS
WITH watermarks AS (
  SELECT
    watermark.meta_file_name, watermark.meta_last_process_date, watermark.meta_batch_id,
    IF(
      last_batch.reached = watermark.meta_last_process_date,
      last_batch.basis,
      CONCAT(IFNULL(CAST(watermark.meta_last_process_date AS STRING), ''), '/', IFNULL(watermark.meta_batch_id, ''))
    ) AS basis
  FROM `${project}.STG.incremental_loading` AS watermark
  LEFT JOIN `${project}.STG.V_batch_cursors` AS last_batch ON last_batch.batch_id = watermark.meta_batch_id
),
chain_batches AS (
  SELECT
    meta_file_name, basis, feed, batch_id, landed_at, cursor, reached,
    MIN(landed_at) OVER same_chain AS chain_start,
    COUNTIF(state NOT IN ('ACCEPTED', 'PENDING')) OVER same_chain > 0 AS is_broken,
    COUNTIF(state != 'ACCEPTED') OVER (same_chain ORDER BY landed_at) = 0 AS is_safe
  FROM `${project}.STG.V_batch_cursors`
  WINDOW same_chain AS (PARTITION BY meta_file_name, chain)
),
chain_ends AS (
  SELECT
    meta_file_name,
    basis,
    ARRAY_AGG(STRUCT(cursor, is_broken) ORDER BY chain_start DESC, landed_at DESC LIMIT 1)[OFFSET(0)] AS last_batch,
    ARRAY_AGG(
      IF(is_safe, STRUCT(feed, batch_id, reached, cursor), NULL) IGNORE NULLS
      ORDER BY chain_start DESC, landed_at DESC LIMIT 1
    )[SAFE_OFFSET(0)] AS safe_batch
  FROM chain_batches
  GROUP BY meta_file_name, basis
)
SELECT
  meta_file_name,
  meta_last_process_date,
  basis,
  chain_ends.last_batch.cursor AS last_cursor,
  IFNULL(chain_ends.last_batch.is_broken, FALSE) AS is_broken,
  chain_ends.safe_batch.feed,
  chain_ends.safe_batch.batch_id AS safe_batch_id,
  chain_ends.safe_batch.reached AS safe_date,
  chain_ends.safe_batch.cursor AS safe_cursor,
  IFNULL(chain_ends.safe_batch.batch_id != IFNULL(watermarks.meta_batch_id, ''), FALSE) AS is_due
FROM watermarks
LEFT JOIN chain_ends USING (meta_file_name, basis);
