-- Quotes a cell for a message, after 12 digits that make MIN return the first line: '1,234' (line 2, price)
CREATE OR REPLACE FUNCTION `${project}.STG.describe_cell`(p_line STRING, p_column STRING, p_text STRING)
RETURNS STRING AS (
  CONCAT(LPAD(p_line, 12, '0'), "'", LEFT(p_text, 100), "' (line ", p_line, ', ', p_column, ')')
);
