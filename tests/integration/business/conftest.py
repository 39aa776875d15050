import pytest

from sandbox.helix import Helix
from sandbox.kadiska import Kadiska
from sandbox.salesforce import Salesforce
from sandbox.xtract import Xtract


@pytest.fixture
def serve(monkeypatch, http_retry_delays):
    def start_server(fake_server):
        with fake_server:
            for name, value in fake_server.get_variables().items():
                monkeypatch.setenv(name, value)
            yield fake_server

    return start_server


@pytest.fixture
def xtract(serve):
    yield from serve(Xtract())


@pytest.fixture
def salesforce(serve):
    yield from serve(Salesforce())


@pytest.fixture
def helix(serve):
    yield from serve(Helix())


@pytest.fixture
def kadiska(serve):
    yield from serve(Kadiska())
