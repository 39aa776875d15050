-- Whether a cell is a spreadsheet's error or progress value: #N/A, #REF! (Reference does not exist.) or Loading...
CREATE OR REPLACE FUNCTION `${project}.STG.is_spreadsheet_error`(p_text STRING) RETURNS BOOL AS (
  REGEXP_CONTAINS(
    p_text,
    CONCAT(
      r'^\s*(?:#(?:N/A|(?:DIV/0|REF|VALUE|VALEUR|NUM|NOMBRE|NULL|ERROR|SPILL|CALC)!|(?:NAME|NOM)\?)(?s: \(.*\))?',
      r'|Loading(?:\.\.\.|…))\s*$'
    )
  )
);
