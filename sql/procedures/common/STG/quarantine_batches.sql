-- Marks the invalid batches among p_batch_ids as HELD or OUTDATED; find_invalid_batches has the rules. Holding one
-- changes the baseline of the next, so this repeats until none is left. p_has_quarantined is whether any was marked.
CREATE OR REPLACE PROCEDURE `${project}.STG.quarantine_batches`(
  p_run_id STRING, p_feed STRING, p_batch_ids ARRAY<STRING>, OUT p_has_quarantined BOOL
)
BEGIN
  SET p_has_quarantined = FALSE;
  LOOP
    INSERT INTO `${project}.STG.batch_events` (feed, batch_id, event, message, meta_run_id, recorded_at)
    SELECT p_feed, batch_id, event, reason, p_run_id, CURRENT_TIMESTAMP()
    FROM `${project}.STG.find_invalid_batches`(p_feed, p_batch_ids);
    IF @@row_count = 0 THEN
      LEAVE;
    END IF;
    SET p_has_quarantined = TRUE;
  END LOOP;
END;
