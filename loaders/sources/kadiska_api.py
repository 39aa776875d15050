"""Kadiska's query API."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import requests

from data_ocean.errors import Diagnostic
from loaders import http
from loaders.errors import SourceError, UnreachableError

MAX_ROWS = 99_999  # The highest offset that the API accepts.

_MAX_ATTEMPTS = 3


class AggregateQuery(NamedTuple):
    dataset: str
    select: Mapping[str, Any]  # Expressions in Kadiska's query language, by alias.
    group_by: Sequence[str]
    page_size: int
    allow_sampling: bool


class KadiskaClient:
    def __init__(self, session: http.Session) -> None:
        settings = session.settings
        self._session, self._url = session, f"{http.read_base_url(settings)}/api/v1"
        self._credentials = {"client_id": settings.require("client_id"), "secret": settings.secret("secret")}
        self._client = http.TokenClient(session, "Bearer", self._fetch_token)
        self._is_end_inclusive = settings.get("end_is_inclusive", False)

    def fetch_aggregates(
        self, query: AggregateQuery, start_time: int, end_time: int
    ) -> list[Mapping[str, Any]]:
        """Return one row per group for the Unix times from `start_time` up to, not including, `end_time`.

        Raises SourceError if the rows are sampled, exceed MAX_ROWS, or keep changing between pages.
        """
        body = {
            "from": query.dataset,
            "begin": start_time * 1000,
            "end": end_time * 1000 - self._is_end_inclusive,
            "select": [{alias: expression} for alias, expression in query.select.items()],
            "groupby": query.group_by,
            "orderby": [[alias, "asc"] for alias in query.group_by],
            "limit": query.page_size,
            "options": {"sampling": False},
        }
        for _ in range(_MAX_ATTEMPTS):
            rows = self._fetch_all_pages(body, query.allow_sampling)
            # A late event that adds a group shifts the later pages, which shows as a duplicate group.
            if len({tuple(row.get(alias) for alias in query.group_by) for row in rows}) == len(rows):
                return rows
        message = f"its pages overlapped in {_MAX_ATTEMPTS} attempts, so rows could be missing."
        raise SourceError(Diagnostic(message, hint="Rerun later."))

    def _fetch_token(self) -> str:
        client_id = quote(self._credentials["client_id"], safe="")
        response = self._session.post(
            f"{self._url}/config/clients/{client_id}/tokens", json=self._credentials
        )
        variables = " and ".join(map(self._session.settings.get_variable_name, ("client_id", "secret")))
        return str(self._parse_body(response, "token", f"Check {variables}.", UnreachableError)["token"])

    def _fetch_all_pages(self, body: Mapping[str, Any], allow_sampling: bool) -> list[Mapping[str, Any]]:
        rows: list[Mapping[str, Any]] = []
        while len(rows) <= MAX_ROWS:
            response = self._client.request("POST", f"{self._url}/query", json={**body, "offset": len(rows)})
            hint = "Check the feed's [options]." if response.status_code <= 400 else ""
            page = self._parse_body(response, "data", hint)
            if (page.get("meta") or {}).get("sampling_enabled") and not allow_sampling:
                message = "Kadiska returned sampled values, although the query disables sampling."
                hint = "To load these estimates, set allow_sampling = true under the feed's [options]."
                raise SourceError(Diagnostic(message, hint=hint))
            if not page["data"]:
                return rows
            rows += page["data"]
        message = f"it has over {MAX_ROWS:,} rows, the limit of Kadiska's pagination."
        raise SourceError(Diagnostic(message, hint="Group by fewer columns."))

    def _parse_body(
        self,
        response: requests.Response,
        required_key: str,
        hint: str,
        error_type: type[SourceError] = SourceError,
    ) -> dict[str, Any]:
        """Return the JSON body, or raise `error_type`. An error can come with any HTTP status, even 200."""
        body = http.parse_json_object(response)
        if not response.ok or body.get("error_code") or body.get(required_key) is None:
            server_message = str(body.get("error") or f"no {required_key}")
            raise self._session.build_http_error(response, server_message, hint, error_type)
        return body
