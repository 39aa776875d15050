CREATE OR REPLACE FUNCTION `${project}.STG.parse_float`(p_text STRING, p_decimal STRING) RETURNS FLOAT64
OPTIONS (description = 'Like parse_number, but returns FLOAT64. NULL for NaN and Infinity.') AS (
  IF(
    p_decimal = '.' AND REGEXP_CONTAINS(p_text, r'^-?\d+(?:\.\d+)?$'),
    SAFE_CAST(p_text AS FLOAT64),
    SAFE_CAST(`${project}.STG.to_numeric_text`(p_text, p_decimal) AS FLOAT64)
  )
);
