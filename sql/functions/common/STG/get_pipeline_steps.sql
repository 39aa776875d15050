-- Returns the steps of one run of p_pipeline: one row for each load of pending batches, then one for each other step.
-- A step that is not due here may still have a backlog, which the caller checks.
-- A batch that has failed since p_started_at waits for the next run. So does a feed that p_failed_loads lists 30 times,
-- because failures count against BigQuery's quota of 1,500 loads per table and day.
CREATE OR REPLACE TABLE FUNCTION `${project}.STG.get_pipeline_steps`(
  p_pipeline STRING, p_mode STRING, p_started_at TIMESTAMP, p_failed_loads ARRAY<STRING>
) AS (
  WITH steps AS (SELECT * FROM `${project}.STG.V_pipeline_steps` WHERE pipeline = p_pipeline),
  pending AS (
    -- One LOAD DATA takes 1,024 files, so that their URIs fit in a variable, or 256 snapshots. After a failure it takes
    -- 32, then 1, which isolates the invalid files. A batch that has failed alone goes last.
    SELECT
      feed, batch_id, uri, layout, row_count, failures,
      CASE WHEN failures > 0 OR splits > 1 THEN 1 WHEN splits = 1 THEN 32 WHEN is_snapshot THEN 256 ELSE 1024 END
        AS size,
      ROW_NUMBER() OVER (PARTITION BY feed ORDER BY failures, extracted_at, landed_at, batch_id) AS position
    FROM `${project}.STG.V_pending_batches`
    WHERE IFNULL(failed_at < p_started_at, TRUE)
      AND feed IN (SELECT name FROM steps)
      AND feed NOT IN (SELECT name FROM UNNEST(p_failed_loads) AS name GROUP BY name HAVING COUNT(*) >= 30)
  ),
  -- position - group_position is constant over consecutive batches that have the same layout and size.
  grouped AS (
    SELECT pending.*, ROW_NUMBER() OVER (PARTITION BY feed, layout, size ORDER BY position) AS group_position
    FROM pending
  ),
  loads AS (
    SELECT
      feed, layout, ARRAY_AGG(batch_id) AS batch_ids, ARRAY_AGG(uri) AS uris, SUM(row_count) AS row_count,
      MIN(position) AS load_position
    FROM grouped
    GROUP BY feed, layout, size, position - group_position, DIV(group_position - 1, size)
  )
  SELECT
    name, job_name, position, triggers, max_attempts, load_position, layout, batch_ids, uris, row_count,
    loads.feed IS NOT NULL OR is_unconditional OR kind = 'job' AND p_mode != 'incremental'
    OR name IN (
      SELECT name FROM steps, UNNEST(triggers) AS feed WHERE kind != 'feed' AND feed IN (SELECT feed FROM loads)
    ) AS is_due
  FROM steps
  LEFT JOIN loads ON loads.feed = steps.name
);
