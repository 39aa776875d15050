-- Returns those of the accepted batches p_batch_ids that must be quarantined, with the event and the reason:
--   OUTDATED  a snapshot that was loaded after a newer one
--   HELD      all of its rows are rejected, or over 20% and more than 5; or it replaces a snapshot or a month, and
--             is empty or loses more than 5 rows and over max_loss_ratio of them
-- Each batch is compared with the accepted one before it, so of several that lose rows only the first is returned.
CREATE OR REPLACE TABLE FUNCTION `${project}.STG.find_invalid_batches`(p_feed STRING, p_batch_ids ARRAY<STRING>) AS (
  WITH batches AS (
    SELECT
      batch_id, scope, accepted_rows, invalid_rows, is_snapshot, has_window, max_loss_ratio,
      batch_id IN UNNEST(p_batch_ids) AS is_new,
      ROW_NUMBER() OVER (ORDER BY extracted_at, landed_at, batch_id) AS position,
      MIN(loaded_at) OVER (PARTITION BY scope ORDER BY extracted_at DESC, landed_at DESC) < loaded_at AS is_late
    FROM `${project}.STG.V_accepted_batches`
    INNER JOIN `${project}.STG.V_pipeline_steps` ON name = feed
    WHERE feed = p_feed
  ),
  counts AS (
    SELECT batch_id, value, row_count FROM `${project}.STG.V_batch_row_counts` WHERE feed = p_feed
  ),
  -- A part is what a batch replaces: a whole snapshot, or one month. Rows that no batch wrote have the batch_id ''.
  parts AS (
    SELECT
      batch_id, position, part, IF(is_snapshot, accepted_rows, IFNULL(counts.row_count, 0)) AS row_count,
      LAG(batch_id, 1, '') OVER (PARTITION BY part ORDER BY position) AS previous_batch_id,
      LAG(accepted_rows) OVER (PARTITION BY part ORDER BY position) AS previous_total
    FROM (SELECT batches.*, part FROM batches, UNNEST(IF(is_snapshot, [IFNULL(scope, '')], SPLIT(scope))) AS part)
    LEFT JOIN (SELECT batch_id, value AS part, row_count FROM counts) AS counts USING (batch_id, part)
  ),
  comparisons AS (
    SELECT
      parts.batch_id, part, parts.row_count,
      CASE
        WHEN NOT is_snapshot THEN SUM(IF(previous.value = part, previous.row_count, 0))
        WHEN has_window AND COUNT(previous.value) > 0
          THEN SUM(IF(previous.value >= window_start, previous.row_count, 0))
        ELSE previous_total
      END AS previous_rows
    FROM parts
    INNER JOIN batches USING (batch_id)
    LEFT JOIN `${project}.STG.get_snapshot_windows`(p_feed) AS windows USING (batch_id)
    LEFT JOIN counts AS previous ON previous.batch_id = parts.previous_batch_id
    WHERE is_new
    GROUP BY parts.batch_id, part, parts.row_count, is_snapshot, has_window, previous_total
  ),
  losses AS (
    SELECT
      batch_id,
      MIN(FORMAT(
        'It has %d valid %s%s, and would replace %d.', row_count, IF(row_count = 1, 'row', 'rows'),
        IF(part = '', '', CONCAT(' for ', part)), previous_rows
      )) AS loss
    FROM comparisons
    INNER JOIN batches USING (batch_id)
    WHERE max_loss_ratio IS NOT NULL AND (
      row_count = 0 AND previous_rows > 0 OR previous_rows - row_count > GREATEST(5, previous_rows * max_loss_ratio)
    )
    GROUP BY batch_id
  ),
  reasons AS (
    SELECT
      batch_id, position, loss, IF(is_snapshot AND is_late, 'OUTDATED', 'HELD') AS event,
      CASE
        WHEN is_snapshot AND is_late THEN 'A newer snapshot was applied before it, so it stays in ODS only.'
        WHEN accepted_rows = 0 AND invalid_rows > 0 THEN 'All of its rows are rejected.'
        WHEN invalid_rows > 5 AND invalid_rows * 4 > accepted_rows
          THEN FORMAT('%d of its %d rows are rejected.', invalid_rows, invalid_rows + accepted_rows)
        WHEN accepted_rows = 0 AND is_snapshot AND max_loss_ratio IS NOT NULL THEN 'It is empty.'
      END AS reason
    FROM batches
    LEFT JOIN losses USING (batch_id)
    WHERE is_new
  )
  SELECT batch_id, event, COALESCE(reason, loss) AS reason
  FROM reasons
  WHERE COALESCE(reason, loss) IS NOT NULL
  QUALIFY reasons.reason IS NOT NULL OR position = MIN(position) OVER ()
);
