-- Writes both OEE facts, by delete-insert on the parsed key.
-- 1. Mirror the sheet into FACT_oee_main.
-- 2. Read the losses of the rows that this has written from ODS.
-- 3. Delete the losses of those rows and of the removed keys, and insert the new ones.
CREATE OR REPLACE PROCEDURE `${industrial}.DM.apply_oee`(
  p_run_id STRING, p_since TIMESTAMP, p_mode STRING, OUT p_rows INT64
)
BEGIN
  DECLARE v_since TIMESTAMP DEFAULT TIMESTAMP '0001-01-01';

  CREATE TEMP TABLE former_keys AS
  SELECT date, gbu, site, unit, IFNULL(cluster, '') AS cluster, meta_batch_id
  FROM `${industrial}.DM.FACT_oee_main`;

  CALL `${industrial}.DM.apply_FACT_oee_main`(p_run_id, p_since, p_mode, p_rows);

  -- A corrected date can restore a row of an old snapshot, so this may precede p_since.
  IF p_mode = 'incremental' THEN
    SET v_since = (
      SELECT MIN(main.meta_business_date)
      FROM `${industrial}.DM.FACT_oee_main` AS main
      LEFT JOIN former_keys AS former
        ON former.date = main.date AND former.gbu = main.gbu AND former.site = main.site AND former.unit = main.unit
        AND former.cluster = IFNULL(main.cluster, '') AND former.meta_batch_id = main.meta_batch_id
      WHERE former.meta_batch_id IS NULL AND main.meta_batch_id IS NOT NULL
    );
  END IF;

  CREATE TEMP TABLE sheet_rows AS
  SELECT
    ods.date, ods.gbu, ods.site, ods.unit, ods.cluster, ods.meta_batch_id, ods.meta_business_date,
    [
      STRUCT(1 AS code, 'Commercial' AS name, commercial_ratio AS ratio, commercial_volume AS volume),
      (2, 'Supply', supply_ratio, supply_volume),
      (3, 'Planned stop', planned_stop_ratio, planned_stop_volume),
      (4, 'Breakdown', breakdown_ratio, breakdown_volume),
      (5, 'Speed', speed_ratio, speed_volume),
      (6, 'Quality', quality_ratio, quality_volume)
    ] AS losses
  FROM `${industrial}.ODS.ODS_FIL_0000_F001_F_H_oee` AS ods
  INNER JOIN `${industrial}.DM.FACT_oee_main` AS main
    ON main.date = ods.date AND main.gbu = ods.gbu AND main.site = ods.site AND main.unit = ods.unit
    AND IFNULL(main.cluster, '') = IFNULL(ods.cluster, '') AND main.meta_business_date = ods.meta_business_date
    AND IFNULL(main.meta_batch_id, '') = IFNULL(ods.meta_batch_id, '')
  WHERE ods.meta_business_date >= v_since
  QUALIFY ROW_NUMBER() OVER (
    PARTITION BY ods.date, ods.gbu, ods.site, ods.unit, IFNULL(ods.cluster, '') ORDER BY ods.meta_ods_insert_date DESC
  ) = 1;

  DELETE FROM `${industrial}.DM.FACT_oee_losses` AS loss
  WHERE EXISTS (
    SELECT 1
    FROM (
      SELECT date, gbu, site, unit, IFNULL(cluster, '') AS cluster FROM sheet_rows
      UNION ALL
      (
        SELECT date, gbu, site, unit, cluster FROM former_keys
        EXCEPT DISTINCT
        SELECT date, gbu, site, unit, IFNULL(cluster, '') FROM `${industrial}.DM.FACT_oee_main`
      )
    ) AS stale
    WHERE stale.date = loss.date AND stale.gbu = loss.gbu AND stale.site = loss.site AND stale.unit = loss.unit
      AND stale.cluster = IFNULL(loss.cluster, '')
  );

  INSERT INTO `${industrial}.DM.FACT_oee_losses` (
    date, gbu, site, unit, cluster, loss_code, loss_name, loss_ratio, loss_volume, meta_batch_id, meta_business_date
  )
  SELECT
    date, gbu, site, unit, cluster, loss.code, loss.name, loss.ratio, loss.volume, meta_batch_id, meta_business_date
  FROM sheet_rows
  CROSS JOIN UNNEST(losses) AS loss
  WHERE loss.ratio IS NOT NULL OR loss.volume IS NOT NULL;

  DROP TABLE former_keys;
  DROP TABLE sheet_rows;
END;
