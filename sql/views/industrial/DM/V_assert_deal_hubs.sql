CREATE OR REPLACE VIEW `${industrial}.DM.V_assert_deal_hubs`
OPTIONS (description = 'Assertion: the deals of the latest extract whose hub the loaded hubs sheet lacks.') AS
SELECT DISTINCT deal_id, hub
FROM `${industrial}.DM.FACT_irm_energy_deals_daily`
LEFT JOIN (SELECT hub, TRUE AS is_known FROM `${industrial}.DM.DIM_irm_hubs`) USING (hub)
WHERE in_latest_extract AND hub IS NOT NULL AND is_known IS NULL
  AND EXISTS (SELECT 1 FROM `${industrial}.DM.DIM_irm_hubs`);
