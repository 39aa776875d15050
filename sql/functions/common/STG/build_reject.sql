-- Returns the first columns of a STG.rejected_rows row, or NULL if the row is valid. p_error is its first invalid cell.
-- Of the valid rows with one key in one batch, the one on p_last_line is kept and the others are duplicates.
CREATE OR REPLACE FUNCTION `${project}.STG.build_reject`(
  p_error STRUCT<name STRING, text STRING, reason STRING>, p_line INT64, p_last_line INT64
) RETURNS STRUCT<name STRING, text STRING, reason STRING> AS (
  CASE
    WHEN p_error.name IS NOT NULL AND IFNULL(TRIM(p_error.text), '') = '' AND p_error.reason NOT LIKE 'fails the check%'
      THEN (p_error.name, NULL, 'must not be empty')
    WHEN p_error IS NOT NULL THEN p_error
    WHEN p_line < p_last_line THEN (NULL, NULL, CONCAT('duplicate of the key on line ', CAST(p_last_line AS STRING)))
  END
);
