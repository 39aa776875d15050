-- A failed load changes nothing, and its message shows whether a file is the cause.
-- Needed by: STG.stage_batches, so that one bad batch blocks no other, and an outage fails no batch.
CREATE TABLE `${scratch}.untouched` AS SELECT 'old' AS a;
FOR v_load IN (
  SELECT * FROM UNNEST([
    STRUCT('${scratch}.untouched' AS target, 'one_row.csv' AS file, TRUE AS is_file_error),  -- Too many fields.
    ('${scratch}.untouched', 'missing.csv', TRUE),
    ('${scratch}_missing.untouched', 'header_only.csv', FALSE)
  ])
) DO
  BEGIN
    DECLARE v_error STRING;
    BEGIN
      EXECUTE IMMEDIATE CONCAT(
        'LOAD DATA OVERWRITE `', v_load.target, '` (a STRING) ',
        "FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['${files}/", v_load.file, "'])"
      );
    EXCEPTION WHEN ERROR THEN
      SET v_error = @@error.message;
    END;
    IF REGEXP_CONTAINS(v_error, r'Error while reading (data|table)|Not found: URI')
      IS DISTINCT FROM v_load.is_file_error THEN
      RAISE USING MESSAGE = FORMAT('Unexpected result of loading %s: %T', v_load.file, v_error);
    END IF;
  END;
END FOR;
ASSERT (SELECT MIN(a) FROM `${scratch}.untouched`) = 'old' AS 'The failed load changed the table.';
