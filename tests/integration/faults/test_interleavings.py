"""Interleavings that BigQuery allows, although the embedded engine serializes scripts.

The concurrent command runs inside a step hook, on its own connection. Each transaction therefore keeps its
snapshot, and the second one to update a lock table is aborted.
"""

from functools import partial
from random import Random

import pytest

from data_ocean.errors import WarehouseError
from tests.integration.faults import outcome
from tests.integration.faults.pipelines import PIPELINES, write_csv
from tests.integration.faults.scenarios import annotate_failure, run_command, run_successfully
from tests.integration.faults.steps import (
    CONFLICT_MESSAGE,
    Cancellation,
    ConcurrentAction,
    Kill,
    StepRecorder,
)
from tests.integration.pipelines.forecast_files import FACT, PLAN, land_issues

RUN = "deploy", "run", PLAN
ERRORS = "SELECT message FROM STG.log_tables WHERE meta_status = 'ERROR'"


def find_first_step(steps, kind, text=""):
    return next(step for step in steps if step.kind == kind and text in step.text)


def run_concurrently_at(scenario, step):
    """Run the scenario's command to completion while a first run of it is paused at `step`."""
    with scenario.copy() as project:
        results = []
        concurrent_run = ConcurrentAction(
            step, lambda: results.append(run_command(project, scenario.command))
        )
        with annotate_failure(concurrent_run):
            run_successfully(project, scenario.command, concurrent_run)
            [result] = results
            assert result.exit_code == 0 or "run this again" in result.stderr.lower(), result.output
            assert scenario.read_outcome(project) == scenario.after
            if result.exit_code == 0:
                assert project.query_rows(ERRORS, scenario.feed.domain) == []


def deliver_newer_at(scenario, step, expected):
    """Load a newer delivery while the previous delivery's run is paused at `step`."""
    with scenario.copy() as project:
        later = []

        def land_newer():
            later.extend(scenario.deliver(project, 2))
            run_command(project, later)

        newer = ConcurrentAction(step, land_newer)
        with annotate_failure(newer):
            run_successfully(project, scenario.command, newer)
            assert newer.is_injected
            outcome.count_batch_states(project, scenario.feed)
            run_successfully(project, later)
            assert scenario.read_outcome(project) == expected


@pytest.fixture
def three_deliveries(get_scenario):
    """Returns a scenario, its steps after registration, and the outcome of three sequential deliveries."""

    def load(name):
        scenario = get_scenario(name)
        steps = scenario.steps
        with scenario.copy() as project:
            run_successfully(project, scenario.command)
            run_successfully(project, scenario.deliver(project, 2))
            # Before the second delivery is registered, the paused loader would read the third instead.
            return (
                scenario,
                steps[steps.index(find_first_step(steps, "COMMIT")) + 1 :],
                scenario.read_outcome(project),
            )

    return load


@pytest.mark.parametrize("name", ["scd2"])
def test_concurrent_run_at_some_step(get_scenario, name):
    scenario = get_scenario(name)
    run_concurrently_at(scenario, Random(name).choice(scenario.steps))


@pytest.mark.long
@pytest.mark.parametrize("name", PIPELINES)
def test_concurrent_run_at_every_step(get_scenario, name, counts):
    scenario = get_scenario(name)
    for step in scenario.steps:
        run_concurrently_at(scenario, step)
        counts["concurrent run"] += 1


def test_batch_that_lands_while_a_dm_procedure_runs_is_applied_next(three_deliveries):
    scenario, steps, expected = three_deliveries("forecasts")
    deliver_newer_at(scenario, find_first_step(steps, "INSERT", ".DM."), expected)


@pytest.mark.long
@pytest.mark.parametrize("name", PIPELINES)
def test_newer_delivery_at_every_step(three_deliveries, name, counts):
    scenario, steps, expected = three_deliveries(name)
    for step in steps:
        deliver_newer_at(scenario, step, expected)
        counts["newer delivery"] += 1


def test_registry_row_written_twice_loads_once(get_scenario):
    scenario = get_scenario("forecasts")
    with scenario.copy() as project:
        land = scenario.command[:-1]
        concurrent_run = ConcurrentAction(
            find_first_step(scenario.steps, "BUCKET"), partial(run_successfully, project, land)
        )
        run_successfully(project, scenario.command, concurrent_run)
        assert project.query_rows("SELECT COUNT(*), COUNT(DISTINCT batch_id) FROM STG.batches") == [(6, 4)]
        assert scenario.read_outcome(project) == scenario.after


def test_racing_loaders_that_see_different_files_in_the_inbox_land_each_once(get_scenario):
    scenario = get_scenario("prices")
    second_move = [step for step in scenario.steps if step.text == "move"][1]
    with scenario.copy() as project:
        concurrent_run = ConcurrentAction(
            find_first_step(scenario.steps, "BUCKET"),
            partial(run_command, project, scenario.command, Kill(second_move)),
        )
        run_successfully(project, scenario.command, concurrent_run)
        assert scenario.read_outcome(project) == scenario.after


def test_conflict_on_own_lock_is_not_an_error_and_the_next_run_does_its_work(get_scenario):
    scenario = get_scenario("forecasts")
    with scenario.copy() as project:
        for step in [step for step in scenario.steps if ".lock_" in step.text]:
            run_successfully(project, scenario.command, cancellation := Cancellation(step))
            assert cancellation.is_injected
            assert project.query_rows(ERRORS) == []
        run_successfully(project, scenario.command)
        assert scenario.read_outcome(project) == scenario.after


def test_loader_that_loses_the_lock_waits_for_the_load_before_it_writes_the_workbook(get_scenario):
    scenario = get_scenario("shipments")
    with scenario.copy() as project:
        result = run_command(
            project, scenario.command, Cancellation(find_first_step(scenario.steps, "UPDATE"))
        )
        assert result.exit_code == 0, result.output
        assert scenario.read_outcome(project) == scenario.after


class OpenTransaction(StepRecorder):
    """Cancels the first `conflict_count` deletes from the forecast fact, as an open transaction would."""

    def __init__(self, conflict_count):
        super().__init__()
        self.conflict_count = conflict_count

    def before(self, step):
        if step.kind == "DELETE" and ".DM." in step.text and self.conflict_count:
            self.conflict_count -= 1
            self.roll_back()
            raise WarehouseError(f"{CONFLICT_MESSAGE} project:DM.FACT_energy_price_forecast.")


def test_conflict_on_a_dm_table_is_retried(project):
    land_issues(project, 1)
    run_successfully(project, RUN, OpenTransaction(2))
    assert len(project.query_rows(FACT)) == 24
    assert project.query_rows(ERRORS) == []


def test_persistent_conflict_on_a_dm_table_is_logged_and_fails(project):
    land_issues(project, 1)
    result = run_command(project, RUN, OpenTransaction(3))
    assert result.exit_code == 1
    assert "DM.FACT_energy_price_forecast" in result.stderr
    [(message,)] = project.query_rows(ERRORS)
    assert CONFLICT_MESSAGE in message


class StagingOverwriter(StepRecorder):
    """After the first four loads, lands one more batch and stages it, as a concurrent load would."""

    def __init__(self, project, table):
        super().__init__()
        self.project, self.table, self.issues = project, table, 1

    def after(self, step):
        if step.kind == "EXECUTE" and self.issues < 5:
            self.issues += 1
            land_issues(self.project, self.issues)
            layout, uri = self.project.query_rows("SELECT layout, uri FROM STG.batches ORDER BY landed_at")[
                -1
            ]
            columns = ", ".join(f"`{name}` STRING" for name in layout.split(","))
            self.project.query_rows(
                f"LOAD DATA OVERWRITE {self.table} ({columns}) "
                f"FROM FILES (format = 'CSV', skip_leading_rows = 1, uris = ['{uri}'])"
            )


def test_staging_overwritten_before_the_transaction_causes_no_duplicate_or_file_failure(
    project, repository_project
):
    feed = repository_project.feeds["meteologica_france"]
    land_issues(project, 1)

    run_successfully(project, RUN, concurrent_run := StagingOverwriter(project, feed.staging_table.sql))
    outcome.count_batch_states(project, feed)
    run_successfully(project, RUN)

    assert concurrent_run.issues > 1
    assert (
        project.query_rows("SELECT state, failures FROM STG.V_batches")
        == [("ACCEPTED", 0)] * concurrent_run.issues
    )
    assert len(project.query_rows(FACT)) == 24 * concurrent_run.issues


def test_snapshot_released_just_as_a_newer_one_is_applied_does_not_undo_it(project):
    def land(rows, exit_code=0):
        file = write_csv(project, "hubs.csv", [["Hub", "Commodity", "Country", "Currency"], *rows])
        return project.run_loaders("file", "irm_hubs", file, "--run", exit_code=exit_code)

    hubs = [[f"Hub {number}", "power", "FR", "EUR"] for number in range(10)]
    land(hubs)
    land(hubs[:1], exit_code=1)
    [(held,)] = project.query_rows("SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'")

    class NewerDelivery(StepRecorder):
        has_landed = False

        def before(self, step):
            if step.kind == "INSERT" and not self.has_landed:
                self.has_landed = bool(land(hubs[1:]))

    run_command(project, ("deploy", "release", held), newer := NewerDelivery())
    project.run_deploy("run", "PL_INDUS_IRM")

    assert newer.has_landed
    assert project.query_rows("SELECT hub FROM DM.DIM_irm_hubs ORDER BY hub") == [
        (hub,) for hub, *_ in hubs[1:]
    ]
