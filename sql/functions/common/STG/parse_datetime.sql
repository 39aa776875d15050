CREATE OR REPLACE FUNCTION `${project}.STG.parse_datetime`(p_text STRING, p_order STRING) RETURNS DATETIME
OPTIONS (description = 'Parses a date and a time without a zone. The time defaults to midnight.') AS (
  DATETIME(
    `${project}.STG.parse_date`(p_text, p_order),
    `${project}.STG.parse_time`(IFNULL(REGEXP_EXTRACT(p_text, r'[\pZ,T](\d{1,2}[:h]\d\d.*)$'), '0:00'))
  )
);
