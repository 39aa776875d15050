CREATE OR REPLACE FUNCTION `${project}.STG.parse_local_date`(p_text STRING, p_order STRING, p_zone STRING)
RETURNS DATE
OPTIONS (description = 'Like parse_date, but a timestamp with a UTC offset gives its date in zone p_zone.') AS (
  COALESCE(SAFE_CAST(p_text AS DATE), SAFE.DATE(`${project}.STG.parse_timestamp`(p_text, p_order, p_zone), p_zone))
);
