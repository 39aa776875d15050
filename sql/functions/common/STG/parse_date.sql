-- Accepted formats:
--   2024-01-31   2024/01/31   20240131   31.01.2024   31/1/24   31 Jan 2024   2024-01-31T00:00:00Z
-- A month alone (2024-01, 01/2024, Jan 2024) is its first day, as in a spreadsheet.
CREATE OR REPLACE FUNCTION `${project}.STG.parse_date`(p_text STRING, p_order STRING) RETURNS DATE
OPTIONS (description = 'Parses a date. p_order, DMY or MDY, disambiguates 01/02/2024. NULL if invalid.') AS (
  COALESCE(
    SAFE_CAST(p_text AS DATE),
    SAFE_CAST(
      REGEXP_REPLACE(
        REGEXP_REPLACE(
          `${project}.STG.strip_time`(p_text), r'^(\d{4})[/-](\d{1,2})$|^(\d{1,2})[/-](\d{4})$', r'\1\4-\2\3-1'
        ),
        r'^(\d{4})[./](\d{1,2})[./](\d{1,2})$|^((?:19|20)\d\d|9999)(\d\d)(\d\d)$', r'\1\4-\2\5-\3\6'
      ) AS DATE
    ),
    `${project}.STG.parse_numeric_date`(p_text, p_order),
    `${project}.STG.parse_numeric_date`(p_text, IF(p_order = 'DMY', 'MDY', 'DMY')),
    `${project}.STG.parse_named_date`(`${project}.STG.strip_time`(p_text))
  )
);
