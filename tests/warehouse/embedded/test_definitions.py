from dataclasses import replace
from decimal import Decimal

import pytest

from data_ocean.catalog import Column, QualifiedName
from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.parser import parse_ddl
from data_ocean.googlesql.types import INT64, STRING
from tests.warehouse.embedded.support import query_column, query_value

TABLE_NAME = QualifiedName("p", "d", "u")
CREATE_TABLE = """
CREATE TABLE d.u (
  day DATE NOT NULL OPTIONS (description = 'It\\'s "the" day.'), k STRING(3) DEFAULT 'x', m NUMERIC(6, 2),
  parts ARRAY<STRUCT<`order` INT64, s STRING>>
) PARTITION BY day CLUSTER BY k OPTIONS (description = 'All.', labels = [('a', 'b')]);
"""
INSERT_ROW = "INSERT d.t VALUES (1);"


@pytest.mark.parametrize(
    "sql",
    [
        CREATE_TABLE,
        "CREATE FUNCTION d.f(a ANY TYPE, b INT64) RETURNS STRING OPTIONS (description = 'F') AS ('é')",
        "CREATE TABLE FUNCTION d.f(a INT64) AS SELECT a AS n",
        "CREATE PROCEDURE d.p(OUT a ARRAY<DATE>) BEGIN -- Empty.\nEND",
    ],
)
def test_definition_round_trips_through_the_catalog(engine, sql):
    engine.query(sql)
    engine.close()
    catalog, definition = engine.read_catalog("p"), parse_ddl(sql, "p").definition
    assert {**catalog.relations, **catalog.routines}[definition.name] == definition
    assert (catalog.datasets, engine.read_catalog("q").relations) == ({"d"}, {})


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE TABLE d.T AS SELECT 2 AS n; SELECT COUNT(*) FROM d.t", 0),
        ("CREATE SCHEMA D; CREATE TABLE D.t AS SELECT 2 AS n; SELECT COUNT(*) FROM d.t", 0),
        (f"{INSERT_ROW} CREATE TABLE IF NOT EXISTS d.t AS SELECT 2 AS n; SELECT n FROM d.t", 1),
        (f"{INSERT_ROW} CREATE OR REPLACE TABLE d.t AS SELECT n + 1 AS m FROM d.t; SELECT m FROM d.t", 2),
        (f"{INSERT_ROW} CREATE TABLE d.u LIKE d.t; SELECT COUNT(n) FROM d.u", 0),
        (f"{INSERT_ROW} CREATE TABLE d.u COPY d.t; DELETE d.t WHERE TRUE; SELECT n FROM d.u", 1),
        ("CREATE TABLE d.u (m NUMERIC) AS SELECT 1; SELECT m FROM d.u", Decimal(1)),
        (f"{CREATE_TABLE} INSERT d.u (day) VALUES ('2024-01-01'); SELECT k FROM d.u", "x"),
        ("CREATE VIEW d.v (a) AS SELECT 1 AS b; SELECT a FROM d.v", 1),
        (
            f"{INSERT_ROW} CREATE VIEW d.v AS SELECT * FROM d.t; ALTER TABLE d.t RENAME COLUMN n TO m; "
            "SELECT m FROM d.v",
            1,
        ),
        ("CREATE FUNCTION d.t() AS (3); SELECT d.t()", 3),
        (
            "CREATE FUNCTION d.f() AS (1); SELECT d.f(); CREATE OR REPLACE FUNCTION d.f() AS (2); "
            "SELECT d.f()",
            2,
        ),
        (f"{INSERT_ROW} ALTER TABLE d.t RENAME TO u; CREATE TABLE d.t (n INT64); SELECT n FROM d.u", 1),
        (
            f"{INSERT_ROW} ALTER TABLE d.t ADD COLUMN a ARRAY<INT64>, ADD COLUMN b DATE; "
            "SELECT ARRAY_LENGTH(a) FROM d.t",
            0,
        ),
        (f"{INSERT_ROW} ALTER TABLE d.t ADD COLUMN IF NOT EXISTS N DATE; SELECT n FROM d.t", 1),
        ("ALTER TABLE d.t ALTER COLUMN n SET DEFAULT 7; INSERT d.t VALUES (DEFAULT); SELECT n FROM d.t", 7),
        (
            f"{CREATE_TABLE} ALTER TABLE d.u ALTER COLUMN day DROP NOT NULL; INSERT d.u (k) VALUES ('a'); "
            "SELECT k FROM d.u",
            "a",
        ),
        (
            "INSERT d.t VALUES (100); ALTER TABLE d.t ALTER COLUMN n SET DATA TYPE NUMERIC; "
            "ALTER TABLE d.t ALTER COLUMN n SET DATA TYPE BIGNUMERIC; SELECT n FROM d.t",
            Decimal(100),
        ),
        (f"{INSERT_ROW} ALTER TABLE d.t ALTER COLUMN n SET DATA TYPE FLOAT64; SELECT n / 2 FROM d.t", 0.5),
        (
            "DROP TABLE IF EXISTS a; DROP VIEW IF EXISTS e.v; ALTER TABLE IF EXISTS d.u RENAME TO w; "
            "SELECT 1",
            1,
        ),
        ("DROP SCHEMA d CASCADE; CREATE SCHEMA d; CREATE TABLE d.t AS SELECT 1 AS m; SELECT m FROM d.t", 1),
    ],
)
def test_ddl_matches_bigquery_semantics(engine, sql, expected):
    assert query_value(engine, sql) == expected


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM d.T", "Not found: Table p.d.T. Did you mean t"),
        ("SELECT * FROM D.t", "Not found: Dataset p.D. Did you mean d"),
        ("CREATE FUNCTION d.f() AS (1); SELECT d.F()", "not found"),
        ("CREATE SCHEMA d", "Already Exists"),
        ("CREATE SCHEMA `a-b`", "Invalid name"),
        ("CREATE TABLE d.t (n INT64)", "Already Exists"),
        ("CREATE TABLE e.t (n INT64)", "Not found: Dataset p.e"),
        ("CREATE TABLE t (n INT64)", "must be qualified"),
        ("CREATE TEMP TABLE d.u (n INT64)", "cannot be qualified"),
        ("CREATE TABLE d.u AS SELECT 1", "column 1 has none"),
        ("CREATE TABLE d.u AS SELECT 1 AS a, 2 AS A", "Duplicate column"),
        ("CREATE TABLE d.u (n INT64 DEFAULT 'x')", "Invalid DEFAULT of column n"),
        ("CREATE TABLE d.u (n INT64) OPTIONS (descripton = 'x')", "Did you mean description"),
        ("CREATE TABLE d.u PARTITION BY n AS SELECT 1 AS n", "PARTITION BY expression must be"),
        ("CREATE OR REPLACE TABLE d.t (n DATE) PARTITION BY n", "different partitioning"),
        ("CREATE OR REPLACE TABLE d.t (n INT64) CLUSTER BY n", "different partitioning or clustering"),
        ("CREATE OR REPLACE VIEW d.t AS SELECT 1 AS n", "is a table, not a view"),
        ("CREATE VIEW d.v AS\nSELECT m FROM d.t", r"Unrecognized name: m.*\[2:8\]"),
        ("CREATE VIEW d.v (a, b) AS SELECT 1", "2 columns are listed"),
        ("DECLARE a INT64; CREATE VIEW d.v AS SELECT a", "Unrecognized name: a"),
        (
            "CREATE TEMP TABLE a (n INT64); CREATE VIEW d.v AS SELECT * FROM a",
            "cannot reference the temporary object a",
        ),
        ("CREATE VIEW q.d.v AS SELECT * FROM d.t", "needs its project"),
        ("CREATE VIEW d.v AS SELECT 1 AS n; CREATE OR REPLACE VIEW d.v AS SELECT * FROM d.v", "itself"),
        ("CREATE VIEW d.v AS SELECT n FROM d.t; DROP TABLE d.t; SELECT * FROM d.v", "Not found: Table p.d.t"),
        ("CREATE FUNCTION d.f(a INT64) AS (b)", "Unrecognized name: b"),
        ("CREATE FUNCTION d.f(a INT64) RETURNS DATE AS (a)", "DATE"),
        ("DROP VIEW d.t", "is a table, not a view"),
        ("DROP SCHEMA d", "still in use"),
        ("ALTER TABLE d.t ADD COLUMN m INT64 NOT NULL", "NOT NULL or DEFAULT"),
        ("ALTER TABLE d.t ADD COLUMN m INT64 DEFAULT 1", "NOT NULL or DEFAULT"),
        ("ALTER TABLE d.t ADD COLUMN N INT64", "already exists"),
        ("ALTER TABLE d.t DROP COLUMN n", "1 to 10,000 columns"),
        ("ALTER TABLE d.t ALTER COLUMN n DROP NOT NULL", "does not have a NOT NULL"),
        ("ALTER TABLE d.t ALTER COLUMN n SET DATA TYPE STRING", "from INT64 to STRING"),
        ("ALTER TABLE d.t RENAME TO e.t", "another dataset"),
        (
            f"{CREATE_TABLE} ALTER TABLE d.u ALTER COLUMN m SET DATA TYPE NUMERIC(6, 3)",
            "cannot change column m",
        ),
        (f"{CREATE_TABLE} ALTER TABLE d.u ALTER COLUMN k SET DATA TYPE STRING(2)", "cannot change column k"),
        (f"{CREATE_TABLE} ALTER TABLE d.u DROP COLUMN day", "partitions or clusters"),
        (f"{CREATE_TABLE} ALTER TABLE d.u RENAME COLUMN k TO j", "partitions or clusters"),
        (f"{CREATE_TABLE} ALTER TABLE d.u RENAME COLUMN m TO k", "Duplicate column"),
        (f"{CREATE_TABLE} INSERT d.u (k) VALUES ('a')", "day"),
    ],
)
def test_invalid_ddl_is_rejected(engine, sql, message):
    with pytest.raises(WarehouseError, match=message) as caught:
        engine.query(sql)
    assert not isinstance(caught.value, UnsupportedError)


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE OR REPLACE TABLE d.t AS SELECT 1 / (n - 1) AS m FROM d.t",
        "ALTER TABLE d.t ADD COLUMN m INT64, ADD COLUMN n INT64",
    ],
)
def test_failed_ddl_changes_nothing(engine, sql):
    engine.query(INSERT_ROW)
    with pytest.raises(WarehouseError):
        engine.query(sql)
    assert engine.query("SELECT * FROM d.t").to_records() == [{"n": 1}]


def test_options_and_clustering_change_in_place(engine):
    engine.query(CREATE_TABLE)
    before = engine.read_table(TABLE_NAME)
    engine.query("ALTER TABLE d.u SET OPTIONS (description = 'New.', labels = NULL, friendly_name = 'U')")
    engine.query("ALTER TABLE d.u ALTER COLUMN day SET OPTIONS (description = NULL)")
    engine.set_clustering(TABLE_NAME, ["M", "k"])
    columns = (replace(before.columns[0], description=""), *before.columns[1:])
    assert engine.read_table(TABLE_NAME) == replace(
        before, description="New.", options={"friendly_name": "'U'"}, cluster_by=("m", "k"), columns=columns
    )


def test_view_keeps_its_columns_and_descriptions(engine):
    engine.query("CREATE VIEW d.u (a OPTIONS (description = 'A'), b) AS SELECT n, 'x' FROM d.t -- End.")
    engine.query("ALTER VIEW d.u SET OPTIONS (description = 'V')")
    view = engine.read_catalog("p").relations[TABLE_NAME]
    assert (view.query, view.description) == ("SELECT n, 'x' FROM d.t", "V")
    assert view.columns == (Column("a", INT64, description="A"), Column("b", STRING))
    assert engine.read_table(TABLE_NAME) is None


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "table_name || table_type FROM d.INFORMATION_SCHEMA.TABLES",
            ["tBASE TABLE", "uBASE TABLE", "vVIEW"],
        ),
        ("table_name FROM q.d.INFORMATION_SCHEMA.TABLES", []),
        ("table_name FROM p.`region-eu`.INFORMATION_SCHEMA.VIEWS", ["v"]),
        ("table_name FROM `region-us`.INFORMATION_SCHEMA.VIEWS", []),
        ("view_definition FROM `p.d.INFORMATION_SCHEMA.VIEWS`", ["SELECT 1 AS n"]),
        ("catalog_name || schema_name FROM q.INFORMATION_SCHEMA.SCHEMATA", ["qd"]),
        ("routine_type || routine_definition FROM d.INFORMATION_SCHEMA.ROUTINES", ["FUNCTION2"]),
        (
            "data_type || is_nullable || is_partitioning_column FROM d.INFORMATION_SCHEMA.COLUMNS "
            "WHERE table_name = 'u' AND ordinal_position IN (1, 3, 4)",
            ["ARRAY<STRUCT<`order` INT64, s STRING>>NONO", "DATENOYES", "NUMERIC(6, 2)YESNO"],
        ),
        (
            "field_path FROM d.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS WHERE column_name = 'parts'",
            ["parts", "parts.order", "parts.s"],
        ),
    ],
)
def test_information_schema_describes_the_catalog(engine, query, expected):
    engine.query(f"{CREATE_TABLE} CREATE VIEW d.v AS SELECT 1 AS n; CREATE FUNCTION d.f() AS (2)")
    assert sorted(query_column(engine, f"SELECT {query}")) == expected


def test_information_schema_reflects_ddl(engine):
    count = "SELECT COUNT(*) FROM d.INFORMATION_SCHEMA.TABLES"
    assert (query_value(engine, count), query_value(engine, f"DROP TABLE d.t; {count}")) == (1, 0)


def test_nested_views_are_validated_against_current_table_schemas(engine):
    engine.query("CREATE SCHEMA layers; CREATE TABLE layers.t (a INT64)")
    engine.query("CREATE VIEW layers.low AS SELECT * FROM layers.t")
    engine.query("CREATE VIEW layers.high AS SELECT * FROM layers.low")
    with pytest.raises(WarehouseError, match="refer"):
        engine.query("CREATE OR REPLACE VIEW layers.low AS SELECT * FROM layers.high")
    engine.query("ALTER TABLE layers.t ADD COLUMN b STRING")
    assert engine.query("CREATE VIEW layers.top AS SELECT b FROM layers.high").columns == ["b"]
    engine.query("DROP TABLE layers.t")
    with pytest.raises(WarehouseError, match="Not found: Table"):
        engine.query("CREATE OR REPLACE VIEW layers.top AS SELECT b FROM layers.high")
