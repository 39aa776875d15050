-- How empty fields load, and whether OVERWRITE keeps descriptions. We read both NULL and '' as NULL.
CREATE TABLE `${scratch}.described` (a STRING OPTIONS (description = 'Kept?'), b STRING, c STRING);
LOAD DATA OVERWRITE `${scratch}.described` (a STRING, b STRING, c STRING)
FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['${files}/one_row.csv']);
-- step
SELECT
  CONCAT(
    'An unquoted field is ', IF(b IS NULL, 'NULL', "''"), ', a quoted field is ', IF(c IS NULL, 'NULL', "''"),
    '; descriptions are ', IF(description_count > 0, 'kept.', 'lost.')
  ) AS result
FROM `${scratch}.described`
CROSS JOIN (
  SELECT COUNT(description) AS description_count
  FROM `${scratch}`.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS
  WHERE table_name = 'described' AND description != ''
);
