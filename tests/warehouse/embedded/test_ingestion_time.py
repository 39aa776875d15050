"""Tables that are partitioned by ingestion time."""

from datetime import UTC, date, datetime

import pytest

from data_ocean.catalog import QualifiedName
from data_ocean.errors import WarehouseError
from tests.warehouse.embedded.support import query_column, query_value
from warehouse.embedded.database import DATABASE_FILE_NAME
from warehouse.embedded.duck import duckdb
from warehouse.embedded.entries import build_physical_name

JUNE_1, JUNE_2 = datetime(2017, 6, 1, tzinfo=UTC), datetime(2017, 6, 2, tzinfo=UTC)


@pytest.fixture
def engine(engine):
    engine.query("""
        CREATE TABLE d.events (n INT64) PARTITION BY _PARTITIONDATE;
        INSERT d.events (_PARTITIONTIME, n) VALUES ('2017-06-01', 1), ('2017-06-02', 2)""")
    return engine


@pytest.mark.parametrize("unit", ["HOUR", "DAY", "MONTH", "YEAR"])
def test_inserted_row_gets_the_truncated_current_time(engine, unit):
    script = f"""
        CREATE TABLE d.u (n INT64) PARTITION BY TIMESTAMP_TRUNC(_PARTITIONTIME, {unit});
        BEGIN TRANSACTION;  -- Freezes CURRENT_TIMESTAMP().
        INSERT d.u (n) VALUES (1);
        INSERT d.u (n) SELECT 2;
        MERGE d.u USING (SELECT 3 AS n) AS s ON FALSE WHEN NOT MATCHED THEN INSERT (n) VALUES (s.n);
        SELECT COUNTIF(_PARTITIONTIME = TIMESTAMP_TRUNC(CURRENT_TIMESTAMP(), {unit})) FROM d.u"""
    assert query_value(engine, script) == 3


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("SELECT * FROM d.events WHERE _PARTITIONDATE = '2017-06-02'", [(2,)]),
        ("SELECT e.*, e FROM d.events AS e WHERE e._partitiontime < '2017-06-02'", [(1, {"n": 1})]),
        (
            "SELECT _PARTITIONDATE AS day, COUNT(*) FROM d.events WHERE n = 1 GROUP BY day",
            [(date(2017, 6, 1), 1)],
        ),
        ("SELECT * FROM (SELECT _PARTITIONTIME AS t FROM d.events) ORDER BY t", [(JUNE_1,), (JUNE_2,)]),
        ("DELETE d.events WHERE _PARTITIONDATE = '2017-06-01'; SELECT * FROM d.events", [(2,)]),
        (
            "UPDATE d.events SET _PARTITIONTIME = '2017-06-01' WHERE n = 2; "
            "SELECT DISTINCT _PARTITIONTIME AS t FROM d.events",
            [(JUNE_1,)],
        ),
        (
            "MERGE d.t USING d.events ON FALSE WHEN NOT MATCHED THEN INSERT ROW; SELECT SUM(n) FROM d.t",
            [(3,)],
        ),
        ("CREATE TABLE d.c COPY d.events; SELECT MAX(_PARTITIONTIME) FROM d.c", [(JUNE_2,)]),
        ("CREATE TABLE d.c AS SELECT * FROM d.events; SELECT * FROM d.c WHERE n = 1", [(1,)]),
        (
            "ALTER TABLE d.events ADD COLUMN s STRING; "
            "CREATE TABLE d.events2 LIKE d.events; INSERT d.events2 (n, s) VALUES (3, 'x'); "
            "SELECT * FROM `d.events*` WHERE _PARTITIONTIME > '2017-06-01' ORDER BY n",
            [(2, None), (3, "x")],
        ),
        (
            "ALTER TABLE d.events SET OPTIONS (require_partition_filter = TRUE); "
            "SELECT n FROM d.events WHERE _PARTITIONDATE = '2017-06-01'",
            [(1,)],
        ),
    ],
)
def test_pseudocolumns_are_readable_and_writable_but_not_in_select_star(engine, script, expected):
    assert engine.query(script).rows == expected


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("INSERT d.events SELECT 1", "needs a column list"),
        ("MERGE d.events USING d.t ON FALSE WHEN NOT MATCHED THEN INSERT ROW", "needs a column list"),
        ("INSERT d.events (_PARTITIONTIME) VALUES ('2017-06-01 01:00:00')", "partition boundary"),
        ("UPDATE d.events SET _PARTITIONTIME = '2017-06-01 01:00:00' WHERE TRUE", "partition boundary"),
        ("INSERT d.events (_PARTITIONDATE) VALUES ('2017-06-01')", "not present"),
        (
            "CREATE TABLE d.u (n INT64) PARTITION BY TIMESTAMP_TRUNC(_PARTITIONTIME, HOUR); "
            "SELECT _PARTITIONDATE FROM d.u",
            "Unrecognized name",
        ),
    ],
)
def test_invalid_use_is_rejected(engine, script, message):
    with pytest.raises(WarehouseError, match=message):
        engine.query(script)


def test_loaded_row_gets_a_partition(engine):
    engine.get_bucket("main").put("rows.csv", b"3\n")
    engine.query("LOAD DATA INTO d.events FROM FILES (format = 'CSV', uris = ['gs://b/rows.csv'])")
    assert query_column(engine, "SELECT n FROM d.events WHERE _PARTITIONDATE > '2017-06-02'") == [3]


def test_table_of_the_first_release_gains_the_pseudocolumn(engine):
    engine.close()
    with duckdb.connect(str(engine.environment.home / DATABASE_FILE_NAME)) as connection:
        table = build_physical_name(QualifiedName("p", "d", "events"))
        connection.execute(f"ALTER TABLE {table} DROP COLUMN _PARTITIONTIME")
    engine.query("INSERT d.events (n) VALUES (3)")
    assert query_column(engine, "SELECT n FROM d.events WHERE _PARTITIONTIME IS NULL ORDER BY n") == [1, 2]


def test_partitioning_expression_can_be_parenthesized(engine):
    engine.query("CREATE TABLE d.u (day DATE) PARTITION BY (day)")
    assert engine.read_table(QualifiedName("p", "d", "u")).partition_by == "day"
