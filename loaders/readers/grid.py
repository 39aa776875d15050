"""The interface of all readers: a `Grid` yields `Block`s of rows with their source line numbers."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple, Protocol

from loaders import limits

MAX_BLOCK_ROWS = 5_000
MAX_BLOCK_CELLS = 200_000

Row = Sequence[Any]


class UnparsedRows(Sequence[Sequence[str]]):
    """The columns of delimited text, split into cells only when a column is accessed.

    Every row of `text` has `column_count` unquoted cells, ends in a line feed, and is a data row.
    """

    def __init__(self, text: str, delimiter: str, column_count: int) -> None:
        self.text, self.delimiter, self._column_count = text, delimiter, column_count
        self._cells: list[str] = []

    def __len__(self) -> int:
        return self._column_count

    def __getitem__(self, index: Any) -> Any:
        self._cells = self._cells or self.text.replace("\n", self.delimiter).split(self.delimiter)
        selection = range(self._column_count)[index]
        if isinstance(selection, range):
            return [self[column_index] for column_index in selection]
        return self._cells[selection : -1 : self._column_count]


class SuffixedColumn(Sequence[str]):
    """A column whose cells all end in `suffix`. It is written without concatenating each cell.

    Neither `cells` nor `suffix` may contain a character that needs quotes in CSV.
    """

    def __init__(self, cells: Sequence[str], suffix: str) -> None:
        self.cells, self.suffix = cells, suffix

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return SuffixedColumn(self.cells[index], self.suffix)
        return self.cells[index] + self.suffix


class Block(NamedTuple):
    """Consecutive rows, stored by column so that they are processed without a Python loop over cells."""

    line_numbers: Sequence[int]  # Of each row, as the user sees them in the source.
    columns: Sequence[Sequence[Any]]
    errors: Sequence[str] | None = None  # For each row, the reason for SQL to reject it, or "".
    misaligned_lines: Collection[int] = ()  # Lines whose values may be in the wrong columns.

    def select_columns(self, indexes: Sequence[int]) -> "Block":
        if list(indexes) == list(range(len(self.columns))):
            return self
        return self._replace(columns=[self.columns[index] for index in indexes])

    def select_rows(self, indexes: Sequence[int]) -> "Block":
        return self._replace(
            line_numbers=[self.line_numbers[index] for index in indexes],
            columns=[[cells[index] for index in indexes] for cells in self.columns],
            errors=self.errors and [self.errors[index] for index in indexes],
        )


class Grid(Protocol):
    """One interpretation of a file as a table: a workbook's tab, or text split on one delimiter."""

    name: str  # The tab's name; empty for other formats.
    delimiter: str  # Empty unless the file is delimited text.
    first_line: int  # The line number of the first row. 0 if that row holds field names, as in Parquet.

    def iter_top_rows(self) -> Iterator[Row]:
        """Yield the first rows, which are searched for the header. May be called repeatedly."""

    def iter_blocks(self, skip: int, header: Sequence[str]) -> Iterator[Block]:
        """Yield the rows after the first `skip`, with at least the columns of `header`. Call it only once."""


class CellGrid:
    """A grid whose cells are already separated and may be typed: a tab, or records."""

    delimiter = ""

    def __init__(self, rows: Iterable[Row], name: str = "", first_line: int = 1) -> None:
        self.name, self.first_line = name, first_line
        self._remaining_rows = iter(rows)
        self._top_rows = list(islice(self._remaining_rows, limits.MAX_TITLE_ROWS + 1))

    def iter_top_rows(self) -> Iterator[Row]:
        return iter(self._top_rows)

    def iter_blocks(self, skip: int, header: Sequence[str]) -> Iterator[Block]:
        remaining_rows = chain(self._top_rows[skip:], self._remaining_rows)
        line_number, row_count = self.first_line + skip, self._get_block_row_count(len(header))
        while rows := list(islice(remaining_rows, row_count)):
            yield Block(range(line_number, line_number + len(rows)), transpose_rows(rows, len(header)))
            line_number += len(rows)

    def _get_block_row_count(self, column_count: int) -> int:
        return min(MAX_BLOCK_ROWS, MAX_BLOCK_CELLS // max(column_count, 1))


def transpose_rows(rows: Sequence[Row], min_column_count: int) -> list[Sequence[Any]]:
    """Return the columns of `rows`, at least `min_column_count`. Short rows are padded with ""."""
    columns: list[Sequence[Any]] = list(zip_longest(*rows, fillvalue=""))
    return columns + [[""] * len(rows)] * (min_column_count - len(columns))


def format_column_letter(index: int) -> str:
    """Return the spreadsheet name of a column: A for 0, AA for 26."""
    quotient, remainder = divmod(index, 26)
    return (format_column_letter(quotient - 1) if quotient else "") + chr(ord("A") + remainder)


def parse_column_letter(letters: str) -> int:
    """Return the index of a spreadsheet column: 0 for A, 26 for AA."""
    return sum(26**power * (ord(letter) - ord("A") + 1) for power, letter in enumerate(reversed(letters))) - 1
