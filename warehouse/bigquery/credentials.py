"""Loads Application Default Credentials, without a long timeout where there is no metadata server."""

import os
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import google.auth
from google.auth.credentials import AnonymousCredentials, Credentials
from google.auth.exceptions import DefaultCredentialsError, TransportError
from google.auth.transport.requests import Request

from data_ocean.errors import WarehouseError
from warehouse.bigquery.settings import is_loopback

SIGN_IN_HINT = (
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a "
    "credentials file."
)
# These variables indicate a cloud runtime, whose metadata server may be slow to start.
_CLOUD_VARIABLES = ("K_SERVICE", "CLOUD_RUN_JOB", "KUBERNETES_SERVICE_HOST", "GCE_METADATA_HOST")
_PING_TIMEOUT_SECONDS = 0.5


class ShortPingRequest(Request):
    """A transport that reports an unanswered metadata server ping as HTTP 404 after a short timeout.

    google-auth would otherwise try three times, for 12 s. After a 404 it still detects Compute Engine from
    the machine's product name.
    """

    def __call__(self, url: str, *args: Any, **options: Any) -> Any:
        is_ping = not urlsplit(url).path and "metadata-flavor" in (options.get("headers") or {})
        send: Callable[..., Any] = super().__call__
        if not is_ping or any(name in os.environ for name in _CLOUD_VARIABLES):
            return send(url, *args, **options)
        try:
            return send(url, *args, **{**options, "timeout": _PING_TIMEOUT_SECONDS})
        except TransportError:
            return SimpleNamespace(status=404, headers={}, data=b"")


def load_credentials(endpoint: str | None, scope: str = "cloud-platform") -> Credentials:
    """Return the default credentials for `scope`, or anonymous ones if `endpoint` is on loopback."""
    return AnonymousCredentials() if endpoint and is_loopback(endpoint) else _load_default_credentials(scope)


@cache
def _load_default_credentials(scope: str) -> Credentials:
    scopes = [f"https://www.googleapis.com/auth/{scope}"]
    try:
        return google.auth.default(scopes, ShortPingRequest())[0]
    except DefaultCredentialsError as error:
        if file := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
            message = f"GOOGLE_APPLICATION_CREDENTIALS names {file}, which is not a usable credentials file."
        else:
            message = "This machine has no Google Cloud credentials."
        # A Google source needs credentials even with the local warehouse.
        alternative = "`--env local`" if scope == "cloud-platform" else "`loaders file`"
        raise WarehouseError(f"{message} {SIGN_IN_HINT} {alternative} needs neither.") from error
