"""A tab of a Google spreadsheet, or a local file with the same layout."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.extract import Extract, Target, get_content_size
from loaders.readers.cells import format_cell
from loaders.readers.grid import Block, CellGrid, Grid, Row, format_column_letter, parse_column_letter
from loaders.readers.header import Header, normalize_header
from loaders.readers.table import find_feed_header, open_grids, read_table
from loaders.sources.schemas import validate_options

if TYPE_CHECKING:
    from loaders.sources.sheets_api import SheetsClient

_RECALCULATION_DELAYS_SECONDS = (5, 15, 40)
_SPREADSHEET_URL = re.compile(
    r"(?:https://\S+/d/)?(?P<id>[\w-]+)(?:[/?#](?:\S*?\bgid=(?P<gid>\d+))?\S*)?", re.ASCII
)
# The value of a cell whose formula, such as IMPORTRANGE or a custom function, has no result yet.
_LOADING_VALUE = re.compile(r"Loading(?:\.\.\.|…)|#(?:N/A|ERROR!) \(Loading.*", re.DOTALL)


def iter_extracts(client: "SheetsClient", target: Target) -> Iterator[Extract]:
    """Yield the snapshot of the feed's tab."""
    key = f"{target.feed.name}_id"
    if not (url := _SPREADSHEET_URL.fullmatch(target.settings.require(key).strip())):
        raise target.settings.build_error(key, "must be a spreadsheet's id or URL.")
    title = _select_tab(target, client.fetch_tab_titles(url["id"]), url["gid"])
    with target.attempt(title):
        rows = _fetch_calculated_rows(client, target, url["id"], title)
        if not rows and not target.feed.scope_column:  # No header either. SQL quarantines an empty snapshot.
            yield Extract(title, b"{}", list, suffix=".json")
            return
        header, constants = _find_table(target, [CellGrid(rows, title)])
        blocks = list(read_table(target, header, constants))
        # Only the table is archived and hashed, so that a change to a title or note is not a new snapshot.
        column_range, data_rows = _get_column_range(target, header), rows[len(header.title_rows) + 1 :]
        table = [header.names, *(_crop_row(row, column_range) for row in data_rows)]
        original = json.dumps({**constants, "rows": table}, ensure_ascii=False).encode(errors="replace")
        yield Extract(
            title, original, lambda: blocks, scope=_find_scope(target, constants, blocks), suffix=".json"
        )


def extract_file(target: Target, name: str, content: bytes | Path) -> Extract:
    """Return the extract of a local file, with the feed's `columns` and `cells` options applied."""
    constants: dict[str, str] = {}

    def read_blocks() -> Iterator[Block]:
        with open_grids(target, content) as grids:
            header, cell_values = _find_table(target, list(grids))
            constants.update(cell_values)
            yield from read_table(target, header, cell_values)

    size = get_content_size(content)
    if not target.feed.scope_column:
        return Extract(name, content, read_blocks, size=size)
    blocks = list(read_blocks())
    return Extract(name, content, lambda: blocks, size=size, scope=_find_scope(target, constants, blocks))


def _select_tab(target: Target, titles: Mapping[int, str], gid: str | None) -> str:
    """Return the title of the tab with `gid` if there is one, and otherwise of the tab `options.tab`."""
    feed, expected_title = target.feed, target.feed.options.get_optional("tab", str)
    if gid:
        matches = [titles[int(gid)]] if int(gid) in titles else []
    elif expected_title is None:
        matches = list(titles.values())
    elif expected_title in titles.values():
        matches = [expected_title]
    else:
        matches = [
            title for title in titles.values() if normalize_header(title) == normalize_header(expected_title)
        ]
    if len(matches) != 1:
        description = (
            f"with gid={gid}" if gid else repr(expected_title) if expected_title else f"named in {feed.file}"
        )
        available = ", ".join(f"{title!r} (gid={tab_id})" for tab_id, title in titles.items())
        hint = f"Correct options.tab in {feed.file}, or end {feed.name}_id with #gid=NUMBER."
        raise SourceError(
            Diagnostic(f"the spreadsheet has no tab {description}. It has {available}.", hint=hint)
        )
    if expected_title and matches[0] != expected_title:
        target.warn(
            f"reads the tab {matches[0]!r}, which options.tab in {feed.file} calls {expected_title!r}."
        )
    return matches[0]


def _fetch_calculated_rows(
    client: "SheetsClient", target: Target, spreadsheet_id: str, title: str
) -> list[list[Any]]:
    """Return the tab's rows, refetching them while a cell that the feed reads is loading."""
    from loaders.http import wait_seconds

    delays = iter(_RECALCULATION_DELAYS_SECONDS)
    while cell := _find_loading_cell(target, rows := client.fetch_rows(spreadsheet_id, title)):
        if not (delay_seconds := next(delays, 0)):
            message = f"cell {cell} still shows `Loading...` after {sum(_RECALCULATION_DELAYS_SECONDS)} s."
            raise SourceError(
                Diagnostic(message, hint="Fix its formula, or rerun once the sheet has calculated.")
            )
        wait_seconds(delay_seconds)
    return rows


def _find_loading_cell(target: Target, rows: Sequence[Row]) -> str | None:
    """Return the A1 reference of the first loading cell that the feed reads, or None."""
    loading_cells = [
        (row_index, column_index)
        for row_index, row in enumerate(rows)
        for column_index, value in enumerate(row)
        if type(value) is str and value.startswith(("L", "#")) and _LOADING_VALUE.fullmatch(value)
    ]
    if loading_cells:
        # If the table cannot be found, any of these cells may be about to expand into it.
        with suppress(SourceError):
            header, constants = _find_table(target, [CellGrid(rows)])
            if not any(map(_LOADING_VALUE.fullmatch, constants.values())):
                loading_cells = [
                    (row_index, column_index)
                    for row_index, column_index in loading_cells
                    if row_index > len(header.title_rows) and column_index in header.column_indexes.values()
                ]
    return next((f"{format_column_letter(column)}{row + 1}" for row, column in loading_cells), None)


class _CroppedGrid(CellGrid):
    """A view of `grid` in which the columns outside `column_range` are empty, so letters stay valid."""

    def __init__(self, grid: Grid, column_range: range, header_names: Sequence[str] = ()) -> None:
        self.name, self.first_line = grid.name, grid.first_line
        self.full_grid, self._column_range, self._header_names = grid, column_range, header_names

    def iter_top_rows(self) -> Iterator[Row]:
        return (_crop_row(row, self._column_range) for row in self.full_grid.iter_top_rows())

    def iter_blocks(self, skip: int, header: Sequence[str]) -> Iterator[Block]:
        start, stop = self._column_range.start, self._column_range.stop
        for block in self.full_grid.iter_blocks(skip, self._header_names):
            empty_columns = [[""] * len(block.line_numbers)] * start
            yield block._replace(columns=[*empty_columns, *block.columns[start:stop]])


def _find_table(target: Target, grids: Sequence[Grid]) -> tuple[Header, dict[str, str]]:
    """Return the header, and the constant value of each column that `options.cells` reads above it."""
    options = validate_options(target.feed, "sheets")
    cell_columns = options.get_section("cells").get_string_mapping()
    find_header = _find_cropped_header if "columns" in options.values else find_feed_header
    header = find_header(target, grids, cell_columns)
    return header, {
        name: _read_constant_cell(target, header, name)
        for name in cell_columns
        if name not in header.column_indexes
    }


def _find_cropped_header(target: Target, grids: Sequence[Grid], optional: Iterable[str]) -> Header:
    """Search `options.columns` first and then all columns, as an inserted column widens the table."""
    header, declared_range = None, _get_column_range(target, None)
    with suppress(SourceError):
        header = find_feed_header(target, [_CroppedGrid(grid, declared_range) for grid in grids], optional)
    header = header or find_feed_header(target, grids, optional)
    grid = header.grid.full_grid if isinstance(header.grid, _CroppedGrid) else header.grid
    *title_rows, header_row = islice(grid.iter_top_rows(), len(header.title_rows) + 1)
    column_range = _get_column_range(target, header)
    cropped_grid = _CroppedGrid(grid, column_range, [format_cell(cell) for cell in header_row])
    return replace(
        header, grid=cropped_grid, title_rows=title_rows, names=_crop_row(header.names, column_range)
    )


def _get_column_range(target: Target, header: Header | None) -> range:
    """Return the indexes of `options.columns`, by default all, extended to the columns of `header`."""
    options = target.feed.options
    if not (match := re.fullmatch(r"([A-Z]{1,3}):([A-Z]{1,3})", options.get("columns", "A:ZZZ"))):
        raise options.build_error("columns", 'must be a column range such as "B:Z".')
    indexes = [*map(parse_column_letter, match.groups()), *(header.column_indexes.values() if header else ())]
    return range(min(indexes), max(indexes) + 1)


def _crop_row(row: Row, column_range: range) -> list[Any]:
    return [""] * column_range.start + list(row[column_range.start : column_range.stop])


def _read_constant_cell(target: Target, header: Header, column_name: str) -> str:
    cells = target.feed.options.get_section("cells")
    column_types = {column.name: column.type.name for column in target.columns}
    reference = cells.allow(*column_types).require(column_name, str)
    if not (match := re.fullmatch(r"([A-Z]{1,3})([1-9]\d*)", reference)):
        raise cells.build_error(column_name, 'must be a cell above the header, such as "B1".')
    row_index, column_index, text = int(match[2]) - 1, parse_column_letter(match[1]), ""
    with suppress(IndexError):
        text = format_cell(header.title_rows[row_index][column_index], column_types[column_name]).strip()
    if not text or (column_types[column_name] == "INT64" and not text.isdecimal()):
        problem = f"it contains {text[:60]!r}" if text else "it is empty or not above the header"
        message = f"cell {reference} must contain the {column_name}, but {problem}."
        raise SourceError(Diagnostic(message, hint=f"Enter the {column_name} there."))
    return text


def _find_scope(target: Target, constants: Mapping[str, str], blocks: Sequence[Block]) -> str | None:
    """Return the single value of `scope_column` as SQL casts it to STRING, or None if the feed has none."""
    if not (name := target.feed.scope_column):
        return None
    index = [column.name for column in target.columns].index(name)
    cells = (
        [constants[name]]
        if name in constants
        else [cell for block in blocks for cell in block.columns[index]]
    )
    values = {cell.strip() for cell in cells} - {""}
    is_integer = target.columns[index].type.name == "INT64"
    if is_integer:
        values = {str(int(value)) for value in values if value.isdecimal()}
    if len(values) != 1:
        actual = ", ".join(sorted(values)[:12]) or "none"
        message = f"a snapshot must have exactly one {name}, but this has {actual}."
        raise SourceError(
            Diagnostic(message, hint="Load each separately." if values else f"Enter its {name}.")
        )
    [scope] = values
    if is_integer and name == "year":
        _reject_future_year(target, int(scope))
    return scope


def _reject_future_year(target: Target, year: int) -> None:
    """Raise SourceError for a mistyped year, which no later snapshot would replace."""
    current_year = datetime.now(ZoneInfo(target.warehouse.environment.time_zone)).year
    if year > current_year and not target.feed.options.get("allow_future_year", False):
        hint = f"Correct it, or set options.allow_future_year = true in {target.feed.file}."
        raise SourceError(Diagnostic(f"its year {year} is in the future.", hint=hint))
