-- Returns the decimal separator and date order of one file, and an error if it has an ambiguous value that they do
-- not resolve. p_examples has one cell for each result of classify_value. p_decimal and p_date_order are the feed's
-- settings; NULL means that the file's own unambiguous values decide.
CREATE OR REPLACE FUNCTION `${project}.STG.resolve_format`(
  p_examples ARRAY<STRUCT<class STRING, cell STRING>>, p_decimal STRING, p_date_order STRING, p_feed_file STRING
) AS ((
  SELECT AS STRUCT
    COALESCE(p_decimal, IF(comma IS NOT NULL AND point IS NULL, ',', '.')) AS decimal,
    COALESCE(p_date_order, IF(month_first IS NOT NULL AND day_first IS NULL, 'MDY', 'DMY')) AS date_order,
    CONCAT(
      COALESCE(
        `${project}.STG.describe_format_error`(
          'decimal', p_decimal, '.',
          COALESCE(ambiguous_number, IF(p_decimal IS NULL AND comma IS NULL, NULL, ambiguous_point)), point, comma
        ),
        `${project}.STG.describe_format_error`(
          'date_order', p_date_order, 'DMY', ambiguous_date, day_first, month_first
        )
      ),
      ' under [format] in ', p_feed_file, ', and load the file again.'
    ) AS error
  FROM (
    SELECT
      SUBSTR(MIN(IF(class = 'decimal', cell, NULL)), 13) AS ambiguous_number,
      SUBSTR(MIN(IF(class = 'point', cell, NULL)), 13) AS ambiguous_point,
      SUBSTR(MIN(IF(class = '.', cell, NULL)), 13) AS point,
      SUBSTR(MIN(IF(class = ',', cell, NULL)), 13) AS comma,
      SUBSTR(MIN(IF(class = 'date_order', cell, NULL)), 13) AS ambiguous_date,
      SUBSTR(MIN(IF(class = 'DMY', cell, NULL)), 13) AS day_first,
      SUBSTR(MIN(IF(class = 'MDY', cell, NULL)), 13) AS month_first
    FROM UNNEST(p_examples)
  )
));
