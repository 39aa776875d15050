"""The lower bound: plain DuckDB writes the normalized CSV, stages, types, deduplicates and copies."""

import sys
from pathlib import Path

import duckdb

home = Path(sys.argv[1])
connection = duckdb.connect(home / "prices.duckdb")

if not sys.argv[2:]:
    print(*connection.sql("SELECT count(*), round(sum(price))::BIGINT FROM hourly").fetchall()[0], sep=",")
    sys.exit()

connection.execute(f"""
COPY (
  SELECT 'batch' AS batch, row_number() OVER () + 1 AS line, *
  FROM read_csv('{sys.argv[2]}', all_varchar = true)
) TO '{home}/clean.csv';
CREATE TABLE stg AS FROM read_csv('{home}/clean.csv', all_varchar = true);
CREATE TABLE ods AS
SELECT * REPLACE (
  line::BIGINT AS line, period_start::TIMESTAMPTZ AS period_start, price::DECIMAL(38, 9) AS price
)
FROM stg;
CREATE TABLE fact AS
FROM ods QUALIFY row_number() OVER (PARTITION BY curve_kind, curve_id, period_start ORDER BY line DESC) = 1;
CREATE TABLE hourly AS FROM fact;
""")
