-- Accepted formats:
--   2024-10-27 02:00:00+02:00   2024-10-27T00:00:00.000+0000   27/10/2024 02:00 UTC+0200   27 Oct 2024 2:00 AM
CREATE OR REPLACE FUNCTION `${project}.STG.parse_timestamp`(p_text STRING, p_order STRING, p_zone STRING)
RETURNS TIMESTAMP
OPTIONS (description = 'Parses a timestamp, in time zone p_zone if it has no UTC offset. NULL if invalid.') AS (
  COALESCE(
    IF(p_zone = 'UTC', SAFE_CAST(p_text AS TIMESTAMP), NULL),
    SAFE.TIMESTAMP(
      `${project}.STG.parse_datetime`(
        REGEXP_REPLACE(TRIM(p_text), r'(:\d\d[^+-]*?)\pZ*(?:Z|(?:UTC|GMT)?(?:[+-]\d{1,2}(?::?\d\d)?)?)$', r'\1'),
        p_order
      ),
      COALESCE(
        REGEXP_REPLACE(
          REGEXP_EXTRACT(TRIM(p_text), r':\d\d[^+-]*([+-]\d{1,2}(?::?\d\d)?)$'), r'(\d)(\d\d)$', r'\1:\2'
        ),
        IF(REGEXP_CONTAINS(p_text, r'(?:Z|UTC|GMT)\s*$'), 'UTC', p_zone)
      )
    )
  )
);
