import pytest

from data_ocean.errors import UnsupportedError, WarehouseError
from tests.warehouse.embedded.support import query_column, query_value
from warehouse.embedded.interpreter import Interpreter

BEGIN_INSERT = "BEGIN TRANSACTION; INSERT d.t VALUES (1);"
FAIL_INSERT = "INSERT d.t SELECT DIV(1, n - 1) FROM UNNEST([2, 1]) AS n; EXCEPTION WHEN ERROR THEN"


@pytest.mark.parametrize(
    ("sql", "expected_rows"),
    [
        (f"{BEGIN_INSERT} COMMIT", [1]),
        (f"{BEGIN_INSERT} ROLLBACK TRANSACTION; INSERT d.t VALUES (2)", [2]),
        (BEGIN_INSERT, []),
        (f"CREATE PROCEDURE d.p() BEGIN {BEGIN_INSERT} END; CALL d.p(); COMMIT", [1]),
        (f"BEGIN {BEGIN_INSERT} {FAIL_INSERT} ROLLBACK; INSERT d.t VALUES (3); END", [3]),
        (
            f"CREATE PROCEDURE d.p() BEGIN ROLLBACK; END; BEGIN {BEGIN_INSERT} {FAIL_INSERT} CALL d.p(); END",
            [],
        ),
        (f"BEGIN {BEGIN_INSERT} {FAIL_INSERT} INSERT d.t VALUES (3); END", []),
        (f"BEGIN {BEGIN_INSERT} {FAIL_INSERT} COMMIT; END", [1]),
        (
            f"{BEGIN_INSERT} BEGIN {FAIL_INSERT} END; UPDATE d.t SET n = n + 1 WHERE TRUE; "
            f"BEGIN {FAIL_INSERT} END; COMMIT",
            [2],
        ),
        (
            f"BEGIN; CREATE TEMP TABLE a AS SELECT 5 AS n; BEGIN {FAIL_INSERT} END; "
            "INSERT d.t SELECT * FROM a; COMMIT",
            [5],
        ),
        (
            "CREATE TEMP TABLE a AS SELECT 5 AS n; BEGIN; DROP TABLE a; ROLLBACK; INSERT d.t SELECT * FROM a",
            [5],
        ),
        ("BEGIN; CREATE TEMP TABLE a (n INT64); ROLLBACK; CREATE TEMP TABLE a (s STRING)", []),
        ("INSERT d.t VALUES (4); BEGIN; TRUNCATE TABLE d.t; ROLLBACK", [4]),
        (f"BEGIN {FAIL_INSERT} END", []),
    ],
)
def test_only_committed_rows_persist(engine, sql, expected_rows):
    engine.query(sql)
    assert query_column(engine) == expected_rows


def test_handler_still_sees_the_open_transaction(engine):
    assert query_value(engine, f"BEGIN {BEGIN_INSERT} {FAIL_INSERT} SELECT COUNT(*) FROM d.t; END") == 1


def test_uncaught_error_rolls_back_the_transaction(engine):
    with pytest.raises(WarehouseError, match="no"):
        engine.query(f"INSERT d.t VALUES (0); {BEGIN_INSERT} ASSERT FALSE AS 'no'; COMMIT")
    assert query_column(engine) == [0]


@pytest.mark.parametrize(
    "random_expression",
    ["CAST(RAND() * 1e15 AS INT64)", "LENGTH(TRIM(GENERATE_UUID(), '0'))", "d.f()", "(SELECT n FROM d.v)"],
)
def test_observed_random_writes_are_not_replayed_after_a_failure(engine, random_expression):
    engine.query("CREATE FUNCTION d.f() AS (CAST(RAND() * 1e15 AS INT64))")
    engine.query("CREATE VIEW d.v AS SELECT d.f() AS n")
    script = (
        f"BEGIN BEGIN; INSERT d.t VALUES ({random_expression}); SELECT * FROM d.t; {FAIL_INSERT} {{}}; END"
    )
    engine.query(script.format("ROLLBACK"))
    with pytest.raises(UnsupportedError, match="Make ROLLBACK TRANSACTION the first"):
        engine.query(script.format("COMMIT"))
    assert query_column(engine) == []


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE d.u (n INT64)",
        "CREATE VIEW d.v AS SELECT 1 AS n",
        "CREATE SCHEMA e",
        "CREATE PROCEDURE d.p() BEGIN END",
        "DROP TABLE d.t",
        "ALTER TABLE d.t ADD COLUMN m INT64",
        "LOAD DATA INTO d.t FROM FILES (format = 'CSV', uris = ['gs://b/a'])",
        "EXECUTE IMMEDIATE 'DROP TABLE d.t'",
        "BEGIN TRANSACTION",
    ],
)
def test_transaction_rejects_permanent_ddl_loads_and_nesting(engine, sql):
    with pytest.raises(WarehouseError, match=r"not supported inside a transaction|nested transactions"):
        engine.query(f"{BEGIN_INSERT} {sql}")


@pytest.mark.parametrize("verb", ["COMMIT", "ROLLBACK"])
def test_commit_or_rollback_without_a_transaction_fails(engine, verb):
    with pytest.raises(WarehouseError, match=f"Cannot {verb} without an active transaction"):
        engine.query(f"BEGIN; COMMIT; {verb}")


def test_transaction_changes_at_most_100_tables(engine):
    engine.query(";".join(f"CREATE TABLE d.t{n} (n INT64)" for n in range(100)))
    with pytest.raises(WarehouseError, match="at most 100 tables"):
        engine.query(BEGIN_INSERT + ";".join(f"TRUNCATE TABLE d.t{n}" for n in range(100)))


def test_current_timestamp_is_constant_in_a_transaction(engine):
    script = "DECLARE a TIMESTAMP; {} SET a = CURRENT_TIMESTAMP(); SELECT CURRENT_TIMESTAMP() > a"
    assert (query_value(engine, script.format("BEGIN;")), query_value(engine, script.format(""))) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    "conflicting_write",
    [
        "UPDATE d.t SET n = 3 WHERE TRUE",
        "MERGE d.t USING (SELECT 3 AS m) ON TRUE WHEN MATCHED THEN UPDATE SET n = m",
    ],
)
def test_write_conflict_aborts_the_second_transaction_and_names_the_table(
    engine, monkeypatch, conflicting_write
):
    def patched_step(self, statement, run=Interpreter.step):
        if statement.source.text == "SELECT 'concurrent'":
            with pytest.raises(WarehouseError, match=r"due to concurrent update against table p:d\.t at "):
                engine.query(f"BEGIN; {conflicting_write}; COMMIT")
        return run(self, statement)

    monkeypatch.setattr(Interpreter, "step", patched_step)
    engine.query("INSERT d.t VALUES (1); BEGIN; UPDATE d.t SET n = 2 WHERE TRUE; SELECT 'concurrent'; COMMIT")
    assert query_column(engine) == [2]
