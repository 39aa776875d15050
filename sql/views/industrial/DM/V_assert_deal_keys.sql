CREATE OR REPLACE VIEW `${industrial}.DM.V_assert_deal_keys`
OPTIONS (description = 'Assertion: the deals of the latest extract that have more than one row for a day.') AS
SELECT deal_id, delivery_date, COUNT(*) AS row_count
FROM `${industrial}.DM.FACT_irm_energy_deals_daily`
WHERE in_latest_extract AND meta_batch_id IS NOT NULL
GROUP BY deal_id, delivery_date
HAVING row_count > 1;
