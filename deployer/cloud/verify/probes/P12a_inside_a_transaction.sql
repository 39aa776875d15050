-- In a transaction, procedures create and drop temporary tables, views see new rows, and the clock is frozen.
-- Needed by: STG.record_load and every DM job, and their retries after a rollback.
CREATE TABLE `${scratch}.events` (n INT64, recorded_at TIMESTAMP);
CREATE VIEW `${scratch}.view_of_events` AS SELECT n, recorded_at FROM `${scratch}.events`;
CREATE PROCEDURE `${scratch}.count_events`(p_drops BOOL, OUT p_count INT64)
BEGIN
  DECLARE v_now TIMESTAMP DEFAULT CURRENT_TIMESTAMP();
  CREATE TEMP TABLE retained AS SELECT n FROM `${scratch}.view_of_events` WHERE recorded_at >= v_now;
  DELETE FROM retained WHERE n = 1;
  SET p_count = (SELECT COUNT(*) FROM retained);
  IF p_drops THEN
    DROP TABLE retained;
  END IF;
END;
-- step
DECLARE v_count INT64;
BEGIN TRANSACTION;
CALL `${scratch}.count_events`(FALSE, v_count);
ROLLBACK TRANSACTION;  -- It must remove the temporary table, or the next call cannot create it.

BEGIN TRANSACTION;
CALL `${scratch}.count_events`(TRUE, v_count);
INSERT INTO `${scratch}.events` (n, recorded_at) SELECT n, CURRENT_TIMESTAMP() FROM UNNEST([1, 2, 3]) AS n;
CALL `${scratch}.count_events`(TRUE, v_count);
COMMIT TRANSACTION;
ASSERT v_count = 2 AS 'The transaction does not see its own rows, or CURRENT_TIMESTAMP() advances inside it.';
