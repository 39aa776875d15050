-- MERGE ON FALSE replaces rows with the result of a query that reads the target as it was before.
-- Needed by: the generated DM procedures, which merge stored rows with new ones in one statement.
CREATE TABLE `${scratch}.self_merged` AS SELECT n FROM UNNEST([1, 2, 3]) AS n;
BEGIN TRANSACTION;
MERGE `${scratch}.self_merged` AS target
USING (
  WITH stored AS (SELECT n FROM `${scratch}.self_merged` WHERE n > 1)
  SELECT 10 * n AS m FROM stored
) AS result ON FALSE
WHEN NOT MATCHED BY SOURCE AND target.n > 1 THEN DELETE
WHEN NOT MATCHED THEN INSERT (n) VALUES (m);
ASSERT @@row_count = 4 AS '@@row_count is not the sum of the deleted and the inserted rows.';
COMMIT TRANSACTION;
ASSERT (SELECT STRING_AGG(CAST(n AS STRING) ORDER BY n) FROM `${scratch}.self_merged`) = '1,20,30'
  AS 'The rows differ.';
