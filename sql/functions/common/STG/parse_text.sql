CREATE OR REPLACE FUNCTION `${project}.STG.parse_text`(p_text STRING) RETURNS STRING
OPTIONS (description = 'Trims leading and trailing whitespace. NULL if the result is empty.') AS (
  NULLIF(TRIM(p_text), '')
);
