-- Records if run p_run_id of p_job replaced or deleted rows that no batch wrote, such as Talend's.
-- ODS cannot reproduce them, so `deploy revert` warns about the batches that this run applied for the first time.
CREATE OR REPLACE PROCEDURE `${project}.STG.record_overwritten_rows`(
  p_run_id STRING, p_job STRING, p_count_before INT64, p_count_after INT64
)
BEGIN
  IF p_count_after < p_count_before THEN
    INSERT INTO `${project}.STG.batch_events` (feed, batch_id, event, target, accepted_rows, meta_run_id, recorded_at)
    SELECT feed, batch_id, 'OVERWROTE', p_job, p_count_before - p_count_after, p_run_id, CURRENT_TIMESTAMP()
    FROM `${project}.STG.batch_events`
    WHERE target = p_job AND event = 'APPLIED'
    GROUP BY feed, batch_id
    HAVING LOGICAL_AND(meta_run_id = p_run_id);
  END IF;
END;
