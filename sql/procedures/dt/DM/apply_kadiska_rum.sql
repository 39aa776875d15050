-- Replaces each hourly window that this run's batches cover. Other windows are not touched, so a reload is the same.
-- 1. List the accepted batches that cover each window, by their scope or their rows. `age` 1 is the newest.
-- 2. Take the newest batch's rows, and an older row if every newer batch rejected a row that could be its key.
-- 3. Delete the windows' rows and insert those, in one MERGE.
CREATE OR REPLACE PROCEDURE `${dt}.DM.apply_kadiska_rum`(
  p_run_id STRING, p_since TIMESTAMP, p_mode STRING, OUT p_rows INT64
)
BEGIN
  DECLARE v_first_window TIMESTAMP;

  CREATE TEMP TABLE window_batches AS
  WITH batches AS (
    SELECT batch_id, scope, extracted_at, landed_at
    FROM `${dt}.STG.V_accepted_batches`
    WHERE feed = 'kadiska_rum' AND extracted_at >= p_since
  ),
  covered AS (
    SELECT batch_id, SAFE_CAST(scope_value AS TIMESTAMP) AS window_start
    FROM batches, UNNEST(SPLIT(scope)) AS scope_value
    UNION DISTINCT
    SELECT meta_batch_id, window_start FROM `${dt}.ODS.ODS_KDK_0000_F001_F_H_rum` WHERE meta_business_date >= p_since
  )
  SELECT
    window_start, batch_id AS meta_batch_id, scope IS NULL AS is_file,
    ROW_NUMBER() OVER (same_window ORDER BY extracted_at DESC, landed_at DESC) AS age,
    COUNT(*) OVER same_window AS batch_count
  FROM covered
  INNER JOIN batches USING (batch_id)
  LEFT JOIN (
    SELECT batch_id, TRUE AS is_in_run FROM `${dt}.STG.V_job_batches` WHERE meta_run_id = p_run_id
  ) USING (batch_id)
  QUALIFY LOGICAL_OR(is_in_run) OVER same_window
  WINDOW same_window AS (PARTITION BY window_start);

  SET (v_first_window, p_rows) = (
    SELECT AS STRUCT MIN(window_start), COUNT(ods.meta_batch_id)
    FROM window_batches
    LEFT JOIN (SELECT * FROM `${dt}.ODS.ODS_KDK_0000_F001_F_H_rum` WHERE meta_business_date >= p_since) AS ods
      USING (window_start, meta_batch_id)
    WHERE age = 1
  );

  MERGE `${dt}.DM.FACT_kadiska_rum` AS fact
  USING (
    -- A key that a file repeats keeps its last row. Kadiska repeats none, but distinguishes groups that are equal
    -- here, such as an empty site and a NULL one, so those are added up.
    WITH readings AS (
      SELECT window_start, site, application, pages, requests, page_load_us, meta_business_date, meta_batch_id, age
      FROM `${dt}.ODS.ODS_KDK_0000_F001_F_H_rum`
      INNER JOIN window_batches USING (window_start, meta_batch_id)
      WHERE meta_business_date >= p_since
      QUALIFY NOT is_file
        OR ROW_NUMBER() OVER (PARTITION BY window_start, site, application, age ORDER BY meta_source_line DESC) = 1
    ),
    stored AS (
      SELECT window_start, site, application, pages, requests, page_load_ms, meta_business_date, meta_batch_id,
        batch_count
      FROM `${dt}.DM.FACT_kadiska_rum`
      INNER JOIN (SELECT DISTINCT window_start, batch_count FROM window_batches) USING (window_start)
      WHERE window_start >= v_first_window
    ),
    candidates AS (
      SELECT *, TO_JSON_STRING(STRUCT(
        CAST(window_start AS STRING) AS window_start, IFNULL(site, '') AS site, IFNULL(application, '') AS application
      )) AS key
      FROM (
        SELECT
          window_start, site, application, SUM(pages) AS pages, SUM(requests) AS requests,
          IF(
            COUNT(page_load_us) > 1,
            SAFE_DIVIDE(SUM(page_load_us * pages), SUM(IF(page_load_us IS NULL, 0, pages))),
            MAX(page_load_us)
          ) / 1000 AS page_load_ms,
          meta_business_date, meta_batch_id, age
        FROM readings
        GROUP BY window_start, site, application, meta_business_date, meta_batch_id, age
        UNION ALL
        SELECT * REPLACE (batch_count + 1 AS batch_count) FROM stored WHERE IFNULL(meta_business_date < p_since, TRUE)
      )
      QUALIFY ROW_NUMBER() OVER (PARTITION BY window_start, site, application ORDER BY age) = 1
    ),
    rejects AS (SELECT * FROM `${dt}.STG.get_rejected_keys`(p_since) WHERE feed = 'kadiska_rum'),
    kept AS (
      SELECT candidates.key
      FROM candidates
      INNER JOIN window_batches AS newer ON newer.window_start = candidates.window_start AND newer.age < candidates.age
      INNER JOIN (SELECT DISTINCT batch_id, mask FROM rejects) AS masks ON masks.batch_id = newer.meta_batch_id
      INNER JOIN rejects
        ON rejects.batch_id = masks.batch_id AND rejects.key = `${dt}.STG.mask_key`(candidates.key, masks.mask)
      GROUP BY candidates.key, candidates.age
      HAVING COUNT(DISTINCT newer.age) = candidates.age - 1
    )
    SELECT * EXCEPT (age, key), FALSE AS is_delete FROM candidates WHERE age = 1 OR key IN (SELECT key FROM kept)
    UNION ALL
    SELECT window_start, NULL, NULL, NULL, NULL, NULL, NULL, NULL, TRUE FROM (SELECT DISTINCT window_start FROM stored)
  ) AS change
  ON change.is_delete AND fact.window_start = change.window_start AND fact.window_start >= v_first_window
  WHEN MATCHED THEN DELETE
  WHEN NOT MATCHED THEN
    INSERT (window_start, site, application, pages, requests, page_load_ms, meta_business_date, meta_batch_id)
    VALUES (window_start, site, application, pages, requests, page_load_ms, meta_business_date, meta_batch_id);
  DROP TABLE window_batches;
END;
