"""Reads newline-delimited JSON: one object on each line, whose keys are the column names."""

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, BinaryIO, NamedTuple

from loaders import limits
from loaders.errors import TruncatedFileError
from loaders.readers.cells import DecimalText, JsonString
from loaders.readers.grid import Block, CellGrid, Row, transpose_rows
from loaders.readers.options import ReadOptions
from loaders.readers.text import read_text

_MAX_EXCERPT_LENGTH = 500


class _Record(NamedTuple):
    line_number: int
    fields: dict[str, Any]
    error: str = ""


class JsonLinesGrid(CellGrid):
    """Reads the file twice. The first pass collects the keys, because writers omit null values."""

    def __init__(self, file: BinaryIO, options: ReadOptions) -> None:
        self._file, self._options = file, options
        self._keys: dict[str, None] = {}
        first_rows: list[_Record] = []
        for records in self._iter_record_chunks():
            first_rows += records[: limits.MAX_TITLE_ROWS - len(first_rows)]
            for record in records:
                self._keys.update(dict.fromkeys(record.fields))
            if len(self._keys) > limits.MAX_COLUMNS:
                raise limits.build_column_limit_error()
        super().__init__([list(self._keys), *map(self._build_row, first_rows)], first_line=0)

    def iter_blocks(self, skip: int, header: Sequence[str]) -> Iterator[Block]:
        for records in self._iter_record_chunks():
            yield Block(
                [record.line_number for record in records],
                transpose_rows(list(map(self._build_row, records)), len(header)),
                [record.error for record in records],
            )

    def _build_row(self, record: _Record) -> Row:
        return [_convert_value(record.fields.get(key)) for key in self._keys]

    def _iter_record_chunks(self) -> Iterator[list[_Record]]:
        first_line_number = 1
        for chunk in read_text(self._file, self._options):
            lines = chunk.replace("\r\n", "\n").replace("\r", "\n").split("\n")
            numbered_lines = enumerate(lines, first_line_number)
            records = [_parse_record(line, number) for number, line in numbered_lines if line.strip()]
            if lines[-1].strip() and records[-1].error:
                raise TruncatedFileError(records[-1].line_number, "it is not a valid JSON object")
            first_line_number += len(lines) - 1
            yield records


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


_DECODER = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_build_object)


def _parse_record(line: str, line_number: int) -> _Record:
    try:
        fields = _DECODER.decode(line)
    except (ValueError, ArithmeticError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else str(error)
        return _Record(line_number, {}, f"is not valid JSON ({reason}): {line[:_MAX_EXCERPT_LENGTH]}")
    if not isinstance(fields, dict):
        return _Record(line_number, {}, f"is not a JSON object: {line[:_MAX_EXCERPT_LENGTH]}")
    return _Record(line_number, fields)


def _convert_value(value: Any) -> Any:
    if type(value) is str:
        return JsonString(value)
    return DecimalText(value) if type(value) in (int, Decimal) else value
