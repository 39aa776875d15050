-- Profiles @cells with the project's parsing functions: one row for each column that has a value.
WITH cells AS (
  SELECT column_index, STG.parse_text(value) AS cell
  FROM UNNEST(@cells)
  WHERE NOT (TRIM(value) LIKE '#%' AND STG.parse_key(value) IS NULL)  -- Ignore spreadsheet errors such as #N/A.
),
parsed_cells AS (
  SELECT
    column_index,
    cell,
    STG.classify_value('decimal', cell) AS number_class,
    STG.classify_value('date_order', cell) AS date_class,
    STG.parse_bool(cell) AS as_bool,
    STG.to_numeric_text(cell, @decimal) AS numeric_text,
    STG.parse_number(cell, @decimal) AS as_number,
    STG.parse_float(cell, @decimal) AS as_float,
    STG.parse_date(cell, @date_order) AS as_date,
    STG.parse_time(cell) AS as_time,
    STG.parse_datetime(cell, @date_order) AS as_datetime,
    STG.parse_timestamp(cell, @date_order, 'UTC') AS as_timestamp
  FROM cells
  WHERE cell IS NOT NULL
)
SELECT
  column_index,
  COUNT(*) AS value_count,
  -- A column of only F or NO is probably a code, and a column of 0 and 1 may be a count.
  COUNT(as_bool) = COUNT(*) AND COUNT(as_float) < COUNT(*)
    AND (COUNT(DISTINCT as_bool) = 2 OR MIN(LENGTH(cell)) > 2) AS is_bool,
  COUNT(as_float) AS number_count,
  MIN(IF(as_float IS NULL, cell, NULL)) AS invalid_number,
  -- A value that a numeric type would alter: 007, +33612345678, 12E3, or a barcode, also as 4.0E+12.
  MIN(IF(REGEXP_CONTAINS(cell, r'^-?0\d|^\+\d{7,}$|^\d{10,}$|^\d+E\d+$|E\+1\d$'), cell, NULL)) AS identifier,
  LOGICAL_AND(REGEXP_CONTAINS(numeric_text, r'^[-+]?\d{1,18}$')) AS is_integer,
  LOGICAL_AND(as_number IS NOT NULL AND CAST(as_number AS FLOAT64) = as_float) AS is_exact,
  COUNTIF(
    (EXTRACT(YEAR FROM as_date) BETWEEN 1900 AND 2200 OR EXTRACT(YEAR FROM as_date) = 9999)
    AND NOT REGEXP_CONTAINS(cell, r'^\d\.\d+\.\d\d$')  -- 1.2.10 is probably a version number.
  ) AS date_count,
  MIN(IF(as_date IS NULL, cell, NULL)) AS invalid_date,
  LOGICAL_OR(REGEXP_CONTAINS(cell, r'\d[:h]\d\d')) AS has_time,
  COUNT(as_time) AS time_count,
  COUNT(as_datetime) AS datetime_count,
  COUNT(as_timestamp) AS timestamp_count,
  MIN(IF(number_class IN ('decimal', 'point'), cell, NULL)) AS needs_decimal,
  MIN(IF(number_class IN ('.', ',') AND number_class != @decimal, cell, NULL)) AS contradicts_decimal,
  MIN(IF(number_class = @decimal, cell, NULL)) AS confirms_decimal,
  MIN(IF(date_class = 'date_order', cell, NULL)) AS needs_date_order,
  MIN(IF(date_class IN ('DMY', 'MDY') AND date_class != @date_order, cell, NULL)) AS contradicts_date_order,
  MIN(IF(date_class = @date_order, cell, NULL)) AS confirms_date_order
FROM parsed_cells
GROUP BY column_index;
