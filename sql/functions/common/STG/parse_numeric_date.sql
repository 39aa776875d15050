-- Parses a numeric date with the year last, in p_order: DMY or MDY. NULL if it is invalid in that order.
CREATE OR REPLACE FUNCTION `${project}.STG.parse_numeric_date`(p_text STRING, p_order STRING) RETURNS DATE AS (
  `${project}.STG.parse_iso_date`(
    REGEXP_REPLACE(
      REGEXP_EXTRACT(`${project}.STG.strip_time`(p_text), r'^\d{1,2}[./ -]\d{1,2}[./ -](?:\d{4}|\d\d)$'),
      r'(\d+)\D(\d+)\D(\d+)',
      IF(p_order = 'DMY', r'\3-\2-\1', r'\3-\1-\2')
    )
  )
);
