import threading

import pytest

from data_ocean.config.environment import load_environment
from data_ocean.errors import ConfigError
from loaders import http
from loaders.errors import SourceError
from loaders.settings import Settings
from sandbox.server import FakeServer, Response, disconnect


class Echo(FakeServer):
    def handle_request(self, request):
        return Response(body=request.headers.get("Authorization", "hello"))


@pytest.fixture
def server():
    with Echo() as server:
        yield server


@pytest.fixture
def settings(pytestconfig):
    return Settings(load_environment("local", pytestconfig.rootpath), "echo")


def test_backoff_exceeds_a_quota_minute_and_is_bounded(server, settings, http_retry_delays):
    server.inject_fault("/", Response(429), times=100)
    assert http.Session(settings).get(server.url).status_code == 429
    assert len(server.requests) == 8
    assert 61 < sum(http_retry_delays) < 110


@pytest.mark.parametrize("fault", [Response(500), Response(502, "<html>"), Response(503), disconnect])
def test_transient_error_is_retried(server, settings, http_retry_delays, fault):
    server.inject_fault("/", fault, times=2)
    assert http.Session(settings).get(server.url).text == "hello"
    assert len(http_retry_delays) == 2


@pytest.mark.parametrize("status", [400, 401, 403, 404])
def test_client_error_is_not_retried(server, settings, http_retry_delays, status):
    server.inject_fault("/", Response(status))
    assert http.Session(settings).get(server.url).status_code == status
    assert not http_retry_delays


@pytest.mark.parametrize(("retry_after", "expected_delay"), [("45", 45), ("86400", 120)])
def test_retry_after_is_honoured_up_to_a_limit(
    server, settings, http_retry_delays, retry_after, expected_delay
):
    server.inject_fault("/", Response(429, headers={"Retry-After": retry_after}))
    http.Session(settings).get(server.url)
    assert http_retry_delays == [expected_delay]


def test_timeout_error_omits_the_query_string(server, settings, monkeypatch):
    monkeypatch.setenv("OCEAN_ECHO_TIMEOUT_SECONDS", "0.05")
    done = threading.Event()
    server.inject_fault("/", lambda: done.wait(10) and None)
    with pytest.raises(SourceError, match=r"/rows returned no complete response \(timed out\)") as raised:
        http.Session(settings).get(f"{server.url}/rows?key=s3cret", retries=0)
    done.set()
    assert "s3cret" not in str(raised.value)


def test_redirect_is_not_followed(server, settings):
    server.inject_fault("/login", Response(307, headers={"Location": f"{server.url}/elsewhere?code=1"}))
    with pytest.raises(SourceError, match=r"redirects to http://127\S+/elsewhere\. Set OCEAN_ECHO_URL"):
        http.Session(settings).post(f"{server.url}/login", data={"password": "x"})
    assert len(server.requests) == 1


def test_expired_token_is_renewed_once_and_redacted(server, settings):
    tokens = iter(["first", "second"])
    login = http.TokenClient(http.Session(settings), "Bearer", lambda: next(tokens))
    server.inject_fault("/", Response(401))
    assert login.request("GET", server.url).text == "Bearer second"
    assert settings.redact("first, second") == "***, ***"


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("host.invalid", "must look like https://"),
        ("https://ann:s3cret@host.invalid", "no user, password"),
        ("https://host.invalid:port", "must look like https://"),
        ("http://host.invalid", "would be sent unencrypted"),
    ],
)
def test_invalid_url_is_rejected_before_any_request(settings, monkeypatch, url, message):
    monkeypatch.setenv("OCEAN_ECHO_URL", url)
    with pytest.raises(ConfigError, match=message) as raised:
        http.read_base_url(settings)
    assert "s3cret" not in str(raised.value)


def test_retries_are_logged_at_debug_level_without_the_query(server, settings, http_retry_delays, caplog):
    server.inject_fault("/", Response(503))
    server.inject_fault("/", disconnect, after=1)
    with caplog.at_level("DEBUG", "loaders.http"):
        http.Session(settings).get(f"{server.url}/rows?key=s3cret")
    assert [(record.levelname, record.getMessage().partition(";")[0]) for record in caplog.records] == [
        ("DEBUG", f"GET {server.url}/rows failed with HTTP 503 on attempt 1"),
        ("DEBUG", f"GET {server.url}/rows failed with ConnectionError on attempt 2"),
    ]


def test_secret_is_redacted_before_a_long_server_message_is_truncated(server, settings):
    secret, session = settings.register_secret("correct  horse battery"), http.Session(settings)
    error = session.build_http_error(session.get(server.url), f"{'.' * 285} {secret}")
    assert str(error).endswith(". ***.")
