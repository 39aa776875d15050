"""`deploy status --notify`, against a webhook on loopback."""

import json
import sys

import pytest

from sandbox.server import FakeServer, Response
from tests.deployer.operations.helpers import load_deals, record_successful_checks

SECRET = "s3cr3t-t0ken"


class Webhook(FakeServer):
    def handle_request(self, request):
        return Response(403 if "forbidden" in request.path else 200)

    def build_url(self, path):
        return f"{self.url.replace('http', 'json')}/{path}/{SECRET}"


@pytest.fixture
def webhook(monkeypatch):
    with Webhook() as server:
        monkeypatch.setenv("OCEAN_NOTIFY_URLS", server.build_url("hook"))
        yield server


def run_notify(project, exit_code):
    result = project.run_deploy("status", "--quiet", "--notify", "--debug", exit_code=exit_code)
    assert SECRET not in result.output
    return result


def test_notification_is_sent_only_if_something_requires_action(project, repository_project, webhook):
    record_successful_checks(project, repository_project)
    run_notify(project, exit_code=0)
    assert webhook.requests == []

    batch_id = load_deals(project, D1="x", exit_code=1)
    run_notify(project, exit_code=1)
    [request] = webhook.requests
    notification = json.loads(request.body)
    assert (notification["title"], notification["type"]) == ("Data Ocean (local): 1 problem", "failure")
    assert notification["message"].startswith("HELD irm_deals\nexport.csv: All of its rows are rejected.")
    assert f"fix: deploy release {batch_id} --discard" in notification["message"]


def test_failure_of_the_status_check_is_notified(project, webhook, monkeypatch):
    monkeypatch.setenv("OCEAN_HOME", str(project.temp_directory / "empty"))
    project.run_deploy("status", "--notify", exit_code=1)
    [request] = webhook.requests
    assert "Run `deploy apply`" in json.loads(request.body)["message"]


def test_failed_service_is_named_by_number_and_does_not_block_the_others(project, webhook, monkeypatch):
    monkeypatch.setenv("OCEAN_NOTIFY_URLS", f"{webhook.build_url('forbidden')}, {webhook.build_url('hook')}")
    result = project.run_deploy("status", "--notify", exit_code=1)
    assert "The notification to URL 1 of OCEAN_NOTIFY_URLS failed." in result.stderr
    assert SECRET not in result.output
    assert [request.path.split("/")[1] for request in webhook.requests] == ["forbidden", "hook"]


@pytest.mark.parametrize(
    ("urls", "message"),
    [
        ("", "--notify requires OCEAN_NOTIFY_URLS"),
        (f"nosuchscheme://{SECRET}", "URL 1 of OCEAN_NOTIFY_URLS is not valid"),
    ],
)
def test_missing_or_invalid_url_fails_before_the_status_query(project, monkeypatch, urls, message):
    monkeypatch.setenv("OCEAN_NOTIFY_URLS", urls)
    result = project.run_deploy("status", "--notify", exit_code=1)
    assert (result.stdout, message in result.stderr, SECRET in result.stderr) == ("", True, False)


def test_missing_extra_is_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "the extra `notify`" in project.run_deploy("status", "--notify", exit_code=1).stderr
