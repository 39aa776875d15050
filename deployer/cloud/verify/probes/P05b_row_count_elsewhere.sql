-- What @@row_count is after dynamic DML, SET and LOAD DATA. We never read it there.
DECLARE v_dynamic, v_set, v_load INT64;
CREATE TABLE `${scratch}.recounted` (a STRING, b STRING, c STRING);
EXECUTE IMMEDIATE "INSERT INTO `${scratch}.recounted` (a) VALUES ('1'), ('2')";
SET v_dynamic = @@row_count;
SET v_set = @@row_count;
LOAD DATA INTO `${scratch}.recounted` (a STRING, b STRING, c STRING)
FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['${files}/one_row.csv']);
SET v_load = @@row_count;
SELECT FORMAT(
  'After 2 rows of dynamic DML: %t. Then after SET: %t. After a load: %t.', v_dynamic, v_set, v_load
) AS result;
