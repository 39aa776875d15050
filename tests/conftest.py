import os

import pytest
from hypothesis import settings

from data_ocean.config.environment import load_environment
from deployer.project import load_project
from deployer.testing.local import open_applied_warehouse
from tests.support import ROOT
from tests.support.project import clone_project

os.environ["NO_GCE_CHECK"] = "true"
for name in [name for name in os.environ if name.startswith("OCEAN_")]:
    del os.environ[name]

pytest_plugins = ["tests.support.google_cloud"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def http_retry_delays(monkeypatch):
    """Replaces the `sleep` of the loaders' HTTP retries, and records each delay in seconds."""
    seconds = []
    monkeypatch.setattr("loaders.http.sleep", seconds.append)
    return seconds


@pytest.fixture(scope="session")
def repository_project():
    """The parsed `Project` of this repository's sql/ and config/."""
    return load_project(load_environment("local", ROOT))


@pytest.fixture(scope="session")
def applied_warehouse(repository_project):
    """An embedded warehouse with `repository_project` applied. Tests clone it and never write to it."""
    with open_applied_warehouse(repository_project) as warehouse:
        yield warehouse


@pytest.fixture
def deployed_repository(applied_warehouse, tmp_path):
    """A `ProjectFixture` for this repository's project, deployed to an empty, private warehouse."""
    with clone_project(applied_warehouse, tmp_path) as project:
        yield project


@pytest.fixture
def project(deployed_repository):
    """The project under test. A directory's conftest.py overrides this to start from other files."""
    return deployed_repository
