-- Whether updates of different rows, or of no row, conflict. We assume that the first do and the second do not.
CREATE TABLE `${scratch}.two_rows` AS SELECT id, '' AS holder FROM UNNEST([1, 2]) AS id;
-- step in session a
BEGIN TRANSACTION;
UPDATE `${scratch}.two_rows` SET holder = 'a' WHERE id = 1;
-- step
DECLARE v_results ARRAY<STRING> DEFAULT [];
FOR v_case IN (SELECT 0 AS id, 'No row' AS name UNION ALL SELECT 2, 'Another row' ORDER BY id) DO
  BEGIN
    BEGIN TRANSACTION;
    UPDATE `${scratch}.two_rows` SET holder = 'b' WHERE id = v_case.id;
    COMMIT TRANSACTION;
    SET v_results = ARRAY_CONCAT(v_results, [CONCAT(v_case.name, ': commits.')]);
  EXCEPTION WHEN ERROR THEN
    SET v_results = ARRAY_CONCAT(v_results, [CONCAT(v_case.name, ': cancelled.')]);
    BEGIN ROLLBACK TRANSACTION; EXCEPTION WHEN ERROR THEN END;
  END;
END FOR;
SELECT ARRAY_TO_STRING(v_results, ' ') AS result;
