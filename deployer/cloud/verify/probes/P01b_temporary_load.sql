-- Whether LOAD DATA can fill a temporary table.
DECLARE v_result STRING DEFAULT 'It can.';
BEGIN
  EXECUTE IMMEDIATE """
    LOAD DATA OVERWRITE TEMP TABLE loaded (a STRING, b STRING, c STRING)
    FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['${files}/one_row.csv'])""";
EXCEPTION WHEN ERROR THEN
  SET v_result = CONCAT('It cannot: ', @@error.message);
END;
SELECT v_result AS result;
