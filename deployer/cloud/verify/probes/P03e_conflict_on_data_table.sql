-- If two transactions with different locks update one table, the message names that table and not a lock.
-- Needed by: STG.handle_step_error, which retries such a step. Otherwise it is skipped as a concurrent run.
CREATE TABLE `${scratch}.lock_first` AS SELECT '' AS holder;
CREATE TABLE `${scratch}.lock_second` AS SELECT '' AS holder;
CREATE TABLE `${scratch}.contended` AS SELECT '' AS holder;
CREATE TABLE `${scratch}.contention_errors` (message STRING);
-- step in session a
BEGIN TRANSACTION;
UPDATE `${scratch}.lock_first` SET holder = 'a' WHERE TRUE;
UPDATE `${scratch}.contended` SET holder = 'a' WHERE TRUE;
-- step in session b
DECLARE v_error STRING;
BEGIN
  BEGIN TRANSACTION;
  UPDATE `${scratch}.lock_second` SET holder = 'b' WHERE TRUE;
  UPDATE `${scratch}.contended` SET holder = 'b' WHERE TRUE;
  COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN
  SET v_error = @@error.message;
  BEGIN ROLLBACK TRANSACTION; EXCEPTION WHEN ERROR THEN END;
  INSERT INTO `${scratch}.contention_errors` (message) VALUES (v_error);
END;
-- step in session a
DECLARE v_error STRING;
BEGIN
  COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN
  SET v_error = @@error.message;
  BEGIN ROLLBACK TRANSACTION; EXCEPTION WHEN ERROR THEN END;
  INSERT INTO `${scratch}.contention_errors` (message) VALUES (v_error);
END;
-- step
ASSERT (SELECT COUNT(*) FROM `${scratch}.contention_errors`) = 1 AS 'Both committed, or neither did.';
SELECT IF(
  message LIKE '%due to concurrent update%' AND NOT REGEXP_CONTAINS(message, r'against table \S*\.lock_'),
  message, ERROR(CONCAT('Unexpected message: ', message))
) AS result
FROM `${scratch}.contention_errors`;
