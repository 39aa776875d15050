-- OVERWRITE maps any column list by position; dependent views follow; a header-only file empties the table.
-- Needed by: STG.stage_batches, for a batch that was landed before its feed's columns changed.
CREATE TABLE `${scratch}.reshaped` (a STRING, b STRING, c STRING, added STRING);
CREATE VIEW `${scratch}.view_of_reshaped` AS SELECT a, c, added FROM `${scratch}.reshaped`;
-- step
LOAD DATA OVERWRITE `${scratch}.reshaped` (c STRING, dropped STRING, a STRING, added STRING)
FROM FILES (format = 'CSV', skip_leading_rows = 1, allow_jagged_rows = TRUE, uris = ['${files}/one_row.csv']);
ASSERT (SELECT c = 'x' AND added IS NULL FROM `${scratch}.view_of_reshaped`) AS 'The columns are mapped incorrectly.';

LOAD DATA OVERWRITE `${scratch}.reshaped` (a STRING, added STRING, c STRING)
FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['${files}/header_only.csv']);
ASSERT (SELECT COUNT(*) FROM `${scratch}.view_of_reshaped`) = 0 AS 'The old rows are still there.';
