-- Returns the snapshots that run p_run_id of p_job applies. meta_step numbers those of one feed and scope from 1.
-- meta_is_replay means that an earlier run has applied the snapshot too, and none has withdrawn it since.
CREATE OR REPLACE TABLE FUNCTION `${project}.STG.get_job_snapshots`(p_job STRING, p_run_id STRING) AS (
  WITH snapshots AS (
    SELECT
      feed, batch_id, MAX(scope) AS scope, MAX(extracted_at) AS extracted_at, MAX(landed_at) AS landed_at,
      IFNULL(
        MAX(IF(event = 'APPLIED' AND meta_run_id != p_run_id, recorded_at, NULL))
        > MAX(IF(event = 'WITHDRAWN', recorded_at, TIMESTAMP '0001-01-01')), FALSE
      ) AS is_replay
    FROM `${project}.STG.batch_events`
    WHERE target = p_job
    GROUP BY feed, batch_id
    HAVING LOGICAL_OR(event = 'APPLIED' AND meta_run_id = p_run_id)
  )
  SELECT
    batch_id AS meta_batch_id, feed AS meta_feed, scope AS meta_scope, extracted_at AS meta_extracted_at,
    ROW_NUMBER() OVER (PARTITION BY feed, scope ORDER BY extracted_at, landed_at, batch_id) AS meta_step,
    COUNT(*) OVER (PARTITION BY feed, scope) AS meta_step_count, is_replay AS meta_is_replay
  FROM snapshots
);
