import socket

import pytest
from google.auth.exceptions import TransportError

from sandbox.google.api import ApiError
from tests.support.google_cloud import ENVIRONMENTS
from warehouse.bigquery.credentials import ShortPingRequest

PING_REQUEST = {"method": "GET", "headers": {"metadata-flavor": "Google"}}


@pytest.fixture
def no_default_credentials(monkeypatch, tmp_path):
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path))
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS", raising=False)


@pytest.fixture
def unresponsive_url(monkeypatch):
    for name in "K_SERVICE", "CLOUD_RUN_JOB", "KUBERNETES_SERVICE_HOST", "GCE_METADATA_HOST":
        monkeypatch.delenv(name, raising=False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_missing_credentials_error_has_a_sign_in_hint(project, no_default_credentials):
    result = project.run_deploy("sql", "SELECT 1", exit_code=None)
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: This machine has no Google Cloud credentials. Run `gcloud auth")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("content", [None, "s3cret", '{"type": "service_account", "private_key": "s3cret"}'])
def test_invalid_credentials_file_error_omits_its_content(
    project, no_default_credentials, monkeypatch, content
):
    if content:
        project.write_file("key.json", content)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(project.root / "key.json"))
    message = project.run_deploy("sql", "SELECT 1", exit_code=None).stderr
    assert "key.json, which is not a usable credentials file" in message
    assert "s3cret" not in message


def test_rejected_credentials_error_has_a_sign_in_hint(project, google):
    google.inject_fault("/jobs", ApiError(401, "authError", "Invalid Credentials").to_response(), times=9)
    assert "Run `gcloud auth" in project.run_deploy("sql", "SELECT 1", exit_code=None).stderr


def test_ping_timeout_is_reported_as_404(unresponsive_url):
    assert ShortPingRequest()(url=unresponsive_url, timeout=600, **PING_REQUEST).status == 404


def test_ping_response_is_passed_through(google):
    assert ShortPingRequest()(url=google.url, **PING_REQUEST).status == 501


def test_ping_timeout_propagates_on_a_cloud_runtime(unresponsive_url, monkeypatch):
    monkeypatch.setenv("CLOUD_RUN_JOB", "loaders")
    with pytest.raises(TransportError):
        ShortPingRequest()(url=unresponsive_url, timeout=0.01, **PING_REQUEST)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('endpoint = "127.0.0.1:1"', "bigquery.endpoint must start with https://"),
        ('end_point = ""', "bigquery.end_point is not a setting. Did you mean endpoint?"),
    ],
)
def test_invalid_setting_error_names_the_key(project, line, message):
    project.write_file("config/environments.toml", ENVIRONMENTS + line)
    assert message in project.run_deploy("sql", "SELECT 1", exit_code=None).stderr


def test_invalid_override_error_names_the_variable(project, google, monkeypatch):
    monkeypatch.setenv("OCEAN_BIGQUERY_JOB_TIMEOUT_MINUTES", "1h")
    assert (
        "OCEAN_BIGQUERY_JOB_TIMEOUT_MINUTES must be an integer"
        in project.run_deploy("sql", "SELECT 1", exit_code=None).stderr
    )
