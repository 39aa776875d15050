-- A no-break space, as pasted from a web page, would create a duplicate key, so it becomes an ordinary space.
CREATE OR REPLACE FUNCTION `${project}.STG.parse_key`(p_text STRING) RETURNS STRING
OPTIONS (description = 'Like parse_text, but NULL for an invalid key: #N/A, or an id rounded to 1.23E+17.') AS (
  CASE
    WHEN REGEXP_CONTAINS(p_text, r'^[\w-]+$') THEN p_text
    WHEN `${project}.STG.is_spreadsheet_error`(p_text) OR REGEXP_CONTAINS(p_text, r'^\s*\d[.,]\d+E\+\d\d\s*$')
      THEN NULL
    ELSE `${project}.STG.parse_text`(REGEXP_REPLACE(p_text, r'\pZ', ' '))
  END
);
