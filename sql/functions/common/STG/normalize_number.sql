-- Rewrites a number for CAST, with the decimal separator p_decimal: '(1 234,5 %)' with ',' gives '-1234.5e-2'.
-- NULL if p_text is not a valid number with that separator.
CREATE OR REPLACE FUNCTION `${project}.STG.normalize_number`(p_text STRING, p_decimal STRING) RETURNS STRING AS (
  REPLACE(
    REGEXP_REPLACE(
      REGEXP_EXTRACT(
        -- Accountants' parentheses and SAP's trailing minus become a leading minus.
        REGEXP_REPLACE(
          TRANSLATE(TRIM(p_text), '.,−', IF(p_decimal = '.', '.,-', ',.-')), r'^\((.*)\)$|^(.*)-$', r'-\1\2'
        ),
        CONCAT(
          r'^(?:[-+]?\pZ*[€$£]?|[€$£]\pZ*-)\pZ*(?:',
          r'\d+(?:\.\d+)?[eE][-+]?\d+',
          r"|(?:(?:\d+|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:['’\pZ]\d{3})+))(?:\.\d*)?|\.\d+)\pZ*[%€$£]?",
          r')\pZ*$'
        )
      ),
      r"[,'’\pZ€$£]", ''
    ),
    '%', 'e-2'
  )
);
