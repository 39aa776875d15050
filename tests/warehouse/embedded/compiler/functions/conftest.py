import pytest

from data_ocean.zetasql.evaluator import Evaluator


@pytest.fixture(scope="session")
def evaluators():
    """A list with one Evaluator. It is cleared at teardown, since wasmtime cannot free one at shutdown."""
    instances = [Evaluator()]
    yield instances
    instances.clear()
