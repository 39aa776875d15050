"""User-defined aggregate functions are applied, compared, checked and adopted like scalar functions."""

import pytest


@pytest.mark.parametrize("value_type", ["FLOAT64", "ANY TYPE"])
def test_function_is_applied_checked_and_callable(project, value_type):
    definition = f"(p_value {value_type}, p_divisor FLOAT64 NOT AGGREGATE) AS (SUM(p_value) / p_divisor)"
    path = project.write_routine("FUNCTION", "scaled_sum", definition)
    path.write_text(path.read_text().replace("FUNCTION", "AGGREGATE FUNCTION"))
    project.write_view("v", "SELECT DM.scaled_sum(n, 2) AS total FROM UNNEST([1, 2]) AS n")
    project.run_deploy("check")
    project.apply_changes()
    assert project.query_records("SELECT total FROM DM.v") == [{"total": 1.5}]
    project.write_view("v", "SELECT n, DM.scaled_sum(n, 2) AS total FROM UNNEST([1, 2]) AS n")
    assert "neither grouped nor aggregated" in project.run_deploy("check", exit_code=1).output


def test_change_from_scalar_to_aggregate_is_planned(project):
    path = project.write_routine("FUNCTION", "one", "(p_value INT64) AS (1)")
    project.apply_changes()
    path.write_text(path.read_text().replace("FUNCTION", "AGGREGATE FUNCTION"))
    assert "DM.one" in project.run_deploy("plan").stdout
    project.apply_changes()
    assert project.query_records("SELECT DM.one(n) AS one FROM UNNEST([1, 2]) AS n") == [{"one": 1}]


def test_adopted_function_gives_an_empty_plan(project):
    project.query_records(
        "CREATE SCHEMA DM;"
        "CREATE AGGREGATE FUNCTION DM.f(p_x INT64, p_y INT64 NOT AGGREGATE) AS (MAX(p_x) + p_y)"
    )
    project.run_deploy("adopt", "shop.DM")
    project.run_deploy("check")
    project.run_deploy("plan", "--exit-code")
