-- Casts, arithmetic, NULLs and daylight saving transitions give the expected results.
-- Needed by: the parse_ functions, and trust in tests that ran on the embedded engine.
DECLARE v_mismatches STRING DEFAULT (
  SELECT STRING_AGG(name, '; ')
  FROM UNNEST(ARRAY<STRUCT<name STRING, passed BOOL>>[
    ('1.0 is no INT64', SAFE_CAST('1.0' AS INT64) IS NULL),
    ('1e3 is no INT64', SAFE_CAST('1e3' AS INT64) IS NULL),
    ('1_000 is no INT64', SAFE_CAST('1_000' AS INT64) IS NULL),
    ('hexadecimal', SAFE_CAST('0x1F' AS INT64) = 31),
    ('spaces around an INT64', SAFE_CAST(' 7 ' AS INT64) = 7),
    ('NUMERIC rounds', SAFE_CAST('0.0000000005' AS NUMERIC) = NUMERIC '0.000000001'),
    ('NUMERIC with an exponent', SAFE_CAST(' 85e-2 ' AS NUMERIC) = NUMERIC '0.85'),
    ('NaN is not NaN', SAFE_CAST('nan' AS FLOAT64) != SAFE_CAST('nan' AS FLOAT64)),
    ('infinity', IS_INF(SAFE_CAST('infinity' AS FLOAT64))),
    ('BOOL', SAFE_CAST('TRUE' AS BOOL) AND SAFE_CAST('1' AS BOOL) IS NULL),
    ('short DATE parts', SAFE_CAST('2024-1-2' AS DATE) = DATE '2024-01-02'),
    ('DATE with slashes', SAFE_CAST('2024/01/02' AS DATE) IS NULL),
    ('DATE with a time', SAFE_CAST('2024-01-02 03:04:05' AS DATE) IS NULL),
    ('TIMESTAMP is UTC', UNIX_SECONDS(SAFE_CAST('1970-01-01 00:00:01' AS TIMESTAMP)) = 1),
    ('TIMESTAMP with 7 decimals', SAFE_CAST('2024-01-02 03:04:05.1234567' AS TIMESTAMP) IS NULL),
    ('TIMESTAMP without seconds', SAFE_CAST('2024-01-02 03:04' AS TIMESTAMP) IS NULL),
    ('NUMERIC as text', CAST(NUMERIC '1.50' AS STRING) = '1.5'),
    ('INT64 division', 7 / 2 = 3.5),
    ('NUMERIC division', CAST(NUMERIC '1' / 3 AS STRING) = '0.333333333'),
    ('a literal is FLOAT64', 0.1 + 0.2 != 0.3),
    ('halves round away from 0', ROUND(2.5) = 3 AND CAST(-2.5 AS INT64) = -3),
    ('NULL sorts first', (SELECT n FROM UNNEST([1, NULL]) AS n ORDER BY n LIMIT 1) IS NULL),
    ('CONCAT with NULL', CONCAT('a', CAST(NULL AS STRING)) IS NULL),
    ('GREATEST with NULL', GREATEST(1, NULL) IS NULL),
    ('REGEXP_EXTRACT with no match', REGEXP_EXTRACT('a', r'\d') IS NULL),
    ('an unmatched group', REGEXP_REPLACE('b', r'^(a)$|^(b)$', r'-\1\2') = '-b'),
    ('%y', PARSE_DATE('%y', '69') = DATE '1969-01-01'),
    ('%Y', EXTRACT(YEAR FROM PARSE_DATE('%Y', '24')) = 24),
    ('a skipped hour', TIMESTAMP(DATETIME '2024-03-31 02:30:00', 'Europe/Paris') = TIMESTAMP '2024-03-31 01:30:00'),
    ('a repeated hour', TIMESTAMP(DATETIME '2024-10-27 02:30:00', 'Europe/Paris') = TIMESTAMP '2024-10-27 00:30:00'),
    ('an offset as a zone', TIMESTAMP(DATETIME '2024-10-27 02:00:00', '+02:00') = TIMESTAMP '2024-10-27 00:00:00'),
    ('whole hours', TIMESTAMP_DIFF(TIMESTAMP '2024-01-01 01:00:00', TIMESTAMP '2024-01-01 00:00:01', HOUR) = 0),
    ('UNPIVOT drops NULL', (
      SELECT COUNT(*) FROM (SELECT 1 AS a, CAST(NULL AS INT64) AS b) UNPIVOT (n FOR name IN (a, b))
    ) = 1)
  ])
  WHERE passed IS NOT TRUE
);
IF v_mismatches IS NOT NULL THEN
  RAISE USING MESSAGE = CONCAT('These differ: ', v_mismatches);
END IF;
