import pytest

from tests.deployer.operations.helpers import (
    HUBS_HEADER,
    load_deals,
    load_rows,
    read_status_row,
    record_successful_checks,
)
from tests.integration.pipelines.forecast_files import (
    JOB,
    PLAN,
    break_transformation,
    land_issues,
    list_normalized_files,
)
from warehouse import WarehouseError
from warehouse.embedded.backend import EmbeddedWarehouse

FEED = "meteologica_france"
DEALS_JOB = "J009_ODS_TO_DM_FACT_IRM_DEALS"


def backdate_rows(project, table, column, hours):
    project.query_rows(
        f"UPDATE STG.{table} SET {column} = TIMESTAMP_SUB({column}, INTERVAL {hours} HOUR) WHERE TRUE"
    )


def test_exits_0_only_once_every_loader_has_run(project, repository_project):
    assert (
        "fix: loaders meteologica meteologica_france --run"
        in project.run_deploy("status", exit_code=1).stdout
    )
    record_successful_checks(project, repository_project)
    assert "No action required." in project.run_deploy("status").stdout
    assert project.run_deploy("status", "--quiet").output == ""


@pytest.mark.parametrize(("hours", "expected"), [(1, "OK"), (3, "STALE"), (24 * 200, "STALE")])
def test_loader_that_silently_stopped_is_stale(project, hours, expected):
    land_issues(project, 1)
    project.run_deploy("run", PLAN)
    backdate_rows(project, "feed_checks", "checked_at", hours)
    assert read_status_row(project, FEED)["status"] == expected


def test_pending_batches_require_action_only_after_two_hours(project):
    land_issues(project, 1, 2)
    row = read_status_row(project, FEED)
    assert (row["status"], row["pending_batches"], row["needs_person"]) == ("PENDING", 2, False)
    backdate_rows(project, "batches", "landed_at", 3)
    row = read_status_row(project, FEED)
    assert (row["status"], row["needs_person"]) == ("BACKLOG", True)

    project.run_deploy(*row["fix"].split()[1:])
    assert read_status_row(project, FEED)["status"] == "OK"


def test_failed_job_shows_its_error_on_itself_and_its_plan(project):
    land_issues(project, 1)
    break_transformation(project)
    project.run_deploy("run", PLAN, exit_code=1)
    for name in (JOB, PLAN):
        row = read_status_row(project, name)
        assert (row["status"], row["fix"]) == ("ERROR", f"deploy run {PLAN}")
        assert "Injected error." in row["problem"]


def test_failed_batch_is_fixed_by_the_suggested_command(project):
    land_issues(project, 1)
    [file] = list_normalized_files(project)
    moved_file = file.rename(file.with_suffix(".moved"))
    for _ in range(3):
        project.run_deploy("run", PLAN, exit_code=1)
    row = read_status_row(project, FEED)
    assert (row["status"], row["failed_batches"]) == ("FAILED", 1)

    moved_file.rename(file)
    project.run_deploy(*row["fix"].split()[1:])
    assert read_status_row(project, FEED)["status"] == "OK"


def test_loader_error_is_shown_until_the_loader_succeeds(project):
    project.run_loaders("file", FEED, project.write_input("notes.csv", "to,do\n1,2\n"), exit_code=1)
    row = read_status_row(project, FEED)
    assert row["status"] == "ERROR"
    assert "notes.csv" in row["problem"]
    land_issues(project, 1)
    row = read_status_row(project, FEED)
    assert (row["status"], row["problem"]) == ("PENDING", None)
    assert "notes.csv" in row["last_error"]


def test_warehouse_that_is_not_deployed_suggests_apply(project, monkeypatch):
    monkeypatch.setenv("OCEAN_HOME", str(project.temp_directory / "empty"))
    assert "Run `deploy apply`" in project.run_deploy("status", exit_code=1).stderr


def test_loader_that_never_ran_is_distinguished_from_one_that_stopped_long_ago(project):
    row = read_status_row(project, FEED)
    assert (row["problem"], row["last_success_at"]) == ("The loader has not run yet.", None)
    assert project.run_deploy("status", exit_code=1).stdout.count("has not run yet") == 1
    land_issues(project, 1)
    backdate_rows(project, "feed_checks", "checked_at", 24 * 200)
    row = read_status_row(project, FEED)
    assert (row["age_hours"] // 24, "has stopped" in row["problem"]) == (200, True)


def test_each_project_is_queried_once_and_a_failure_is_isolated(project, repository_project, monkeypatch):
    queried_projects, execute = [], EmbeddedWarehouse.execute

    def execute_or_deny(self, sql, name, parameters):
        queried_projects.append(name)
        if name == repository_project.environment.projects["dt"]:
            raise WarehouseError("Access Denied")
        return execute(self, sql, name, parameters)

    monkeypatch.setattr(EmbeddedWarehouse, "execute", execute_or_deny)
    rows = {row["name"]: row for row in project.run_deploy_json("status", exit_code=1)}
    assert sorted(queried_projects) == sorted(
        {plan.procedure.project for plan in repository_project.pipelines.values()}
    )
    assert (rows["kadiska_rum"]["status"], rows[FEED]["status"]) == ("UNKNOWN", "STALE")
    assert "Access Denied" in rows["kadiska_rum"]["problem"]


def test_job_that_is_not_deployed_needs_an_apply(project):
    project.edit_file("config/schedules.toml", JOB, "J100_RENAMED")
    for name in ("J100_RENAMED", PLAN):
        row = read_status_row(project, name)
        assert (row["status"], row["fix"]) == ("UNKNOWN", "deploy apply")


def test_view_has_the_columns_that_the_command_prints(project):
    assert project.warehouse.query("SELECT * FROM STG.V_status").columns == list(
        read_status_row(project, FEED)
    )


def test_error_assertion_is_shown_until_its_batch_is_reverted(project):
    project.edit_file(
        "config/schedules.toml", 'V_assert_deal_hubs", severity = "warning"', 'V_assert_deal_hubs"'
    )
    project.run_deploy("apply")
    load_rows(project, "irm_hubs", HUBS_HEADER, ["TTF,gas,NL,EUR"])
    load_deals(project, D1=30)
    batch_id = load_deals(project, D2=1, hub="NOHUB", exit_code=1)
    output = project.run_deploy("status", "--quiet", exit_code=1).stdout
    assert (
        f'ERROR {DEALS_JOB}\n  Assertion DM.V_assert_deal_hubs found 1 row, such as {{"deal_id":"D2"'
        in output
    )
    assert "fix: deploy logs PL_INDUS_IRM --batches" in output
    project.run_deploy("revert", batch_id)
    assert read_status_row(project, DEALS_JOB)["status"] == "OK"


def test_warning_assertion_is_shown_until_a_run_passes_it_and_exits_0(project, repository_project):
    record_successful_checks(project, repository_project)
    load_rows(project, "irm_hubs", HUBS_HEADER, ["TTF,gas,NL,EUR"])
    load_deals(project, D1=1, D2=1, hub="NOHUB")
    output = project.run_deploy("status").stdout
    assert f"WARNING {DEALS_JOB}\n  Assertion DM.V_assert_deal_hubs found 2 rows, such as" in output
    assert project.run_deploy("status", "--quiet").output == ""
    load_deals(project, D1=1, D2=1)
    assert "WARNING" not in project.run_deploy("status").stdout


def test_outdated_delivery_requires_action_while_it_is_the_newest(project):
    def load_hub(country, *options):
        return load_rows(project, "irm_hubs", HUBS_HEADER, [f"TTF,gas,{country},EUR"], *options)

    load_hub("NL")
    batch_id = load_hub("FR", "--as-of", "2024-01-01")
    row = read_status_row(project, "irm_hubs")
    assert (row["status"], row["needs_person"], row["fix"]) == (
        "OUTDATED",
        True,
        f"deploy release {batch_id} --discard",
    )
    project.run_deploy(*row["fix"].split()[1:])
    assert read_status_row(project, "irm_hubs")["status"] == "OK"
    load_hub("DE", "--as-of", "2024-01-02")
    load_hub("BE")
    assert read_status_row(project, "irm_hubs")["status"] == "OK"


def test_job_without_reads_shows_its_last_run_and_becomes_stale(project):
    body = "() BEGIN ASSERT (SELECT COUNT(*) FROM `${industrial}.DM.DIM_irm_hubs`) > 0 AS 'No hubs.'; END;"
    project.write_object("PROCEDURE", "industrial.DM.check_hubs", body)
    pipeline = """[plans.PL_CHECK]
        domain = "industrial"
        jobs = [{ name = "check_hubs", procedure = "DM.check_hubs", expected_every_hours = 1 }]
        [[cron]]"""
    project.edit_file("config/schedules.toml", "[[cron]]", pipeline)
    project.run_deploy("apply")
    assert read_status_row(project, "check_hubs")["status"] == "STALE"
    project.run_deploy("run", "PL_CHECK", exit_code=1)
    row = read_status_row(project, "check_hubs")
    assert (row["status"], "No hubs." in row["problem"], row["fix"]) == ("ERROR", True, "deploy run PL_CHECK")
    load_rows(project, "irm_hubs", HUBS_HEADER, ["TTF,gas,NL,EUR"])
    project.run_deploy("run", "PL_CHECK")
    row = read_status_row(project, "check_hubs")
    assert (row["status"], row["age_hours"] < 1) == ("OK", True)
    backdate_rows(project, "log_tables", "logged_at", 3)
    assert read_status_row(project, "PL_CHECK")["status"] == "STALE"
