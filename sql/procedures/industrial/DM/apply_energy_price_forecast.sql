-- Adds each issue that the fact lacks, and replaces a corrected one. A reload does the same for all of ODS.
-- 1. List the accepted files of each issue that this run has. `age` numbers them from the newest.
-- 2. Keep an older price if every newer file rejected a row that could be its period.
-- 3. Delete the issues, and insert the rows of their newest files and the kept prices.
CREATE OR REPLACE PROCEDURE `${industrial}.DM.apply_energy_price_forecast`(
  p_run_id STRING, p_since TIMESTAMP, p_mode STRING, OUT p_rows INT64
)
BEGIN
  DECLARE v_first_issue TIMESTAMP;
  DECLARE v_has_rejects BOOL;

  CREATE TEMP TABLE issue_files AS
  SELECT
    country, issued_at, meta_batch_id, rejected_rows,
    ROW_NUMBER() OVER (same_issue ORDER BY extracted_at DESC, landed_at DESC) AS age,
    COUNT(*) OVER same_issue AS file_count
  FROM (
    SELECT DISTINCT country, issued_at, meta_batch_id
    FROM `${industrial}.ODS.V_meteologica_forecasts`
    WHERE meta_business_date >= p_since
  )
  INNER JOIN `${industrial}.STG.V_accepted_batches` ON batch_id = meta_batch_id
  LEFT JOIN (
    SELECT batch_id, TRUE AS is_in_run FROM `${industrial}.STG.V_job_batches` WHERE meta_run_id = p_run_id
  ) USING (batch_id)
  QUALIFY LOGICAL_OR(is_in_run) OVER same_issue
  WINDOW same_issue AS (PARTITION BY country, issued_at);

  SET (v_first_issue, v_has_rejects) = (
    SELECT AS STRUCT MIN(issued_at), LOGICAL_OR(age = 1 AND rejected_rows > 0) FROM issue_files
  );

  IF v_has_rejects THEN
    CREATE TEMP TABLE kept_prices AS
    WITH prices AS (
      SELECT country, issued_at, period_start, period_end, price, unit, meta_business_date, meta_batch_id, age
      FROM `${industrial}.ODS.V_meteologica_forecasts`
      INNER JOIN issue_files USING (country, issued_at, meta_batch_id)
      WHERE meta_business_date >= p_since
      UNION ALL
      SELECT country, issued_at, period_start, period_end, price, unit, meta_business_date, meta_batch_id,
        file_count + 1
      FROM `${industrial}.DM.FACT_energy_price_forecast`
      INNER JOIN (SELECT DISTINCT country, issued_at, file_count FROM issue_files) USING (country, issued_at)
      WHERE issued_at >= v_first_issue AND IFNULL(meta_business_date < p_since, TRUE)
    ),
    candidates AS (
      SELECT * FROM prices
      QUALIFY ROW_NUMBER() OVER (PARTITION BY country, issued_at, period_start ORDER BY age) = 1 AND age > 1
    )
    SELECT country, issued_at, period_start, period_end, price, unit, meta_business_date, candidates.meta_batch_id
    FROM candidates
    INNER JOIN issue_files AS newer USING (country, issued_at)
    INNER JOIN `${industrial}.STG.get_rejected_keys`(p_since) AS rejects ON rejects.batch_id = newer.meta_batch_id
    WHERE newer.age < candidates.age AND IFNULL(TIMESTAMP(JSON_VALUE(key, '$.period_start')) = period_start, TRUE)
    GROUP BY
      country, issued_at, period_start, period_end, price, unit, meta_business_date, candidates.meta_batch_id,
      candidates.age
    HAVING COUNT(DISTINCT newer.age) = candidates.age - 1;
  END IF;

  DELETE FROM `${industrial}.DM.FACT_energy_price_forecast` AS fact
  WHERE fact.issued_at >= v_first_issue
    AND EXISTS (
      SELECT 1 FROM issue_files AS file WHERE file.country = fact.country AND file.issued_at = fact.issued_at
    );

  INSERT INTO `${industrial}.DM.FACT_energy_price_forecast` (
    country, issued_at, period_start, period_end, price, unit, meta_business_date, meta_batch_id
  )
  SELECT country, issued_at, period_start, period_end, price, unit, meta_business_date, meta_batch_id
  FROM `${industrial}.ODS.V_meteologica_forecasts`
  INNER JOIN issue_files USING (country, issued_at, meta_batch_id)
  -- A file that version 0.1.0 loaded can repeat a period. Its last line wins.
  LEFT JOIN (
    SELECT meta_batch_id, issued_at, period_start, MAX(meta_source_line) AS last_line
    FROM `${industrial}.ODS.V_meteologica_forecasts`
    WHERE meta_business_date >= p_since
    GROUP BY meta_batch_id, issued_at, period_start
    HAVING COUNT(*) > 1
  ) USING (meta_batch_id, issued_at, period_start)
  WHERE meta_business_date >= p_since AND age = 1 AND IFNULL(meta_source_line = last_line, TRUE);
  SET p_rows = @@row_count;
  DROP TABLE issue_files;

  IF v_has_rejects THEN
    INSERT INTO `${industrial}.DM.FACT_energy_price_forecast` (
      country, issued_at, period_start, period_end, price, unit, meta_business_date, meta_batch_id
    )
    SELECT * FROM kept_prices;
    DROP TABLE kept_prices;
  END IF;
END;
