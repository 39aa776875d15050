-- Whether CREATE PROCEDURE accepts a temporary table that dynamic SQL creates. We create none that way.
CREATE PROCEDURE `${scratch}.read_unseen`()
BEGIN
  EXECUTE IMMEDIATE 'CREATE TEMP TABLE unseen AS SELECT 1 AS n';
  SELECT n FROM unseen;
END;
SELECT 'It does.' AS result;
