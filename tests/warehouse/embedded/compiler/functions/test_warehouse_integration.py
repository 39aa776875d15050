"""Function behaviour that depends on tables, variables, transactions or the client's result types."""

import subprocess
import sys
from datetime import UTC, datetime
from random import Random

import pytest
from dateutil.relativedelta import relativedelta

from data_ocean.errors import UnsupportedError, WarehouseError
from tests.warehouse.embedded.support import open_engine, query_value


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with open_engine(tmp_path_factory.mktemp("functions")) as warehouse:
        warehouse.query("CREATE SCHEMA d; CREATE TABLE d.t (k INT64, v INT64); CREATE FUNCTION d.f() AS (1)")
        yield warehouse


CREATE_TARGET = "CREATE TEMP TABLE t AS SELECT * FROM UNNEST([STRUCT(1 AS k, 0 AS v), (NULL, 0)]);"
SOURCE = "(SELECT 1 AS k, v FROM UNNEST([1, 2]) AS v) AS s"  # Two rows with the same key.


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (
            f"{CREATE_TARGET} MERGE t USING {SOURCE} ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = s.v",
            "at most one source row",
        ),
        (
            f"{CREATE_TARGET} UPDATE t SET v = s.v FROM {SOURCE} WHERE t.k = s.k",
            "at most one source row",
        ),
        ("SELECT * FROM (SELECT 1 AS a, 1.5 AS b) UNPIVOT (v FOR name IN (a, b))", "UNPIVOT"),
        ("SELECT * FROM d.T", "Not found"),
        ("SELECT * FROM D.t", "Not found"),
        ("SELECT d.F()", "not found"),
        ("CREATE TABLE d.u (a INT64, A INT64)", "Duplicate"),
        ("CREATE TABLE d.u (_file_id INT64)", "_file_id"),
        (f"CREATE TABLE d.u ({'a' * 301} INT64)", "300"),
    ],
)
def test_statement_that_only_duckdb_accepts_fails(engine, sql, message):
    with pytest.raises(WarehouseError, match=f"(?i){message}") as raised:
        engine.query(sql)
    assert not isinstance(raised.value, UnsupportedError)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            f"""{CREATE_TARGET} MERGE t USING (SELECT CAST(NULL AS INT64) AS k, 1 AS v) AS s ON t.k = s.k
            WHEN NOT MATCHED THEN INSERT ROW; SELECT COUNTIF(k IS NULL) FROM t""",
            2,
        ),
        ("SELECT COUNT(*) FROM (SELECT 1 AS a, NULL AS b) UNPIVOT (v FOR name IN (a, b))", 1),
        ("SELECT COUNT(*) FROM (SELECT 1 AS a, NULL AS b) UNPIVOT INCLUDE NULLS (v FOR name IN (a, b))", 2),
        ("SELECT COUNT(X.K) FROM d.t AS x", 0),
        ("SELECT t FROM (SELECT 1 AS t, 2 AS u) AS t", {"t": 1, "u": 2}),
        (
            "SELECT INTERVAL '-1-2 3 -4:5:6.78' YEAR TO SECOND",
            relativedelta(
                years=-1, months=-2, days=3, hours=-4, minutes=-5, seconds=-6, microseconds=-780000
            ),
        ),
        ("DECLARE v INTERVAL DEFAULT INTERVAL 36 HOUR; SELECT CAST(v AS STRING)", "0-0 0 36:0:0"),
        ("DECLARE v STRING DEFAULT '%F %b'; SELECT FORMAT_DATE(v, '2024-02-29')", "2024-02-29 Feb"),
        ("DECLARE v STRING DEFAULT '%F'; SELECT UNIX_DATE(PARSE_DATE(v, '1970-01-03'))", 2),
        ("""DECLARE v STRING DEFAULT '$.a'; SELECT JSON_VALUE('{"a": 1}', v)""", "1"),
    ],
)
def test_statement_returns_bigquery_result(engine, sql, expected):
    assert query_value(engine, sql) == expected


def test_zetasql_fallback_works_after_its_error_rolls_back_a_transaction(engine):
    script = """
        CREATE TEMP TABLE wide (n BIGNUMERIC);
        BEGIN
          BEGIN TRANSACTION;
          INSERT INTO wide VALUES (BIGNUMERIC '1' / 8);
          INSERT INTO wide SELECT n / 0 FROM wide;
        EXCEPTION WHEN ERROR THEN
          ROLLBACK;
        END;
        INSERT INTO wide VALUES (BIGNUMERIC '1' / 4);
        SELECT CAST(SUM(n) AS STRING) FROM wide
    """
    assert query_value(engine, script) == "0.25"


def test_functions_used_by_pipelines_import_neither_zetasql_nor_numpy():
    code = """if True:
        import sys, duckdb
        from warehouse.embedded.compiler import compile_expression, execute_statement
        sql = '''(SELECT (JSON_VALUE(x, '$.a'), SAFE_CAST(x AS TIMESTAMP), SAFE_CAST(x AS NUMERIC) / 3,
            UPPER(TRIM(x)), TO_JSON_STRING(x), REGEXP_EXTRACT(x, 'a'),
            DATE_ADD('2024-01-01', INTERVAL 1 DAY)) FROM UNNEST(['a']) AS x)'''
        execute_statement(duckdb.connect(), compile_expression(sql, None), None)
        print(*sys.modules)
    """
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"numpy", "wasmtime"}.isdisjoint(modules.split())


def test_stored_sketches_can_be_merged(engine):
    script = """
        CREATE TEMP TABLE daily AS
        SELECT HLL_COUNT.INIT(MOD(n, 7)) AS users, KLL_QUANTILES.INIT_INT64(n) AS latency
        FROM UNNEST(GENERATE_ARRAY(1, 100)) AS n GROUP BY MOD(n, 3);
        SELECT HLL_COUNT.MERGE(users), KLL_QUANTILES.MERGE_INT64(latency, 4) FROM daily
    """
    assert engine.query(script).rows == [(7, [1, 25, 50, 75, 100])]


def test_range_column_is_stored_sorted_and_returned_like_the_client(engine):
    script = """
        DECLARE v RANGE<TIMESTAMP> DEFAULT RANGE<TIMESTAMP> '[2024-01-01 01:00:00.5+01, NULL)';
        CREATE TABLE d.periods (period RANGE<TIMESTAMP>);
        INSERT d.periods VALUES (v), (RANGE(TIMESTAMP '2024-01-01 00:00:00.5', NULL)), (NULL),
          (RANGE(NULL, TIMESTAMP '2024-01-01'));
        SELECT period, COUNT(*) FROM d.periods GROUP BY period ORDER BY period
    """
    midnight = datetime(2024, 1, 1, tzinfo=UTC)
    assert engine.query(script).rows == [
        (None, 1),
        ({"start": None, "end": midnight}, 1),
        ({"start": midnight.replace(microsecond=500000), "end": None}, 2),
    ]


def find_sessions(periods, *, joins_adjacent):
    """Return the session of each (start, end) in `periods`, by merging until nothing changes."""
    sessions = {}
    for period in periods:
        start, end = period
        for _ in periods:
            for other_start, other_end in periods:
                overlap = min(end, other_end) - max(start, other_start)
                if overlap > 0 or (overlap == 0 and joins_adjacent):
                    start, end = min(start, other_start), max(end, other_end)
        sessions[period] = start, end
    return sessions


@pytest.mark.parametrize("option", ["", ", 'OVERLAPS'"])
def test_range_sessionize_matches_a_model_on_random_periods(engine, option):
    rng, rows = Random(0), []
    for key in range(40):
        starts = rng.choices(range(20), k=rng.randint(1, 6))
        rows += [(key, start, min(start + rng.randint(1, 4), 20)) for start in starts]
    # Days 0 and 20 stand for unbounded ends.
    sql = f"""
        SELECT k, s, e, IFNULL(UNIX_DATE(RANGE_START(session_range)), 0),
          IFNULL(UNIX_DATE(RANGE_END(session_range)), 20)
        FROM RANGE_SESSIONIZE(
          (SELECT *, RANGE(DATE_FROM_UNIX_DATE(NULLIF(s, 0)), DATE_FROM_UNIX_DATE(NULLIF(e, 20))) AS period
           FROM UNNEST(ARRAY<STRUCT<k INT64, s INT64, e INT64>>{rows})),
          'period', ['k']{option})
    """
    expected = []
    for key, start, end in rows:
        sessions = find_sessions([row[1:] for row in rows if row[0] == key], joins_adjacent=not option)
        expected.append((key, start, end, *sessions[start, end]))
    assert sorted(engine.query(sql).rows) == sorted(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("'k', []", "must be a RANGE"), ("'period', []", "not in the input"), ("'k'", "3 or 4 positional")],
)
def test_range_sessionize_rejects_invalid_arguments(engine, arguments, message):
    with pytest.raises(WarehouseError, match=message):
        engine.query(f"SELECT * FROM RANGE_SESSIONIZE(TABLE d.t, {arguments})")


def test_volatile_and_range_functions_are_correct_inside_a_sql_function(engine):
    script = """
        CREATE TEMP FUNCTION make_key(kind STRING) AS (KEYS.NEW_KEYSET(kind));
        CREATE TEMP FUNCTION get_end(r RANGE<DATE>) AS (RANGE_END(RANGE_INTERSECT(r, r)));
        SELECT COUNT(DISTINCT make_key('AEAD_AES_GCM_256')),
          UNIX_DATE(get_end(RANGE<DATE> '[NULL, 1970-01-03)'))
        FROM UNNEST([1, 2, 3])
    """
    assert engine.query(script).rows == [(3, 2)]
