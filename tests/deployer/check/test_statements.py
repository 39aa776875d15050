"""Every case is a procedure of one project, and a single run of `deploy check` covers them all."""

import pytest

from deployer.check.analysis import AnalysisRequest
from deployer.check.analysis_cache import CachingAnalyzer
from tests.deployer.check.annotated_project import AnnotatedProject

MERGE = "MERGE DM.orders AS o USING DM.V_orders AS v ON o.id = v.id"
RECURSIVE = "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r"

ERRORS = {
    # Names
    "SELECT §amout FROM `${shop}.DM.orders`;": "Unrecognized name: amout. Did you mean amount?",
    "SELECT 1 FROM `${shop}.DM.orders` AS o WHERE o.§nots = '';": "Did you mean note?",
    "SELECT 1 FROM `${shop}.DM.orders` JOIN `${shop}.DM.V_orders` USING (id) WHERE §totl > 0;": "total?",
    "SELECT §amout, §nots, amout, `${shop}.DM.twice`(§idd) FROM `${shop}.DM.orders`;": "Did you mean id?",
    "SELECT\t'é😀',\r\n\t'é😀', §amout FROM DM.orders;": "amout",
    "SELECT 1 FROM §`${shop}.DM.ordrs`;": "Table not found: DM.ordrs. Did you mean DM.orders?",
    "SELECT 1 FROM DM.orders, §DM.Orders AS other;": "case-sensitive",
    "SELECT 1 FROM §dm.orders;": "case-sensitive",
    "SELECT 1 FROM §orders;": "Did you mean DM.orders?",
    "SELECT 1 FROM §`${board}.DM.orders`;": "Did you mean `${shop}.DM.orders`?",
    "WITH totals AS (SELECT 1 AS n) SELECT n FROM §totls;": "Did you mean totals?",
    "SELECT §DM.Twice(1);": "case-sensitive",
    "SELECT §`${shop}.DM.twise`(1);": "Function not found: DM.twise. Did you mean DM.twice?",
    "SELECT §CONCTA('a');": "Did you mean concat?",
    "SELECT id FROM §DM.sinse(p_day);": "Did you mean DM.since?",
    "SELECT id FROM §DM.twice(1);": "twice is not a table function",
    "SELECT §DM.tally(1);": "tally is not a function",
    "SELECT §note FROM DM.since(p_day);": "Unrecognized name: note",
    "INSERT DM.orders (id, §amout) VALUES (1, 2);": "Did you mean amount?",
    "UPDATE DM.orders SET §amout = 1 WHERE TRUE;": "Did you mean amount?",
    "TRUNCATE TABLE §DM.ordrs;": "Table not found",
    "DROP TABLE §DM.ordrs;": "Table not found",
    "SELECT §@day;": "query parameter",
    "SELECT §@@row_cont;": "@@row_cont",
    # Types and counts
    "SELECT 1 FROM DM.orders WHERE §note = id;": "STRING, INT64",
    "SELECT §DM.twice('a');": "DM.twice with arguments (STRING)",
    "SELECT §DM.twice(1, 2);": "DM.twice with arguments (INT64, INT64)",
    "SELECT §SUBSTR('a');": "SUBSTR(STRING, INT64, [INT64])",
    "SELECT id FROM §DM.since(1);": "DM.since with arguments (INT64)",
    "INSERT DM.orders (id, amount) §SELECT 1;": "wrong column count",
    "INSERT DM.orders (id, amount) §SELECT 1, 'a';": "cannot be inserted into column amount",
    "SELECT §note, COUNT(*) FROM DM.orders;": "neither grouped nor aggregated",
    "SELECT §MAX_BY(note) FROM DM.orders;": "MAX_BY",
    "SELECT §MAX_BY(note, day) + 1 FROM DM.orders;": "STRING, INT64",
    "§UPDATE DM.orders SET amount = 1;": "UPDATE must have a WHERE clause",
    "§DELETE FROM DM.orders;": "DELETE must have a WHERE clause",
    "SELECT id FROM §WHERE TRUE;": "Syntax error",
    "§SELEC 1;": "Syntax error",
    # Scripting
    "SELECT §p_dya;": "Did you mean p_day?",
    "DECLARE v_n INT64 DEFAULT §'a';": "The default of v_n must be INT64, but this is STRING.",
    "DECLARE v_n DEFAULT 1; SET v_n = §p_day;": "must be INT64, but this is DATE",
    "DECLARE v_count INT64; SET §v_cont = 1;": "Undeclared variable: v_cont. Did you mean v_count?",
    "DECLARE v_a, v_b INT64; SET (v_a, v_b) = §(1, 'a');": "The value for v_a, v_b",
    "DECLARE v_n INT64; SET v_n = id FROM DM.orders§;": "Syntax",
    "BEGIN DECLARE v_n INT64; END; SELECT §v_n;": "Unrecognized name: v_n",
    "BEGIN DECLARE v_n INT64; SELECT 1; EXCEPTION WHEN ERROR THEN SELECT §v_n; END;": "Unrecognized name",
    "SET §@@row_count = 1;": "cannot be set",
    "IF §1 THEN SELECT §a; ELSEIF §p_day THEN SELECT §b; ELSE SELECT §c; END IF;": "A condition must be BOOL",
    "CASE p_day WHEN §TRUE THEN SELECT §a; END CASE;": "CASE",
    "WHILE §'a' DO SELECT §a; END WHILE; REPEAT SELECT §b; UNTIL §1 END REPEAT;": "must be BOOL",
    "LOOP BREAK; SELECT §a; END LOOP; RETURN; SELECT §b;": "Unrecognized name: b",
    "FOR v_row IN (SELECT note FROM DM.orders) DO SELECT v_row.§nots; END FOR; SELECT §v_row;": "note?",
    "RAISE USING MESSAGE = §1; ASSERT §'a';": "A message must be STRING",
    "EXECUTE IMMEDIATE §1 INTO §v_x USING §v_y;": "must be STRING",
    "CALL §DM.taly(p_day, 1);": "Procedure not found: DM.taly. Did you mean DM.tally?",
    "CALL §DM.twice(1);": "twice is not a procedure",
    "CALL §DM.tally(§p_dya);": "takes 2 arguments (p_day, p_rows), but gets 1",
    "DECLARE v_n INT64; CALL DM.tally(§1, v_n);": "The argument p_day of DM.tally must be DATE",
    "CALL DM.tally(p_day, §1);": "OUT argument, so it needs a variable",
    "CALL DM.tally(p_day, §v_n);": "Undeclared variable: v_n",
    "DECLARE v_s STRING; CALL DM.tally(p_day, §v_s);": "must be STRING, but this is INT64",
    "CREATE TEMP TABLE t AS SELECT note FROM DM.orders; SELECT §id FROM t;": "Unrecognized name: id",
    "CREATE TEMP TABLE t (n INT64); DROP TABLE t; SELECT n FROM §t;": "Table not found: t",
    "CREATE TEMP TABLE t LIKE DM.orders; SELECT §amout FROM _SESSION.t;": "Did you mean amount?",
    "CREATE TABLE §t (n INT64);": "needs a dataset",
    # An error does not cascade.
    "DECLARE v_n DEFAULT §nope; SET v_n = v_n + 1; SELECT §other;": "nope",
    "CREATE TEMP TABLE t AS SELECT §nope; SELECT nope, other FROM t; DROP TABLE t;": "nope",
    "FOR v_row IN (SELECT §nope) DO SELECT v_row.nope; END FOR;": "nope",
    # BigQuery restrictions that ZetaSQL does not enforce
    "§INSERT DM.orders (note) VALUES ('a');": "leaves out id, which is NOT NULL",
    f"§{MERGE} WHEN NOT MATCHED THEN INSERT (amount) VALUES (total);": "leaves out id",
    f"{MERGE} WHEN MATCHED THEN UPDATE SET note = §(SELECT MAX(t) FROM UNNEST(o.tags) AS t);": "Correlated",
    "SELECT 'é', §(SELECT 1 FROM DM.V_orders WHERE id = o.id ORDER BY 1 LIMIT 1) FROM DM.orders o;": "LIMIT",
    "§DELETE DM.V_orders WHERE TRUE;": "is not a table",
    f"SELECT n FROM (§{RECURSIVE});": "WITH RECURSIVE is only allowed at the top",
    "SELECT §SAFE.DM.twice(1);": "SAFE. only before a built-in",
    "SELECT 1 FROM DM.orders WHERE §tags = tags;": "Equality is not defined",
    "SELECT CAST(1 AS §INT32);": "Type not found",
    # Variables that a column hides
    "DECLARE v_id INT64; SELECT 1 FROM (SELECT 1 AS v_id) AS t WHERE t.v_id = §v_id;": "reads the column",
    "SELECT (SELECT §p_day) FROM (SELECT 1 AS p_day);": "p_day is both a column and a variable",
    "SELECT §P_DAY FROM UNNEST([1]) AS p_day;": "P_DAY is both",
    # Prefixes
    "DECLARE v_a, §total INT64;": "Name the variable v_total",
    "FOR §line IN (SELECT 1 AS n) DO SELECT line.n; END FOR;": "Name the variable v_line",
    "CREATE TEMP TABLE t AS SELECT §p_day;": "Rename the column p_day",
    # Transactions
    "BEGIN TRANSACTION; §CREATE TABLE DM.t (n INT64); §DROP TABLE DM.t; COMMIT;": "runs inside",
    "BEGIN TRANSACTION; §LOAD DATA INTO DM.orders FROM FILES (uris = ['gs://b/f']); COMMIT;": "LOAD DATA",
    "BEGIN TRANSACTION; §EXECUTE IMMEDIATE FORMAT('LOAD DATA INTO %s', 'a'); COMMIT;": "LOAD DATA",
    "BEGIN TRANSACTION; IF TRUE THEN ROLLBACK; RETURN; END IF; §DROP VIEW DM.V_orders; COMMIT;": "DROP",
    "BEGIN BEGIN; SELECT 1; COMMIT; EXCEPTION WHEN ERROR THEN §DROP VIEW DM.V_orders; END;": "DROP",
    "BEGIN TRANSACTION; §BEGIN TRANSACTION; COMMIT;": "nested transactions",
    "§BEGIN TRANSACTION; DELETE DM.orders WHERE TRUE;": "never committed",
}

# The compiler words these errors differently from ZetaSQL. The positions are the same.
COMPILER_MESSAGES = {
    "Did you mean concat?": "Did you mean CONCAT?",
    "@@row_cont": "System variable not found: row_cont",
    "DM.twice with arguments (STRING)": "DM.twice: STRING is passed for INT64",
    "DM.twice with arguments (INT64, INT64)": "DM.twice takes 1 arguments, not 2",
    "SUBSTR(STRING, INT64, [INT64])": "SUBSTR for argument types: STRING",
    "DM.since with arguments (INT64)": "DM.since: INT64 is passed for DATE",
    "cannot be inserted into column amount": "STRING cannot be assigned to amount",
    "Equality is not defined": "operator = for argument types: ARRAY<STRING>",
}

UNCHECKED = {
    "§EXECUTE IMMEDIATE 'CREATE TEMP TABLE t AS SELECT 1 AS n'; SELECT n FROM §t;": "EXECUTE IMMEDIATE",
    "SELECT 1 FROM DM.orders WHERE §SEARCH(note, 'a');": "does not support BigQuery's SEARCH",
    "SELECT 1 FROM §ML.PREDICT(MODEL DM.m, TABLE DM.orders);": "ML.PREDICT",
    "SELECT table_name FROM §`${shop}.DM.INFORMATION_SCHEMA.TABLES`;": "not defined in sql/",
    "SELECT word FROM §`bigquery-public-data.samples.shakespeare`;": "project is not a domain",
    "§ALTER TABLE DM.orders ADD COLUMN n INT64; SELECT n FROM §DM.orders;": "ALTER",
    "DECLARE v_sql STRING DEFAULT 'CREATE TEMP TABLE staged AS SELECT 1 AS n';\n"
    "§EXECUTE IMMEDIATE v_sql; SELECT n FROM §staged;": "EXECUTE IMMEDIATE",
    "§EXECUTE IMMEDIATE 'CREATE TABLE DM.staged' || ' (n INT64)'; SELECT n FROM §DM.staged;": "EXECUTE",
    "SELECT §WITH AGGREGATION_THRESHOLD OPTIONS (threshold = 2, privacy_unit_column = id) day, COUNT(*)\n"
    "FROM DM.orders GROUP BY day;": "could not analyze",
    "CALL §BQ.ABORT_SESSION();": "BQ.ABORT_SESSION",
}

VALID = [
    "DECLARE v_s STRUCT<a STRING, b TIMESTAMP>; DECLARE v_a STRING;\n"
    "SET v_s = ('x', NULL); SET v_s = (v_a, NULL); SET v_s = NULL; SET (v_a, p_day) = (NULL, NULL);",
    "DECLARE v_s STRUCT<a INT64, b STRUCT<c BOOL, d DATE>> DEFAULT STRUCT(1 AS x, (NULL, p_day) AS y);",
    "CREATE TEMP TABLE t CLUSTER BY (k) AS SELECT 1 AS k;",
    "SELECT p_day AS p_day, COUNT(*) FROM DM.orders GROUP BY p_day ORDER BY p_day;",
    "SELECT t.p_day, p_day.id FROM (SELECT 1 AS p_day) AS t, DM.orders AS p_day;",
    "SELECT id FROM DM.orders TABLESAMPLE SYSTEM (10 PERCENT) WHERE day = p_day;",
    "SELECT orders.id FROM `${shop}.DM.orders`, orders.tags;",
    "SELECT 1 FROM `${shop}`.DM.orders AS dm, `${shop}.DM`.orders AS b, ${shop}.DM.orders AS c;",
    "SELECT AMOUNT, 'DM.Nope' FROM DM . orders; -- DM.nope",
    "SELECT DM.twice(p_n => 1), CAST(1 AS BIGINT), CAST(1 AS DECIMAL);",
    "SELECT CONTAINS_SUBSTR(id, 'a') FROM DM.orders;",
    "SELECT MIN_BY(note, day) || 'a' FROM DM.orders GROUP BY ALL;",
    "SELECT id FROM DM.orders QUALIFY ROW_NUMBER() OVER (ORDER BY day NULLS LAST) = 1;",
    "FROM DM.orders |> WHERE id > 0 |> AGGREGATE SUM(amount) GROUP BY day;",
    "SELECT " + "IF(TRUE, " * 60 + "1" + ", 0)" * 60 + ";",
    "DECLARE v_day DATE DEFAULT '2024-01-31'; DECLARE v_all ARRAY<STRING> DEFAULT []; SET V_DAY = NULL;",
    "DECLARE v_n NUMERIC; CALL DM.tally('2024-01-31', v_n); SET v_n = @@row_count; SET @@time_zone = 'UTC';",
    "DECLARE v_n INT64; DECLARE v_s STRING; SET (v_n, v_s) = (SELECT AS STRUCT id, note FROM DM.orders);",
    "BEGIN SELECT 1; EXCEPTION WHEN ERROR THEN SELECT @@error.message, @@error.stack_trace[0].line; END;",
    "BEGIN DECLARE v_x INT64; SELECT v_x + 1; END; BEGIN DECLARE v_x BOOL; SELECT NOT v_x; END;",
    "SELECT TIMESTAMP '9999-12-31 23:00:00', TIMESTAMP '2024-01-31 12:00:00 Europe/Paris';",
    "CASE p_day WHEN '2024-01-31' THEN SELECT 1; END CASE;",
    "IF TRUE THEN CREATE TEMP TABLE t (n INT64); END IF; IF TRUE THEN DROP TABLE t; END IF; SELECT n FROM t;",
    "CREATE TEMP TABLE t (n INT64); CREATE OR REPLACE TEMP TABLE t AS SELECT n AS m FROM t; SELECT m FROM t;",
    "CREATE TEMP FUNCTION half(p_n INT64) AS (p_n / 2); SELECT half(1);",
    "BEGIN TRANSACTION; CREATE TEMP TABLE t (n INT64); DROP TABLE t; COMMIT; CREATE TABLE DM.t (n INT64);",
    "BEGIN BEGIN TRANSACTION; SELECT 1; COMMIT; EXCEPTION WHEN ERROR THEN\n"
    "IF TRUE THEN ROLLBACK; END IF; CREATE TABLE DM.t (n INT64); END;",
    f"{MERGE} WHEN MATCHED AND o.id IN (SELECT id FROM DM.V_orders) THEN DELETE;",
    f"INSERT DM.orders (id) {RECURSIVE};",
    "SELECT (SELECT t FROM UNNEST(tags) AS t ORDER BY t LIMIT 1) FROM DM.orders;",
]
FILES = {body: f"sql/procedures/shop/DM/case_{n}.sql" for n, body in enumerate([*ERRORS, *UNCHECKED, *VALID])}


@pytest.fixture(scope="module", params=["default", "strict"])
def check_results(tmp_path_factory, request):
    project = AnnotatedProject(tmp_path_factory.mktemp("statements"), is_strict=request.param == "strict")
    for index, body in enumerate(FILES):
        project.write_procedure(f"case_{index}", body)
    cache = tmp_path_factory.mktemp("cache")  # Private, so that no other pytest worker writes to it.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deployer.check.checker.get_cache_directory", lambda _: cache)
        yield project, *project.run_check()


@pytest.mark.parametrize("body", ERRORS)
def test_error_is_reported_at_marker(check_results, body):
    project, errors, _ = check_results
    actual = errors.get(FILES[body], [])
    assert [diagnostic.position for diagnostic in actual] == project.markers[FILES[body]], actual
    expected = ERRORS[body] if project.is_strict else COMPILER_MESSAGES.get(ERRORS[body], ERRORS[body])
    assert any(expected in diagnostic.text for diagnostic in actual), actual


@pytest.mark.parametrize("body", UNCHECKED)
def test_unanalyzable_statement_is_reported_as_unchecked(check_results, body):
    project, errors, unchecked = check_results
    actual = unchecked.get(FILES[body], [])
    assert errors.get(FILES[body]) is None
    assert [diagnostic.position for diagnostic in actual] == project.markers[FILES[body]], actual
    assert UNCHECKED[body] in actual[0].text


@pytest.mark.parametrize("body", VALID)
def test_valid_statement_passes(check_results, body):
    _, errors, unchecked = check_results
    assert (errors.get(FILES[body]), unchecked.get(FILES[body])) == (None, None)


def test_cache_gives_same_results_without_analyzer(check_results, monkeypatch):
    project, errors, unchecked = check_results
    monkeypatch.delattr("deployer.check.zetasql_analyzer.ZetaSqlAnalyzer")
    monkeypatch.delattr("deployer.check.compiler_analyzer.analyze_with_compiler")
    assert project.run_check() == (errors, unchecked)


def test_concurrent_checks_keep_both_results_in_cache(tmp_path, monkeypatch):
    requests = [AnalysisRequest(f"SELECT {value} AS x", ()) for value in ("1", "'a'")]
    analyzers = [CachingAnalyzer(tmp_path, tmp_path, print, is_strict=True) for _ in requests]
    results = [analyzer.analyze(request, list) for analyzer, request in zip(analyzers, requests, strict=True)]
    for analyzer in analyzers:
        analyzer.save_results()
    monkeypatch.delattr("deployer.check.zetasql_analyzer.ZetaSqlAnalyzer")
    monkeypatch.delattr("deployer.check.compiler_analyzer.analyze_with_compiler")
    new_analyzer = CachingAnalyzer(tmp_path, tmp_path, print, is_strict=True)
    assert [new_analyzer.analyze(request, list) for request in requests] == results
