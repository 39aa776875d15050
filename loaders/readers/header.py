"""Finds a table's header row by its column names, and reads the data rows below it."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from data_ocean.errors import Diagnostic, format_suggestion
from loaders import limits
from loaders.errors import SourceError
from loaders.readers.cells import format_cell, format_column
from loaders.readers.data_rows import DataRowFilter
from loaders.readers.grid import Block, CellGrid, Grid, Row, format_column_letter

_MAX_LISTED_NAMES = 12


@lru_cache(maxsize=4096)
def normalize_header(name: str) -> str:
    """Return `name` without case, accents, whitespace and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


@lru_cache(maxsize=4096)
def _fold_header(name: str) -> str:
    """Return `name` in lowercase with single spaces. Accents and punctuation are kept."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class _HeaderMatcher:
    """Maps header names to columns. An exact match takes precedence, so `OEE %` and `OEE` can differ."""

    def __init__(self, aliases: Sequence[tuple[str, str]]) -> None:
        self._exact_columns = {_fold_header(name): column for name, column in aliases}
        normalized_aliases = {(normalize_header(name), column) for name, column in aliases}
        column_counts = Counter(name for name, _ in normalized_aliases)
        self._normalized_columns = {
            name: column for name, column in normalized_aliases if name and column_counts[name] == 1
        }
        # The files of one feed mostly repeat the same title rows and header.
        self.match_names = lru_cache(maxsize=64)(self._match_names)

    def _match_names(self, names: tuple[str, ...]) -> list[str | None]:
        """Return the column of each of `names`, or None. The alias `Amount#2` matches the second `Amount`."""
        occurrences: dict[str, int] = {}
        exact_matches = []
        for name in map(_fold_header, names):
            occurrences[name] = occurrences.get(name, 0) + 1
            numbered_match = self._exact_columns.get(f"{name}#{occurrences[name]}")
            exact_matches.append(numbered_match or self._exact_columns.get(name))
        matched_columns = set(exact_matches)
        normalized_matches = (self._normalized_columns.get(normalize_header(name)) for name in names)
        return [
            exact or (None if normalized in matched_columns else normalized)
            for exact, normalized in zip(exact_matches, normalized_matches, strict=True)
        ]


_get_matcher = lru_cache(maxsize=64)(_HeaderMatcher)


@dataclass(frozen=True)
class Header:
    """The header row of `grid`."""

    grid: Grid
    title_rows: Sequence[Row]  # The rows above the header.
    names: Sequence[str]  # The header's cells, trimmed.
    column_indexes: Mapping[str, int]  # By column name.
    is_in_file: bool = True  # False if the columns are assigned by position.

    def read_blocks(self, columns: Sequence[tuple[int, str]], warn: Callable[[str], None]) -> Iterator[Block]:
        """Yield the data rows as text. `columns` gives each output column's index and GoogleSQL type.

        Calls `warn` about the file's other columns. Raises SourceError if a row-count footer is wrong.
        """
        indexes, data_types = [index for index, _ in columns], dict(columns)
        if extra_names := [name for index, name in enumerate(self.names) if name and index not in data_types]:
            warn(f"the feed has no column for {_format_names(extra_names)}, so that is not loaded.")
        known_indexes = {*indexes, *(index for index, name in enumerate(self.names) if name)}
        row_filter = DataRowFilter(self.names, data_types)
        for block in self.grid.iter_blocks(len(self.title_rows) + self.is_in_file, self.names):
            if isinstance(self.grid, CellGrid):
                text_columns = [
                    format_column(cells, data_types.get(index, "STRING"))
                    for index, cells in enumerate(block.columns)
                ]
                block = block._replace(columns=text_columns)
            block = row_filter.select_data_rows(block)
            for index in range(len(block.columns)):
                if index not in known_indexes and any(map(str.strip, block.columns[index])):
                    known_indexes.add(index)
                    letter = format_column_letter(index)
                    warn(f"column {letter} has values but no header, so it is not loaded.")
            if block.line_numbers:
                yield block.select_columns(indexes)


def find_header(
    grids: Iterable[Grid],
    columns: Mapping[str, str],
    optional: Collection[str] = (),
    missing_column_hint: str = "",
    missing_header_hint: str = "",
) -> Header:
    """Return the first row that names every column except the `optional` ones.

    `columns` maps each accepted header name to its column. Raises SourceError, with one of the two hints,
    if no row does, and also if several tabs do or a column is named twice.
    """
    matcher = _get_matcher(tuple(columns.items()))
    required = set(columns.values()).difference(optional)
    headers: list[Header] = []
    best_candidate, best_match_count, exceeds_column_limit = None, 0, False
    for grid in grids:
        title_rows: list[Row] = []
        for row in grid.iter_top_rows():
            names = _extract_names(row)
            is_too_wide = any(row[limits.MAX_COLUMNS :])
            exceeds_column_limit |= is_too_wide
            matches = matcher.match_names(tuple(names))
            match_count = len(required.intersection(matches))
            if match_count > best_match_count or match_count == len(required):
                indexes = {column: index for index, column in enumerate(matches) if column}
                best_candidate, best_match_count = (
                    Header(grid, title_rows.copy(), names, indexes),
                    match_count,
                )
                if match_count == len(required):
                    if is_too_wide:
                        raise limits.build_column_limit_error()
                    _check_duplicate_columns(best_candidate, matches)
                    headers.append(best_candidate)
                    break
            title_rows.append(row)
        if headers and not grid.name:
            break
    if len(headers) > 1:
        message = f"the tabs {_format_names([header.grid.name for header in headers])} each have this header."
        raise SourceError(Diagnostic(message, hint="Save the tab to load as a separate file."))
    if headers:
        return headers[0]
    if exceeds_column_limit:
        raise limits.build_column_limit_error()
    required_names = {column: name for name, column in columns.items() if column in required}
    if best_candidate:
        raise _build_missing_column_error(best_candidate, required_names, missing_column_hint)
    message = (
        f"none of its first {limits.MAX_TITLE_ROWS} rows is a header with "
        f"{_format_names(list(required_names.values()))}."
    )
    raise SourceError(Diagnostic(message, hint=f"Is it a file of this feed? {missing_header_hint.strip()}"))


def assume_header(grids: Iterable[Grid], columns: Mapping[str, str], order: Sequence[str]) -> Header:
    """Assign the columns by position, in `order`, unless the file has a header or field names after all."""
    candidates = list(grids)
    try:
        return find_header(candidates, columns)
    except SourceError:
        if any(grid.first_line == 0 for grid in candidates):
            raise
        cell_counts = [next((len(row) for row in grid.iter_top_rows() if any(row)), 0) for grid in candidates]
    if len(order) not in cell_counts:
        raise SourceError(
            f"its first row has {max(cell_counts, default=0)} cells, but the feed declares no header and "
            f"these {len(order)} columns, in this order: {', '.join(order)}."
        )
    indexes = {column: index for index, column in enumerate(order)}
    return Header(candidates[cell_counts.index(len(order))], [], order, indexes, is_in_file=False)


def _extract_names(row: Row) -> list[str]:
    names = [(cell if type(cell) is str else format_cell(cell)).strip() for cell in row[: limits.MAX_COLUMNS]]
    while names and not names[-1]:
        names.pop()
    return names


def _check_duplicate_columns(header: Header, matches: Sequence[str | None]) -> None:
    for index, column in enumerate(matches):
        if column and (last_index := header.column_indexes[column]) != index:
            first, last = (f"{format_column_letter(n)} ({header.names[n]!r})" for n in (index, last_index))
            message = f"columns {first} and {last} both map to {column}."
            raise SourceError(Diagnostic(message, hint="Rename or remove one."))


def _build_missing_column_error(header: Header, required_names: Mapping[str, str], hint: str) -> SourceError:
    """The unmatched cells go in the hint: in a file without a header, `header` is really a data row."""
    missing_names = [name for column, name in required_names.items() if column not in header.column_indexes]
    matched_indexes = set(header.column_indexes.values())
    if others := [name for index, name in enumerate(header.names) if name and index not in matched_indexes]:
        suggestion = format_suggestion(missing_names[0], others)
        hint = " ".join(filter(None, (f"Its other columns are {_format_names(others)}.", suggestion, hint)))
    row_number = header.grid.first_line + len(header.title_rows)
    subject = f"the header in row {row_number}" if row_number else "its list of fields"
    tab = f" of the tab {header.grid.name!r}" if header.grid.name else ""
    return SourceError(Diagnostic(f"{subject}{tab} lacks {_format_names(missing_names)}.", hint=hint))


def _format_names(names: Sequence[str]) -> str:
    omitted_count = len(names) - _MAX_LISTED_NAMES
    listed = ", ".join(repr(name[:60]) for name in names[:_MAX_LISTED_NAMES])
    return f"{listed} and {omitted_count} more" if omitted_count > 0 else listed
