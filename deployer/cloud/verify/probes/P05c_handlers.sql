-- A handler can have a procedure roll back what another began, log, and raise the first error again.
-- Needed by: STG.roll_back and the handler of every load and job.
CREATE TABLE `${scratch}.handled` (entry STRING);
CREATE PROCEDURE `${scratch}.roll_back`()
BEGIN
  BEGIN
    ROLLBACK TRANSACTION;
  EXCEPTION WHEN ERROR THEN
  END;
END;
CREATE PROCEDURE `${scratch}.fail_halfway`()
BEGIN
  BEGIN TRANSACTION;
  INSERT INTO `${scratch}.handled` (entry) VALUES ('half');
  RAISE USING MESSAGE = 'first error';
END;
-- step
DECLARE v_error STRING;
BEGIN
  BEGIN
    CALL `${scratch}.fail_halfway`();
  EXCEPTION WHEN ERROR THEN
    SET v_error = CONCAT(@@error.message, @@error.formatted_stack_trace);
    CALL `${scratch}.roll_back`();
    CALL `${scratch}.roll_back`();  -- Now none is open.
    INSERT INTO `${scratch}.handled` (entry) VALUES (IF(v_error IS NULL, 'no text', 'logged'));
    RAISE;
  END;
EXCEPTION WHEN ERROR THEN
  SET v_error = @@error.message;
END;
ASSERT v_error LIKE '%first error%' AS 'RAISE does not raise the first error.';
-- step
ASSERT (SELECT STRING_AGG(entry) FROM `${scratch}.handled`) = 'logged' AS 'The rollback or the log row is lost.';
