from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import (
    DATE,
    INT64,
    NUMERIC,
    STRING,
    TIMESTAMP,
    make_array_type,
    make_struct_type,
)
from tests.warehouse.embedded.support import query_column, query_value
from warehouse.embedded.interpreter import Interpreter
from warehouse.interface import Parameter

DECLARE_X = "DECLARE x INT64 DEFAULT 0;"
DECLARE_S = "DECLARE s STRING DEFAULT '';"
CATCH = "EXCEPTION WHEN ERROR THEN"

RESULT_CASES = [
    ("DECLARE s DEFAULT STRUCT(STRUCT(1 AS N) AS a); DECLARE n INT64 DEFAULT S.A.n; SELECT n", 1),
    ("DECLARE s STRUCT<a STRUCT<n INT64>>; DECLARE n INT64 DEFAULT s.a.n; SELECT n", None),
    ("DECLARE s DEFAULT STRUCT(1 AS n); DECLARE f FLOAT64 DEFAULT s.n; SELECT FORMAT('%T', f)", "1.0"),
    ("CREATE OR REPLACE PROCEDURE d.p() BEGIN END; BEGIN SELECT 5; END", 5),
    (f"BEGIN SELECT * FROM d.missing; {CATCH} SELECT @@error.message; END", "Not found: Table p.d.missing"),
    (
        f"BEGIN SELECT ERROR('Not found'); {CATCH} SELECT @@error.message; END",
        "Query error: Not found at [1:7]",
    ),
    ("DECLARE a, B INT64 DEFAULT 2; SET b = A + b; SELECT a * 10 + b", 24),
    ("DECLARE a STRING; SELECT a", None),
    ("DECLARE a DEFAULT DATE '2024-02-29'; SELECT a", date(2024, 2, 29)),
    ("DECLARE a FLOAT64 DEFAULT 1; SELECT a / 2", 0.5),
    ("DECLARE a NUMERIC(5, 1) DEFAULT 1.25; SELECT a", Decimal("1.3")),
    ("DECLARE a ARRAY<INT64>; SELECT a", []),
    ("DECLARE a ARRAY<INT64>; SELECT a IS NULL", True),
    ("DECLARE a DEFAULT STRUCT(1 AS n, 'x'); SELECT a", {"n": 1, "_field_2": "x"}),
    ("DECLARE a, b INT64 DEFAULT 1; SET b = 2; SET (a, b) = (b, a); SELECT [a, b]", [2, 1]),
    (
        f"{DECLARE_X} {DECLARE_S} SET (x, s) = (SELECT AS STRUCT 1, 'a' FROM d.t); "
        "SELECT x IS NULL AND s IS NULL",
        True,
    ),
    ("DECLARE n INT64 DEFAULT 7; SELECT n FROM (SELECT 1 AS n) WHERE n = n", 1),
    ("BEGIN DECLARE a DEFAULT 1; END; BEGIN DECLARE a DEFAULT 'x'; SELECT a; END", "x"),
    ("IF NULL THEN SELECT 1; ELSEIF CASE WHEN TRUE THEN TRUE END THEN SELECT 2; ELSE SELECT 3; END IF", 2),
    ("CASE 1 + 1 WHEN 1 THEN SELECT 'a'; WHEN 2.0 THEN SELECT 'b'; ELSE SELECT 'c'; END CASE", "b"),
    ("CASE NULL WHEN NULL THEN SELECT 'a'; ELSE SELECT 'c'; END CASE", "c"),
    ("CASE WHEN FALSE THEN SELECT 1; WHEN TRUE THEN SELECT 2; WHEN 1 / 0 = 1 THEN SELECT 3; END CASE", 2),
    (f"{DECLARE_X} WHILE x < 3 DO SET x = x + 1; END WHILE; SELECT x", 3),
    (f"{DECLARE_X} REPEAT SET x = x + 1; CONTINUE; UNTIL TRUE END REPEAT; SELECT x", 1),
    (f"{DECLARE_X} LOOP SET x = x + 1; IF x < 4 THEN ITERATE; END IF; LEAVE; END LOOP; SELECT x", 4),
    (f"{DECLARE_X} a: LOOP LOOP SET x = x + 1; BREAK A; END LOOP; SET x = 9; END LOOP a; SELECT x", 1),
    (f"{DECLARE_X} a: WHILE x < 2 DO SET x = x + 1; LOOP CONTINUE a; END LOOP; END WHILE; SELECT x", 2),
    (f"{DECLARE_X} a: BEGIN LOOP LEAVE a; END LOOP; SET x = 9; END; SELECT x", 0),
    (
        f"{DECLARE_S} FOR r IN (SELECT c FROM UNNEST(['a', 'b']) c ORDER BY c DESC) DO "
        "SET s = s || r.c; END FOR; SELECT s",
        "ba",
    ),
    ("SELECT 1; BEGIN RETURN; END; SELECT 2", 1),
    (f"{DECLARE_X} SELECT 1; SET x = 2", 1),
    ("INSERT d.t VALUES (1), (2); SELECT @@row_count", 2),
    (f"{DECLARE_X} INSERT d.t VALUES (1); SET x = 1; SELECT @@row_count", None),
    ("INSERT d.t VALUES (1); IF @@row_count = 1 THEN SELECT 'one'; END IF", "one"),
    ("SELECT @@project_id || @@time_zone", "pUTC"),
    ("SET @@dataset_id = 'd'; CREATE TABLE u AS SELECT 1 AS n; SELECT n FROM d.u AS a JOIN u USING (n)", 1),
    (f"BEGIN RAISE USING MESSAGE = 'it\\'s'; {CATCH} SELECT @@error.message; END", "it's"),
    (f"BEGIN SELECT  1 / 0; {CATCH} SELECT @@error.statement_text; END", "SELECT  1 / 0"),
    (f"BEGIN\n  SELECT ERROR('a'); {CATCH} SELECT @@error.formatted_stack_trace; END", "At [2:3]\n"),
    (f"BEGIN\n\nSELECT * FROM d.gone; {CATCH} SELECT @@error.stack_trace[OFFSET(0)].line; END", 3),
    (f"BEGIN ASSERT NULL AS 'why'; {CATCH} SELECT @@error.message; END", "why"),
    (
        f"BEGIN BEGIN ASSERT FALSE; {CATCH} RAISE USING MESSAGE = 'b'; END; "
        f"{CATCH} SELECT @@error.message; END",
        "b",
    ),
    (
        f"BEGIN BEGIN ASSERT FALSE AS 'a'; {CATCH} BEGIN ROLLBACK; {CATCH} END; RAISE; END; "
        f"{CATCH} SELECT @@error.message; END",
        "a",
    ),
    ("EXECUTE IMMEDIATE 'SELECT ? * 10 + ? -- ?' USING 1, 2", 12),
    (f"{DECLARE_X} EXECUTE IMMEDIATE 'SELECT @a - @B' INTO x USING 5 AS A, 2 AS b; SELECT x", 3),
    (f"{DECLARE_X} EXECUTE IMMEDIATE 'SELECT n FROM d.t' INTO x; SELECT x", None),
    ("DECLARE f FLOAT64; EXECUTE IMMEDIATE 'SELECT 1;' INTO f; SELECT f / 2", 0.5),
    ("EXECUTE IMMEDIATE 'INSERT d.t VALUES (1), (2)'; SELECT @@row_count", 2),
    ("EXECUTE IMMEDIATE 'CREATE TEMP TABLE a AS SELECT 4 AS n'; SELECT n FROM _SESSION.a", 4),
    ("CREATE TEMP FUNCTION f(a ANY TYPE) AS (a + 1); SELECT f(1)", 2),
    (
        "DECLARE a, b INT64 DEFAULT 5; CREATE PROCEDURE d.p(i INT64, OUT o INT64, INOUT io INT64) BEGIN "
        "SET i = IFNULL(o, i); SET o = i; SET io = io + i; RETURN; SET o = 9; END; "
        "CALL d.p(1, a, b); SELECT [a, b]",
        [1, 6],
    ),
    (
        f"{DECLARE_X} CREATE PROCEDURE d.p(OUT o INT64) BEGIN SET o = 1; ASSERT FALSE; END; "
        f"BEGIN CALL d.p(x); {CATCH} END; SELECT x",
        0,
    ),
    (
        "CREATE PROCEDURE d.p() BEGIN CREATE TEMP TABLE a AS SELECT 1 AS n; END; CALL d.p(); SELECT n FROM a",
        1,
    ),
    (
        "CREATE TABLE q.d.t AS SELECT 'q' AS n; "
        "CREATE PROCEDURE q.d.p() BEGIN SELECT n || @@project_id FROM d.t; END; CALL q.d.p()",
        "qp",
    ),
    (
        f"{DECLARE_X} CREATE PROCEDURE d.p(INOUT n INT64) OPTIONS (strict_mode = FALSE) BEGIN "
        "SET n = n + 1; IF n < 50 THEN BEGIN CALL d.p(n); END; END IF; END; CALL d.p(x); SELECT x",
        50,
    ),
]

ERROR_CASES = [
    ("DECLARE s DEFAULT STRUCT(1 AS n, 2 AS N); DECLARE n INT64 DEFAULT s.n", "ambiguous"),
    ("CREATE OR REPLACE PROCEDURE d.p() BEGIN\nIF TRUE THEN SELECT 1; END", r"Syntax error.*\[2:"),
    ("CREATE PROCEDURE d.p() BEGIN\nIF FALSE THEN SELECT 1 +* 2; END IF; END", r"Syntax error.*\[2:"),
    ("", "Unexpected end of script"),
    ("DECLARE a INT64 DEFAULT 'x'", "STRING"),
    ("DECLARE a STRING(2) DEFAULT 'abc'", "2"),
    ("DECLARE total INT64; SET totl = 1", "Undeclared variable: totl. Did you mean total"),
    (f"{DECLARE_X} SET (x, X) = (1, 2)", "more than once"),
    ("BEGIN DECLARE a INT64; END; SELECT a", "Unrecognized name: a"),
    (f"BEGIN DECLARE a INT64; ASSERT FALSE; {CATCH} SELECT a; END", "Unrecognized name: a"),
    ("FOR r IN (SELECT 1 AS n) DO END FOR; SELECT r.n", "Unrecognized name: r"),
    ("IF 1 THEN END IF", "BOOL"),
    ("SELECT 1;\nSELECT  nope", r"Unrecognized name: nope.* at \[2:9\]"),
    ("ASSERT 1 = 2", r"Assertion failed at \[1:1\]"),
    ("SET @@row_count = '1'", "read-only"),
    ("SELECT [1, NULL]", "null element"),
    ("DECLARE a DEFAULT REPEAT('x', 1000000); SET a = a || a", "Variable a is too large"),
    ("DECLARE a, b, c, d, e, f, g, h, i, j, k DEFAULT REPEAT('x', 1000000)", "Variable k takes"),
    ("EXECUTE IMMEDIATE NULL", "cannot be NULL"),
    ("EXECUTE IMMEDIATE 'SELECT 1; SELECT 2'", "one SQL statement"),
    ("EXECUTE IMMEDIATE 'CALL d.p()'", "no CALL"),
    ("EXECUTE IMMEDIATE 'BEGIN SELECT 1; END'", "one SQL statement"),
    ("EXECUTE IMMEDIATE 'IF TRUE THEN END IF'", "one SQL statement"),
    ("""EXECUTE IMMEDIATE 'EXECUTE IMMEDIATE "SELECT 1"'""", "one SQL statement"),
    (
        f"{DECLARE_X}\nEXECUTE IMMEDIATE 'SELECT x'",
        r"Unrecognized name: x.*\[1:8\] of the SQL given.*\[2:1\]",
    ),
    (f"{DECLARE_X} EXECUTE IMMEDIATE 'SELECT 1 UNION ALL SELECT 2' INTO x", "at most one row"),
    (f"{DECLARE_X} EXECUTE IMMEDIATE 'SELECT \"1\"' INTO x", "STRING"),
    ("CALL d.nope()", "Not found: Procedure p.d.nope"),
    ("CREATE PROCEDURE d.p(a INT64) BEGIN END; CALL d.p()", "takes 1 argument"),
    ("CREATE PROCEDURE d.p(a INT64) BEGIN END; CALL d.p('1')", "STRING"),
    ("CREATE PROCEDURE d.p(OUT a INT64) BEGIN END; CALL d.p(1)", "needs a variable"),
    ("CREATE PROCEDURE d.p(a INT64) BEGIN DECLARE A INT64; END", "redeclaration"),
    (
        f"{DECLARE_X} CREATE PROCEDURE d.p() BEGIN IF TRUE THEN SELECT x; END IF; END; CALL d.p()",
        "Unrecognized name: x",
    ),
    (
        "CREATE PROCEDURE d.p() BEGIN CREATE TEMP TABLE a (n INT64); END; CALL d.p(); CALL d.p()",
        "Already Exists",
    ),
    ("CREATE PROCEDURE d.p() BEGIN\nSELECT nope FROM d.t; END", r"nope.*\[2:8\]"),
    ("CREATE PROCEDURE d.p() BEGIN\nDELETE d.gone WHERE TRUE; END", r"Not found: Table p.d.gone.*\[2:"),
    ("CREATE PROCEDURE d.p() BEGIN CALL d.p(); END", "Not found: Procedure"),
    (
        "CREATE PROCEDURE d.p() OPTIONS (strict_mode = FALSE) BEGIN CALL d.p(); END; CALL d.p()",
        "more than 50 deep",
    ),
]

UNSUPPORTED_CASES = [
    ("LOOP END LOOP", "100,000 loop iterations"),
    ("SET @@time_zone = 'Europe/Paris'", "@@time_zone"),
    ("EXPORT DATA OPTIONS (uri = 'gs://b/*', format = 'AVRO') AS SELECT 1", "format = AVRO"),
    ("CREATE MODEL d.m AS SELECT 1 AS n", "CREATE MODEL"),
    ("CREATE TEMP FUNCTION f() RETURNS INT64 LANGUAGE python AS 'return 1'", "LANGUAGE python"),
    ("SELECT * FROM `d.t$20260101`", "decorator"),
    (
        "CREATE PROCEDURE q.d.p() BEGIN EXECUTE IMMEDIATE 'SELECT * FROM d.t'; END; CALL q.d.p()",
        "Qualify it with a project",
    ),
]


@pytest.mark.parametrize(("sql", "expected"), RESULT_CASES)
def test_script_returns_the_expected_value(engine, sql, expected):
    assert query_value(engine, sql) == expected


@pytest.mark.parametrize(("sql", "message"), ERROR_CASES)
def test_invalid_script_raises_the_expected_error(engine, sql, message):
    with pytest.raises(WarehouseError, match=message) as caught:
        engine.query(sql)
    assert not isinstance(caught.value, UnsupportedError)


@pytest.mark.parametrize(("sql", "message"), UNSUPPORTED_CASES)
def test_unsupported_feature_is_named_and_bypasses_handlers(engine, sql, message):
    with pytest.raises(UnsupportedError, match=message):
        engine.query(f"BEGIN {sql}; {CATCH} END")


def test_error_names_each_procedure_and_line(engine):
    engine.query(
        f"-- A header.\nCREATE PROCEDURE d.a()\nBEGIN\n  ASSERT FALSE AS 'no';\n{CATCH}\n  RAISE;\nEND"
    )
    engine.query("CREATE PROCEDURE d.b() BEGIN\n    CALL d.a();\nEND")
    with pytest.raises(WarehouseError) as caught:
        engine.query("SELECT 1; CALL d.b()")
    assert str(caught.value).splitlines() == [
        "no",
        "  in p.d.a, line 4, column 3",
        "  called from p.d.b, line 2, column 5",
        "  called from the script, line 1, column 11",
    ]


def test_syntax_error_anywhere_runs_nothing(engine):
    with pytest.raises(WarehouseError, match="Syntax error"):
        engine.query("INSERT d.t VALUES (1); IF TRUE THEN SELECT 1; END")
    assert query_column(engine) == []


def test_variables_and_temporary_objects_do_not_outlive_a_script(engine):
    for _ in range(2):
        engine.query("DECLARE a INT64; CREATE TEMP TABLE a (n INT64); CREATE TEMP FUNCTION f() AS (1)")
    with pytest.raises(WarehouseError, match='"a" must be qualified'):
        engine.query("SELECT * FROM a")


def test_result_column_names_match_bigquery(engine):
    assert engine.query("SELECT 1, 2 AS a, 3, 4 AS A").columns == ["f0_", "a", "f1_", "A_1"]
    assert engine.query("SELECT 1; CREATE TABLE d.u (n INT64)").columns == []
    assert engine.query("CREATE TABLE d.v (n INT64)").columns == ["n"]


def test_parameter_values_round_trip_unchanged(engine):
    row = make_struct_type(n=INT64, s=STRING, d=DATE, t=TIMESTAMP, m=NUMERIC)
    timestamp = datetime(2024, 3, 31, 1, 2, 3, 4, UTC)
    rows = [
        (n, f"'{n}\\\0\n\"", date(2024, 1, 1), timestamp, Decimal("0.1") if n else None) for n in range(2000)
    ]
    result = engine.query(
        "SELECT * FROM UNNEST(@Rows) ORDER BY n", parameters={"rows": Parameter(make_array_type(row), rows)}
    )
    assert result.rows == rows


def test_injected_error_reaches_the_handler(engine, monkeypatch):
    def patched_step(self, statement, run=Interpreter.step):
        if "(2)" in statement.source.text and statement.source.text.startswith("INSERT"):
            raise WarehouseError("injected")
        return run(self, statement)

    monkeypatch.setattr(Interpreter, "step", patched_step)
    script = f"BEGIN INSERT d.t VALUES (1); INSERT d.t VALUES (2); {CATCH} SELECT @@error.message; END"
    assert (query_value(engine, script), query_column(engine)) == ("Query error: injected at [1:30]", [1])


@pytest.mark.parametrize("expression", ["GENERATE_UUID()", "d.f()", "(SELECT GENERATE_UUID())"])
def test_volatile_expression_is_not_memoized(engine, expression):
    engine.query("CREATE FUNCTION d.f() AS (GENERATE_UUID())")
    script = f"DECLARE id STRING DEFAULT {expression}; SELECT id"
    assert query_value(engine, script) != query_value(engine, script)
