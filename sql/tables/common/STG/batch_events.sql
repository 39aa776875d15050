-- Events of a load:  SPLIT, LOAD_FAILED, FAILED, IN_ODS, HELD, OUTDATED.
-- Events of a user:  RETRIED, RELEASED, DISCARDED, REVERTED, REQUEUED.
-- Events of a job:   APPLIED, WITHDRAWN, OVERWROTE. Only these have a target.
CREATE TABLE `${project}.STG.batch_events` (
  feed STRING NOT NULL OPTIONS (description = 'The feed or, where a job reads another job, that job.'),
  batch_id STRING NOT NULL OPTIONS (description = 'The batch or, where a job reads another job, its run.'),
  event STRING NOT NULL OPTIONS (description = 'What happened, such as IN_ODS, HELD, REVERTED or APPLIED.'),
  target STRING OPTIONS (description = 'The job that applied or withdrew the batch. NULL for any other event.'),
  scope STRING OPTIONS (description = 'For IN_ODS and APPLIED: as in STG.batches.'),
  extracted_at TIMESTAMP OPTIONS (description = 'For IN_ODS and APPLIED: the meta_business_date of its rows.'),
  landed_at TIMESTAMP OPTIONS (description = 'For IN_ODS and APPLIED: as in STG.batches.'),
  accepted_rows INT64 OPTIONS (description = 'For IN_ODS: rows written to ODS. For OVERWROTE: rows overwritten.'),
  rejected_rows INT64 OPTIONS (description = 'For IN_ODS: rows written to rejected_rows.'),
  message STRING OPTIONS (description = 'Why it failed or is held. For APPLIED: the mode, unless it is incremental.'),
  meta_run_id STRING OPTIONS (description = 'The run that recorded the event. NULL if a user did.'),
  recorded_at TIMESTAMP NOT NULL,
  invalid_rows INT64 OPTIONS (description = 'For IN_ODS: rejected rows other than totals rows. NULL counts as 0.')
)
CLUSTER BY feed, event
OPTIONS (description = 'The history of each batch. Append-only; V_batches has the resulting state.');
