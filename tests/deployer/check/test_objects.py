"""Checks of views, functions and tables, and of the dependencies between objects."""

import pytest

from data_ocean.config.environment import load_environment
from data_ocean.errors import ConfigError
from deployer.check.checker import require_valid_project
from deployer.project import read_project


def test_valid_project_passes(project):
    assert project.run_deploy("check").stdout == "Checked 5 objects: 0 errors, 0 unchecked.\n"


def test_all_errors_are_reported_in_one_run(project):
    project.write_view("a", "SELECT `${shop}.DM.twice`(id) AS n, §amout FROM `${shop}.DM.orders`")
    project.write_view("b", "§SELECT id, id + 1 FROM DM.orders")
    project.write_view("c", "SELECT id AS §v_id FROM DM.orders")
    project.write_view("d", "SELECT 1 AS n FROM `§${shopp}.DM.orders`")
    project.write_view("e", "SELECT id FROM §DM.e")
    project.write_table("f", "(n INT64 DEFAULT §'a' || 'b', §p_n INT64) OPTIONS (§descripton = 'x')")
    project.write_table("g", "(n §INTEGR)")
    project.write_routine("FUNCTION", "h", "(p_n INT64) RETURNS STRING AS (§p_n)")
    project.write_routine("FUNCTION", "i", "(§n INT64) AS (n + §p_m)")
    project.write_routine("TABLE FUNCTION", "j", "(p_n INT64) AS SELECT §idd FROM DM.orders")
    project.write_procedure("k", "CALL §DM.k(p_day);")
    project.write_file("sql/views/shop/DM/l.sql", "§CREATE VIEW `${shop}.DM.other` AS SELECT 1 AS n")
    messages = project.assert_errors_at_markers()
    for expected in (
        *("Did you mean amount?", "has no name", "Rename the column v_id", "unknown placeholder"),
        *("DM.e references itself", "Did you mean description?", "declared to return STRING"),
        *("Name the argument p_n", "DM.k references itself", "does not match the path"),
    ):
        assert expected in messages


def test_dependency_cycle_is_reported_once(project):
    project.write_view("a", "SELECT n FROM DM.b")
    project.write_view("b", "SELECT n FROM DM.a")
    errors, _ = project.run_check()
    [[error]] = errors.values()
    assert error.position == (2, 15)
    assert "cycle" in error.text


def test_dependents_of_invalid_object_are_unchecked(project):
    project.write_view("wrong", "SELECT §nothing_like_it FROM DM.orders")
    project.write_table("unreadable", "(n §INTEGR)")
    project.write_routine("FUNCTION", "broken", "() AS (§nope)")
    project.write_routine("PROCEDURE", "unparsable", "() BEGIN CREATE TEMP TABLE t (n INT64); §SELEC 1; END")
    project.write_view("above", "SELECT anything FROM DM.wrong")
    project.write_view("further", "SELECT anything FROM DM.above")
    project.write_procedure(
        "user", "SELECT n FROM DM.unreadable; SELECT DM.broken(); CALL DM.unparsable(); FROM t;"
    )
    project.assert_errors_at_markers()
    _, unchecked = project.run_check()
    assert [len(diagnostics) for diagnostics in unchecked.values()] == [3, 1, 1]


def test_misspelled_name_does_not_hide_errors_in_dependents(project):
    project.write_view("sums", "SELECT SUM(§amout) AS total FROM DM.orders")
    project.write_view("above", "SELECT §totl FROM DM.sums")
    project.assert_errors_at_markers()


def test_types_propagate_through_views_functions_and_projects(project):
    project.write_routine("FUNCTION", "label", "(p_n INT64) AS (FORMAT('%d', p_n))")
    project.write_view(
        "labels", "SELECT DM.label(id) AS label, STRUCT(id, [day] AS days) AS s FROM DM.orders"
    )
    project.write_file(
        "sql/views/board/DPL/top.sql",
        "CREATE VIEW `${board}.DPL.top` AS SELECT s.id FROM `${shop}.DM.labels` WHERE §label = s.days[0]",
    )
    assert "STRING, DATE" in project.assert_errors_at_markers()


def test_object_names_are_case_sensitive(project):
    project.write_file("sql/tables/shop/ODS/orders.sql", "CREATE TABLE ODS.orders (raw STRING)")
    project.write_procedure(
        "p", "CREATE TABLE DM.Orders (n INT64); SELECT n, id, raw FROM DM.Orders a, DM.orders b, ODS.orders;"
    )
    project.assert_errors_at_markers()


def test_templated_function_is_checked_at_each_call(project):
    project.write_routine("FUNCTION", "more", "(p_x ANY TYPE) AS (DM.twice(p_x) + 1)")
    project.write_routine("TABLE FUNCTION", "one", "(p_x ANY TYPE) AS SELECT p_x AS x FROM DM.orders")
    project.write_routine("FUNCTION", "js", "(p_x FLOAT64) RETURNS STRING LANGUAGE js AS 'return `${env}`'")
    project.write_view("good", "SELECT DM.more(x) + 1 AS n, LENGTH(DM.js(1)) AS m FROM DM.one(1)")
    project.write_view("bad", "SELECT §DM.more('a') AS n")
    expected = "TWICE(INT64)" if project.is_strict else "STRING is passed for INT64"
    assert expected in project.assert_errors_at_markers()


def test_temporary_tables_are_visible_across_calls(project):
    project.write_procedure("creator", "CREATE TEMP TABLE created AS SELECT note FROM DM.orders;")
    project.write_procedure(
        "non_strict", "SELECT note, §nope FROM created;", "(p_day DATE) OPTIONS (strict_mode = FALSE)"
    )
    project.write_procedure("strict", "SELECT note FROM §created;")
    project.write_procedure(
        "caller",
        "CALL DM.creator(p_day); SELECT §id FROM created; CALL DM.non_strict(p_day); CALL DM.strict(p_day);",
    )
    assert "strict_mode = FALSE" in project.assert_errors_at_markers()


def test_view_depth_limit_is_reported_once(project):
    project.write_view("v1", "SELECT 1 AS n")
    for level in range(2, 19):
        project.write_view(f"v{level}", f"{'§' * (level == 16)}SELECT n FROM DM.v{level - 1}")
    assert "can read through 15" in project.assert_errors_at_markers()


def test_cached_result_is_invalidated_when_dependency_changes(project):
    project.write_view("above", "SELECT total + 1 AS n FROM DM.V_orders")
    project.assert_errors_at_markers()
    project.write_table("orders", "(id INT64, amount BOOL, day DATE)")
    assert list(project.run_check()[0]) == ["sql/views/shop/DM/above.sql"]
    project.write_view("above", "-- Moved down.\nSELECT §total + 1 AS n FROM DM.V_orders")
    project.assert_errors_at_markers()


@pytest.mark.parametrize("content", ["", "[]", '{"a": 1', "\0"])
def test_corrupt_cache_is_rebuilt(project, content, monkeypatch):
    monkeypatch.setattr("deployer.check.checker.get_cache_directory", lambda _: project.root / "cache")
    project.write_view("a", "SELECT §nope")
    project.assert_errors_at_markers()
    slots = list((project.root / "cache").rglob("*.slot"))
    assert len(slots) == 2
    for slot in slots:
        slot.write_text(content)
    project.assert_errors_at_markers()


def test_require_valid_project_raises_with_every_error(project):
    environment = load_environment("local", project.root)
    require_valid_project(read_project(environment))
    project.write_view("a", "SELECT nope")
    project.write_table("b", "(n INTEGR)")
    with pytest.raises(ConfigError, match=r"(?s)b\.sql:1:\d+: Type not found.*a\.sql:2:8: Unrecognized"):
        require_valid_project(read_project(environment))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('[[cron]]\nwhen = "0 5 * * *"\ncommand = ["loaders", "sheets", "§sales", "--run"]', "is not a feed"),
        ('[[cron]]\nwhen = "0 5 * * *"\ncommand = ["loaders", "§shets"]', "shets, which is not a loader"),
        ('[[cron]]\nwhen = "0 5 * * *"\ncommand = ["deploy", "run", "§PL_X"]', "is not a pipeline"),
        ('[[cron]]\nwhen = "§0 25 * * *"\ncommand = ["deploy", "status"]', "Write minute, hour"),
    ],
)
def test_invalid_cron_entry_is_reported(project, line, message):
    project.write_file("config/schedules.toml", line)
    assert message in project.assert_errors_at_markers()
