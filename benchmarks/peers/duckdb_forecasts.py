"""The lower bound: plain DuckDB reads, stages and types the files and fills a fact, without logging."""

import sys
from pathlib import Path

import duckdb

files, home = sys.argv[1], Path(sys.argv[2])
connection = duckdb.connect(home / "forecasts.duckdb")

if sys.argv[3:]:
    print(*connection.sql("SELECT count(*), round(sum(price))::BIGINT FROM fact").fetchall()[0], sep=",")
    sys.exit()

columns = ", ".join(f"{name}: 'VARCHAR'" for name in ("a", "a_offset", "b", "b_offset", "price"))
connection.execute(f"""
COPY (
  SELECT regexp_extract(filename, '(\\d{{12}})\\.csv', 1) AS issue,
    a || ':00' || a_offset[4:] AS period_start,
    b || ':00' || b_offset[4:] AS period_end, price
  FROM read_csv('{files}/*.csv', skip = 6, header = false, auto_detect = false, filename = true,
    columns = {{{columns}}})
) TO '{home}/clean.csv';
CREATE TABLE stg AS FROM read_csv('{home}/clean.csv', all_varchar = true);
CREATE TABLE ods AS
SELECT strptime(issue, '%Y%m%d%H%M') AS issued_at, period_start::TIMESTAMPTZ AS period_start,
  period_end::TIMESTAMPTZ AS period_end, price::DECIMAL(18, 9) AS price
FROM stg;
CREATE TABLE fact AS FROM ods QUALIFY row_number() OVER (PARTITION BY issued_at, period_start) = 1;
""")
