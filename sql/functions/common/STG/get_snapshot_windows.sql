-- For a feed with a window_column, returns where each accepted snapshot starts. Earlier rows were trimmed, not deleted.
--   window_start  the snapshot's first value, ignoring a few that lie before latest_start: those may be mistyped.
--                 '' for an empty snapshot.
--   latest_start  the highest first value of this snapshot and all earlier ones.
CREATE OR REPLACE TABLE FUNCTION `${project}.STG.get_snapshot_windows`(p_feed STRING) AS (
  WITH counts AS (
    SELECT batch_id, value, row_count, is_first FROM `${project}.STG.V_batch_row_counts` WHERE feed = p_feed
  ),
  snapshots AS (
    SELECT
      batch_id, extracted_at, landed_at, IF(accepted_rows = 0, '', own_start) AS own_start,
      MAX(own_start) OVER by_time AS latest_start, LAG(batch_id) OVER by_time AS previous_batch_id
    FROM `${project}.STG.V_accepted_batches`
    LEFT JOIN (SELECT batch_id, value AS own_start FROM counts WHERE is_first) USING (batch_id)
    WHERE feed = p_feed
    WINDOW by_time AS (PARTITION BY scope ORDER BY extracted_at, landed_at, batch_id)
  ),
  windows AS (
    SELECT
      batch_id, previous_batch_id, extracted_at, landed_at, own_start, latest_start, MIN(value) AS lowest_value,
      IF(
        COUNTIF(value < latest_start) <= 5 AND SUM(IF(value < latest_start, row_count, 0)) * 2 <= SUM(row_count),
        MIN(IF(value >= latest_start, value, NULL)),
        own_start
      ) AS window_start
    FROM snapshots
    LEFT JOIN counts USING (batch_id)
    GROUP BY batch_id, previous_batch_id, extracted_at, landed_at, own_start, latest_start
  )
  SELECT
    batch_id, previous_batch_id, extracted_at, landed_at, window_start,
    IF(own_start != '', latest_start, NULL) AS latest_start, lowest_value < window_start AS has_outliers
  FROM windows
);
