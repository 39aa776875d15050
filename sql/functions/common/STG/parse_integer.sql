CREATE OR REPLACE FUNCTION `${project}.STG.parse_integer`(p_text STRING, p_decimal STRING) RETURNS INT64
OPTIONS (description = 'Like parse_number, but NULL if p_text has a fraction, which CAST would round.') AS (
  IF(
    REGEXP_CONTAINS(p_text, r'^-?\d+$'),
    SAFE_CAST(p_text AS INT64),
    SAFE_CAST(CAST(`${project}.STG.parse_number`(p_text, p_decimal) AS STRING) AS INT64)
  )
);
