"""Once files have landed, the text of the scheduled queries alone carries them to DM."""

import pytest

from tests.integration.faults import outcome
from tests.integration.faults.pipelines import PIPELINES
from tests.integration.faults.scenarios import run_successfully
from warehouse.runs import format_scheduled_call


@pytest.mark.parametrize(
    "name", [name if name == "prices" else pytest.param(name, marks=pytest.mark.long) for name in PIPELINES]
)
def test_scheduled_queries_produce_the_same_tables_as_loader_with_run(get_scenario, repository_project, name):
    scenario = get_scenario(name)
    with scenario.copy() as project:
        run_successfully(project, scenario.command[:-1])
        for plan in scenario.pipeline.plans:
            project.query_rows(format_scheduled_call(repository_project.pipelines[plan]))
        assert (
            outcome.read_tables(project, scenario.feed, scenario.pipeline.outputs).items()
            <= scenario.after.items()
        )
