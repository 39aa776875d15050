CREATE TABLE `${project}.STG.batches` (
  batch_id STRING NOT NULL
    OPTIONS (description = 'Hash of feed, source, scope, checksum and the previous batch of that source.'),
  feed STRING NOT NULL,
  source_name STRING NOT NULL OPTIONS (description = 'The file, tab or request that the rows came from.'),
  source_size INT64 OPTIONS (description = 'Bytes at the source, where it has a size.'),
  source_modified_at TIMESTAMP OPTIONS (description = 'Time of the last change, as the source gives it.'),
  checksum STRING NOT NULL OPTIONS (description = 'Hash of the content.'),
  row_count INT64 NOT NULL OPTIONS (description = 'Rows in the normalized CSV file, excluding its header.'),
  layout STRING NOT NULL OPTIONS (description = 'The header of the normalized CSV file: comma-separated column names.'),
  scope STRING OPTIONS (description = 'The months, year or window that the batch replaces. NULL if none.'),
  cursor STRING OPTIONS (description = 'Where the next incremental read of the source resumes.'),
  is_snapshot BOOL NOT NULL OPTIONS (description = 'Whether the batch is a full snapshot of its scope.'),
  extracted_at TIMESTAMP NOT NULL OPTIONS (description = 'The as-of time of the data. Orders batches.'),
  landed_at TIMESTAMP NOT NULL OPTIONS (description = 'When the loader stored it. Orders equal extraction times.'),
  uri STRING NOT NULL OPTIONS (description = 'The URI of the normalized CSV file.'),
  meta_execution_id STRING NOT NULL OPTIONS (description = 'The loader call that landed it.')
)
CLUSTER BY feed
OPTIONS (description = 'The batch registry. Append-only; a batch can have several rows, so read V_batches.');
