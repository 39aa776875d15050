-- LOAD DATA runs through EXECUTE IMMEDIATE, in a procedure, with our options.
-- Needed by: STG.stage_batches, so every feed.
CREATE PROCEDURE `${scratch}.stage`(p_uris ARRAY<STRING>)
BEGIN
  EXECUTE IMMEDIATE CONCAT(
    'LOAD DATA OVERWRITE `${scratch}.staged` (a STRING, b STRING, c STRING) ',
    "FROM FILES (format = 'CSV', skip_leading_rows = 1, allow_quoted_newlines = true, ",
    'preserve_ascii_control_characters = true, allow_jagged_rows = false, uris = ', TO_JSON_STRING(p_uris), ')'
  );
END;
-- step
CALL `${scratch}.stage`(['${files}/one_row.csv', '${files}/two_lines.csv']);
ASSERT (SELECT COUNT(*) FROM `${scratch}.staged`) = 2 AS 'The header of each file is not skipped.';
ASSERT (SELECT MAX(b) FROM `${scratch}.staged`) = 'é\n"2"' AS 'A quoted line break is not kept.';
