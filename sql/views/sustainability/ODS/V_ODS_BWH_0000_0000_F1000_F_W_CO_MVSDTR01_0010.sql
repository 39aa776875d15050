-- 1. A month has the rows of its newest accepted load or, without one, Talend's rows, which have no batch.
-- 2. An older row stays if every newer load of its month rejected a row that could be it.
-- 3. An item that has moved to another month counts where it was seen last.
CREATE OR REPLACE VIEW `${sustainability}.ODS.V_ODS_BWH_0000_0000_F1000_F_W_CO_MVSDTR01_0010`
OPTIONS (description = 'The current shipment items: the newest load of each month, one row per item.') AS
WITH rejects AS (
  SELECT * FROM `${sustainability}.STG.get_rejected_keys`(TIMESTAMP '1970-01-01') WHERE feed = 'bw_shipments'
),
loads AS (
  SELECT
    calmonth, batch_id AS meta_batch_id, extracted_at, landed_at,
    ROW_NUMBER() OVER (PARTITION BY calmonth ORDER BY extracted_at DESC, landed_at DESC) - 1 AS newer_load_count
  FROM `${sustainability}.STG.V_accepted_batches`
  CROSS JOIN UNNEST(SPLIT(scope)) AS calmonth
  WHERE feed = 'bw_shipments'
),
items AS (
  SELECT ods.*, extracted_at, landed_at, COALESCE(newer_load_count, load_count, 0) AS newer_load_count
  FROM `${sustainability}.ODS.ODS_BWH_0000_0000_F1000_F_W_CO_MVSDTR01_0010` AS ods
  LEFT JOIN loads USING (calmonth, meta_batch_id)
  LEFT JOIN (SELECT calmonth, COUNT(*) AS load_count FROM loads GROUP BY calmonth) USING (calmonth)
  WHERE ods.meta_batch_id IS NULL OR extracted_at IS NOT NULL
),
kept_items AS (
  SELECT calmonth, shipment, shipment_item, items.newer_load_count, TRUE AS is_kept
  FROM items
  INNER JOIN loads USING (calmonth)
  INNER JOIN (SELECT DISTINCT batch_id, mask FROM rejects) AS masks ON masks.batch_id = loads.meta_batch_id
  INNER JOIN rejects ON rejects.batch_id = masks.batch_id
    AND rejects.key = `${sustainability}.STG.mask_key`(TO_JSON_STRING(STRUCT(shipment, shipment_item)), masks.mask)
  WHERE loads.newer_load_count < items.newer_load_count
  GROUP BY calmonth, shipment, shipment_item, items.newer_load_count
  HAVING COUNT(DISTINCT masks.batch_id) = items.newer_load_count
)
SELECT
  calmonth, shipment, shipment_item, carrier, transport_mode, origin, destination, gross_weight_kg, distance_km,
  cost, currency,
  meta_run_id, meta_execution_id, meta_business_date, meta_ods_insert_date, meta_batch_id
FROM items
LEFT JOIN kept_items USING (calmonth, shipment, shipment_item, newer_load_count)
WHERE newer_load_count = 0 OR is_kept
QUALIFY ROW_NUMBER() OVER (
  PARTITION BY shipment, shipment_item
  ORDER BY extracted_at DESC NULLS LAST, landed_at DESC, meta_ods_insert_date DESC, meta_source_line DESC
) = 1;
