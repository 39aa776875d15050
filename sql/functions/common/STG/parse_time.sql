-- Accepted formats:
--   14:30   14h30   143005   14:30:05.25   2:30 PM
CREATE OR REPLACE FUNCTION `${project}.STG.parse_time`(p_text STRING) RETURNS TIME
OPTIONS (description = 'Parses a time of day, truncated to microseconds. NULL if invalid.') AS (
  TIME_ADD(
    SAFE_CAST(
      REGEXP_REPLACE(
        REGEXP_EXTRACT(
          REGEXP_REPLACE(
            REGEXP_REPLACE(TRIM(p_text), r'^(\d\d)(\d\d)(\d\d)$', r'\1:\2:\3'),
            r'^(\d{1,2})[:h](\d\d)($|[^:])', r'\1:\2:00\3'
          ),
          r'(?i)^(\d{1,2}:\d\d:\d\d(?:[.,]\d+)?)\pZ*(?:[ap]m)?$'
        ),
        r'[.,](\d{1,6})\d*', r'.\1'
      ) AS TIME
    ),
    INTERVAL IF(REGEXP_CONTAINS(TRIM(p_text), r'(?i)^(?:(?:0?[1-9]|1[01])[:h].*pm|12[:h].*am)$'), 12, 0) HOUR
  )
);
