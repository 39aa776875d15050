-- Only the rows of the latest snapshot count, since the others can no longer be corrected in the sheet.
CREATE OR REPLACE VIEW `${industrial}.DM.V_assert_oee_losses`
OPTIONS (description = 'Assertion: the rows whose OEE and loss ratios do not add up to 100%, within one point.') AS
WITH latest AS (
  SELECT date, gbu, site, unit, IFNULL(cluster, '') AS cluster, oee_ratio
  FROM `${industrial}.DM.FACT_oee_main`
  QUALIFY meta_business_date = MAX(meta_business_date) OVER ()
),
losses AS (
  SELECT date, gbu, site, unit, IFNULL(cluster, '') AS cluster, SUM(loss_ratio) AS loss_ratio
  FROM `${industrial}.DM.FACT_oee_losses`
  GROUP BY ALL
)
SELECT date, gbu, site, unit, cluster, oee_ratio, loss_ratio
FROM latest
INNER JOIN losses USING (date, gbu, site, unit, cluster)
WHERE ABS(oee_ratio + loss_ratio - 1) > 0.01;
