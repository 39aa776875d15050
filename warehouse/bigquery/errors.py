"""Classifies the errors of Google's clients for retries, and converts them to user-facing errors."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import requests
from google.api_core import exceptions
from google.api_core.retry import Retry
from google.auth.exceptions import GoogleAuthError, TransportError

from data_ocean.errors import Diagnostic, WarehouseError
from warehouse.bigquery.credentials import SIGN_IN_HINT

logger = logging.getLogger(__name__)

REQUEST_TIMEOUT_SECONDS = 120.0

_NETWORK_ERRORS = (
    ConnectionError,
    TransportError,
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)
_PERMISSION_HINT = "`deploy render --iam` prints the grants that each account needs."
_DISABLED_API_PATTERN = r"has not been used in project|has not enabled|API .* is disabled"
_HINTS_BY_PATTERN = {
    _DISABLED_API_PATTERN: "`deploy render --iam` prints the commands that enable each API.",
    r"was not found in location": (
        "Run `deploy apply`. If the dataset exists, it is not in the location of config/environments.toml."
    ),
    r"Not found: (Table|Dataset|Procedure|Function|Routine)|(Procedure|Function) (is )?not found": (
        "If the files define it, run `deploy apply`."
    ),
    r"Not found: Project": "Check [domains] in config/environments.toml.",
    r"bucket does not exist": "Run `deploy apply`, which creates it.",
    r"Job timed out": "Raise bigquery.job_timeout_minutes in config/environments.toml if it needs longer.",
}


def is_rate_limit(error: BaseException) -> bool:
    """Return whether `error` reports a short-term rate limit, as opposed to an exhausted quota."""
    return isinstance(error, exceptions.TooManyRequests) or _get_error_field(error, "reason") in (
        "rateLimitExceeded",
        "jobRateLimitExceeded",
    )


def is_disabled_api(error: BaseException) -> bool:
    """Return whether `error` reports that an API is not enabled in the project."""
    return bool(re.search(_DISABLED_API_PATTERN, _extract_server_message(error)))


def is_transient(error: BaseException) -> bool:
    """Return whether retrying may succeed: a server error, a rate limit or a network error."""
    is_server_error = getattr(getattr(error, "response", None), "status_code", None) in (500, 502, 503, 504)
    is_backend_error = _get_error_field(error, "reason") in (
        "backendError",
        "internalError",
        "jobBackendError",
        "jobInternalError",
    )
    return is_server_error or is_backend_error or is_rate_limit(error) or isinstance(error, _NETWORK_ERRORS)


def log_retry(error: Exception) -> None:
    """Log the class and HTTP status of `error`. Its text is omitted, as an upload URL in it is a secret."""
    status_code = getattr(error, "code", None)
    logger.debug("Retrying after %s%s", type(error).__name__, f" (HTTP {status_code})" if status_code else "")


# Retries one request. BigQuery measures rate limits over 10 s, so the backoff grows beyond that.
RETRY = Retry(is_transient, initial=0.5, maximum=16, timeout=120, on_error=log_retry)
REQUEST_OPTIONS: dict[str, Any] = {"retry": RETRY, "timeout": REQUEST_TIMEOUT_SECONDS}


@contextmanager
def translate_api_errors(action: str) -> Iterator[None]:
    """Convert Google client errors to WarehouseError. `action` completes the phrase "Could not ..."."""
    try:
        yield
    except (exceptions.GoogleAPIError, GoogleAuthError, requests.RequestException, ConnectionError) as error:
        diagnostic = describe_api_error(error)
        raise WarehouseError(
            diagnostic._replace(message=f"Could not {action}: {diagnostic.message}")
        ) from error


def describe_api_error(error: BaseException) -> Diagnostic:
    """Return the server's message for `error`, with a hint if the error is a known one."""
    while isinstance(error, exceptions.RetryError):
        error = error.cause
    if isinstance(error, _NETWORK_ERRORS):
        request = getattr(error, "request", None)
        server = "/".join(request.url.split("/")[:3]) if request else "Google Cloud"
        message = f"no response from {server} ({type(error).__name__})."
        return Diagnostic(message, hint="Check the network, then rerun the command.")
    if isinstance(error, GoogleAuthError | exceptions.Unauthorized):
        return Diagnostic(
            f"Google rejected the credentials ({_extract_server_message(error)}).", hint=SIGN_IN_HINT
        )
    message = _extract_server_message(error)
    hint = next((hint for pattern, hint in _HINTS_BY_PATTERN.items() if re.search(pattern, message)), "")
    if is_transient(error):
        hint = "The error is transient: rerun the command."
    elif _get_error_field(error, "reason") == "quotaExceeded":
        hint = "Wait for the quota to reset, or raise it in the Cloud console."
    elif not hint and isinstance(error, exceptions.Forbidden) and re.search("(?i)denied|permission", message):
        hint = _PERMISSION_HINT
    return Diagnostic(f"{message.rstrip('.')}." if hint else message, hint=hint)


def _extract_server_message(error: BaseException) -> str:
    """Return the message in the response body, without the request's URL."""
    response = getattr(error, "response", None)
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        return str(response.json()["error"]["message"])  # type: ignore[union-attr]
    return _get_error_field(error, "message") or str(getattr(error, "message", None) or error.args[0])


def _get_error_field(error: BaseException, key: str) -> str:
    details = getattr(error, "errors", None)
    return str(details[0].get(key, "")) if details and isinstance(details[0], dict) else ""
