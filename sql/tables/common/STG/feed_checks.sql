CREATE TABLE `${project}.STG.feed_checks` (
  feed STRING NOT NULL,
  checked_at TIMESTAMP NOT NULL,
  status STRING NOT NULL OPTIONS (description = 'OK, or ERROR if the source or one of its files failed.'),
  new_batches INT64 NOT NULL OPTIONS (description = '0 if the source had nothing new.'),
  message STRING OPTIONS (description = 'The cause of an error.'),
  meta_execution_id STRING NOT NULL OPTIONS (description = 'The loader call.')
)
PARTITION BY DATE(checked_at)
OPTIONS (description = 'One row per poll of a feed. Distinguishes an idle source from a stopped loader.');
