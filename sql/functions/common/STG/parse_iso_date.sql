-- Parses year-month-day. A two-digit year is between 1969 and 2068, as in PARSE_DATE.
CREATE OR REPLACE FUNCTION `${project}.STG.parse_iso_date`(p_text STRING) RETURNS DATE AS (
  SAFE_CAST(REGEXP_REPLACE(REGEXP_REPLACE(p_text, r'^(69|[7-9]\d)-', r'19\1-'), r'^(\d\d)-', r'20\1-') AS DATE)
);
