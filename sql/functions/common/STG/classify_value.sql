-- Returns what the cell p_text shows about p_setting, which is 'decimal' or 'date_order':
--   '.', ',', 'DMY' or 'MDY'   it is valid only under that value of the setting
--   'decimal' or 'date_order'  it is ambiguous, as 1,234 and 01/02/2024 are
--   'point'                    it is ambiguous, but has a decimal point by default, as 1.234 does
--   NULL                       it shows nothing
CREATE OR REPLACE FUNCTION `${project}.STG.classify_value`(p_setting STRING, p_text STRING) RETURNS STRING AS (
  CASE
    WHEN p_setting = 'date_order' THEN `${project}.STG.classify_date`(
      SAFE_CAST(REGEXP_EXTRACT(p_text, r'^\s*(\d\d?)[./ -]\d\d?[./ -]\d\d') AS INT64),
      SAFE_CAST(REGEXP_EXTRACT(p_text, r'^\s*\d\d?[./ -](\d\d?)[./ -]\d\d') AS INT64)
    )
    -- Loaders write a workbook's numeric cells as 1.5E0, which shows nothing about the author's convention.
    WHEN NOT REGEXP_CONTAINS(p_text, r'[.,]') OR REGEXP_CONTAINS(p_text, r'\.\d+[eE]') THEN NULL
    WHEN `${project}.STG.normalize_number`(p_text, '.') IS NULL
      THEN IF(`${project}.STG.normalize_number`(p_text, ',') IS NULL, NULL, ',')
    WHEN REGEXP_CONTAINS(p_text, r'^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$')
      THEN IF(p_text LIKE '%,%', 'decimal', 'point')
    ELSE '.'
  END
);
