-- Gives each curve and hour the prices of its newest extract. Other hours are not touched, so a reload is the same.
-- 1. Read this run's rows, and the range of their hours.
-- 2. If an extract has rejected rows, find the older prices that they could be: those are kept.
-- 3. Delete the older prices of those hours, and insert the newest.
-- 4. Put back the prices from step 2.
CREATE OR REPLACE PROCEDURE `${industrial}.DM.apply_energy_price_data`(
  p_run_id STRING, p_since TIMESTAMP, p_mode STRING, OUT p_rows INT64
)
BEGIN
  DECLARE v_from, v_to TIMESTAMP;
  DECLARE v_has_rejects BOOL;

  CREATE TEMP TABLE new_prices AS
  SELECT
    curve_kind, curve_id, TIMESTAMP_TRUNC(period_start, HOUR) AS hour_start, period_start, price, currency, unit,
    meta_batch_id, meta_business_date, batch.position, meta_source_line
  FROM `${industrial}.ODS.ODS_FIL_0000_F010_F_H_energy_prices` AS ods
  INNER JOIN `${industrial}.STG.V_job_batches` AS batch ON batch.batch_id = ods.meta_batch_id
  WHERE batch.meta_run_id = p_run_id AND meta_business_date >= p_since;

  SET (v_from, v_to, v_has_rejects) = (
    SELECT AS STRUCT
      MIN(hour_start), TIMESTAMP_ADD(MAX(hour_start), INTERVAL 1 HOUR),
      EXISTS (
        SELECT 1
        FROM `${industrial}.STG.V_accepted_batches`
        WHERE feed = 'energy_prices' AND extracted_at >= p_since AND rejected_rows > 0
      )
    FROM new_prices
  );

  IF v_has_rejects THEN
    CREATE TEMP TABLE kept_prices AS
    WITH rejects AS (SELECT * FROM `${industrial}.STG.get_rejected_keys`(p_since) WHERE feed = 'energy_prices'),
    prices AS (
      SELECT curve_kind, curve_id, period_start, price, currency, unit, meta_batch_id, meta_business_date, landed_at
      FROM `${industrial}.ODS.ODS_FIL_0000_F010_F_H_energy_prices`
      INNER JOIN `${industrial}.STG.V_accepted_batches` ON batch_id = meta_batch_id
      WHERE meta_business_date >= p_since AND period_start >= v_from AND period_start < v_to
      UNION ALL
      SELECT curve_kind, curve_id, period_start, price, currency, unit, meta_batch_id, meta_business_date, NULL
      FROM `${industrial}.DM.FACT_energy_price_data`
      WHERE IFNULL(meta_business_date < p_since, TRUE) AND period_start >= v_from AND period_start < v_to
    ),
    -- age numbers the extracts of an hour from the newest. The stored prices from before p_since come last.
    numbered AS (
      SELECT
        *, TIMESTAMP_TRUNC(period_start, HOUR) AS hour_start,
        DENSE_RANK() OVER (
          PARTITION BY curve_kind, curve_id, TIMESTAMP_TRUNC(period_start, HOUR)
          ORDER BY IF(landed_at IS NULL, NULL, meta_business_date) DESC, landed_at DESC
        ) AS age
      FROM prices
    ),
    -- The last price of each period that the newest extract of its hour lacks.
    candidates AS (
      SELECT * FROM numbered
      QUALIFY ROW_NUMBER() OVER (PARTITION BY curve_kind, curve_id, period_start ORDER BY age) = 1 AND age > 1
    )
    SELECT curve_kind, curve_id, period_start, price, currency, unit, meta_batch_id, meta_business_date
    FROM candidates
    INNER JOIN (
      SELECT DISTINCT curve_kind, curve_id, hour_start, age AS newer_age, meta_batch_id AS batch_id FROM numbered
    ) USING (curve_kind, curve_id, hour_start)
    INNER JOIN (SELECT DISTINCT batch_id, mask FROM rejects) AS masks USING (batch_id)
    INNER JOIN rejects ON rejects.batch_id = masks.batch_id AND rejects.key = `${industrial}.STG.mask_key`(
      TO_JSON_STRING(STRUCT(curve_kind, curve_id, CAST(period_start AS STRING) AS period_start)), masks.mask
    )
    WHERE newer_age < age
    GROUP BY curve_kind, curve_id, period_start, price, currency, unit, meta_batch_id, meta_business_date, age
    HAVING COUNT(DISTINCT newer_age) = age - 1;
  END IF;

  MERGE `${industrial}.DM.FACT_energy_price_data` AS fact
  USING new_prices
    ON fact.period_start >= v_from AND fact.period_start < v_to
    AND fact.curve_kind = new_prices.curve_kind AND fact.curve_id = new_prices.curve_id
    AND TIMESTAMP_TRUNC(fact.period_start, HOUR) = new_prices.hour_start
  WHEN MATCHED AND IFNULL(fact.meta_business_date <= new_prices.meta_business_date, TRUE) THEN DELETE;

  INSERT INTO `${industrial}.DM.FACT_energy_price_data` (
    curve_kind, curve_id, period_start, price, currency, unit, meta_batch_id, meta_business_date
  )
  -- Most hours have one row, and need no sorting.
  WITH shared_hours AS (
    SELECT curve_kind, curve_id, hour_start
    FROM new_prices
    GROUP BY curve_kind, curve_id, hour_start
    HAVING COUNT(*) > 1
  ),
  replaced_lines AS (
    SELECT position, meta_source_line
    FROM new_prices
    INNER JOIN shared_hours USING (curve_kind, curve_id, hour_start)
    QUALIFY position < FIRST_VALUE(position) OVER same_hour OR period_start = LAG(period_start) OVER same_hour
    WINDOW same_hour AS (
      PARTITION BY curve_kind, curve_id, hour_start ORDER BY position DESC, period_start, meta_source_line DESC
    )
  ),
  -- A late extract does not change the hours of a newer one.
  newer_hours AS (
    SELECT curve_kind, curve_id, TIMESTAMP_TRUNC(period_start, HOUR) AS hour_start
    FROM `${industrial}.DM.FACT_energy_price_data`
    WHERE period_start >= v_from AND period_start < v_to AND meta_business_date > p_since
  )
  SELECT curve_kind, curve_id, period_start, price, currency, unit, meta_batch_id, meta_business_date
  FROM new_prices
  LEFT JOIN replaced_lines USING (position, meta_source_line)
  LEFT JOIN newer_hours USING (curve_kind, curve_id, hour_start)
  WHERE replaced_lines.position IS NULL AND newer_hours.hour_start IS NULL;
  SET p_rows = @@row_count;
  DROP TABLE new_prices;

  IF v_has_rejects THEN
    MERGE `${industrial}.DM.FACT_energy_price_data` AS fact
    USING kept_prices AS kept
      ON fact.period_start >= v_from AND fact.period_start < v_to
      AND fact.curve_kind = kept.curve_kind AND fact.curve_id = kept.curve_id AND fact.period_start = kept.period_start
    WHEN NOT MATCHED THEN
      INSERT (curve_kind, curve_id, period_start, price, currency, unit, meta_batch_id, meta_business_date)
      VALUES (curve_kind, curve_id, period_start, price, currency, unit, meta_batch_id, meta_business_date);
    DROP TABLE kept_prices;
  END IF;
END;
