-- Overwrites the staging table p_table with the normalized CSV files p_uris, whose header is p_layout. This is the only
-- dynamic SQL of a pipeline. p_columns lists the feed's current columns, with a renamed one as NEW=OLD.
-- A column that the files lack is loaded as NULL.
-- An error that BigQuery attributes to a file counts against p_batch_ids, and sets p_has_failed. Others are raised.
CREATE OR REPLACE PROCEDURE `${project}.STG.stage_batches`(
  p_run_id STRING, p_table STRING, p_columns ARRAY<STRING>, p_layout STRING, p_batch_ids ARRAY<STRING>,
  p_uris ARRAY<STRING>, OUT p_has_failed BOOL
)
BEGIN
  DECLARE v_columns DEFAULT ARRAY_CONCAT(['meta_batch_id', 'meta_source_line'], p_columns, ['meta_fault']);
  DECLARE v_schema STRING DEFAULT p_layout;
  DECLARE v_missing_columns, v_unknown_column, v_error STRING;

  IF p_layout != ARRAY_TO_STRING(v_columns, ',') THEN
    SET (v_schema, v_missing_columns, v_unknown_column) = (
      WITH table_columns AS (
        SELECT
          SPLIT(entry, '=')[OFFSET(0)] AS name, column_index,
          (
            SELECT LOWER(alias)
            FROM UNNEST(SPLIT(entry, '=')) AS alias WITH OFFSET AS preference
            WHERE LOWER(alias) IN UNNEST(SPLIT(LOWER(p_layout)))
            ORDER BY preference
            LIMIT 1
          ) AS file_column
        FROM UNNEST(v_columns) AS entry WITH OFFSET AS column_index
      ),
      file_columns AS (
        SELECT LOWER(file_column) AS file_column, file_index
        FROM UNNEST(SPLIT(p_layout)) AS file_column WITH OFFSET AS file_index
      )
      SELECT AS STRUCT
        STRING_AGG(name, ',' ORDER BY file_index IS NULL, file_index, column_index),
        STRING_AGG(IF(file_index IS NULL, name, NULL)),
        MIN(IF(name IS NULL, file_column, NULL))
      FROM table_columns
      FULL JOIN file_columns USING (file_column)
    );
  END IF;

  IF NOT REGEXP_CONTAINS(p_layout, r'^\w+(,\w+)*$') THEN
    SET v_error = 'Its layout in STG.batches is not a list of column names.';
  ELSEIF v_unknown_column IS NOT NULL THEN
    -- Loading the other columns would lose this one's values.
    SET v_error = FORMAT('Its column %s is not in %s. Run `deploy apply`.', v_unknown_column, p_table);
  ELSE
    BEGIN
      EXECUTE IMMEDIATE CONCAT(
        'LOAD DATA OVERWRITE `', p_table, '` (`', REPLACE(v_schema, ',', '` STRING, `'), '` STRING) ',
        "FROM FILES (format = 'CSV', skip_leading_rows = 1, allow_quoted_newlines = true, ",
        'preserve_ascii_control_characters = true, ',
        'allow_jagged_rows = ', IF(v_missing_columns IS NULL, 'false', 'true'), ', ',
        'uris = ', TO_JSON_STRING(p_uris), ')'
      );
    EXCEPTION WHEN ERROR THEN
      IF NOT REGEXP_CONTAINS(@@error.message, r'Error while reading (data|table)|Not found: URI') THEN
        RAISE;
      END IF;
      SET v_error = @@error.message;
    END;
  END IF;

  SET p_has_failed = v_error IS NOT NULL;
  IF p_has_failed THEN
    CALL `${project}.STG.record_load_failure`(p_run_id, p_batch_ids, ARRAY_LENGTH(p_batch_ids) = 1, v_error);
  END IF;
END;
