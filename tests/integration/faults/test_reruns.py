"""After a fault at any step, a rerun gives the result of a run without faults."""

from random import Random

import pytest

from tests.integration.faults import outcome
from tests.integration.faults.pipelines import PIPELINES
from tests.integration.faults.scenarios import annotate_failure, run_command, run_successfully
from tests.integration.faults.steps import Cancellation, Kill, LostResponse, ServiceError, StepRecorder

FAULTS = ServiceError, Kill, LostResponse, Cancellation


def is_lock_conflict(fault):
    """A conflict on the step's own lock table means that a concurrent run does the work."""
    return isinstance(fault, Cancellation) and ".lock_" in fault.step.text


def run_with_fault(scenario, project, fault):
    with annotate_failure(fault):
        result = run_command(project, scenario.command, fault)
        actual = scenario.assert_tables_are_atomic(project)
        if result and result.exit_code == 0 and not is_lock_conflict(fault):
            assert actual == scenario.after, "The command exited with 0 despite an incomplete load."
    return actual


def assert_rerun_recovers(scenario, project):
    run_successfully(project, scenario.command)
    _, after, logged_rows = scenario.baseline
    assert scenario.read_outcome(project) == after
    assert outcome.read_logged_counts(project, scenario.feed) == logged_rows


@pytest.mark.parametrize("name", ["forecasts", "scd2", "prices", "helix", "shipments"])
def test_rerun_recovers_from_consecutive_faults_of_each_kind(get_scenario, name):
    scenario, random = get_scenario(name), Random(name)
    faults = [kind(random.choice(list(filter(kind.applies_to, scenario.steps)))) for kind in FAULTS]
    faults.sort(key=lambda fault: scenario.steps.index(fault.step))
    with scenario.copy() as project:
        for fault in faults:
            run_with_fault(scenario, project, fault)
        assert faults[0].is_injected
        with annotate_failure(", then ".join(map(str, faults))):
            assert_rerun_recovers(scenario, project)


@pytest.mark.long
@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize("name", PIPELINES)
def test_rerun_recovers_from_a_fault_at_every_step(get_scenario, repository_project, name, kind, counts):
    """Faults that leave the same state, such as those within one transaction, share one rerun."""
    scenario, recovered_states = get_scenario(name), []
    domains = {repository_project.pipelines[plan].domain for plan in scenario.pipeline.plans}
    for fault in map(kind, filter(kind.applies_to, scenario.steps)):
        with scenario.copy() as project:
            state = (
                run_with_fault(scenario, project, fault),
                outcome.read_metadata(project, scenario.feed, domains),
            )
            with annotate_failure(fault):
                assert fault.is_injected
                if state not in recovered_states:
                    assert_rerun_recovers(scenario, project)
                    recovered_states.append(state)
        counts[kind.__name__] += 1
    counts["reruns"] = len(recovered_states)


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name in PIPELINES if name != "shipments"])
def test_reload_that_fails_at_any_step_changes_nothing(get_scenario, name, counts):
    scenario = get_scenario(name)
    with scenario.copy() as project:
        run_successfully(project, scenario.command)
        after = scenario.read_outcome(project)
        for plan in scenario.pipeline.plans:
            run_successfully(
                project, command := ("deploy", "run", plan, "--reload"), recorder := StepRecorder()
            )
            # A fault at COMMIT has the most uncommitted work to roll back.
            for step in (step for step in recorder.steps if step.kind == "COMMIT"):
                for fault in ServiceError(step), Kill(step), LostResponse(step), Cancellation(step):
                    with annotate_failure(fault):
                        result = run_command(project, command, fault)
                        assert fault.is_injected
                        is_retried = isinstance(fault, Cancellation)
                        assert result is None or result.exit_code == (0 if is_retried else 1)
                        assert scenario.read_outcome(project) == after
                    counts["reload"] += 1
