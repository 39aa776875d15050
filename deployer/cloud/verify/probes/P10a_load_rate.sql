-- How long a small load takes, and whether 20 in a row hit the rate limit. We load all files at once.
DECLARE v_started_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP();
DECLARE v_loads, v_failed INT64 DEFAULT 0;
WHILE v_loads < 20 DO
  SET v_loads = v_loads + 1;
  BEGIN
    LOAD DATA OVERWRITE `${scratch}.loaded_often` (a STRING, b STRING, c STRING)
    FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['${files}/one_row.csv']);
  EXCEPTION WHEN ERROR THEN
    SET v_failed = v_failed + 1;
  END;
END WHILE;
SELECT FORMAT(
  '%d ms a load; %d failed.', DIV(TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), v_started_at, MILLISECOND), v_loads), v_failed
) AS result;
