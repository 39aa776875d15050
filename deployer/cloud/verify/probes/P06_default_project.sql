-- Which project DATASET.NAME means in a procedure's dynamic SQL. We always write the project.
CREATE TABLE `${scratch}.local_table` AS SELECT 1 AS n;
CREATE PROCEDURE `${scratch}.read_dynamically`()
BEGIN
  EXECUTE IMMEDIATE 'SELECT n FROM ${dataset}.local_table';
END;
-- step in another project
DECLARE v_result STRING DEFAULT 'The one that owns the procedure.';
BEGIN
  CALL `${scratch}.read_dynamically`();
EXCEPTION WHEN ERROR THEN
  SET v_result = CONCAT('Not the one that owns the procedure: ', @@error.message);
END;
SELECT v_result AS result;
