CREATE TABLE `${project}.STG.rejected_rows` (
  feed STRING NOT NULL,
  batch_id STRING NOT NULL,
  source_name STRING OPTIONS (description = 'The file, tab or request.'),
  line INT64 OPTIONS (description = 'The line or row number in the source.'),
  `column` STRING OPTIONS (description = 'The first invalid column. NULL for a row-level error.'),
  value STRING OPTIONS (description = 'The text of that cell.'),
  reason STRING NOT NULL,
  raw STRING OPTIONS (description = 'The whole row as text, in a JSON object.'),
  key STRING OPTIONS (
    description = 'The typed key as text, in a JSON object: null where unreadable, "" where validly empty.'
  ),
  meta_run_id STRING NOT NULL,
  rejected_at TIMESTAMP NOT NULL
)
PARTITION BY DATE(rejected_at)
CLUSTER BY feed, batch_id
OPTIONS (description = 'Each source row that is not in ODS, with the cause. Append-only.');
