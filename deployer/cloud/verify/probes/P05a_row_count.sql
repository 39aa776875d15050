-- @@row_count is that of the DML just before it, also in a condition, after END IF and beside a subquery.
-- Needed by: every lock, STG.record_load and meta_num_lines.
DECLARE v_rows, v_total INT64;
CREATE TABLE `${scratch}.counted` AS SELECT n FROM UNNEST([1, 2, 3]) AS n;
BEGIN TRANSACTION;
UPDATE `${scratch}.counted` SET n = n WHERE TRUE;
IF @@row_count != 3 THEN
  RAISE USING MESSAGE = 'An UPDATE that changes no value does not count its rows.';
END IF;
INSERT INTO `${scratch}.counted` (n) SELECT n FROM `${scratch}.counted` WHERE n > 3;
SET v_rows = @@row_count;
ASSERT v_rows = 0 AS 'An INSERT of nothing does not give 0.';
IF v_rows = 0 THEN
  INSERT INTO `${scratch}.counted` (n) VALUES (4), (5);
END IF;
ASSERT @@row_count = 2 AS 'END IF resets it.';
DELETE FROM `${scratch}.counted` WHERE n = 5;
SET (v_rows, v_total) = (@@row_count, (SELECT COUNT(*) FROM `${scratch}.counted`));
ASSERT v_rows = 1 AND v_total = 4 AS 'A subquery in the same SET changes it.';
COMMIT TRANSACTION;
