CREATE OR REPLACE FUNCTION `${project}.STG.parse_json`(p_text STRING) RETURNS JSON
OPTIONS (description = 'Parses JSON. NULL if p_text is invalid, or has an integer that would be rounded.') AS (
  -- Only a fraction may be rounded to FLOAT64: a number with 19 integer digits or more may be an id.
  IF(
    REGEXP_CONTAINS(REGEXP_REPLACE(p_text, r'"(?:[^"\\]|\\.)*"', ''), r'(?:^|[^\d.])\d{19}'),
    SAFE.PARSE_JSON(p_text, wide_number_mode => 'exact'),
    SAFE.PARSE_JSON(p_text, wide_number_mode => 'round')
  )
);
