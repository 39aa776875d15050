-- Returns p_text without its trailing time of day, if it has one.
CREATE OR REPLACE FUNCTION `${project}.STG.strip_time`(p_text STRING) RETURNS STRING AS (
  REGEXP_REPLACE(TRIM(p_text), r'[\pZ,T]+\d{1,2}[:h]\d\d.*$', '')
);
