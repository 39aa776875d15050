-- The catalog returns tables, views and routines unchanged, except for whitespace and comments.
-- Needed by: `deploy plan`, which would otherwise never be empty, and `deploy adopt`.
-- step read back
CREATE TABLE `${scratch}.written` (
  id INTEGER NOT NULL OPTIONS (description = 'Quotes \' " and é.'),
  amount DECIMAL(12, 2),
  state STRING DEFAULT 'new',
  parts ARRAY<STRUCT<name STRING, `order` INT64>>,
  seen_at TIMESTAMP
)
PARTITION BY DATE(seen_at)
CLUSTER BY state, id
OPTIONS (description = 'Two\nlines.');

CREATE VIEW `${scratch}.written_view` OPTIONS (description = 'A view.') AS
-- Leading.
SELECT id, /* Inner. */ state FROM `${scratch}.written`  -- Trailing.
;

CREATE FUNCTION `${scratch}.written_function`(p_text STRING) RETURNS STRING
OPTIONS (description = 'A function.') AS (
  REGEXP_EXTRACT(p_text, r'\d+')  -- Trailing.
);

CREATE TABLE FUNCTION `${scratch}.written_table_function`(p_id INT64) AS (
  SELECT id FROM `${scratch}.written` WHERE id = p_id
);

CREATE PROCEDURE `${scratch}.written_procedure`(p_rows ARRAY<STRUCT<n INT64>>, OUT p_count INT64)
OPTIONS (description = 'A procedure.')
BEGIN
  -- Leading.
  SET p_count = ARRAY_LENGTH(p_rows);
END;
