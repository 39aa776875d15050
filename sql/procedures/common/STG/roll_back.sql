-- Rolls back the open transaction, if any. A handler cannot tell, and ROLLBACK without a transaction is an error.
CREATE OR REPLACE PROCEDURE `${project}.STG.roll_back`()
BEGIN
  BEGIN
    ROLLBACK TRANSACTION;
  EXCEPTION WHEN ERROR THEN
    -- No transaction was open.
  END;
END;
