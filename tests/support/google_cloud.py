"""Fixtures for tests that run against the fake Google Cloud server."""

import time
from types import SimpleNamespace

import pytest

from sandbox.google import GoogleCloud
from sandbox.google.api import ApiError
from tests.support.project import ProjectFixture
from warehouse import connect

RATE_LIMIT = ApiError(403, "rateLimitExceeded", "Exceeded rate limits: too many table update operations.")
OUTAGE = ApiError(503, "backendError", "The service is currently unavailable.")
ENVIRONMENTS = """
location = "europe-west1"
time_zone = "Europe/Paris"
bucket = "${project}-staging"
domains = { shop = "shop-${env}", board = "board-${env}" }
environments = { local = {}, dev = {} }

[bigquery]
deployer_account = "deployer@shop-${env}.iam.gserviceaccount.com"
loader_account = "loader@shop-${env}.iam.gserviceaccount.com"
scheduler_account = "scheduler@${project}.iam.gserviceaccount.com"
failure_topic = "runs"
"""


@pytest.fixture
def google_retry_delays(monkeypatch):
    """Replaces the `sleep` of Google's retries: records each delay in seconds, and advances their clock."""
    seconds = []
    clock = SimpleNamespace(sleep=seconds.append, monotonic=lambda: time.monotonic() + sum(seconds))
    for module in "retry_unary", "retry_base":
        monkeypatch.setattr(f"google.api_core.retry.{module}.time", clock)
    return seconds


@pytest.fixture
def google(tmp_path, monkeypatch, google_retry_delays):
    with GoogleCloud(tmp_path / "buckets") as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def cloud_project(tmp_path):
    """A project without objects whose default environment, `dev`, uses BigQuery."""
    project = ProjectFixture(tmp_path / "project", environment_name="dev")
    project.write_file("config/environments.toml", ENVIRONMENTS)
    return project


@pytest.fixture
def warehouse(google, cloud_project):
    with connect("dev", cloud_project.root) as connection:
        yield connection


def execute_changes(changes):
    """Run the steps of `changes`, and return the action and target of each."""
    for change in changes:
        for step in change.steps:
            step()
    return [(change.action.name, change.target) for change in changes]
