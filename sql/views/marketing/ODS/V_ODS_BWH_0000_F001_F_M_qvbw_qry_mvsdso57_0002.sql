-- 1. A month has the rows of its newest accepted load or, without one, Talend's rows, which have no batch.
-- 2. An older row stays if every newer load of its month rejected a row that could be it.
-- 3. An item that has moved to another month counts where it was seen last.
CREATE OR REPLACE VIEW `${marketing}.ODS.V_ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002`
OPTIONS (description = 'The current delivery items: the newest load of each month, one row per item.') AS
WITH rejects AS (
  SELECT * FROM `${marketing}.STG.get_rejected_keys`(TIMESTAMP '1970-01-01') WHERE feed = 'bw_deliveries'
),
loads AS (
  SELECT
    calmonth, batch_id AS meta_batch_id, extracted_at, landed_at,
    ROW_NUMBER() OVER (PARTITION BY calmonth ORDER BY extracted_at DESC, landed_at DESC) - 1 AS newer_load_count
  FROM `${marketing}.STG.V_accepted_batches`
  CROSS JOIN UNNEST(SPLIT(scope)) AS calmonth
  WHERE feed = 'bw_deliveries'
),
items AS (
  SELECT ods.*, extracted_at, landed_at, COALESCE(newer_load_count, load_count, 0) AS newer_load_count
  FROM `${marketing}.ODS.ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002` AS ods
  LEFT JOIN loads USING (calmonth, meta_batch_id)
  LEFT JOIN (SELECT calmonth, COUNT(*) AS load_count FROM loads GROUP BY calmonth) USING (calmonth)
  WHERE ods.meta_batch_id IS NULL OR extracted_at IS NOT NULL
),
kept_items AS (
  SELECT calmonth, delivery, delivery_item, items.newer_load_count, TRUE AS is_kept
  FROM items
  INNER JOIN loads USING (calmonth)
  INNER JOIN (SELECT DISTINCT batch_id, mask FROM rejects) AS masks ON masks.batch_id = loads.meta_batch_id
  INNER JOIN rejects ON rejects.batch_id = masks.batch_id
    AND rejects.key = `${marketing}.STG.mask_key`(TO_JSON_STRING(STRUCT(delivery, delivery_item)), masks.mask)
  WHERE loads.newer_load_count < items.newer_load_count
  GROUP BY calmonth, delivery, delivery_item, items.newer_load_count
  HAVING COUNT(DISTINCT masks.batch_id) = items.newer_load_count
)
SELECT
  calmonth, delivery, delivery_item, gbu, plant, ship_to, quantity, unit,
  meta_run_id, meta_execution_id, meta_business_date, meta_ods_insert_date, meta_batch_id
FROM items
LEFT JOIN kept_items USING (calmonth, delivery, delivery_item, newer_load_count)
WHERE newer_load_count = 0 OR is_kept
QUALIFY ROW_NUMBER() OVER (
  PARTITION BY delivery, delivery_item
  ORDER BY extracted_at DESC NULLS LAST, landed_at DESC, meta_ods_insert_date DESC, meta_source_line DESC
) = 1;
