CREATE OR REPLACE VIEW `${industrial}.DM.V_assert_oee_keys`
OPTIONS (description = 'Assertion: the OEE keys that a batch wrote and that have more than one row.') AS
SELECT date, gbu, site, unit, IFNULL(cluster, '') AS cluster, COUNT(*) AS row_count
FROM `${industrial}.DM.FACT_oee_main`
GROUP BY ALL
HAVING row_count > 1 AND COUNT(meta_batch_id) > 0;
