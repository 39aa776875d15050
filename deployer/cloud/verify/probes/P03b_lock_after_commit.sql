-- A transaction that takes the lock after a concurrent one has committed is cancelled, or sees its rows.
-- Needed by: every lock table. Otherwise a batch can be loaded twice.
CREATE TABLE `${scratch}.late_lock` AS SELECT '' AS holder;
CREATE TABLE `${scratch}.late_rows` (holder STRING);
-- step in session a
BEGIN TRANSACTION;
-- step
BEGIN TRANSACTION;
UPDATE `${scratch}.late_lock` SET holder = 'b' WHERE TRUE;
INSERT INTO `${scratch}.late_rows` (holder) VALUES ('b');
COMMIT TRANSACTION;
-- step in session a
BEGIN
  UPDATE `${scratch}.late_lock` SET holder = 'a' WHERE TRUE;
  IF NOT EXISTS (SELECT 1 FROM `${scratch}.late_rows`) THEN
    INSERT INTO `${scratch}.late_rows` (holder) VALUES ('a');
  END IF;
  COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN
  IF @@error.message NOT LIKE '%due to concurrent update%' THEN
    RAISE;
  END IF;
END;
-- step
ASSERT (SELECT COUNT(*) FROM `${scratch}.late_rows`) = 1 AS 'Both inserted the row.';
