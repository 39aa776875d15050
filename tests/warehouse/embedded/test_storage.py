import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from data_ocean.catalog import Argument, Column, QualifiedName, Routine, Table
from data_ocean.errors import WarehouseError
from data_ocean.googlesql.types import INT64
from tests.warehouse.embedded.support import ROOT, open_engine, query_column, query_value
from warehouse.embedded import compilation_cache, compiler, database


def start_subprocess(engine, code):
    """Run the Python `code` in a subprocess, where `engine` is a warehouse with the same home."""
    preamble = (
        "import sys, pathlib; from tests.warehouse.embedded.support import open_engine; "
        "engine = open_engine(pathlib.Path(sys.argv[1]))\n"
    )
    command = [sys.executable, "-c", preamble + code, engine.environment.home]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_idle_connection_releases_the_file_and_reloads_the_catalog(engine):
    engine.query("INSERT d.t VALUES (1)")
    with start_subprocess(engine, "engine.query('ALTER TABLE d.t RENAME COLUMN n TO m')") as process:
        assert process.wait(60) == 0
    assert query_column(engine, "SELECT m FROM d.t") == [1]


def test_second_process_warns_while_waiting_for_the_lock(engine):
    code = (
        "import warehouse.embedded.database as d; d.LOCK_WARNING_SECONDS = 0; "
        "engine.query('INSERT d.t VALUES (1)')"
    )
    with database.get_database(engine.environment.home).acquire():
        process = start_subprocess(engine, code)
        assert process.stderr.readline().startswith("Waiting for another process")
    with process:
        assert process.wait(60) == 0
    assert query_column(engine) == [1]


def test_concurrent_scripts_are_serialized(engine):
    engine.query("INSERT d.t VALUES (0)")

    def increment_counter(_):
        open_engine(engine.environment.home).query("BEGIN; UPDATE d.t SET n = n + 1 WHERE TRUE; COMMIT")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment_counter, range(20)))
    assert query_column(engine) == [20]


def test_statements_are_atomic_when_the_process_is_killed(engine):
    script = (
        "CREATE OR REPLACE TABLE d.t AS SELECT * FROM UNNEST(GENERATE_ARRAY(1, 5000)) AS n; "
        "BEGIN; DELETE d.t WHERE n = 1; INSERT d.t VALUES (1); COMMIT; "
        "ALTER TABLE d.t RENAME COLUMN n TO m"
    )
    for seed in range(3):
        with start_subprocess(engine, f"while True: engine.query({script!r}); print(flush=True)") as writer:
            writer.stdout.readline()
            time.sleep(random.Random(seed).random() / 20)
            writer.kill()
        assert sorted(query_column(engine, "SELECT * FROM d.t")) == list(range(1, 5001))
        engine.close()


def test_full_disk_error_is_uncatchable_and_preserves_rows(engine):
    engine.query("INSERT d.t VALUES (1)")
    engine.close()
    code = """
import resource, signal
from warehouse import WarehouseError
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
try:
    fill = "INSERT d.t SELECT * FROM UNNEST(GENERATE_ARRAY(1, 99999))"
    engine.query(f"BEGIN {fill}; EXCEPTION WHEN ERROR THEN END")
except WarehouseError as error:
    print(error)
"""
    with start_subprocess(engine, code) as process:
        assert "is full. Free some space" in process.communicate()[0]
    assert query_column(engine) == [1]


def test_format_1_stays_readable(tmp_path):
    table = (
        '{"kind": "TABLE", "name": ["p", "d", "t"], "description": "", "columns": [["n", "INT64", '
        'true, "N", null]],'
        ' "partition_by": null, "cluster_by": [], "options": {}}'
    )
    procedure = (
        '{"kind": "PROCEDURE", "name": ["p", "d", "p"], "description": "", "arguments": [["a", '
        '"INT64", "IN"]],'
        ' "body": "BEGIN SELECT n + a FROM d.t; END", "returns": null, "position": [1, 1]}'
    )
    with duckdb.connect(tmp_path / "warehouse.duckdb") as file:
        file.execute(f"""
            CREATE TABLE ocean_format AS SELECT 1 AS version;
            CREATE TABLE ocean_catalog AS FROM (VALUES
              ('dataset', 'p', 'd', '', '{{"kind": "SCHEMA", "name": ["p", "d", ""]}}'),
              ('relation', 'p', 'd', 't', '{table}'), ('routine', 'p', 'd', 'p', '{procedure}')
            ) AS stored(space, project, dataset, name, entry);
            CREATE TABLE "p.d.t~807beb65" AS SELECT 1::BIGINT AS n""")
    with open_engine(tmp_path) as engine:
        assert query_value(engine, "CALL d.p(2)") == 3
        catalog = engine.read_catalog("p")
    assert list(catalog.relations.values()) == [
        Table(QualifiedName("p", "d", "t"), (Column("n", INT64, True, "N"),))
    ]
    assert list(catalog.routines.values()) == [
        Routine(
            QualifiedName("p", "d", "p"),
            "PROCEDURE",
            (Argument("a", INT64),),
            "BEGIN SELECT n + a FROM d.t; END",
        )
    ]


def test_newer_format_or_non_database_file_is_rejected(engine):
    path = engine.environment.home / "warehouse.duckdb"
    with duckdb.connect(path) as file:
        file.execute("UPDATE ocean_format SET version = 2")
    with pytest.raises(WarehouseError, match=r"has format 2.*Upgrade"):
        engine.read_catalog("p")
    path.write_text("Not a database.")
    with pytest.raises(WarehouseError, match="Cannot use the local warehouse"):
        engine.read_catalog("p")


def test_clone_is_isolated(engine, tmp_path):
    engine.query("INSERT d.t VALUES (1)")
    engine.get_bucket("main").put("x", b"1")
    with engine.clone(tmp_path / "copy") as copy:
        copy.query("INSERT d.t VALUES (2)")
        copy.get_bucket("main").put("y", b"")
        assert (query_column(copy), len(copy.get_bucket("main").list(""))) == ([1, 2], 2)
    assert (query_column(engine), len(engine.get_bucket("main").list(""))) == ([1], 1)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(compilation_cache, "_memory_cache", {})
    return tmp_path / "cache"


def test_compiled_statements_are_reused_from_the_file_cache(engine, cache, monkeypatch):
    script = (
        "DECLARE a DEFAULT [STRUCT(1 AS x)]; CREATE OR REPLACE TABLE d.t AS SELECT a[0].x AS n; "
        "SELECT n FROM d.t"
    )
    assert query_value(engine, script) == 1
    compilation_cache._memory_cache.clear()
    monkeypatch.delattr(compiler, "compile_statement")
    monkeypatch.delattr(compiler, "compile_expression")
    assert query_value(engine, script) == 1


def test_cache_entry_is_not_reused_when_a_name_resolves_differently(engine, cache):
    engine.query("CREATE VIEW d.v AS SELECT n FROM d.t; CREATE TABLE q.d.v AS SELECT 'q' AS n")
    for literal, expected in [("1", 1), ("'a'", "a"), ("TRUE", True), ("1", 1)]:
        assert query_value(engine, f"DECLARE a DEFAULT {literal}; SELECT a") == expected
        assert (
            query_value(engine, f"CREATE OR REPLACE TABLE d.t AS SELECT {literal} AS n; SELECT n FROM d.v")
            == expected
        )
    assert engine.query("SELECT n FROM d.v", domain="other").rows == [("q",)]


def test_corrupt_or_unwritable_cache_is_ignored(engine, cache, monkeypatch):
    assert query_value(engine, "SELECT 1") == 1
    [slot] = cache.rglob("*.slot")
    slot.write_bytes(slot.read_bytes()[:60])
    for cache_home in (cache, slot):
        compilation_cache._memory_cache.clear()
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache_home))
        assert query_value(engine, "SELECT 1") == 1


def test_cache_is_bounded(engine, cache, monkeypatch):
    monkeypatch.setattr(compilation_cache, "SLOT_COUNT", 2)
    monkeypatch.setattr(compilation_cache, "SLOT_BYTES", 1000)
    engine.query(";".join(f"SELECT {n}" for n in range(100)))
    assert sum(file.stat().st_size for file in cache.rglob("*.*")) < 3000


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT COUNT(*) FROM d.v", 0),
        ("SELECT COUNT(*) FROM `d.u*`", 0),
        ("INSERT d.u VALUES (1); SELECT n FROM d.v", 1),
        ("BEGIN; INSERT d.t VALUES (1); INSERT d.u VALUES (2); COMMIT; SELECT n FROM d.u", 2),
        ("CREATE TABLE d.w AS SELECT COUNT(*) AS n FROM d.v; SELECT n FROM d.w", 0),
        ("CREATE TEMP TABLE w AS SELECT COUNT(*) AS n FROM d.u; SELECT n FROM w", 0),
        ("CREATE OR REPLACE TABLE d.u AS SELECT 3 AS n; SELECT n FROM d.v", 3),
        ("ALTER TABLE d.u ADD COLUMN m INT64; SELECT COUNT(m) FROM d.u", 0),
        ("DROP TABLE d.u; CREATE TABLE d.u (m INT64); SELECT COUNT(m) FROM d.u", 0),
        ("BEGIN CREATE TABLE d.w AS SELECT DIV(1, 0) AS n; EXCEPTION WHEN ERROR THEN SELECT 4; END", 4),
    ],
)
def test_batched_creates_are_usable_at_once_and_stored_on_exit(engine, sql, expected):
    with engine.batch_creates():
        engine.query("CREATE TABLE d.u (n INT64)")
        engine.query("CREATE VIEW d.v AS SELECT n FROM d.u")
        assert query_value(engine, sql) == expected
        engine.query("CREATE TABLE d.last (n INT64)")
        catalog = engine.read_catalog("p")
    engine.close()
    assert engine.read_catalog("p") == catalog
    assert query_column(engine, "SELECT n FROM d.last") == []


def test_process_killed_in_a_batch_leaves_no_partial_table(engine):
    code = """
import os
with engine.batch_creates():
    engine.query("CREATE TABLE d.u (n INT64)")
    os._exit(0)
"""
    with start_subprocess(engine, code) as process:
        assert process.wait(60) == 0
    assert query_value(engine, "CREATE TABLE d.u (m INT64); SELECT COUNT(m) FROM d.u") == 0


def test_repeated_constant_query_in_a_batch_fills_each_table_or_fails_at_once(engine):
    with engine.batch_creates():
        for name in "abc":
            engine.query(f"CREATE TABLE d.{name} (n INT64) AS SELECT CAST(NULL AS INT64)")
            with pytest.raises(WarehouseError, match="cannot be null"):
                engine.query(
                    f"CREATE TABLE d.{name}_required (n INT64 NOT NULL) AS SELECT CAST(NULL AS INT64)"
                )
    engine.close()
    assert sorted(name.name for name in engine.read_catalog("p").relations) == ["a", "b", "c", "t"]
    assert [query_column(engine, f"SELECT n FROM d.{name}") for name in "abc"] == [[None]] * 3
