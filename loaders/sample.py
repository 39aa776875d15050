"""Reads a file that has no feed yet, for `deploy new-source`: its header and representative values."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple

from data_ocean.errors import Diagnostic
from loaders import limits
from loaders.errors import SourceError
from loaders.readers.cells import format_cell, format_column
from loaders.readers.data_rows import ROW_COUNT_FOOTER
from loaders.readers.grid import Grid, format_column_letter
from loaders.readers.options import ReadOptions
from loaders.readers.table import open_file_grids

_FIRST_ROW_COUNT = 50
_MAX_VALUES_PER_PATTERN = 10
_MAX_PATTERNS = 300  # A column with more patterns is text, whatever its remaining values are.
# The digit groups that affect parsing: a leading zero, a day that cannot be a month, and any other digit.
_DIGIT_GROUP = re.compile(r"(?<!\d)(?:(0\d)|(1[3-9]|[2-9]\d))|(\d)")
_DIGIT_GROUP_SYMBOLS = "09n"
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d\W]*")


@dataclass
class SampleColumn:
    header: str
    header_alias: str  # The key under [headers], which numbers a repeated header.
    letter: str
    first_cells: list[Any] = field(default_factory=list)
    values_by_pattern: dict[str, list[str]] = field(default_factory=dict)

    @property
    def values(self) -> list[str]:
        """A few values of each pattern, so that a single `007` at the end of a long file is included."""
        return [value for values in self.values_by_pattern.values() for value in values]

    def format_first_values(self, data_type: str) -> Sequence[str]:
        """Return the first rows' cells as a loader would write them for a column of `data_type`."""
        return format_column(self.first_cells, data_type)

    def add_cells(self, cells: Sequence[Any]) -> None:
        for value in dict.fromkeys(format_column(cells, "NUMERIC")):
            if len(self.values_by_pattern) > _MAX_PATTERNS:
                return
            pattern = _DIGIT_GROUP.sub(
                lambda match: _DIGIT_GROUP_SYMBOLS[(match.lastindex or 1) - 1], value[:100]
            )
            values = self.values_by_pattern.setdefault(pattern, [])
            if len(values) < _MAX_VALUES_PER_PATTERN and value not in values:
                values.append(str(value))


class Sample(NamedTuple):
    tab: str
    header_row: int  # 0 if the format has field names instead of a header row.
    delimiter: str
    columns: list[SampleColumn]


class _HeaderCandidate(NamedTuple):
    grid: Grid
    skipped_row_count: int  # The title rows and the header.
    names: list[str]
    score: int  # How many of the top rows fit the header; for a tab, how many of their cells.


def read_sample(path: Path, tab: str | None, header_row: int | None, warn: Callable[[str], None]) -> Sample:
    """Read the table in `path`, guessing its `tab` and `header_row` if they are None.

    Raises SourceError if the file is unreadable or has no header.
    """
    with open_file_grids(path, ReadOptions(warn, tab=tab)) as opened_grids:
        grids = list(opened_grids)
        if tab and [grid.name for grid in grids] != [tab]:
            tabs = ", ".join(repr(grid.name) for grid in grids if grid.name)
            hint = f"It has {tabs}." if tabs else "It is not a workbook."
            raise SourceError(Diagnostic(f"has no tab {tab!r}.", hint=hint))
        candidates = [candidate for grid in grids if (candidate := _infer_header(grid, header_row))]
        if not candidates:
            hint = "Add one that names each column, or give its row number with --header-row."
            raise SourceError(Diagnostic("has no row that looks like a header.", hint=hint))
        best = max(candidates, key=lambda candidate: (len(candidate.names) > 1, candidate.score))
        if other_tabs := [
            repr(other.grid.name) for other in candidates if other.grid.name and other is not best
        ]:
            warn(f"the tab {best.grid.name!r} is read, not {', '.join(other_tabs)}. --tab selects another.")
        header_line = best.grid.first_line + best.skipped_row_count - 1
        return Sample(best.grid.name, header_line, best.grid.delimiter, _read_columns(best, warn))


def _infer_header(grid: Grid, header_row: int | None) -> _HeaderCandidate | None:
    """Take `header_row`, or else the first row that is mostly words and about as wide as the table."""
    rows = [[format_cell(cell).strip() for cell in row] for row in grid.iter_top_rows()]
    if header_row or grid.first_line == 0:
        first_index = max(header_row - grid.first_line, 0) if header_row and grid.first_line else 0
        indexes: Iterable[int] = range(len(rows))[first_index : first_index + 1]
    else:
        max_value_count = max(map(_count_values, rows), default=0)
        median_width = median_high([_measure_width(row) for row in rows if _count_values(row) > 1] or [1])
        indexes = (
            index
            for index, row in enumerate(rows)
            if 2 * _count_values(row) > max_value_count
            and _measure_width(row) >= median_width
            and _is_mostly_words(row)
        )
    for index in indexes:
        if names := rows[index][: _measure_width(rows[index])]:
            fit_count = sum(
                any(row) and len(row) >= len(names) >= _measure_width(row) for row in rows[index:]
            )
            return _HeaderCandidate(grid, index + 1, names, fit_count * (len(names) if grid.name else 1))
    return None


def _count_values(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _measure_width(row: Sequence[str]) -> int:
    """Return the length of `row` without its trailing empty cells."""
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _is_mostly_words(row: Sequence[str]) -> bool:
    return 2 * sum(bool(cell) and not _NUMBER_OR_DATE.fullmatch(cell) for cell in row) > _count_values(row)


def _read_columns(header: _HeaderCandidate, warn: Callable[[str], None]) -> list[SampleColumn]:
    if len(header.names) > limits.MAX_COLUMNS:
        raise limits.build_column_limit_error()
    occurrences: Counter[str] = Counter()
    columns = {}
    for index, name in enumerate(header.names):
        occurrences[folded_name := " ".join(name.casefold().split())] += 1
        suffix = f"#{occurrences[folded_name]}" if occurrences[folded_name] > 1 else ""
        if name:
            columns[index] = SampleColumn(name, name + suffix, format_column_letter(index))
    unnamed_indexes = set()
    for block in header.grid.iter_blocks(header.skipped_row_count, header.names):
        if block.errors:
            block = block.select_rows([index for index, error in enumerate(block.errors) if not error])
        for index, cells in enumerate(block.columns):
            if column := columns.get(index):
                if index == 0 and cells and ROW_COUNT_FOOTER.fullmatch(str(cells[-1])):
                    cells = [*cells[:-1], ""]
                column.first_cells += cells[: _FIRST_ROW_COUNT - len(column.first_cells)]
                # Concatenated exports repeat their header.
                column.add_cells([cell for cell in cells if cell != column.header])
            elif any(cells):
                unnamed_indexes.add(index)
    for index in sorted(unnamed_indexes):
        warn(f"column {format_column_letter(index)} has values but no header, so it is left out.")
    return list(columns.values())
