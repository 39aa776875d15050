CREATE OR REPLACE VIEW `${project}.STG.V_batch_row_counts`
OPTIONS (description = 'batch_row_counts without the duplicates that concurrent runs can write.') AS
SELECT feed, batch_id, value, MAX(row_count) AS row_count, LOGICAL_OR(is_first) AS is_first
FROM `${project}.STG.batch_row_counts`
GROUP BY feed, batch_id, value;
