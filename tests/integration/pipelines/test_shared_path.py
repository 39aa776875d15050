"""Failures of files and procedures between the batch registry and DM."""

import pytest

from tests.integration.pipelines.forecast_files import (
    FACT,
    JOB,
    PLAN,
    break_transformation,
    land_issues,
    list_normalized_files,
)

STATES = "SELECT state FROM STG.V_batches ORDER BY landed_at"


def test_procedure_that_fails_halfway_changes_nothing_and_logs_its_location(project):
    land_issues(project, 1)
    project.run_deploy("run", PLAN)
    before = project.query_rows(FACT)
    break_transformation(project)

    result = project.run_deploy("run", PLAN, "--reload", exit_code=1)

    assert project.query_rows(FACT) == before != []
    [(job, step, message)] = project.query_rows(
        "SELECT job_name, meta_step, message FROM STG.log_tables JOIN STG.run_jobs USING (meta_run_id) "
        "WHERE meta_status = 'ERROR'"
    )
    assert (job, step) == (JOB, "ODS to DM")
    for text in (message, result.stderr):
        assert "Injected error." in text
        assert "apply_energy_price_forecast" in text


def test_batches_are_applied_after_a_failing_procedure_is_fixed(project):
    land_issues(project, 1, 2)
    break_transformation(project)
    project.run_deploy("run", PLAN, exit_code=1)
    project.discard_edits()
    project.run_deploy("apply")
    project.run_deploy("run", PLAN)
    assert len(project.query_rows(FACT)) == 48


def test_idle_run_writes_nothing(project):
    land_issues(project, 1)
    project.run_deploy("run", PLAN)
    counts = "SELECT (SELECT COUNT(*) FROM STG.log_tables), (SELECT COUNT(*) FROM STG.batch_events)"
    before = project.query_rows(counts)
    assert "nothing to do" in project.run_deploy("run", PLAN).stdout
    assert project.query_rows(counts) == before


@pytest.mark.parametrize(
    "damage",
    [lambda text: None, lambda text: "".join(text.splitlines(True)[:9]), lambda text: text + 'a,"b'],
    ids=["missing", "truncated", "corrupt"],
)
def test_damaged_file_blocks_nothing_and_is_marked_failed_at_the_third_run(project, damage):
    land_issues(project, 1, 2, 3)
    file = list_normalized_files(project)[1]
    original_text = file.read_text()
    file.unlink()
    if damage(original_text):
        file.write_text(damage(original_text))

    for state in ("PENDING", "PENDING", "FAILED"):
        assert "202601020500.csv" in project.run_deploy("run", PLAN, exit_code=1).stderr
        assert project.query_rows(STATES) == [("ACCEPTED",), (state,), ("ACCEPTED",)]
        assert len(project.query_rows(FACT)) == 48
    project.run_deploy("run", PLAN)

    file.write_text(original_text)
    [(batch,)] = project.query_rows("SELECT batch_id FROM STG.V_batches WHERE state = 'FAILED'")
    project.run_deploy("release", batch)
    assert len(project.query_rows(FACT)) == 72


def test_one_feeds_failure_does_not_stop_the_others_nor_count_against_its_files(project):
    land_issues(project, 1, feed="meteologica_germany")
    land_issues(project, 1, feed="meteologica_spain")
    project.query_rows("DELETE FROM STG.lock_meteologica_germany WHERE TRUE")
    for _ in range(3):
        assert "must have exactly one row" in project.run_deploy("run", PLAN, exit_code=1).stderr
    assert project.query_rows(STATES) == [("PENDING",), ("ACCEPTED",)]

    project.query_rows("DROP TABLE STG.lock_meteologica_germany")
    project.run_deploy("apply")
    project.run_deploy("run", PLAN)
    assert len(project.query_rows(FACT)) == 48


def test_pending_batch_keeps_the_values_of_a_column_renamed_since(project):
    land_issues(project, 1)
    table = "ODS_MET_0000_F001_F_H_meteologica_france"
    old = "  unit STRING OPTIONS (description = 'Such as EUR/MWh.'),"
    project.edit_file(
        f"sql/tables/industrial/ODS/{table}.sql", old, "  price_unit STRING,  -- renamed from unit"
    )
    project.edit_file(
        "sql/views/industrial/ODS/V_meteologica_forecasts.sql", "value, unit,", "value, price_unit AS unit,"
    )
    project.run_deploy("apply")
    project.run_deploy("run", PLAN)
    assert project.query_rows(f"SELECT DISTINCT price_unit FROM ODS.{table}") == [("EUR/MWh",)]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["run", "PL_INDUS_METEOLOGIC"], f"Did you mean {PLAN}?"),
        (["run", "meteologica_italy"], f"It is part of {PLAN}."),
        (["run", PLAN, "--history"], "--history requires --reload"),
        (["aply"], "Did you mean apply?"),
        (["run", PLAN, "--env", "prd"], "Did you mean p"),
    ],
)
def test_usage_error_exits_2_with_a_hint(project, arguments, hint):
    assert hint in project.run_deploy(*arguments, exit_code=2).stderr
