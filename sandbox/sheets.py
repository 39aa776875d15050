"""A fake of the read methods of the Google Sheets API."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from loaders.readers.grid import format_column_letter
from sandbox.server import FakeServer, Request, Response, build_json_response

_PATH = re.compile(r"/v4/spreadsheets/([^/]+)(?:/values(?:(:batchGet)|/(.+)))?")
_RANGE = re.compile(r"(?:'((?:[^']|'')+)'|([^!']+))(?:!([A-Z]*)(\d*)(:([A-Z]*)(\d*))?)?")
_STATUSES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
_COLUMN_INDEXES = {format_column_letter(position): position for position in range(702)}


class Cell(NamedTuple):
    """A cell with an explicit formatted value. Any other cell is a plain str, bool, number or date."""

    value: Any
    formatted_value: str


def build_percent_cell(ratio: float) -> Cell:
    return Cell(ratio, f"{ratio * 100:.0f} %")


DIVISION_BY_ZERO = Cell("#DIV/0! (Function DIVIDE parameter 2 cannot be zero.)", "#DIV/0!")
LOADING = Cell("Loading...", "Loading...")
BAD_GATEWAY = Response(502, "<html><title>Error 502 (Server Error)</title></html>", "text/html")


def build_error_response(status: int, message: str) -> Response:
    return build_json_response(
        {"error": {"code": status, "message": message, "status": _STATUSES[status]}}, status
    )


@dataclass
class Tab:
    gid: int
    title: str
    rows: list[list[Any]]

    def insert_column(self, index: int, cells: Sequence[Any]) -> None:
        for row_index, row in enumerate(self.rows):
            row.extend([""] * (index - len(row)))
            row.insert(index, cells[row_index] if row_index < len(cells) else "")


class SheetsServer(FakeServer):
    """Serves spreadsheets in a French locale, with a quota of `quota` requests per minute of `clock`."""

    def __init__(self, clock: Callable[[], float] = lambda: datetime.now().timestamp()) -> None:
        super().__init__()
        self.spreadsheets: dict[str, list[Tab]] = {}
        self.unshared_ids: set[str] = set()
        self.office_file_ids: set[str] = set()  # xlsx files in Drive, which have ids of the same form.
        self.has_sheets_scope = True  # False for the credentials of a VM with the default scopes.
        self.quota = 60
        self._clock, self._minute, self._request_count = clock, 0.0, 0

    def write(self, spreadsheet: str, title: str, rows: Iterable[Iterable[Any]]) -> Tab:
        """Replace the cells of a tab, creating the tab and the spreadsheet if necessary."""
        tabs = self.spreadsheets.setdefault(spreadsheet, [])
        if not (tab := next((tab for tab in tabs if tab.title == title), None)):
            tabs.append(tab := Tab(len(tabs) * 1009, title, []))
        tab.rows = [list(row) for row in rows]
        return tab

    def handle_request(self, request: Request) -> Response:
        minute = self._clock() // 60
        self._minute, self._request_count = minute, self._request_count + 1 if minute == self._minute else 1
        if self._request_count > self.quota:
            return build_error_response(429, "Quota exceeded for quota metric 'Read requests'.")
        if not self.has_sheets_scope:
            return build_error_response(403, "Request had insufficient authentication scopes.")
        match = _PATH.fullmatch(request.path)
        if match and match[1] in self.office_file_ids:
            return build_error_response(400, "This operation is not supported for this document")
        if request.method != "GET" or not match or match[1] not in self.spreadsheets:
            return build_error_response(404, "Requested entity was not found.")
        if match[1] in self.unshared_ids:
            return build_error_response(403, "The caller does not have permission")
        tabs = self.spreadsheets[match[1]]
        try:
            if match[2]:
                ranges = [_read_range(tabs, text, request) for text in request.get_query_values("ranges")]
                return build_json_response({"spreadsheetId": match[1], "valueRanges": ranges})
            return build_json_response(
                _read_range(tabs, match[3], request) if match[3] else _build_metadata(match[1], tabs)
            )
        except LookupError as error:
            return build_error_response(400, f"Unable to parse range: {error.args[0]}")


def _build_metadata(spreadsheet: str, tabs: Sequence[Tab]) -> dict[str, Any]:
    sheets = []
    for index, tab in enumerate(tabs):
        size = {"rowCount": max(len(tab.rows), 1000), "columnCount": max(26, 0, *map(len, tab.rows))}
        sheets.append({"sheetId": tab.gid, "title": tab.title, "index": index, "gridProperties": size})
    return {
        "spreadsheetId": spreadsheet,
        "properties": {"title": spreadsheet, "locale": "fr_FR", "timeZone": "Europe/Paris"},
        "sheets": [{"properties": sheet} for sheet in sheets],
    }


def _read_range(tabs: Sequence[Tab], text: str, request: Request) -> dict[str, Any]:
    match = _RANGE.fullmatch(text)
    title = match and (match[2] or match[1].replace("''", "'"))
    if not match or not (tab := next((tab for tab in tabs if tab.title == title), None)):
        raise LookupError(text)
    left, top = match[3], match[4]
    right, bottom = (match[6], match[7]) if match[5] else (left, top)
    columns = slice(_COLUMN_INDEXES[left] if left else 0, _COLUMN_INDEXES[right] + 1 if right else None)
    is_unformatted = request.query.get("valueRenderOption") == "UNFORMATTED_VALUE"
    has_serials = request.query.get("dateTimeRenderOption", "SERIAL_NUMBER") == "SERIAL_NUMBER"
    rows = [
        _strip_trailing(
            [
                _render_unformatted(cell, has_serials) if is_unformatted else _render_formatted(cell)
                for cell in row[columns]
            ],
            "",
        )
        for row in tab.rows[int(top or 1) - 1 : int(bottom) if bottom else None]
    ]
    return {"range": text, "majorDimension": "ROWS"} | ({"values": rows} if _strip_trailing(rows, []) else {})


def _strip_trailing(items: list[Any], blank: object) -> list[Any]:
    while items and items[-1] == blank:
        items.pop()
    return items


def _render_unformatted(cell: Any, has_serials: bool) -> Any:
    if isinstance(cell, date) and not has_serials:
        return _render_formatted(cell)
    if isinstance(cell, date):
        instant = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        cell = (instant - datetime(1899, 12, 30)) / timedelta(days=1)
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell.value if isinstance(cell, Cell) else "" if cell is None else cell


def _render_formatted(cell: Any) -> str:
    match cell:
        case Cell():
            return cell.formatted_value
        case bool():
            return "VRAI" if cell else "FAUX"
        case date():
            return f"{cell:%d/%m/%Y %H:%M:%S}".removesuffix(" 00:00:00")
        case float():
            return f"{cell:,.2f}".replace(",", "\u202f").replace(".", ",")
    return "" if cell is None else str(cell)
