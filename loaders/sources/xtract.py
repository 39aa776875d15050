"""Xtract Universal's web API. HTTP 200 means only that a run has started, so every run is verified."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import requests

from data_ocean.errors import Diagnostic
from loaders import http, limits
from loaders.errors import SourceError, UnreachableError

_STATUS_POLL_DELAYS_SECONDS = (0.25, 0.5, 1, 2, 4, 8, 15, *[30] * 9)  # Five minutes in total.
_CHUNK_BYTES = 1 << 18
_UNVERIFIABLE_HINT = "Without it, the run cannot be verified."


class XtractClient:
    """Runs extractions through `/run/NAME/`, or through `/?name=NAME` on a server older than 6.4."""

    def __init__(self, session: http.Session) -> None:
        self._session, self._settings = session, session.settings
        user = self._settings.get_optional("user", str)
        self._url = http.read_base_url(self._settings, sends_secret=bool(user))
        self._uses_legacy_api = self._settings.get("legacy_api", False)
        if user:
            session.auth = requests.auth.HTTPBasicAuth(
                user.encode(), self._settings.secret("password").encode()
            )

    def run_extraction(self, extraction: str, parameters: Mapping[str, str], path: Path) -> int | None:
        """Write the CSV of one run to `path`, and return the server's row count.

        Returns None on a server older than 6.3, which has no row count. Raises SourceError unless the
        response is complete and the server reports the run as successful.
        """
        with self._start_run(extraction, parameters) as response:
            self._raise_for_status(response, f"Check that Xtract has the extraction {extraction}.")
            if not (timestamp := response.headers.get("X-XU-Timestamp")):
                raise self._session.build_http_error(response, "no X-XU-Timestamp", _UNVERIFIABLE_HINT)
            run_path = f"{quote(extraction, safe=',')}/{quote(timestamp, safe=':')}"
            try:
                last_byte = self._download_body(response, path)
                state = self._poll_final_state(extraction, timestamp)
            except BaseException:
                with suppress(SourceError):
                    self._session.request("GET", f"{self._url}/stop/{run_path}", retries=0, timeout=10)
                raise
        if state != "FinishedNoErrors":
            details = map(self._session.sanitize_server_message, (state, self._fetch_last_error(run_path)))
            raise SourceError(
                f"Xtract's run {timestamp} ended as {'. '.join(filter(None, details))}. Nothing is replaced."
            )
        if last_byte not in (b"", b"\n", b"\r") and self._settings.get("final_row_separator", True):
            hint = (
                "Rerun this command. If the destination writes no final row separator, "
                "set final_row_separator = false under [sources.xtract]."
            )
            raise SourceError(Diagnostic(f"Xtract's run {timestamp} is truncated inside a row.", hint=hint))
        has_length = "Content-Length" in response.headers or "chunked" in response.headers.get(
            "Transfer-Encoding", ""
        )
        # Without a row count, only HTTP framing shows that a response has ended at its last row.
        return self._fetch_row_count(run_path, is_optional=self._uses_legacy_api and has_length)

    def unescape_quotes(self, path: Path) -> Path:
        """Return `path`, or, if `escape_character` is set, a copy in which escaped quotes are doubled."""
        if not (escape := re.escape(self._settings.get("escape_character", "").encode())):
            return path
        escaped_character, copy_path = (
            re.compile(rb'%b(%b|")' % (escape, escape)),
            path.with_suffix(".unescaped"),
        )
        with path.open("rb") as source, copy_path.open("wb") as copy:
            while chunk := b"".join(source.readlines(_CHUNK_BYTES)):
                copy.write(escaped_character.sub(lambda match: match[1].replace(b'"', b'""'), chunk))
        return copy_path

    def _start_run(self, extraction: str, parameters: Mapping[str, str]) -> requests.Response:
        # These override server settings that would otherwise change the numbers or replay an earlier result.
        query = {**parameters, "decimalSeparator": ".", "ignoreCache": "true"}
        if language := self._settings.get("language", "EN"):
            query["lang"] = language

        def send_request(path: str, **extra_query: str) -> requests.Response:
            # Only one retry, because each attempt occupies BW for minutes.
            response: requests.Response = self._session.request(
                "GET", self._url + path, params=extra_query | query, stream=True, retries=1
            )
            return response

        if not self._uses_legacy_api:
            response = send_request(f"/run/{quote(extraction, safe=',')}/")
            if response.status_code != 404:
                return response
            response.close()
        response = send_request("/", name=extraction, clearBuffer="true")  # `ignoreCache` before 6.0.
        self._uses_legacy_api |= response.ok
        return response

    def _download_body(self, response: requests.Response, path: Path) -> bytes:
        """Write the body to `path`, and return its last byte that is not NUL (UTF-16 padding)."""
        last_byte = b""
        with path.open("wb") as file:
            try:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    file.write(chunk)
                    last_byte = chunk.rstrip(b"\0")[-1:] or last_byte
                    limits.check_size(file.tell(), limits.MAX_FILE_BYTES, "Xtract's response")
            except requests.RequestException as error:
                raise self._session.build_connection_error(response.url, error) from None
        return last_byte

    def _poll_final_state(self, extraction: str, timestamp: str) -> str:
        query = {"name": extraction, "timestamp": timestamp}
        for delay_seconds in _STATUS_POLL_DELAYS_SECONDS:
            response = self._session.get(f"{self._url}/status/", params=query, timeout=60)
            self._raise_for_status(response, _UNVERIFIABLE_HINT)
            if (state := response.text.strip()) != "Running":
                return state
            http.wait_seconds(delay_seconds)
        message = f"Xtract's run {timestamp} was still running five minutes after its last row."
        raise SourceError(Diagnostic(message, hint="Rerun this command."))

    def _fetch_row_count(self, run_path: str, *, is_optional: bool) -> int | None:
        response = self._session.get(f"{self._url}/logs/extractions/{run_path}", timeout=60)
        if is_optional and response.status_code in (400, 404):
            return None
        self._raise_for_status(response, _UNVERIFIABLE_HINT)
        row_count = http.parse_json_object(response).get("rowCount")
        if type(row_count) is not int:
            raise self._session.build_http_error(response, "the record has no rowCount", _UNVERIFIABLE_HINT)
        return max(0, row_count - self._settings.get("count_includes_header", False))

    def _fetch_last_error(self, run_path: str) -> str:
        """Return the last error in the run's log, or "" if the log is unavailable."""
        with suppress(SourceError, KeyError, IndexError, TypeError):
            response = self._session.get(f"{self._url}/logs/extractions/{run_path}/log", timeout=60)
            entries = http.parse_json_object(response)["logEntries"]
            return str(
                [entry["message"] for entry in entries if str(entry["logLevel"]).lower() == "error"][-1]
            )
        return ""

    def _raise_for_status(self, response: requests.Response, not_found_hint: str) -> None:
        if response.status_code == 401:
            variables = " and ".join(map(self._settings.get_variable_name, ("user", "password")))
            raise self._session.build_http_error(response, "", f"Check {variables}.", UnreachableError)
        if not response.ok:
            hint = not_found_hint if response.status_code == 404 else ""
            raise self._session.build_http_error(response, response.text, hint)
