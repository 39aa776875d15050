import pytest

from data_ocean.catalog import Argument, Column, QualifiedName, Routine, View
from data_ocean.errors import SqlError
from data_ocean.googlesql.ddl import UnsupportedDdl
from data_ocean.googlesql.parser import parse_ddl
from data_ocean.googlesql.types import INT64, STRING, parse_type

COLUMNS = "(d DATE, ts TIMESTAMP, dt DATETIME, n INT64, f FLOAT64)"


def parse_definition(sql):
    return parse_ddl(sql, "p").definition


@pytest.mark.parametrize("name", ["p-1.d.t", "`p-1.d.t`", "`p-1`.d.`t`", "`p-1.d` . t"])
def test_name_is_parsed_in_any_quoting(name):
    assert parse_definition(f"create table {name}(n int)").name == QualifiedName("p-1", "d", "t")


def test_column_types_and_options_are_normalized():
    table = parse_definition("""CREATE TABLE d.t (
      a integer DEFAULT 1 + 2 NOT NULL OPTIONS (description = "It's " 'long' || r'\\n'),
      `b` array<struct<x decimal(10, 0) OPTIONS (description = 'X'), y Boolean>>,
      PRIMARY KEY (a) NOT ENFORCED,
    ) OPTIONS (Labels=[("a","b")], partition_expiration_days=30.0, require_partition_filter=true);""")
    assert table.columns == (
        Column("a", INT64, True, "It's long\\n", "1 + 2"),
        Column(
            "b",
            parse_type("ARRAY<STRUCT<x NUMERIC(10), y BOOL>>"),
            fields=(Column("x", parse_type("NUMERIC(10)"), description="X"), Column("y", parse_type("BOOL"))),
        ),
    )
    assert table.primary_key == ("a",)
    assert table.options == {
        "labels": "[('a', 'b')]",
        "partition_expiration_days": "30",
        "require_partition_filter": "TRUE",
    }


@pytest.mark.parametrize(
    ("source_text", "canonical_sql"),
    [
        ("`D`", "d"),
        ("date_trunc(d,day)", "d"),
        ("DATE_TRUNC(d, month)", "DATE_TRUNC(d, MONTH)"),
        ("DATE(ts)", "TIMESTAMP_TRUNC(ts, DAY)"),
        ("TIMESTAMP_TRUNC( ts, HOUR )", "TIMESTAMP_TRUNC(ts, HOUR)"),
        ("date(dt)", "DATETIME_TRUNC(dt, DAY)"),
        ("_PARTITIONDATE", "TIMESTAMP_TRUNC(_PARTITIONTIME, DAY)"),
        ("range_bucket(n, generate_array(-5,100,10))", "RANGE_BUCKET(n, GENERATE_ARRAY(-5, 100, 10))"),
    ],
)
def test_partitioning_is_normalized_idempotently(source_text, canonical_sql):
    for text in (source_text, canonical_sql):
        assert (
            parse_definition(f"CREATE TABLE d.t {COLUMNS} PARTITION BY {text} CLUSTER BY n").partition_by
            == canonical_sql
        )


def test_rename_comment_belongs_to_the_column_on_its_line():
    table = parse_definition("""CREATE TABLE d.t (
      a INT64, -- renamed from old_a
      -- renamed from nobody
      b INT64 OPTIONS (description = ' -- renamed from text'),
      c INT64 OPTIONS (  -- Renamed from `old_c`.
        description = 'C'
      ),
      d INT64, e INT64  -- renamed from old_e
    )""")
    assert [column.renamed_from for column in table.columns] == ["old_a", None, "old_c", None, "old_e"]


def test_body_excludes_surrounding_comments_and_whitespace():
    name = QualifiedName("p", "d", "x")
    assert parse_definition("CREATE VIEW d.x AS -- A.\n SELECT /* B */ 1 AS n -- C.\n;") == View(
        name, "SELECT /* B */ 1 AS n"
    )
    assert parse_definition(
        "CREATE FUNCTION d.x(a ANY TYPE) RETURNS STRING AS ( (a) ) OPTIONS (description = 'F')"
    ) == Routine(name, "FUNCTION", (Argument("a", None),), "(a)", STRING, "F")
    assert parse_definition("CREATE PROCEDURE d.x(INOUT a INT64)\nBEGIN SELECT 1; END; -- Done.") == Routine(
        name, "PROCEDURE", (Argument("a", INT64, "INOUT"),), "BEGIN SELECT 1; END"
    )


def test_unsupported_object_kind_is_reported_by_name():
    assert parse_ddl("CREATE OR REPLACE MODEL d.m OPTIONS ()", "p") == UnsupportedDdl("CREATE MODEL")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE d.t (a INT64\n b INT64)", r'Expected "," but got "b" at \[2:2\]'),
        ("CREATE TABLE d.t (a INT64); SELECT 1", "Expected the end"),
        ("CREATE TABLE d.t", "No column definitions"),
        ("CREATE TABLE d.t (a INT64, A STRING)", "Duplicate column name: A"),
        ("CREATE TABLE d.t (order INT64)", "Expected a name"),
        ("CREATE TABLE d.t (_file_id INT64)", "reserves its prefix"),
        ("CREATE TABLE d.t (`a.b` INT64)", "Invalid field name"),
        ("CREATE TABLE d.t (a FLOAT)", "Did you mean FLOAT64"),
        ("CREATE TABLE d.t (a NUMERIC(40, 2))", "Invalid length, precision or scale"),
        ("CREATE TABLE d.t (a ARRAY<ARRAY<INT64>>)", "Arrays of arrays"),
        ("CREATE TABLE d.t (a ARRAY<INT64> NOT NULL)", "NOT NULL cannot be applied"),
        ("CREATE TABLE d.t (a INT64 PRIMARY KEY)", "Expected keyword NOT"),
        ("CREATE OR REPLACE TABLE IF NOT EXISTS d.t (a INT64)", "OR REPLACE cannot appear"),
        (f"CREATE TABLE d.t {COLUMNS} PARTITION BY ts", "PARTITION BY expression must be"),
        (f"CREATE TABLE d.t {COLUMNS} PARTITION BY DATE_TRUNC(d, WEEK)", "PARTITION BY expression must be"),
        (f"CREATE TABLE d.t {COLUMNS} CLUSTER BY f", "CLUSTER BY cannot use f"),
        (f"CREATE TABLE d.t {COLUMNS} CLUSTER BY tz", "Column not found: tz"),
        ("CREATE PROCEDURE d.p() BEGIN END; SELECT 1", "procedure's END"),
        ("CREATE FUNCTION d.f(a INT64, A INT64) AS (1)", "Duplicate argument"),
    ],
)
def test_invalid_ddl_raises_sql_error(sql, message):
    with pytest.raises(SqlError, match=message):
        parse_ddl(sql, "p")
