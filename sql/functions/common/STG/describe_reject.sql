-- Describes a rejected row in one line: prices.csv line 12, price 'n/a': not a number
CREATE OR REPLACE FUNCTION `${project}.STG.describe_reject`(
  p_source_name STRING, p_line INT64, p_column STRING, p_value STRING, p_reason STRING
) RETURNS STRING AS (
  ARRAY_TO_STRING(
    [
      p_source_name, CONCAT(' line ', CAST(p_line AS STRING)), CONCAT(', ', p_column),
      CONCAT(" '", LEFT(p_value, 100), "'"), CONCAT(': ', p_reason)
    ],
    ''
  )
);
