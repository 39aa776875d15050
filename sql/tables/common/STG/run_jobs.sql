CREATE TABLE `${project}.STG.run_jobs` (
  job_name STRING OPTIONS (description = 'Name of the legacy flow or DM job.'),
  meta_run_id STRING OPTIONS (description = 'One run of one job. Joins to log_tables.'),
  meta_execution_id STRING OPTIONS (description = 'Shared by all runs of one loader call or plan call.'),
  meta_start_date TIMESTAMP OPTIONS (description = 'When the loader or the plan started the run.')
)
PARTITION BY DATE(meta_start_date)
OPTIONS (description = 'One row per run that had work to do. Append-only.');
