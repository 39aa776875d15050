-- Of two open transactions that update one lock row, one is cancelled, with a message that names the lock table.
-- Needed by: every lock table, and STG.handle_step_error. Otherwise concurrent runs duplicate rows, or fail needlessly.
CREATE TABLE `${scratch}.lock_race` AS SELECT '' AS holder;
CREATE TABLE `${scratch}.race_errors` (message STRING);
-- step in session a
BEGIN TRANSACTION;
UPDATE `${scratch}.lock_race` SET holder = 'a' WHERE TRUE;
-- step in session b
DECLARE v_error STRING;
BEGIN
  BEGIN TRANSACTION;
  UPDATE `${scratch}.lock_race` SET holder = 'b' WHERE TRUE;
  COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN
  SET v_error = @@error.message;
  BEGIN ROLLBACK TRANSACTION; EXCEPTION WHEN ERROR THEN END;
  INSERT INTO `${scratch}.race_errors` (message) VALUES (v_error);
END;
-- step in session a
DECLARE v_error STRING;
BEGIN
  COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN
  SET v_error = @@error.message;
  BEGIN ROLLBACK TRANSACTION; EXCEPTION WHEN ERROR THEN END;
  INSERT INTO `${scratch}.race_errors` (message) VALUES (v_error);
END;
-- step
ASSERT (SELECT COUNT(*) FROM `${scratch}.race_errors`) = 1 AS 'Both committed, or neither did.';
SELECT IF(
  REGEXP_CONTAINS(message, r'due to concurrent update against table \S*\.lock_race\b'),
  message, ERROR(CONCAT('Unexpected message: ', message))
) AS result
FROM `${scratch}.race_errors`;
