-- The legacy log queries use job_name and meta_start_date unqualified, so neither may be added here.
CREATE TABLE `${project}.STG.log_tables` (
  meta_run_id STRING OPTIONS (description = 'The run, in run_jobs.'),
  meta_source_system STRING OPTIONS (description = 'Code of the source system, or ODS for a DM job.'),
  meta_step STRING OPTIONS (description = 'Source to Bucket, Bucket to Staging, Staging to ODS or ODS to DM.'),
  meta_status STRING OPTIONS (description = 'OK, HELD or ERROR.'),
  meta_num_lines INT64 OPTIONS (description = 'Rows that the step accepted.'),
  meta_error_lines INT64 OPTIONS (
    description = 'Rows that the step rejected. For ODS to DM: violations of its warnings.'
  ),
  message STRING OPTIONS (description = 'The cause of an error or a hold, or of the first rejected row.'),
  logged_at TIMESTAMP OPTIONS (description = 'When the step ended or, in a transaction, when that began.')
)
PARTITION BY DATE(logged_at)
OPTIONS (description = 'One row per step of a run. Append-only.');
