-- Returns the rows rejected since p_since that someone can still correct, each once, from its newest delivery.
--   1. Keep the batches that are accepted, or held and not yet replaced.
--   2. Drop a batch that later ones replace: a snapshot, or every month or window of its scope.
--   3. Drop a row that a later batch rejects again. If its key is unreadable, a later version of its file drops it.
-- It reads no ODS table, so it keeps a row whose key a later incremental batch delivers. `deploy logs` drops those.
CREATE OR REPLACE TABLE FUNCTION `${project}.STG.get_open_rejects`(p_since TIMESTAMP) AS (
  WITH batches AS (
    SELECT
      feed, batch_id, is_snapshot, scope,
      ROW_NUMBER() OVER (PARTITION BY feed ORDER BY extracted_at, landed_at, batch_id) AS position,
      cursor IS NULL AND scope IS NULL
      AND ROW_NUMBER() OVER (PARTITION BY feed, source_name ORDER BY extracted_at DESC, landed_at DESC) > 1
        AS has_later_version
    FROM `${project}.STG.V_batches`
    WHERE state = 'ACCEPTED' OR state = 'HELD' AND needs_attention
  ),
  current_parts AS (
    SELECT feed, batch_id, is_snapshot, position, has_later_version
    FROM batches
    CROSS JOIN UNNEST(SPLIT(COALESCE(scope, IF(is_snapshot, '', batch_id)))) AS part
    QUALIFY position = MAX(position) OVER (PARTITION BY feed, part)
  ),
  rejects AS (
    SELECT *, IFNULL(key != '{}' AND NOT REGEXP_CONTAINS(key, r'"\w+":null'), FALSE) AS has_key
    FROM `${project}.STG.rejected_rows`
    WHERE rejected_at >= p_since AND reason != 'a totals row'
  )
  SELECT feed, batch_id, source_name, line, `column`, value, reason, key, meta_run_id, rejected_at
  FROM rejects
  INNER JOIN (SELECT DISTINCT * FROM current_parts) USING (feed, batch_id)
  WHERE is_snapshot OR has_key OR NOT has_later_version
  QUALIFY is_snapshot OR position = MAX(position) OVER (PARTITION BY feed, IF(has_key, key, raw))
);
