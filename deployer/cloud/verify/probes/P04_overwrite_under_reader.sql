-- A transaction whose staging table is overwritten keeps its snapshot, or fails.
-- Needed by: STG.load_<feed>, when a concurrent run stages other batches.
CREATE TABLE `${scratch}.under_reader` AS SELECT 'old' AS a, '' AS b, '' AS c;
-- step in session a
BEGIN TRANSACTION;
SELECT a FROM `${scratch}.under_reader`;
-- step
LOAD DATA OVERWRITE `${scratch}.under_reader` (a STRING, b STRING, c STRING)
FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['${files}/one_row.csv']);
-- step in session a
DECLARE v_seen, v_error STRING;
BEGIN
  SET v_seen = (SELECT MIN(a) FROM `${scratch}.under_reader`);
  COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN
  SET v_error = @@error.message;
END;
ASSERT v_error IS NOT NULL OR v_seen = 'old' AS 'It read the new rows.';
SELECT IFNULL(CONCAT('It fails: ', v_error), 'It keeps its snapshot.') AS result;
