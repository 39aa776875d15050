"""The embedded engine and `deploy check` reject each restricted construct, and accept its alternative."""

import re

import pytest

from data_ocean.errors import WarehouseError
from data_ocean.googlesql.restrictions import Restriction
from tests.support import ROOT
from tests.support.project import ENVIRONMENTS, ProjectFixture
from warehouse import connect


def build_recursive_query(recursive_term="SELECT n + 1 FROM r WHERE n < 3", other_ctes=""):
    return f"WITH RECURSIVE {other_ctes}r AS (SELECT 1 AS n UNION ALL {recursive_term}) SELECT n FROM r"


def build_transaction(statement):
    return f"CREATE TEMP TABLE t (n INT64); BEGIN TRANSACTION; {statement}; COMMIT"


def build_merge(value):
    return f"MERGE DM.a USING DM.b ON a.n = b.n WHEN MATCHED THEN UPDATE SET n = {value}"


def build_function(argument_count):
    arguments = ", ".join(f"p_{index} INT64" for index in range(argument_count))
    return f"CREATE OR REPLACE FUNCTION DM.f({arguments}) AS (1)"


def build_table(column_definition="INT64", options=""):
    return f"CREATE OR REPLACE TABLE DM.c (n {column_definition}) {options}"


def build_description(length):
    return f"OPTIONS (description = '{'x' * length}')"


RECURSIVE = build_recursive_query()
# § marks the position that `deploy check` must report.
REJECTED = {
    Restriction.NESTED_RECURSIVE_CTE: [
        f"SELECT n FROM (§{RECURSIVE})",
        f"DECLARE v_n ARRAY<INT64> DEFAULT ARRAY(§{RECURSIVE})",
        f"MERGE DM.a USING (§{RECURSIVE}) AS s ON a.n = s.n WHEN MATCHED THEN DELETE",
    ],
    Restriction.RECURSIVE_CTE_IN_FUNCTION: [
        f"CREATE TEMP FUNCTION f() AS (ARRAY(§{RECURSIVE}))",
        f"CREATE TABLE FUNCTION DM.tf() AS §{RECURSIVE}",
    ],
    Restriction.WITH_IN_RECURSIVE_CTE: [
        build_recursive_query(other_ctes="s AS (§WITH t AS (SELECT 1 AS n) SELECT n FROM t), "),
        "CREATE TEMP TABLE t AS "
        + build_recursive_query("SELECT n + (§WITH t AS (SELECT 1 AS m) SELECT m FROM t) FROM r WHERE n < 3"),
    ],
    Restriction.UNION_DISTINCT_IN_RECURSIVE_CTE: [
        "INSERT DM.a " + build_recursive_query(other_ctes="s AS (§SELECT 1 UNION DISTINCT SELECT 2), "),
        "CREATE VIEW DM.w AS "
        + build_recursive_query(other_ctes="s AS (§SELECT 1 UNION DISTINCT SELECT 2), "),
    ],
    Restriction.SUBQUERY_IN_RECURSIVE_SELECT: [
        build_recursive_query("SELECT IF(§EXISTS (SELECT 1 FROM DM.a), 2, 3) FROM r WHERE n < 2"),
        build_recursive_query("SELECT IF(§n IN (SELECT n FROM DM.a), 2, 3) FROM r WHERE n < 2"),
    ],
    Restriction.NOT_IN_IN_RECURSIVE_WHERE: [
        build_recursive_query("SELECT n + 1 FROM r WHERE n < 3 AND §n NOT IN (SELECT n FROM DM.a)")
    ],
    Restriction.STATEMENT_IN_TRANSACTION: [
        build_transaction("§CREATE TABLE DM.d (n INT64)"),
        build_transaction("§DROP VIEW DM.v"),
        build_transaction("§CREATE SCHEMA other"),
        build_transaction("§ALTER TABLE t ADD COLUMN m INT64"),
        build_transaction("§LOAD DATA INTO DM.a FROM FILES (format = 'CSV', uris = ['gs://b/f'])"),
        build_transaction("§EXPORT DATA OPTIONS (uri = 'gs://b/*', format = 'CSV') AS SELECT 1 AS n"),
        build_transaction("§EXECUTE IMMEDIATE FORMAT('DROP TABLE DM.%s', 'b')"),
        build_transaction("§EXECUTE IMMEDIATE 'CREATE OR REPLACE TABLE ' || 'DM.d (n INT64)'"),
    ],
    Restriction.NESTED_TRANSACTION: [build_transaction("§BEGIN TRANSACTION")],
    Restriction.CORRELATED_SUBQUERY_IN_MERGE: [build_merge("§(SELECT MAX(v.n) FROM DM.v WHERE v.n = b.n)")],
    Restriction.CORRELATED_SUBQUERY_WITH_LIMIT: [
        "SELECT §(SELECT b.n FROM DM.b WHERE b.n = a.n ORDER BY b.n LIMIT 1) FROM DM.a",
        "SELECT §(SELECT b.n FROM DM.b WHERE b.n = a.n LIMIT 1) FROM DM.a",
    ],
    Restriction.SUBQUERY_IN_JOIN_CONDITION: [
        "SELECT 1 FROM DM.a JOIN DM.b ON b.n = §(SELECT MAX(v.n) FROM DM.v WHERE v.n = a.n)",
        "SELECT 1 FROM DM.a LEFT JOIN DM.b ON a.n = b.n AND §b.n IN (SELECT n FROM DM.v)",
    ],
    Restriction.FULL_JOIN_WITHOUT_EQUALITY: ["SELECT 1 FROM DM.a FULL JOIN DM.b ON §a.n < b.n"],
    Restriction.WRITE_TO_VIEW: ["§DELETE DM.v WHERE TRUE"],
    Restriction.TEMPORARY_OBJECT_IN_DEFINITION: [
        "CREATE TEMP TABLE t (n INT64); CREATE VIEW DM.w AS SELECT n FROM §t",
        "CREATE TEMP FUNCTION g() AS (1); CREATE FUNCTION DM.h() AS (§g())",
    ],
    Restriction.INGESTION_TIME_WITH_QUERY: [
        "§CREATE TABLE DM.d PARTITION BY _PARTITIONDATE AS SELECT 1 AS n"
    ],
    Restriction.SIZE_LIMIT: [
        "§" + build_table(f"INT64 {build_description(1025)}"),
        "§" + build_table(options=build_description(16_385)),
        "§" + build_table("STRUCT<s " * 16 + "INT64" + ">" * 16),
        f"§CREATE VIEW DM.w AS SELECT '{'x' * 256 * 1024}' AS s",
        "§" + build_function(257),
        f"§CREATE FUNCTION DM.h({'p' * 129} INT64) AS (1)",
    ],
}
ACCEPTED = [
    RECURSIVE,
    f"({RECURSIVE})",
    f"INSERT DM.a {RECURSIVE}",
    f"CREATE TEMP TABLE t AS {RECURSIVE}",
    f"CREATE VIEW DM.recursive_view AS {RECURSIVE}; SELECT (SELECT MAX(n) FROM DM.recursive_view)",
    build_recursive_query(
        "SELECT n + 1 FROM r WHERE n NOT IN (3, 4)", "s AS (SELECT 1 UNION ALL SELECT 2), "
    ),
    "WITH s AS (WITH t AS (SELECT 1 AS n) SELECT n FROM t UNION DISTINCT SELECT 2) SELECT 'RECURSIVE' FROM s",
    build_transaction("CREATE OR REPLACE TEMP TABLE u AS SELECT 1 AS n; DROP TABLE t; TRUNCATE TABLE DM.a"),
    build_transaction("CREATE TEMP FUNCTION f() AS (1); DROP FUNCTION f"),
    build_transaction("EXECUTE IMMEDIATE FORMAT('DROP TABLE %s', 't')"),
    build_merge("(SELECT MAX(n) FROM DM.v)"),
    "SELECT (SELECT MAX(b.n) FROM DM.b WHERE b.n = a.n) FROM DM.a",
    "SELECT (SELECT x FROM UNNEST([a.n]) AS x LIMIT 1) FROM DM.a",
    "SELECT 1 FROM DM.a WHERE EXISTS (SELECT 1 FROM DM.b WHERE b.n = a.n LIMIT 1)",
    "SELECT 1 FROM DM.a FULL JOIN DM.b ON a.n = b.n AND a.n < b.n",
    "SELECT 1 FROM DM.a FULL JOIN DM.b USING (n)",
    "SELECT 1 FROM DM.a JOIN DM.b ON a.n < b.n",
    build_table(f"INT64 {build_description(1024)}", build_description(16_384)),
    build_table("STRUCT<s " * 15 + "INT64" + ">" * 15),
    build_function(256),
]
CASES = {
    f"{restriction.name.lower()}_{index}": (restriction, script)
    for restriction, scripts in REJECTED.items()
    for index, script in enumerate(scripts)
}
BODY_LINE = 3


def create_project(root):
    project = ProjectFixture(root)
    project.write_file("config/environments.toml", ENVIRONMENTS)
    project.write_table("a", "(n INT64)")
    project.write_table("b", "(n INT64)")
    project.write_view("v", "SELECT n FROM `${shop}.DM.b`")
    return project


def build_message_pattern(restriction):
    return ".+".join(map(re.escape, re.split(r"\{.+?\}", restriction.value[0])))


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    project = create_project(tmp_path_factory.mktemp("engine"))
    project.run_deploy("apply")
    with connect("local", project.root) as connection:
        yield connection


@pytest.fixture(scope="module")
def diagnostics(tmp_path_factory):
    """The (line, column, message) of each error of `deploy check`, by file name without extension."""
    project = create_project(tmp_path_factory.mktemp("check"))
    scripts = {name: script.replace("§", "") for name, (_, script) in CASES.items()}
    scripts |= {f"accepted_{index}": script for index, script in enumerate(ACCEPTED)}
    for name, script in scripts.items():
        project.write_procedure(name, f"{script};")
    errors = {}
    output = project.run_deploy("check", exit_code=1).stdout
    for name, line, column, message in re.findall(r"(?m)^\S*?(\w+)\.\w+:(\d+):(\d+): (.*)$", output):
        errors.setdefault(name, []).append((int(line), int(column), message))
    return errors


@pytest.mark.parametrize("name", CASES)
def test_engine_rejects_violation(warehouse, name):
    restriction, script = CASES[name]
    with pytest.raises(WarehouseError, match=build_message_pattern(restriction)):
        warehouse.query(script.replace("§", "") + "; SELECT 1")


@pytest.mark.parametrize("name", CASES)
def test_check_reports_violation_at_its_position(diagnostics, name):
    restriction, script = CASES[name]
    [(line, column, message)] = diagnostics[name]
    assert re.search(build_message_pattern(restriction), message)
    assert (line, column) == (BODY_LINE, script.index("§") + 1)


@pytest.mark.parametrize("index", range(len(ACCEPTED)))
def test_engine_and_check_accept_allowed_form(warehouse, diagnostics, index):
    assert warehouse.query(f"{ACCEPTED[index]}; SELECT 1").rows == [(1,)]
    assert diagnostics.get(f"accepted_{index}") is None


def test_engine_and_check_reject_sixteen_nested_views(tmp_path):
    project = create_project(tmp_path)
    for depth in range(1, 17):
        project.write_view(
            f"v{depth}", f"SELECT n FROM `${{shop}}.DM.{f'v{depth - 1}' if depth > 1 else 'a'}`"
        )
    pattern = build_message_pattern(Restriction.VIEW_DEPTH)
    assert re.search(rf"/v16\.sql:2:1: {pattern}", project.run_deploy("check", exit_code=1).stdout)
    project.run_deploy("apply")
    project.run_deploy("sql", "SELECT * FROM DM.v15")
    assert re.search(pattern, project.run_deploy("sql", "SELECT * FROM DM.v16", exit_code=1).stderr)


def test_check_reports_violations_in_view_function_and_table_files(tmp_path):
    project = create_project(tmp_path)
    project.write_view("w", f"SELECT n FROM ({RECURSIVE})")
    project.write_routine("TABLE FUNCTION", "tf", f"() AS\n{RECURSIVE}")
    project.write_table("c", f"(n INT64 {build_description(1025)})")
    output = project.run_deploy("check", exit_code=1).stdout
    assert "/w.sql:2:16: WITH RECURSIVE is only allowed at the top level" in output
    assert "/tf.sql:2:1: WITH RECURSIVE is not allowed in a function" in output
    assert "/c.sql:1:1: The description length of column n is 1,025, and BigQuery's limit is 1,024" in output


def test_every_restriction_has_a_case_and_a_row_in_the_manual():
    assert {*REJECTED, Restriction.VIEW_DEPTH} == set(Restriction)
    section = (ROOT / "docs/checking.md").read_text().split("### BigQuery's restrictions")[1].split("\n#")[0]
    assert len(re.findall(r"(?m)^\|", section)) == len(Restriction) + 2
