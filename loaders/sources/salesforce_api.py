"""Salesforce's OAuth and SOAP logins, and its paginated query API."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any
from xml.etree import ElementTree

import requests

from data_ocean.errors import Diagnostic
from loaders import http
from loaders.errors import CursorExpiredError, SourceError, UnreachableError
from loaders.sources.schemas import get_salesforce_login

_SOAP_PATH = "/services/Soap/u/"
_SOAP_LOGIN_ENVELOPE = """<?xml version="1.0" encoding="utf-8"?>
<env:Envelope xmlns:env="http://schemas.xmlsoap.org/soap/envelope/"><env:Body>
<login xmlns="urn:partner.soap.sforce.com"><username>{}</username><password>{}</password></login>
</env:Body></env:Envelope>"""
_QUERY_ERROR_HINTS = {
    "REQUEST_LIMIT_EXCEEDED": "The org has used its API calls for 24 hours. Rerun later.",
    "INVALID_FIELD": "Check [headers] and options.where in the feed's TOML, and field permissions.",
    "INVALID_TYPE": "Check options.object in the feed's TOML, and the user's object permissions.",
    "MALFORMED_QUERY": "Check options.where in the feed's TOML.",
}


class SalesforceClient:
    def __init__(self, session: http.Session) -> None:
        self._session, self._settings = session, session.settings
        # `url` may be the SOAP endpoint itself, as it was in Talend.
        self._url, _, soap_version = http.read_base_url(self._settings).partition(_SOAP_PATH)
        self._soap_url, self._instance_url = f"{self._url}{_SOAP_PATH}{soap_version or '52.0'}", ""
        uses_soap = get_salesforce_login(self._settings) == "soap"
        fetch_token = self._fetch_soap_token if uses_soap else self._fetch_oauth_token
        self._client = http.TokenClient(session, "Bearer", fetch_token)

    def iter_records(self, soql: str) -> Iterator[Mapping[str, Any]]:
        """Yield every record of `soql`. Raise SourceError at the end unless their count is `totalSize`."""
        api_version = self._settings.get("api_version", "59.0")
        page = self._fetch_page(f"/services/data/v{api_version}/query/", {"q": soql})
        expected_count, record_count, visited_paths = page["totalSize"], 0, set[str]()
        while True:
            record_count += len(page["records"])
            yield from page["records"]
            path = page.get("nextRecordsUrl") or ""
            if (
                page["done"]
                or record_count > expected_count
                or not path.startswith("/")
                or path in visited_paths
            ):
                break
            visited_paths.add(path)
            page = self._fetch_page(path)
        if record_count != expected_count:
            message = f"Salesforce announced {expected_count:,} records and sent {record_count:,}."
            raise SourceError(Diagnostic(message, hint="Rerun this command."))

    def _fetch_page(self, path: str, parameters: Mapping[str, str] | None = None) -> Mapping[str, Any]:
        self._client.authenticate()  # Sets `_instance_url`.
        response = self._client.request("GET", self._instance_url + path, params=parameters)
        page = http.parse_json_object(response)
        if response.ok and page.keys() >= {"totalSize", "done", "records"}:
            return page
        code = page.get("errorCode", "")
        raise self._session.build_http_error(
            response,
            f"{code} {page.get('message', 'no records')}",
            _QUERY_ERROR_HINTS.get(code, ""),
            CursorExpiredError if code == "INVALID_QUERY_LOCATOR" else SourceError,
        )

    def _fetch_oauth_token(self) -> str:
        client_id, client_secret = self._settings.require("client_id"), self._settings.secret("client_secret")
        response = self._session.post(
            f"{self._url}/services/oauth2/token",
            data={"grant_type": "client_credentials"},
            auth=requests.auth.HTTPBasicAuth(client_id.encode(), client_secret.encode()),
        )
        body = http.parse_json_object(response)
        hint = (
            f"Check {self._format_variables('client_id', 'client_secret')}. url must be the org's My Domain."
        )
        return self._complete_login(
            response, body.get("access_token"), body.get("instance_url"), body.get("error_description"), hint
        )

    def _fetch_soap_token(self) -> str:
        settings = self._settings
        user = settings.require("user")
        password = settings.secret("password") + (settings.get_optional_secret("token") or "")
        response = self._session.request(
            "POST",
            self._soap_url,
            data=_SOAP_LOGIN_ENVELOPE.format(escape(user), escape(password)).encode(),
            headers={"Content-Type": "text/xml; charset=utf-8", "SOAPAction": "login"},
            is_permanent=_is_soap_fault,
        )
        try:
            elements = ElementTree.fromstring(response.content).iter()
            values = {element.tag.rpartition("}")[2]: element.text for element in elements}
        except ElementTree.ParseError:
            values = {}
        oauth_hint = f"Set {self._format_variables('client_id', 'client_secret')} to use OAuth"
        hints = {
            "INVALID_OPERATION": f"Salesforce is retiring the SOAP login. {oauth_hint}.",
            "INSUFFICIENT_ACCESS": f'{oauth_hint}, or grant {user} the permission "Use Any API Auth".',
        }
        code = values.get("exceptionCode") or (values.get("faultcode") or "").rpartition(":")[2]
        hint = hints.get(code, f"Check {self._format_variables('user', 'password', 'token')}.")
        server_message = values.get("exceptionMessage") or values.get("faultstring")
        return self._complete_login(
            response, values.get("sessionId"), values.get("serverUrl"), server_message, hint
        )

    def _complete_login(
        self,
        response: requests.Response,
        token: str | None,
        server_url: str | None,
        server_message: str | None,
        hint: str,
    ) -> str:
        """Store the instance URL and return `token`. Raise UnreachableError if the login failed."""
        if not (response.ok and token and server_url):
            raise self._session.build_http_error(
                response, server_message or "no session", hint, UnreachableError
            )
        if not http.is_secure_url(server_url):
            raise UnreachableError(
                f"the login returned {http.redact_url(server_url)}, where the token would be unencrypted."
            )
        self._instance_url = server_url.partition("/services/")[0].rstrip("/")
        return token

    def _format_variables(self, *keys: str) -> str:
        return ", ".join(map(self._settings.get_variable_name, keys))


def _is_soap_fault(response: requests.Response) -> bool:
    """Detect a rejected login. Its status is 500, and a retry could lock the account."""
    return b"faultcode" in response.content or b"exceptionCode" in response.content
