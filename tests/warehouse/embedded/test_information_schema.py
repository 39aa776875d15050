"""INFORMATION_SCHEMA and `__TABLES__`. test_definitions.py tests their qualifiers."""

from itertools import count
from types import SimpleNamespace

import pytest

from tests.warehouse.embedded.support import query_column, query_value
from warehouse.embedded.information_schema import VIEWS

OBJECTS = """
    CREATE TABLE d.parent (x INT64, y STRING, PRIMARY KEY (x, y) NOT ENFORCED)
    OPTIONS (labels = [('team', 'energy')], friendly_name = 'Par"ent');
    CREATE TABLE d.child (
      a STRING, b INT64, day DATE, parts ARRAY<STRUCT<k STRING OPTIONS (description = 'Key.'), v NUMERIC>>,
      FOREIGN KEY (a, b) REFERENCES d.parent (y, x) NOT ENFORCED
    ) PARTITION BY DATE_TRUNC(day, MONTH) OPTIONS (partition_expiration_days = 7);
    CREATE TABLE d.ranged (n INT64) PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(-5, 25, 10));
    CREATE TABLE d.ingested (n INT64) PARTITION BY _PARTITIONDATE;
    CREATE VIEW d.v AS SELECT 1 AS n;
    CREATE FUNCTION d.f(x INT64) RETURNS INT64 AS (x) OPTIONS (description = 'Identity.');
    INSERT d.child VALUES
      ('é', 1, '2026-01-31', [('ab', NUMERIC '1'), (NULL, NUMERIC '2')]), (NULL, NULL, NULL, []);
    INSERT d.ranged VALUES (-5), (4), (5), (25);
    INSERT d.ingested (_PARTITIONTIME, n) VALUES ('2026-03-04', 1)
"""


@pytest.fixture(scope="module")
def catalog(engine_template, tmp_path_factory):
    with engine_template.clone(tmp_path_factory.mktemp("catalog")) as engine:
        engine.query(OBJECTS)
        yield engine


@pytest.mark.parametrize("view", VIEWS)
def test_view_has_rows_and_sets_only_declared_columns(catalog, view, monkeypatch):
    keys, definition = set(), VIEWS[view]

    def record_keys(*arguments):
        for row in definition.iter_rows(*arguments):
            keys.update(row)
            yield row

    monkeypatch.setitem(VIEWS, view, definition._replace(iter_rows=record_keys))
    result = catalog.query(f"SELECT * FROM {'p' if view == 'SCHEMATA' else 'd'}.INFORMATION_SCHEMA.{view}")
    assert result.rows
    assert keys - {"FROM"} <= set(result.columns)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "table_name, partition_id, total_rows, total_logical_bytes FROM ~PARTITIONS "
            "WHERE table_name != 'parent'",
            {
                ("child", "202601", 1, 4 + 8 + 8 + (4 + 16) + 16),
                ("child", "__NULL__", 1, 0),
                ("ranged", "-5", 2, 16),
                ("ranged", "5", 1, 8),
                ("ranged", "__UNPARTITIONED__", 1, 8),
                ("ingested", "20260304", 1, 8),
                ("t", None, 0, 0),
            },
        ),
        (
            "table_id, row_count, size_bytes, type FROM d.__TABLES__ WHERE table_id IN ('ranged', 't', 'v')",
            {("ranged", 4, 32, 1), ("t", 0, 0, 1), ("v", 0, 0, 2)},
        ),
        ("COUNT(*) FROM `q.d.__TABLES_SUMMARY__`", {(0,)}),
        (
            "constraint_name, constraint_type FROM ~TABLE_CONSTRAINTS",
            {("parent.pk$", "PRIMARY KEY"), ("child.fk$1", "FOREIGN KEY")},
        ),
        (
            "column_name, ordinal_position, position_in_unique_constraint FROM ~KEY_COLUMN_USAGE",
            {("x", 1, None), ("y", 2, None), ("a", 1, 2), ("b", 2, 1)},
        ),
        (
            "table_name, column_name FROM ~CONSTRAINT_COLUMN_USAGE WHERE constraint_name = 'child.fk$1'",
            {("parent", "x"), ("parent", "y")},
        ),
        (
            "option_name, option_type, option_value FROM ~TABLE_OPTIONS",
            {
                ("labels", "ARRAY<STRUCT<STRING, STRING>>", '[STRUCT("team", "energy")]'),
                ("friendly_name", "STRING", '"Par\\"ent"'),
                ("partition_expiration_days", "FLOAT64", "7.0"),
            },
        ),
        ("specific_name, option_value FROM ~ROUTINE_OPTIONS", {("f", '"Identity."')}),
        (
            "column_name, ordinal_position, is_partitioning_column FROM ~COLUMNS WHERE is_hidden = 'YES'",
            {("_PARTITIONTIME", None, "YES")},
        ),
        ("field_path FROM ~COLUMN_FIELD_PATHS WHERE description = 'Key.'", {("parts.k",)}),
    ],
)
def test_view_describes_the_catalog(catalog, query, expected):
    assert set(catalog.query("SELECT " + query.replace("~", "d.INFORMATION_SCHEMA.")).rows) == expected


def test_ddl_recreates_every_object(catalog, engine):
    statements = query_column(
        catalog,
        "SELECT ddl FROM d.INFORMATION_SCHEMA.TABLES WHERE table_name != 't' "
        "UNION ALL SELECT ddl FROM d.INFORMATION_SCHEMA.ROUTINES ORDER BY ddl DESC",
    )
    assert not any("OR REPLACE" in statement for statement in statements)
    engine.query("\n".join(statements))
    assert engine.read_catalog("p") == catalog.read_catalog("p")


def test_times_follow_committed_writes_and_survive_reopening(engine, monkeypatch):
    monkeypatch.setattr("warehouse.embedded.object_times.time", SimpleNamespace(time=count(1).__next__))

    def run_and_read_times(script):
        engine.query(script)
        engine.close()
        sql = "SELECT [creation_time, last_modified_time] FROM d.__TABLES__ WHERE table_id = 'u'"
        return query_value(engine, sql)

    created, modified = run_and_read_times("CREATE TABLE d.u (n INT64)")
    assert created == modified
    transaction = "BEGIN TRANSACTION; INSERT d.u VALUES (1); {} TRANSACTION"
    assert run_and_read_times(transaction.format("ROLLBACK")) == [created, created]
    for script in (
        transaction.format("COMMIT"),
        "DELETE d.u WHERE TRUE",
        "ALTER TABLE d.u ADD COLUMN s STRING",
    ):
        previous, (same_creation, modified) = modified, run_and_read_times(script)
        assert (same_creation, modified > previous) == (created, True)
    assert run_and_read_times("CREATE OR REPLACE TABLE d.u (n INT64)")[0] > modified


def test_external_table_and_materialized_view_have_no_stored_rows(engine):
    result = engine.query("""
        CREATE EXTERNAL TABLE d.x (a STRING) OPTIONS (format = 'CSV', uris = ['gs://b/*']);
        CREATE MATERIALIZED VIEW d.m AS SELECT n FROM d.t;
        SELECT table_name, table_type, type, row_count, total_rows
        FROM d.INFORMATION_SCHEMA.TABLES
        INNER JOIN d.__TABLES__ ON table_id = table_name
        LEFT JOIN d.INFORMATION_SCHEMA.PARTITIONS USING (table_name)
        ORDER BY table_name""")
    assert result.rows == [
        ("m", "MATERIALIZED VIEW", 2, 0, None),
        ("t", "BASE TABLE", 1, 0, 0),
        ("x", "EXTERNAL", 3, 0, None),
    ]
