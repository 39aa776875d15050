"""The options and settings of `deploy check`, and the choice of analyzer."""

import json

import pytest

from tests.deployer.check.annotated_project import AnnotatedProject
from tests.support.project import ENVIRONMENTS

UNPREFIXED_BODY = (
    "DECLARE total NUMERIC; SET total = (SELECT SUM(o.amount) FROM DM.orders o WHERE o.day = since);"
)


@pytest.fixture
def zetasql_requests(monkeypatch, tmp_path):
    """The SQL of each request that reaches ZetaSQL, with an empty cache."""
    from deployer.check.zetasql_analyzer import ZetaSqlAnalyzer

    requests, analyze = [], ZetaSqlAnalyzer.analyze

    def record_request(analyzer, request, prefetch_symbols):
        requests.append(request.sql)
        return analyze(analyzer, request, prefetch_symbols)

    monkeypatch.setattr(ZetaSqlAnalyzer, "analyze", record_request)
    monkeypatch.setattr("deployer.check.checker.get_cache_directory", lambda _: tmp_path / "cache")
    return requests


def test_zetasql_analyzes_only_unsupported_statements_unless_strict(tmp_path, zetasql_requests):
    project = AnnotatedProject(tmp_path / "shop")
    project.write_view("misspelled", "SELECT §amout FROM DM.orders")
    project.write_view("external", "SELECT table_name FROM DM.INFORMATION_SCHEMA.TABLES")
    project.assert_errors_at_markers()
    assert zetasql_requests == []

    project.write_view("sampled", "SELECT id FROM DM.orders TABLESAMPLE SYSTEM (1 PERCENT)")
    project.write_view("above", "SELECT §id + TRUE AS n FROM DM.sampled")
    project.assert_errors_at_markers()
    assert ["TABLESAMPLE" in sql for sql in zetasql_requests] == [True]

    project.is_strict = True
    project.assert_errors_at_markers()
    assert any("amount AS total" in sql for sql in zetasql_requests)


def test_prefixes_are_required_only_with_lint_setting(project):
    project.write_view("named", "SELECT id AS p_value FROM DM.orders")
    project.write_procedure("unprefixed", UNPREFIXED_BODY, "(since DATE)")
    errors, _ = project.run_check()
    assert sum(map(len, errors.values())) == 3
    project.write_file("config/environments.toml", ENVIRONMENTS)
    project.assert_errors_at_markers()


def test_column_that_hides_variable_or_argument_is_error(project):
    project.write_file("config/environments.toml", ENVIRONMENTS)
    project.write_procedure("purge", "DELETE DM.orders AS o WHERE o.day = §day;", "(day DATE)")
    project.write_procedure("edit", "UPDATE DM.orders SET note = §note WHERE TRUE;", "(note STRING)")
    project.write_procedure(
        "add", "INSERT DM.orders (id, note) VALUES (id, note);", "(id INT64, note STRING)"
    )
    project.write_procedure("qualified", "SELECT o.id FROM DM.orders AS o LIMIT 1; SELECT id;", "(id INT64)")
    project.write_procedure(
        "assign", "SET day = (SELECT MAX(day) FROM DM.orders WHERE §day > '2024-01-01');", "(day DATE)"
    )
    project.write_procedure("rebind", "SELECT note FROM (SELECT TRIM(note) AS note);", "(note STRING)")
    project.write_procedure("alias", "SELECT TRIM(§note) AS note FROM DM.orders;", "(note STRING)")
    project.write_procedure(
        "unsupported",
        "UPDATE DM.orders AS o SET note = §note\n"
        "WHERE id IN (SELECT id FROM DM.V_orders TABLESAMPLE SYSTEM (1 PERCENT)) AND o.note > '';",
        "(note STRING)",
    )
    project.write_routine(
        "FUNCTION", "find", "(id INT64) AS ((SELECT MAX(note) FROM DM.orders o WHERE o.id = §id))"
    )
    assert "day is both a column and a variable" in project.assert_errors_at_markers()


def test_project_id_of_another_environment_is_error(project):
    project.write_procedure("purge", "DELETE FROM `§acme-shop-prod.DM.orders` WHERE TRUE;")
    project.write_procedure("call", "CALL `§acme-board-prod`.DM.refresh();")
    project.write_procedure("dynamic", "EXECUTE IMMEDIATE 'DROP TABLE `§acme-shop-prod.DM.orders`';")
    project.write_procedure("schema", "DROP SCHEMA `§acme-shop-prod.DM` CASCADE;")
    project.write_view("unquoted", "SELECT id FROM §acme-shop-prod.DM.orders")
    project.write_view("text", "SELECT 'acme-shop-prod.DM.orders' AS name  -- acme-shop-prod.DM.orders\n")
    project.write_view("other", "SELECT id FROM `old-acme-shop-prod.DM.orders`, `acme-shop-prod2.DM.orders`")
    messages = project.assert_errors_at_markers()
    assert "acme-board-prod is a project of the environment prod. Write ${board}" in messages


def test_declared_table_of_another_environment_can_be_read_but_not_written(project):
    declaration = "CREATE TABLE `acme-shop-prod.DM.orders` (id INT64)"
    project.write_file("sql/declarations/acme-shop-prod/DM/orders.sql", declaration)
    project.write_view("copy", "SELECT id FROM `acme-shop-prod.DM.orders`")
    project.write_procedure("purge", "DELETE FROM `§acme-shop-prod.DM.orders` WHERE TRUE;")
    project.assert_errors_at_markers()


def test_json_output_has_errors_and_unchecked_statements(project):
    project.write_procedure("p", "SELECT amout FROM DM.orders;\nEXECUTE IMMEDIATE 'SELECT 1';")
    document = json.loads(project.run_deploy("check", "--format", "json", exit_code=1).stdout)
    location = {"file": "sql/procedures/shop/DM/p.sql", "line": 3, "column": 8}
    assert document["object_count"] == 6
    assert document["errors"] == [
        {**location, "message": "Unrecognized name: amout.", "hint": "Did you mean amount?"}
    ]
    assert [entry["line"] for entry in document["unchecked"]] == [4]


def test_invalid_definitions_are_reported_by_both_analyzers(project):
    definitions = {
        "duplicate": "CREATE VIEW DM.duplicate AS SELECT id, id FROM DM.orders",
        "listed": "CREATE VIEW DM.listed (a, b) AS SELECT id FROM DM.orders",
    }
    for name, sql in definitions.items():
        project.write_file(f"sql/views/shop/DM/{name}.sql", sql)
    project.write_table("option", "(n INT64) OPTIONS (partition_expiration_days = 1 + 'a')")
    project.write_routine("TABLE FUNCTION", "returned", "() RETURNS TABLE<n DATE> AS SELECT 1 AS n")
    project.write_procedure("typed", "CREATE TEMP TABLE t (n INT64) AS SELECT note FROM DM.orders;")
    project.write_procedure(
        "partitioned", "CREATE TABLE DM.t PARTITION BY nope AS SELECT day FROM DM.orders;"
    )
    errors, _ = project.run_check()
    assert sorted(file.rpartition("/")[2] for file in errors) == [
        f"{name}.sql" for name in ("duplicate", "listed", "option", "partitioned", "returned", "typed")
    ]
