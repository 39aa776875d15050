"""BMC Helix's REST API: the login, and keyset pagination over entries by modification time and key."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote, urlencode

import requests

from data_ocean.errors import Diagnostic, UsageError
from loaders import http
from loaders.errors import SourceError, UnreachableError
from loaders.settings import Settings
from loaders.watermarks import parse_timestamp

_AUTHENTICATION_FAILED = 623
# A "value", a 'field name' or a $KEYWORD$.
_QUOTED_TOKEN = re.compile(r""""(?:[^"\\]|""|\\[^"])*"|'[^'"()]*(?:\([^'"()]*\)[^'"()]*)*'|\$\\?[\w -]+\$""")


class EntryQuery(NamedTuple):
    form: str
    fields: Sequence[str]
    key_field: str
    time_field: str
    first_second: int | None  # Unix time, inclusive, as is `last_second`.
    last_second: int
    page_size: int
    condition: str | None


class HelixClient:
    """Logs in at the first request, and logs out at the end of its `with` block."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._url = settings, http.read_base_url(settings)
        self._credentials = {"username": settings.require("user"), "password": settings.secret("password")}
        self._session = http.Session(settings)
        self._client = http.TokenClient(self._session, "AR-JWT", self._fetch_token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # An open session can block the next login. If the logout fails, the token expires within an hour.
        with self._session, suppress(SourceError):
            if self._client.token:
                headers = self._client.authenticate()
                self._session.request("POST", f"{self._url}/api/jwt/logout", headers=headers, retries=1)

    def iter_entries(
        self, query: EntryQuery, after_key: str = ""
    ) -> Iterator[tuple[int, str, dict[str, Any]]]:
        """Yield each entry's time, key and values, from `after_key` within `query.first_second` on.

        Only an empty page ends the iteration, because the server may cap the page size. Raises
        SourceError if the entries do not ascend strictly.
        """
        last_position = query.first_second or 0, after_key
        while page := self._fetch_page(query, *last_position):
            for values in page:
                try:
                    position = parse_timestamp(values[query.time_field]), values[query.key_field] or ""
                except (KeyError, TypeError, ValueError):
                    message = f"an entry lacks {query.key_field!r}, or a time in {query.time_field!r}."
                    raise SourceError(message) from None
                if position <= last_position or position[0] > query.last_second:
                    message = (
                        f"entry {position[1]} is out of order or outside the requested time range, "
                        "so rows could be missed."
                    )
                    hint = (
                        f"Check that the form sorts by {query.time_field!r} and by {query.key_field!r}, "
                        "and that the latter is unique."
                    )
                    raise SourceError(Diagnostic(message, hint=hint))
                last_position = position
                yield *position, values

    def _fetch_token(self) -> str:
        # A rejected password is never retried, whatever the status, because that could lock the account.
        response = self._session.request(
            "POST", f"{self._url}/api/jwt/login", data=self._credentials, is_permanent=_is_login_rejected
        )
        token: str = response.text.strip()
        if response.ok and re.fullmatch(r"[\w.+/=-]+", token, re.ASCII):
            return token
        variables = " and ".join(map(self._settings.get_variable_name, ("user", "password")))
        server_message = _parse_error_message(response) or "no token"
        raise self._session.build_http_error(
            response, server_message, f"Check {variables}.", UnreachableError
        )

    def _fetch_page(self, query: EntryQuery, last_time: int, last_key: str) -> list[dict[str, Any]]:
        parameters = {
            "q": _build_qualification(query, last_time, last_key),
            "fields": f"values({','.join(query.fields)})",
            "sort": f"{query.time_field}.asc,{query.key_field}.asc",
            "limit": query.page_size,
        }
        url = f"{self._url}/api/arsys/v1/entry/{quote(query.form, safe=':')}"
        response = self._client.request("GET", url, params=urlencode(parameters, quote_via=quote))
        if not response.ok:
            is_invalid_query = response.status_code in (400, 404)
            hint = "Check the feed's options.form and [headers], and --where." if is_invalid_query else ""
            raise self._session.build_http_error(response, _parse_error_message(response), hint)
        try:
            return [entry["values"] for entry in http.parse_json_object(response)["entries"]]
        except (KeyError, TypeError):
            hint = f"Check {self._settings.get_variable_name('url')}."
            raise self._session.build_http_error(response, "no list of entries", hint) from None


def parse_condition(text: str) -> str:
    """Return --where as a condition that is safe inside parentheses, or raise UsageError.

    Talend's form, which is URL-encoded and starts with `and`, is accepted too.
    """
    is_url_encoded = '"' not in text or text.lstrip().lower().startswith(("%20", "and%20"))
    decoded = unquote(text) if is_url_encoded else text
    condition = re.sub(r"^(?:and\b|&&)\s*", "", decoded.strip(), flags=re.IGNORECASE)
    unquoted = _QUOTED_TOKEN.sub("x", condition)
    depths = list(accumulate(({"(": 1, ")": -1}.get(character, 0) for character in unquoted), initial=0))
    if re.search(r"""["'$\\]""", unquoted):
        problem = 'has an unterminated quote (inside a value, write a quote as "")'
    elif depths[-1] or min(depths) < 0:
        problem = "has unbalanced parentheses"
    elif not unquoted or re.match(r"or\b|\|\|", unquoted, re.IGNORECASE):
        problem = "must narrow the reload, so it cannot be empty or start with OR"
    else:
        return condition
    raise UsageError(Diagnostic(f"--where {problem}.", hint="""Example: 'Status' = "Closed"."""))


def _build_qualification(query: EntryQuery, last_time: int, last_key: str) -> str:
    """Return the `q` parameter that selects the entries after (`last_time`, `last_key`)."""
    time_field, key_field, escaped_key = (
        f"'{query.time_field}'",
        f"'{query.key_field}'",
        last_key.replace('"', '""'),
    )
    terms = [f'{time_field} < "{query.last_second + 1}"']
    if last_key:
        same_second = f'{time_field} = "{last_time}" AND {key_field} > "{escaped_key}"'
        terms.append(f'({time_field} > "{last_time}" OR ({same_second}))')
    else:
        terms.append(f'{time_field} >= "{last_time}"')
    if query.condition:
        terms.append(f"({query.condition})")
    return " AND ".join(terms)


def _is_login_rejected(response: requests.Response) -> bool:
    return http.parse_json_object(response).get("messageNumber") == _AUTHENTICATION_FAILED


def _parse_error_message(response: requests.Response) -> str:
    error = http.parse_json_object(response)
    return " ".join(error.get(key) or "" for key in ("messageText", "messageAppendedText")).strip()
