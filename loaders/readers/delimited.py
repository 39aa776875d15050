"""Reads delimited text: CSV with commas, semicolons, tabs or pipes."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cache
from io import StringIO
from itertools import chain, islice
from typing import Any, NamedTuple

from data_ocean.errors import Diagnostic
from loaders import limits
from loaders.errors import SourceError, TruncatedFileError
from loaders.readers.data_rows import CLOSING_FENCE, ROW_COUNT_FOOTER, TOTAL_LABELS
from loaders.readers.grid import Block, Row, UnparsedRows, transpose_rows
from loaders.readers.options import ReadOptions
from loaders.readers.truncation import COMPARED_ROW_COUNT, find_truncation_evidence

DEFAULT_DELIMITERS = ",;\t|"

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|.+")
_UNQUOTED_DECIMAL_COMMA = re.compile(r"(?:^|,) ?-?(?:0|[1-9]\d*),\d{1,3}(?:\.\d+)? ?%?,")
_EXCEL_DELIMITER_LINE = re.compile(r'"?sep=([^"\r\n])"?\r?\n', re.IGNORECASE)
_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # Exports write ="000417" so that Excel keeps the zeros.
_QUOTE_HINT = 'write a quote inside a cell as "", or set format.escape'
_MAX_EXCERPT_LENGTH = 500

csv.field_size_limit(limits.MAX_CELL_CHARACTERS)


class _HeaderShape(NamedTuple):
    named_count: int  # Cells up to the last one that is not empty.
    padded_count: int  # All cells.


class TextGrid:
    """Text split on one delimiter. The grids of a file share `remaining_chunks`, so only one can be read."""

    name = ""

    def __init__(
        self,
        first_chunk: str,
        remaining_chunks: Iterator[str],
        delimiter: str,
        first_line: int,
        options: ReadOptions,
    ) -> None:
        self.delimiter, self.first_line = delimiter, first_line
        self._first_chunk, self._remaining_chunks, self._options = first_chunk, remaining_chunks, options
        self._previous_block = Block([], [])

    def iter_top_rows(self) -> Iterator[Row]:
        reader = self._create_reader(_iter_lines(self._first_chunk), strict=False)
        try:
            yield from islice(reader, limits.MAX_TITLE_ROWS + 1)
        except csv.Error:
            raise limits.build_cell_length_error(self.first_line + reader.line_num - 1) from None

    def iter_blocks(self, skip: int, header: Sequence[str]) -> Iterator[Block]:
        reader = self._create_reader(_iter_lines(self._first_chunk), strict=False)
        named_count = max((index + 1 for index, name in enumerate(header) if name), default=0)
        shape = _HeaderShape(named_count, [len(header), *map(len, islice(reader, skip))][-1])
        data_offset = sum(map(len, islice(_iter_lines(self._first_chunk), reader.line_num)))
        line_number, unread_text = self.first_line + reader.line_num, self._first_chunk[data_offset:]
        while text := unread_text or next(self._remaining_chunks, ""):
            if block := self._wrap_simple_chunk(text, line_number, header):
                line_number, unread_text = line_number + len(block.line_numbers), ""
            else:
                block, line_number, unread_text = self._parse_chunk(text, line_number, shape)
            if len(block.line_numbers) >= min(len(self._previous_block.line_numbers), COMPARED_ROW_COUNT):
                self._previous_block = block
            yield block

    def _create_reader(self, lines: Iterator[str], *, strict: bool) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            escapechar=self._options.escape,
            skipinitialspace=self.delimiter != " ",
            strict=strict,
        )

    def _wrap_simple_chunk(self, text: str, line_number: int, header: Sequence[str]) -> Block | None:
        """Return `text` as a block without parsing it, or None unless all its rows are simple data rows.

        This is several times faster than `_parse_chunk`, and applies to most machine-written files.
        """
        delimiter, column_count = self.delimiter, len(header)
        if (
            '"' in text
            or (self._options.escape or '"') in text
            or self._options.is_masked
            or len(text) > limits.MAX_CELL_CHARACTERS
            or not (text.endswith("\n") and header[0] and header[-1] and delimiter.isascii())
        ):
            return None
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        separators = text.encode().translate(None, _get_other_bytes(f"{delimiter}\r\n"))
        row_count, row_separators = len(separators) // column_count, delimiter * (column_count - 1) + "\n"
        if separators != row_separators.encode() * row_count or row_separators in text:
            return None
        if _compile_non_data_pattern(delimiter, header[0]).search(f"\n{text}"):
            return None
        return Block(range(line_number, line_number + row_count), UnparsedRows(text, delimiter, column_count))

    def _parse_chunk(self, text: str, line_number: int, shape: _HeaderShape) -> tuple[Block, int, str]:
        """Parse the rows that start in `text`.

        Returns them, the next line number, and the unread text of any later chunk that the last row entered.
        """
        lines = StringIO(text, newline="").readlines()
        chunk_line_count, start = len(lines), 0

        def iter_continuation_lines() -> Iterator[str]:
            character_count = 0
            for chunk in self._remaining_chunks:
                subject = f"the row that starts on line {line_number + start}"
                limits.check_size(character_count, limits.MAX_LINE_BYTES, subject)
                character_count += len(chunk)
                lines.extend(chunk_lines := StringIO(chunk, newline="").readlines())
                yield from chunk_lines

        reader = self._create_reader(chain(lines.copy(), iter_continuation_lines()), strict=True)
        options, column_count = self._options, shape.named_count
        has_formulas = '="' in text and not options.is_verbatim
        inspects_every_row = options.is_masked or options.escape or not text.endswith(("\n", "\r"))
        rows: list[list[str]] = []
        line_numbers, errors, misaligned_lines = [], {}, set()
        while (start := reader.line_num) < chunk_line_count:
            row_line_number = line_number + start
            try:
                row = next(reader)
            except csv.Error as error:
                row_lines = lines[start : reader.line_num]
                row, errors[len(rows)] = self._parse_malformed_row(row_lines, row_line_number, error)
            if not row:
                continue
            if inspects_every_row or len(row) > column_count or reader.line_num > start + 1:
                row_lines = lines[start : reader.line_num]
                if reason := self._validate_row(row, row_lines, row_line_number, shape):
                    errors[len(rows)] = reason
                if options.is_masked and self._may_be_misaligned(row, "".join(row_lines), shape):
                    misaligned_lines.add(row_line_number)
                del row[column_count:]
            rows.append(list(map(_unwrap_text_formula, row)) if has_formulas else row)
            line_numbers.append(row_line_number)
        row_errors = [errors.get(index, "") for index in range(len(rows))] if errors else None
        block = Block(line_numbers, transpose_rows(rows, column_count), row_errors, misaligned_lines)
        return block, line_number + start, "".join(lines[start:])

    def _validate_row(self, row: list[str], lines: list[str], line_number: int, shape: _HeaderShape) -> str:
        """Return the reason to reject `row`, or "". Raises SourceError if it invalidates the whole file."""
        if not lines[-1].endswith(("\n", "\r")):
            self._check_last_row(row, lines[-1], line_number, shape)
        if len(lines) > 1 and not self._options.is_verbatim and self._is_merge_of_rows(lines, shape):
            message = (
                f"line {line_number} opens a quote that line {line_number + len(lines) - 1} closes, "
                "and the cell between them contains what looks like whole rows."
            )
            raise SourceError(Diagnostic(message, hint=f"If those quotes are data, {_QUOTE_HINT}."))
        text = "".join(lines).rstrip("\r\n")
        extra_count = len(row) - shape.padded_count
        if "".join(row[shape.named_count :]).strip() or (
            extra_count > 0 and self._has_split_value(text, extra_count)
        ):
            return (
                f"has {len(row)} cells under a header of {shape.named_count}; "
                f"a value with {self.delimiter!r} in it needs quotes: {text[:_MAX_EXCERPT_LENGTH]}"
            )
        if (escape := self._options.escape) and escape in text:
            escaped_characters = re.findall(f"{re.escape(escape)}(.)", text, re.DOTALL)
            if not set(escaped_characters) <= {escape, self.delimiter, '"', "\r", "\n"}:
                return f"has a {escape} (format.escape) that is not doubled: {text[:_MAX_EXCERPT_LENGTH]}"
        return ""

    def _check_last_row(self, row: list[str], line: str, line_number: int, shape: _HeaderShape) -> None:
        """Raise TruncatedFileError if `row`, which ends the file without a line break, is incomplete."""
        text = line.rstrip(self.delimiter).strip()
        if line.isspace() or ROW_COUNT_FOOTER.fullmatch(text) or CLOSING_FENCE.fullmatch(text):
            return
        if len(row) < shape.named_count:
            raise TruncatedFileError(line_number, f"it has {len(row)} of {shape.named_count} cells")
        if len(row) > shape.named_count or line.endswith('"') or self._options.is_verbatim:
            return
        if self._previous_block.line_numbers and any(row):
            previous_cells = self._previous_block.columns[shape.named_count - 1][-COMPARED_ROW_COUNT:]
            if evidence := find_truncation_evidence(row[-1], previous_cells):
                raise TruncatedFileError(line_number, evidence)

    def _is_merge_of_rows(self, lines: list[str], shape: _HeaderShape) -> bool:
        """Return whether `lines`, which quotes joined into one row, are each a row of their own."""
        if any(line.count(self.delimiter) + 1 not in shape for line in lines) or shape.named_count < 2:
            return False
        first_cells = (
            line.replace('"', "").lstrip(self.delimiter).split(self.delimiter)[0] for line in lines
        )
        patterns = {re.sub(r"\d+", "0", re.sub(r"[^\W\d]+(?: [^\W\d]+)*", "a", cell)) for cell in first_cells}
        is_prose = any(f"{self.delimiter} " in line for line in lines)
        return len(patterns) == 1 and not is_prose

    def _has_split_value(self, text: str, extra_count: int) -> bool:
        """Return whether a value such as `12,5` or `Acme, Inc` caused the row's extra empty cells."""
        unquoted_text = _remove_quoted_text(text)
        if self.delimiter == "," and _UNQUOTED_DECIMAL_COMMA.search(unquoted_text):
            return True
        return 0 < unquoted_text.rstrip().count(f"{self.delimiter} ") <= extra_count

    def _may_be_misaligned(self, row: list[str], text: str, shape: _HeaderShape) -> bool:
        """Return whether `row` has the wrong cell count, or a space after only some of its delimiters."""
        unquoted_text = _remove_quoted_text(text)
        spaced_count = unquoted_text.count(f"{self.delimiter} ")
        is_partly_spaced = 0 < spaced_count < unquoted_text.count(self.delimiter)
        return is_partly_spaced or not shape.named_count <= len(row) <= shape.padded_count

    def _parse_malformed_row(
        self, lines: list[str], line_number: int, error: csv.Error
    ) -> tuple[list[str], str]:
        """Parse a row with invalid quoting leniently, and return it with the reason to reject it, or "".

        Raises SourceError if the quotes make the end of the row ambiguous.
        """
        if "field limit" in str(error):
            raise limits.build_cell_length_error(line_number)
        if len(lines) > 1 or "end of data" in str(error):
            message = f"line {line_number} opens a quote that is not closed at the end of its cell."
            raise SourceError(Diagnostic(message, hint=f"Close it, and {_QUOTE_HINT}."))
        row = next(self._create_reader(iter(lines), strict=False))
        trimmed_line = self.delimiter.join(cell.strip() for cell in lines[0].split(self.delimiter))
        try:
            next(self._create_reader(iter([trimmed_line]), strict=True))
        except csv.Error:
            return row, f"has text after a closing quote; {_QUOTE_HINT}: {trimmed_line[:_MAX_EXCERPT_LENGTH]}"
        return row, ""


def build_text_grids(
    first_chunk: str, remaining_chunks: Iterator[str], options: ReadOptions
) -> list[TextGrid]:
    """Return one grid for each candidate delimiter, or none if the file is blank."""
    delimiter, first_line = options.delimiter or "", 1
    # Excel obeys and hides a first line `sep=;`, so cell B1 is on the line below it.
    if match := _EXCEL_DELIMITER_LINE.match(first_chunk):
        first_chunk, delimiter, first_line = first_chunk[match.end() :], match[1], 2
    while not first_chunk or first_chunk.isspace():
        if not (chunk := next(remaining_chunks, "")):
            return []
        first_chunk += chunk
        limits.check_size(len(first_chunk), limits.MAX_LINE_BYTES, "the blank text at its start")
    candidates = [
        candidate
        for candidate in dict.fromkeys(delimiter + DEFAULT_DELIMITERS)
        if candidate != options.escape
    ]
    return [
        TextGrid(first_chunk, remaining_chunks, candidate, first_line, options) for candidate in candidates
    ]


def _iter_lines(text: str) -> Iterator[str]:
    """Split `text` lazily, because the header is usually among the first lines."""
    return (match[0] for match in _LINE.finditer(text))


def _remove_quoted_text(text: str) -> str:
    return "".join(text.split('"')[::2])


def _unwrap_text_formula(cell: str) -> str:
    return match[1] if (match := _TEXT_FORMULA.fullmatch(cell)) else cell


@cache
def _get_other_bytes(characters: str) -> bytes:
    return bytes(set(range(256)).difference(characters.encode()))


@cache
def _compile_non_data_pattern(delimiter: str, first_header: str) -> re.Pattern[str]:
    """Return a pattern for the start of a line that may be blank, a rule, a total or a repeated header."""
    prefixes = [*TOTAL_LABELS, "--", delimiter, first_header]
    # Testing the first character alone makes the search faster.
    first_characters = re.escape("".join(prefix[0] for prefix in prefixes))
    return re.compile(
        rf"\n(?=[\s{first_characters}])(?:\s|{'|'.join(map(re.escape, prefixes))})", re.IGNORECASE
    )
