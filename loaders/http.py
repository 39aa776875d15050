"""The HTTP session of all loaders: timeouts, bounded retries with exponential backoff, and token renewal."""

import logging
from collections.abc import Callable
from ipaddress import ip_address
from socket import gaierror
from time import sleep
from typing import Any
from urllib.parse import urlsplit

import requests
import tenacity

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError, UnreachableError
from loaders.settings import Settings

_CONNECT_TIMEOUT_SECONDS = 10.0
_MAX_RETRY_AFTER_SECONDS = 120.0
_MAX_SERVER_MESSAGE_LENGTH = 300
# A rate limit always expires, so only status 429 gets all of the configured retries.
_MAX_SERVER_ERROR_RETRIES = 4
_RETRYABLE_STATUS_CODES = {408, 429, 500, 502, 503, 504}
_TRANSIENT_ERRORS = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
# Seven retries wait at least 1 + 2 + ... + 32 + 32 = 95 seconds, longer than a per-minute quota window.
_BACKOFF = tenacity.wait_exponential(max=32) + tenacity.wait_random(0, 1)

_logger = logging.getLogger(__name__)


class Session(requests.Session):
    """A session configured by a source's `timeout_seconds`, `retries` and `ca_file` settings."""

    def __init__(self, settings: Settings, timeout_seconds: float = 60.0) -> None:
        super().__init__()
        self.settings = settings
        self._timeout_seconds = settings.get("timeout_seconds", timeout_seconds)
        self._max_retries = settings.get("retries", 7)
        self._ca_file = settings.get_path("ca_file")
        self.auth = lambda request: request  # Prevents ~/.netrc from replacing the Authorization header.
        if self._timeout_seconds <= 0:
            raise settings.build_error("timeout_seconds", "must be greater than 0.")

    def request(self, method: str | bytes, url: str | bytes, *arguments: Any, **options: Any) -> Any:
        """Send a request, retry transient failures, and return the last response, whatever its status.

        Extra options: `retries` overrides the setting, and `is_permanent(response)` prevents the retry of
        a retryable status. Raises SourceError if there is no response, or for a redirect, which could
        forward credentials to a host that is not configured.
        """
        max_retries = options.pop("retries", self._max_retries)
        is_permanent = options.pop("is_permanent", lambda response: False)
        default_timeout = min(_CONNECT_TIMEOUT_SECONDS, self._timeout_seconds), self._timeout_seconds
        options |= {"timeout": options.get("timeout") or default_timeout, "allow_redirects": False}
        if self._ca_file:
            options["verify"] = str(self._ca_file)

        def should_stop(state: tenacity.RetryCallState) -> bool:
            is_rate_limited = _get_last_response(state).status_code == 429
            limit: int = max_retries if is_rate_limited else min(max_retries, _MAX_SERVER_ERROR_RETRIES)
            return state.attempt_number > limit

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_transient_error)
            | tenacity.retry_if_result(
                lambda response: (
                    response.status_code in _RETRYABLE_STATUS_CODES and not is_permanent(response)
                )
            ),
            stop=should_stop,
            wait=_compute_retry_delay,
            sleep=wait_seconds,
            before_sleep=lambda state: self._log_retry(f"{method!s} {redact_url(str(url))}", state),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            response = retrying(super().request, method, url, *arguments, **options)
        except requests.RequestException as error:
            raise self.build_connection_error(str(url), error) from None
        if response.is_redirect:
            message = f"{redact_url(str(url))} redirects to {redact_url(response.headers['Location'])}."
            hint = f"Set {self.settings.get_variable_name('url')} to the final URL."
            raise SourceError(Diagnostic(message, hint=hint))
        return response

    def build_connection_error(self, url: str, error: BaseException) -> SourceError:
        """Return the error for a request without a complete response: UnreachableError if none connected.

        The text of a `requests` exception is not used, because it contains the URL's query.
        """
        if isinstance(error, requests.exceptions.SSLError):
            hint = (
                f"If a private CA issued its certificate, set {self.settings.get_variable_name('ca_file')}."
            )
        else:
            hint = f"Check the network, {self.settings.get_variable_name('url')} and timeout_seconds."
        is_unreachable = isinstance(error, requests.ConnectTimeout | requests.exceptions.SSLError)
        while cause := error.__cause__ or error.__context__:
            error = cause
        is_unreachable |= isinstance(error, ConnectionRefusedError | gaierror)
        reason = type(error).__name__ if isinstance(error, requests.RequestException) else str(error)
        message = self.settings.redact(f"{redact_url(url)} returned no complete response ({reason}).")
        return (UnreachableError if is_unreachable else SourceError)(Diagnostic(message, hint=hint))

    def build_http_error(
        self,
        response: requests.Response,
        server_message: str,
        hint: str = "",
        error_type: type[SourceError] = SourceError,
    ) -> SourceError:
        """Return an `error_type` with the redacted URL, the status code, `server_message` and `hint`."""
        detail = f": {text}" if (text := self.sanitize_server_message(server_message)) else ""
        message = f"{redact_url(response.url)} returned HTTP {response.status_code}{detail}."
        return error_type(Diagnostic(message, hint=hint))

    def sanitize_server_message(self, text: str) -> str:
        """Return `text` as one short line. It is redacted first, as a truncated secret would not match."""
        return " ".join(self.settings.redact(text).split())[:_MAX_SERVER_MESSAGE_LENGTH].rstrip(".")

    def _log_retry(self, request_line: str, state: tenacity.RetryCallState) -> None:
        error = state.outcome.exception() if state.outcome else None
        _logger.debug(
            "%s failed with %s on attempt %d; retrying in %.1f s",
            self.settings.redact(request_line),
            type(error).__name__ if error else f"HTTP {_get_last_response(state).status_code}",
            state.attempt_number,
            state.upcoming_sleep,
        )


class TokenClient:
    """Sends requests with a token from `fetch_token`, fetched on first use and once more after a 401."""

    def __init__(self, session: Session, scheme: str, fetch_token: Callable[[], str]) -> None:
        self._session, self._scheme, self._fetch_token = session, scheme, fetch_token
        self.token: str | None = None

    def authenticate(self) -> dict[str, str]:
        """Fetch a token if there is none, and return the Authorization header."""
        if self.token is None:
            self.token = self._session.settings.register_secret(self._fetch_token())
        return {"Authorization": f"{self._scheme} {self.token}"}

    def request(self, method: str, url: str, **options: Any) -> requests.Response:
        send_request = self._session.request
        response: requests.Response = send_request(method, url, headers=self.authenticate(), **options)
        if response.status_code == 401:
            _logger.debug("%s %s returned HTTP 401; renewing the token", method, redact_url(url))
            self.token = None
            response = send_request(method, url, headers=self.authenticate(), **options)
        return response


def wait_seconds(seconds: float) -> None:
    """Sleep. Every wait for a server calls this, so that tests can replace `sleep` in one module."""
    sleep(seconds)


def redact_url(url: str) -> str:
    """Return `url` without its user, password, query and fragment."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def is_secure_url(url: str) -> bool:
    """Return whether `url` uses HTTPS or a loopback host, and so may receive a secret."""
    parts = urlsplit(url)
    if parts.scheme == "https" or parts.hostname == "localhost":
        return True
    try:
        return ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False


def read_base_url(settings: Settings, *, sends_secret: bool = True) -> str:
    """Return the `url` setting without a trailing slash. Raise ConfigError if it is invalid or insecure."""
    url = settings.require("url").strip()
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or parts.username or parts.query:
        raise settings.build_error(
            "url", "must look like https://host:port, with no user, password or query."
        )
    if sends_secret and not is_secure_url(url):
        raise settings.build_error("url", "must start with https://, or secrets would be sent unencrypted.")
    return url.rstrip("/")


def parse_json_object(response: requests.Response) -> dict[str, Any]:
    """Return the body's JSON object, or the first element of an array of errors, or else {}.

    Decimal numbers are returned as strings, so that no precision is lost.
    """
    try:
        body = response.json(parse_float=str)
    except ValueError:
        return {}
    body = body[0] if isinstance(body, list) and body else body
    return body if isinstance(body, dict) else {}


def _is_transient_error(error: BaseException) -> bool:
    return isinstance(error, _TRANSIENT_ERRORS) and not isinstance(error, requests.exceptions.SSLError)


def _get_last_response(state: tenacity.RetryCallState) -> requests.Response:
    """Return the last attempt's response, or an empty one if the attempt raised."""
    return state.outcome.result() if state.outcome and not state.outcome.failed else requests.Response()


def _compute_retry_delay(state: tenacity.RetryCallState) -> float:
    retry_after = _get_last_response(state).headers.get("Retry-After", "")
    requested_seconds = min(float(retry_after), _MAX_RETRY_AFTER_SECONDS) if retry_after.isdecimal() else 0
    return max(_BACKOFF(state), requested_seconds)
