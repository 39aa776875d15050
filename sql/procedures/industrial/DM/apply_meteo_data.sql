-- Gives each curve and instant its newest value, and the attributes of the version nearest to that instant.
-- Values that ODS does not hold are never removed, so a reload needs nothing more.
CREATE OR REPLACE PROCEDURE `${industrial}.DM.apply_meteo_data`(
  p_run_id STRING, p_since TIMESTAMP, p_mode STRING, OUT p_rows INT64
)
BEGIN
  DECLARE v_first, v_last TIMESTAMP;

  CREATE TEMP TABLE new_values AS
  SELECT curve_id, observed_at, value, meta_batch_id, meta_business_date
  FROM `${industrial}.ODS.ODS_PGS_0000_F010_F_D_vendohm_meteo_values` AS ods
  INNER JOIN `${industrial}.STG.V_job_batches` AS batch ON batch.batch_id = ods.meta_batch_id
  WHERE batch.meta_run_id = p_run_id AND meta_business_date >= p_since
  QUALIFY ROW_NUMBER() OVER (PARTITION BY curve_id, observed_at ORDER BY position DESC, meta_source_line DESC) = 1;

  SET (v_first, v_last) = (SELECT AS STRUCT MIN(observed_at), MAX(observed_at) FROM new_values);

  MERGE `${industrial}.DM.FACT_meteo_data` AS fact
  USING new_values
    ON fact.observed_at BETWEEN v_first AND v_last
    AND fact.curve_id = new_values.curve_id AND fact.observed_at = new_values.observed_at
  WHEN MATCHED AND new_values.meta_business_date >= IFNULL(fact.meta_business_date, TIMESTAMP '0001-01-01') THEN
    UPDATE SET
      value = new_values.value, meta_batch_id = new_values.meta_batch_id,
      meta_business_date = new_values.meta_business_date
  WHEN NOT MATCHED THEN
    INSERT (curve_id, observed_at, value, meta_batch_id, meta_business_date)
    VALUES (curve_id, observed_at, value, meta_batch_id, meta_business_date);
  SET p_rows = @@row_count;
  DROP TABLE new_values;

  -- A new version can be the nearest one to a value of any age.
  IF p_mode != 'incremental' OR EXISTS (
    SELECT 1 FROM `${industrial}.STG.V_job_batches` WHERE meta_run_id = p_run_id AND feed != 'vendohm_meteo_values'
  ) THEN
    SET (v_first, v_last) = (TIMESTAMP '0001-01-01', TIMESTAMP '9999-12-31');
  END IF;

  UPDATE `${industrial}.DM.FACT_meteo_data` AS fact
  SET
    meteo_info_key = info.surrogate_key, name = info.name, database_name = info.database_name,
    lc_group = info.lc_group, asset_class = info.asset_class, asset_sub_class = info.asset_sub_class,
    asset_type = info.asset_type, capacity_unit = info.capacity_unit, commodity = info.commodity,
    curve_publishing = info.curve_publishing, curve_type = info.curve_type, hub = info.hub, market = info.market,
    object_type = info.object_type, owner = info.owner, region = info.region, unit = info.unit,
    volume_unit = info.volume_unit
  FROM (
    SELECT DISTINCT stored.curve_id, stored.observed_at, spans.* EXCEPT (curve_id)
    FROM `${industrial}.DM.FACT_meteo_data` AS stored
    LEFT JOIN `${industrial}.DM.V_DIM_meteo_info_spans` AS spans
      ON spans.curve_id = stored.curve_id
      AND stored.observed_at >= spans.applies_from AND stored.observed_at < spans.applies_to
    WHERE stored.observed_at BETWEEN v_first AND v_last
      AND (stored.meteo_info_key IS DISTINCT FROM spans.surrogate_key
        OR p_mode != 'incremental' AND spans.surrogate_key IS NOT NULL)
  ) AS info
  WHERE fact.observed_at BETWEEN v_first AND v_last
    AND info.curve_id = fact.curve_id AND info.observed_at = fact.observed_at;
END;
