-- Describes a failed assertion, with the JSON of a few of its rows. NULL if p_row_count is 0.
CREATE OR REPLACE FUNCTION `${project}.STG.describe_violations`(p_view STRING, p_row_count INT64, p_examples STRING)
RETURNS STRING AS (
  IF(
    p_row_count = 0,
    NULL,
    FORMAT(
      'Assertion %s found %d %s, such as %s', p_view, p_row_count, IF(p_row_count = 1, 'row', 'rows'),
      LEFT(p_examples, 1500)
    )
  )
);
