-- Table functions and procedures take arrays, and FOR iterates over a table function, also in a transaction.
-- Needed by: STG.get_pipeline_steps, STG.start_runs, STG.write_log and STG.revert_batches, so every plan.
CREATE TABLE `${scratch}.numbers` AS SELECT n FROM UNNEST([0, 1, 2, 3]) AS n;
CREATE TABLE FUNCTION `${scratch}.group_numbers`(p_excluded ARRAY<INT64>) AS (
  SELECT DIV(n, 2) AS position, ARRAY_AGG(n) AS members
  FROM `${scratch}.numbers`
  WHERE n NOT IN UNNEST(p_excluded)
  GROUP BY position
);
CREATE PROCEDURE `${scratch}.add_entries`(p_entries ARRAY<STRUCT<name STRING, n INT64>>, INOUT p_sum INT64)
BEGIN
  SET p_sum = p_sum + (SELECT SUM(entry.n) FROM UNNEST(p_entries) AS entry);
END;
-- step
DECLARE v_sum INT64 DEFAULT 0;
DECLARE v_sizes STRING DEFAULT '';
DECLARE v_excluded ARRAY<INT64> DEFAULT [];
ASSERT (SELECT COUNT(*) FROM `${scratch}.group_numbers`(v_excluded)) = 2 AS 'An empty array excludes rows.';
SET v_excluded = [3];
BEGIN TRANSACTION;
FOR v_group IN (
  SELECT *, ARRAY_AGG(('group', position + 10)) OVER () AS all_groups
  FROM `${scratch}.group_numbers`(v_excluded)
  ORDER BY position DESC
) DO
  DELETE FROM `${scratch}.numbers` WHERE TRUE;
  SET v_sizes = CONCAT(v_sizes, CAST(ARRAY_LENGTH(v_group.members) AS STRING));
  CALL `${scratch}.add_entries`(v_group.all_groups, v_sum);
END FOR;
COMMIT TRANSACTION;
ASSERT v_sizes = '12' AS 'FOR does not keep the order, or does not read all rows before its first iteration.';
CALL `${scratch}.add_entries`([(GENERATE_UUID(), 1), (CAST(NULL AS STRING), 2)], v_sum);
ASSERT v_sum = 45 AS 'The sum is wrong.';
