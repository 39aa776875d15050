-- Returns each input that p_job has ever applied. is_applied is FALSE if the job has withdrawn it since.
CREATE OR REPLACE TABLE FUNCTION `${project}.STG.get_applied_inputs`(p_job STRING) AS (
  SELECT feed, batch_id, MAX_BY(event, recorded_at) = 'APPLIED' AS is_applied
  FROM `${project}.STG.batch_events`
  WHERE target = p_job AND event IN ('APPLIED', 'WITHDRAWN')
  GROUP BY feed, batch_id
);
