-- Two transactions with different locks can both append to one table.
-- Needed by: the logs, STG.batch_events and STG.rejected_rows, which all feeds share.
CREATE TABLE `${scratch}.lock_a` AS SELECT '' AS holder;
CREATE TABLE `${scratch}.lock_b` AS SELECT '' AS holder;
CREATE TABLE `${scratch}.shared_log` (holder STRING);
-- step in session a
BEGIN TRANSACTION;
UPDATE `${scratch}.lock_a` SET holder = 'a' WHERE TRUE;
INSERT INTO `${scratch}.shared_log` (holder) SELECT CONCAT('a', CAST(COUNT(*) AS STRING)) FROM `${scratch}.shared_log`;
-- step
BEGIN TRANSACTION;
UPDATE `${scratch}.lock_b` SET holder = 'b' WHERE TRUE;
INSERT INTO `${scratch}.shared_log` (holder) SELECT CONCAT('b', CAST(COUNT(*) AS STRING)) FROM `${scratch}.shared_log`;
COMMIT TRANSACTION;
-- step in session a
COMMIT TRANSACTION;
ASSERT (SELECT COUNT(*) FROM `${scratch}.shared_log`) = 2 AS 'A row is missing.';
