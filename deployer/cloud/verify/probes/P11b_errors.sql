-- Division by zero, an ambiguous MERGE and a name in the wrong case fail; NULL keys never match.
-- Needed by: the DM procedures, and trust in tests that ran on the embedded engine.
DECLARE v_accepted ARRAY<STRING> DEFAULT [];
CREATE TABLE `${scratch}.merged` AS SELECT id, 0 AS n FROM UNNEST([1, NULL]) AS id;
FOR v_case IN (
  SELECT text FROM UNNEST([
    'SELECT 1 / n FROM `${scratch}.merged`',
    'SELECT n FROM `${scratch}.MERGED`',
    'MERGE `${scratch}.merged` AS old USING UNNEST([1, 1]) AS dup ON old.id = dup WHEN MATCHED THEN UPDATE SET n = 1'
  ]) AS text
) DO
  BEGIN
    EXECUTE IMMEDIATE v_case.text;
    SET v_accepted = ARRAY_CONCAT(v_accepted, [v_case.text]);
  EXCEPTION WHEN ERROR THEN
  END;
END FOR;
IF ARRAY_LENGTH(v_accepted) > 0 THEN
  RAISE USING MESSAGE = CONCAT('These ran: ', ARRAY_TO_STRING(v_accepted, '; '));
END IF;

MERGE `${scratch}.merged` AS old USING (SELECT CAST(NULL AS INT64) AS id) AS incoming ON old.id = incoming.id
WHEN NOT MATCHED THEN INSERT (id, n) VALUES (incoming.id, 0);
ASSERT (SELECT COUNT(*) FROM `${scratch}.merged`) = 3 AS 'A NULL key matched.';
