-- Normalizes p_text for CAST with the decimal separator p_decimal or, if that is invalid, with the other one.
CREATE OR REPLACE FUNCTION `${project}.STG.to_numeric_text`(p_text STRING, p_decimal STRING) RETURNS STRING AS (
  COALESCE(
    `${project}.STG.normalize_number`(p_text, p_decimal),
    `${project}.STG.normalize_number`(p_text, IF(p_decimal = '.', ',', '.'))
  )
);
