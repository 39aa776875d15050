"""Reads Google Sheets through gspread, over the loaders' HTTP session."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import Request
from gspread.exceptions import APIError
from gspread.http_client import HTTPClient
from gspread.utils import DateTimeOption, ValueRenderOption, absolute_range_name
from requests import JSONDecodeError, PreparedRequest

from data_ocean.errors import Diagnostic
from loaders import http
from loaders.errors import SourceError, UnreachableError
from loaders.settings import Settings
from warehouse.bigquery.credentials import load_credentials

_GOOGLE_URL = "https://sheets.googleapis.com"
_SCOPES = (
    "https://www.googleapis.com/auth/cloud-platform,https://www.googleapis.com/auth/spreadsheets.readonly"
)
_SCOPE_HINT = (
    "The credentials lack the OAuth scope spreadsheets.readonly, which cloud-platform does not include. "
    f"On a VM, stop it and run `gcloud compute instances set-service-account VM --service-account=ACCOUNT "
    f"--scopes={_SCOPES}`. For a user, run `gcloud auth application-default login --scopes={_SCOPES}`."
)
_OFFICE_FILE_HINT = (
    "This is an Excel file stored in Drive, which the Sheets API cannot read. Convert it with "
    "File > Save as Google Sheets and use the new id, or download it and use `loaders file`."
)
_HINTS_BY_STATUS = {
    403: "Share the spreadsheet with the account that runs the loader, and enable the Sheets API for it.",
    404: "Check the feed's spreadsheet id.",
    429: "The quota was still exhausted after all retries. Rerun later.",
}


class _AuthorizedSession(http.Session):
    """Authorizes gspread's requests and sends them to the `url` setting, for which gspread has no option."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._url = http.read_base_url(settings) if settings.get_optional("url", str) else _GOOGLE_URL
        self._credentials = load_credentials(self._url, "spreadsheets.readonly")
        self.auth = self._authorize_request

    def request(self, method: str | bytes, url: str | bytes, *arguments: Any, **options: Any) -> Any:
        return super().request(method, self._url + str(url).removeprefix(_GOOGLE_URL), *arguments, **options)

    def _authorize_request(self, request: PreparedRequest) -> PreparedRequest:
        try:
            self._credentials.before_request(Request(), request.method, request.url, request.headers)
        except GoogleAuthError as error:
            message = f"Google issued no access token ({error})."
            raise UnreachableError(Diagnostic(message, hint="Check the credentials.")) from None
        if token := str(request.headers.get("Authorization", "")).removeprefix("Bearer "):
            self.settings.register_secret(token)
        return request


class SheetsClient:
    def __init__(self, settings: Settings) -> None:
        self.session = _AuthorizedSession(settings)
        self._client = HTTPClient(None, self.session)  # type: ignore[arg-type]
        self._tab_titles: dict[str, dict[int, str]] = {}

    def fetch_tab_titles(self, spreadsheet_id: str) -> dict[int, str]:
        """Return the tab titles by gid. The result is cached, because the quota counts requests."""
        if spreadsheet_id not in self._tab_titles:
            with self._translate_errors():
                metadata = self._client.fetch_sheet_metadata(spreadsheet_id)
            tabs = (sheet["properties"] for sheet in metadata["sheets"])
            self._tab_titles[spreadsheet_id] = {tab.get("sheetId", 0): tab["title"] for tab in tabs}
        return self._tab_titles[spreadsheet_id]

    def fetch_rows(self, spreadsheet_id: str, title: str) -> list[list[Any]]:
        """Return all rows of a tab from one request, as unformatted values with dates as serial numbers."""
        parameters: dict[str, Any] = {
            "valueRenderOption": ValueRenderOption.unformatted,
            "dateTimeRenderOption": DateTimeOption.serial_number,
        }
        with self._translate_errors():
            value_range = self._client.values_get(spreadsheet_id, absolute_range_name(title), parameters)
        return list(value_range.get("values", []))

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Raise UnreachableError for an error that every feed would get, and SourceError for any other."""
        try:
            yield
        except APIError as error:
            status = error.response.status_code
            server_message = "" if error.code == -1 else error.error["message"]  # -1: the body is not JSON.
            hint, affects_all_feeds = _HINTS_BY_STATUS.get(status, "Rerun later."), status == 429
            if status == 403 and "insufficient authentication scopes" in server_message.lower():
                hint, affects_all_feeds = _SCOPE_HINT, True
            elif status == 400 and "not supported for this document" in server_message:
                hint = _OFFICE_FILE_HINT
            error_type = UnreachableError if affects_all_feeds else SourceError
            raise self.session.build_http_error(error.response, server_message, hint, error_type) from None
        except JSONDecodeError:
            hint = "Check the url setting and any proxy."
            raise SourceError(Diagnostic("the response of Google Sheets is not JSON.", hint=hint)) from None
