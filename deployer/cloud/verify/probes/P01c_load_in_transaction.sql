-- Whether LOAD DATA can run inside a transaction. We load before it.
DECLARE v_result STRING DEFAULT 'It can.';
BEGIN
  BEGIN TRANSACTION;
  EXECUTE IMMEDIATE """
    LOAD DATA OVERWRITE `${scratch}.loaded_inside` (a STRING, b STRING, c STRING)
    FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['${files}/one_row.csv'])""";
  COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN
  SET v_result = CONCAT('It cannot: ', @@error.message);
  ROLLBACK TRANSACTION;
END;
SELECT v_result AS result;
