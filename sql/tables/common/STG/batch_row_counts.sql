CREATE TABLE `${project}.STG.batch_row_counts` (
  feed STRING NOT NULL,
  batch_id STRING NOT NULL OPTIONS (description = "'' for the rows that were there before the first batch."),
  value STRING OPTIONS (description = "A value of the feed's window_column or scope_column, as sortable text."),
  row_count INT64 NOT NULL,
  is_first BOOL NOT NULL OPTIONS (description = "Whether it is the snapshot's first value, ignoring outliers.")
)
CLUSTER BY feed
OPTIONS (description = 'Rows per batch and date or month, to tell trimmed rows from lost ones. Append-only.');
