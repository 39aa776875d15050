"""Reads the SQL cases in `queries/` and `scripts/`, and formats results in their notation.

A case is one line of SQL followed by one indented line with the expected outcome:

    = columns | row | row   a result; rows are sorted unless the outermost query has ORDER BY
    ! text                  an error that BigQuery raises too, whose message contains `text`
    ? text                  an UnsupportedError, whose message contains `text`

A case's test id is its file and line: `pytest -k joins_012` runs the case at line 12 of `joins.txt`.
"""

import re
from datetime import date, time
from decimal import Context, Decimal
from pathlib import Path
from typing import NamedTuple

from data_ocean.errors import UnsupportedError, WarehouseError

CASE_DIRECTORY = Path(__file__).parent
# The tables that every case can read, in the default dataset `d`.
TABLES = {
    "emp": """
        STRUCT<id INT64, name STRING, dept INT64, pay NUMERIC, boss INT64>[
          (1, 'Ann', 10, 100, NULL), (2, 'Bob', 10, 80.5, 1), (3, 'Cy', 20, 80.5, 1), (4, 'Di', NULL, NULL, 3)
        ]""",
    "dept": "STRUCT<dept INT64, title STRING>[(10, 'IT'), (20, 'HR'), (30, 'Ops'), (NULL, 'None')]",
    "sale": """
        STRUCT<item STRING, q STRING, n INT64, f FLOAT64>[
          ('a', 'Q1', 1, 0.5), ('a', 'Q2', 2, NULL), ('b', 'Q1', 3, -1.5), ('b', 'Q1', 4, 2),
          (NULL, 'Q3', NULL, 2)
        ]""",
    "doc": """
        STRUCT<id INT64, tags ARRAY<STRING>, s STRUCT<x INT64, y STRING>,
          parts ARRAY<STRUCT<k STRING, v INT64>>>[
          (1, ['b', 'a', 'b'], (1, 'p'), [('k', 1), ('l', 2)]),
          (2, [], NULL, []),
          (3, ['c'], (NULL, 'q'), [('k', 5)])
        ]""",
    "empty": "STRUCT<n INT64, s STRING>[]",
}
TABLE_QUERIES = {
    name: "SELECT * FROM UNNEST(ARRAY<{}>[{})".format(*map(str.strip, rows.split("[", 1)))
    for name, rows in TABLES.items()
}


class SqlCase(NamedTuple):
    id: str
    sql: str
    expected: str


def read_cases(pattern):
    cases = []
    for path in sorted(CASE_DIRECTORY.glob(pattern)):
        lines = path.read_text("utf-8").split("\n")
        for index, line in enumerate(lines):
            if line and line[0] not in "# ":
                assert re.match(r"  [=!?]", lines[index + 1]), f"{path}:{index + 1} has no expected outcome"
                cases.append(SqlCase(f"{path.stem}_{index + 1:03}", line, lines[index + 1][2:]))
    return cases


def create_tables(engine):
    statements = (f"CREATE TABLE d.{name} AS {query};" for name, query in TABLE_QUERIES.items())
    engine.query("CREATE SCHEMA d;" + "".join(statements))


def format_value(value):
    match value:
        case None:
            return "NULL"
        case dict():
            return f"({', '.join(map(format_value, value.values()))})"
        case list():
            return f"[{', '.join(map(format_value, value))}]"
        case float():
            return f"{value:.11g}"
        case Decimal():
            return f"{value.normalize(Context(prec=80)):f}"
        case date() | time():
            return value.isoformat()
    return repr(value)


def has_outer_order_by(sql):
    statement = sql.rpartition(";")[2]
    while (stripped := re.sub(r"\([^()]*\)", "", statement)) != statement:
        statement = stripped
    return "ORDER BY" in statement


def format_result(sql, result):
    rows = [", ".join(map(format_value, row)) for row in result.rows]
    columns = zip(result.columns, result.types, strict=True)
    header = ", ".join(f"{name} {data_type}".replace("`", "") for name, data_type in columns)
    return " | ".join([f"= {header}", *(rows if has_outer_order_by(sql) else sorted(rows))]).strip()


def run_sql(engine, sql):
    """Run `sql` with the default dataset `d`, and return its outcome in the notation of the case files."""
    try:
        result = engine.query(re.sub(r"^(DECLARE [^;]*; )*", r"\g<0>SET @@dataset_id = 'd'; ", sql))
    except WarehouseError as error:
        return f"{'?' if isinstance(error, UnsupportedError) else '!'} {error}"
    return format_result(sql, result)
