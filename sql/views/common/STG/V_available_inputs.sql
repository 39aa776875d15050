-- A job run that rebuilt its tables may have changed any row, so the jobs that read it rebuild theirs.
CREATE OR REPLACE VIEW `${project}.STG.V_available_inputs`
OPTIONS (description = 'What a DM job can read: one row per batch in ODS, and per run of another job.') AS
SELECT feed, batch_id, scope, extracted_at, landed_at, state = 'ACCEPTED' AS is_accepted, FALSE AS is_rebuild
FROM `${project}.STG.V_batch_states`
WHERE loaded_at IS NOT NULL
UNION ALL
SELECT target, meta_run_id, NULL, MIN(extracted_at), MAX(recorded_at), TRUE, COUNT(message) > 0
FROM `${project}.STG.batch_events`
WHERE event IN ('APPLIED', 'WITHDRAWN')
GROUP BY target, meta_run_id;
