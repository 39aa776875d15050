-- A handler passes @@error to a procedure that changes INOUT arguments, and LEAVE exits a loop from a block.
-- Needed by: STG.handle_step_error and the retry loop of every plan.
CREATE PROCEDURE `${scratch}.collect_error`(p_message STRING, p_stack_trace STRING, INOUT p_errors ARRAY<STRING>)
BEGIN
  SET p_errors = ARRAY_CONCAT(p_errors, [IFNULL(CONCAT(p_message, p_stack_trace), 'NULL')]);
END;
-- step
DECLARE v_errors ARRAY<STRING> DEFAULT [];
DECLARE v_attempts INT64 DEFAULT 0;
WHILE v_attempts < 3 DO
  SET v_attempts = v_attempts + 1;
  BEGIN
    ASSERT v_attempts > 1 AS 'first attempt';
    LEAVE;
  EXCEPTION WHEN ERROR THEN
    CALL `${scratch}.collect_error`(@@error.message, @@error.formatted_stack_trace, v_errors);
  END;
END WHILE;
ASSERT v_attempts = 2 AS 'LEAVE does not exit the loop.';
ASSERT ARRAY_TO_STRING(v_errors, '') LIKE '%first attempt%' AS 'The procedure does not receive the error.';
