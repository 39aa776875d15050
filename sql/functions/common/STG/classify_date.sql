-- The date half of classify_value. p_first and p_second are the numbers that precede the year.
CREATE OR REPLACE FUNCTION `${project}.STG.classify_date`(p_first INT64, p_second INT64) RETURNS STRING AS (
  CASE
    WHEN p_first BETWEEN 13 AND 31 AND p_second BETWEEN 1 AND 12 THEN 'DMY'
    WHEN p_second BETWEEN 13 AND 31 AND p_first BETWEEN 1 AND 12 THEN 'MDY'
    WHEN p_first BETWEEN 1 AND 12 AND p_second BETWEEN 1 AND 12 AND p_first != p_second THEN 'date_order'
  END
);
