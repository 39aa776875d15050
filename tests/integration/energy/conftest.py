import pytest

from sandbox.postgres import INSTALL_HINT, find_postgres, serve_postgres
from sandbox.sheets import SheetsServer
from tests.support import skip_unless_ci


@pytest.fixture
def sheets(monkeypatch, http_retry_delays):
    """A Sheets server whose clock moves only while the loader waits."""
    with SheetsServer(clock=lambda: sum(http_retry_delays)) as server:
        monkeypatch.setenv("OCEAN_SHEETS_URL", server.url)
        yield server


@pytest.fixture(scope="session")
def postgres():
    if not find_postgres():
        skip_unless_ci(INSTALL_HINT)
    with serve_postgres() as server:
        yield server
