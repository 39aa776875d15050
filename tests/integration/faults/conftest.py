from collections import Counter
from contextlib import ExitStack

import pytest

from tests.integration.faults.pipelines import PIPELINES
from tests.integration.faults.scenarios import FaultScenario, clone_warehouse


@pytest.fixture(scope="package")
def prepare_scenario(repository_project, applied_warehouse, tmp_path_factory):
    """Builds each pipeline's FaultScenario on first use, and caches it for the package."""
    scenarios = {}

    def prepare(name):
        if name not in scenarios:
            pipeline, directory = PIPELINES[name], tmp_path_factory.mktemp(name)
            server = pipeline.server and exit_stack.enter_context(pipeline.server())
            variables = {}
            if server:
                variables = {"OCEAN_SHEETS_URL": server.url} if name == "oee" else server.get_variables()
                server.quota = 10**6
            with (
                pytest.MonkeyPatch.context() as patch,
                clone_warehouse(applied_warehouse, directory, keep=True) as project,
            ):
                for variable in variables.items():
                    patch.setenv(*variable)
                scenarios[name] = (
                    FaultScenario(pipeline, repository_project.feeds[pipeline.feed], project, server),
                    variables,
                )
        return scenarios[name]

    with ExitStack() as exit_stack:
        yield prepare


@pytest.fixture
def get_scenario(prepare_scenario, monkeypatch, http_retry_delays):
    def activate_scenario(name):
        scenario, variables = prepare_scenario(name)
        for variable in variables.items():
            monkeypatch.setenv(*variable)
        return scenario

    return activate_scenario


@pytest.fixture
def counts(request):
    """Counts the executed scenarios by kind. `pytest -rP` prints the counts."""
    yield (counts := Counter())
    print(request.node.name, dict(counts))
