CREATE TABLE `${project}.STG.incremental_loading` (
  meta_file_name STRING OPTIONS (description = 'Name of the watermark. NAME_RELOAD is the one that reloads use.'),
  meta_last_process_date TIMESTAMP
    OPTIONS (description = 'Source changes up to this time are in ODS. NULL before the first load.'),
  meta_batch_id STRING OPTIONS (description = 'The batch that last advanced it. Keep it when you set the date.')
)
OPTIONS (description = 'One row per watermark. It may be updated manually.');
