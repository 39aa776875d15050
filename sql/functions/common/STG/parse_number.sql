-- Examples:
--   parse_number('1 234,5', '.') = 1234.5      parse_number('85%', '.') = 0.85
--   parse_number('12.50-', '.') = -12.5        parse_number('1,234', ',') = 1.234
CREATE OR REPLACE FUNCTION `${project}.STG.parse_number`(p_text STRING, p_decimal STRING) RETURNS NUMERIC
OPTIONS (description = 'Parses a number. The separator p_decimal disambiguates 1,234. NULL if invalid.') AS (
  COALESCE(
    IF(p_decimal = '.', SAFE_CAST(p_text AS NUMERIC), NULL),
    SAFE_CAST(`${project}.STG.to_numeric_text`(p_text, p_decimal) AS NUMERIC)
  )
);
