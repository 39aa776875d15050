-- RETURN leaves only its own procedure, and OUT arguments come back.
-- Needed by: any procedure that returns early; the embedded engine assumes it.
CREATE PROCEDURE `${scratch}.return_early`(OUT p_result STRING)
BEGIN
  SET p_result = 'before';
  RETURN;
  SET p_result = 'after';
END;
CREATE TABLE `${scratch}.resumed` (result STRING);
-- step
DECLARE v_result STRING;
CALL `${scratch}.return_early`(v_result);
INSERT INTO `${scratch}.resumed` (result) VALUES (v_result);
-- step
ASSERT (SELECT MIN(result) FROM `${scratch}.resumed`) = 'before' AS 'RETURN ends the whole script.';
