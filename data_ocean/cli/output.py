"""Prints rows as an aligned table, CSV or JSON."""

import csv
import json
import math
import re
import sys
from base64 import b64encode
from collections.abc import Callable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

import click

from data_ocean.cli.terminal import escape_control_characters

Rows = Sequence[Sequence[Any]]

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
# Where the list separator is a semicolon, Excel starts a cell there, and a row at a quoted line break.
_INNER_FORMULA = re.compile(r"""(?<=[;\r\n])(?="?(?:[=@]|[-+][^\s;(|]{0,200}[(|]))""")


def to_json_value(value: Any) -> Any:
    """Return a JSON-serializable form of `value`. Decimals become strings, so no precision is lost."""
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case None | str() | int() | float():
            return value
        case Decimal():
            digits = f"{value:f}"
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
        case date() | time():
            return value.isoformat()
        case bytes():
            return b64encode(value).decode()
        case dict():
            return {key: to_json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [to_json_value(item) for item in value]
    return _format_iso_duration(value) if hasattr(value, "months") else str(value)


def _format_iso_duration(interval: Any) -> str:
    seconds = to_json_value(interval.seconds + Decimal(interval.microseconds).scaleb(-6))
    return (
        f"P{interval.years}Y{interval.months}M{interval.days}DT{interval.hours}H{interval.minutes}M{seconds}S"
    )


def _format_value(value: Any) -> str:
    value = to_json_value(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _escape_for_terminal(text: str) -> str:
    """Escape control characters if stdout is a terminal. Piped output is unchanged."""
    return escape_control_characters(text, lines=True) if sys.stdout.isatty() else text


def _print_json(columns: Sequence[str], rows: Rows) -> None:
    records = (
        json.dumps(dict(zip(columns, map(to_json_value, row), strict=True)), ensure_ascii=False)
        for row in rows
    )
    click.echo(_escape_for_terminal("[\n  " + ",\n  ".join(records) + "\n]") if rows else "[]")


def _format_csv_cell(value: Any) -> str:
    """Return `value` as text, with an apostrophe wherever a spreadsheet would start a formula."""
    text = "" if value is None else _format_value(value)
    text = _INNER_FORMULA.sub("'", text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _print_csv(columns: Sequence[str], rows: Rows) -> None:
    lines = _UnixLines()
    if columns:
        csv.writer(lines).writerows(map(_format_csv_cell, row) for row in (columns, *rows))
    click.echo(
        _escape_for_terminal("".join(lines)), nl=False, color=True
    )  # Otherwise click strips ANSI codes in cells.


class _UnixLines(list[str]):
    """Converts CRLF row endings to LF. Before Python 3.13, `csv` only quotes CR if the terminator has one."""

    def write(self, line: str) -> None:
        self.append(f"{line[:-2]}\n")


def _measure_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _print_table(columns: Sequence[str], rows: Rows) -> None:
    if not columns:
        return
    padded = []
    for name, *values in zip(columns, *rows, strict=True):
        cells = [
            escape_control_characters(_format_value(value)) if value is not None else "NULL"
            for value in (name, *values)
        ]
        width = max(map(_measure_width, cells))
        cells.insert(1, "-" * width)
        is_number = any(type(value) in (int, float, Decimal) for value in values)
        pad = str.rjust if is_number else str.ljust
        padded.append([pad(cell, width + len(cell) - _measure_width(cell)) for cell in cells])
    header, *lines = ("  ".join(cells).rstrip() for cells in zip(*padded, strict=True))
    click.echo("\n".join([click.style(header, bold=True), *lines]))


_PRINTERS: dict[str, Callable[[Sequence[str], Rows], None]] = {
    "table": _print_table,
    "csv": _print_csv,
    "json": _print_json,
}

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(list(_PRINTERS)),
    default="table",
    show_default=True,
    help="The output format.",
)


def print_rows(columns: Sequence[str], rows: Rows, output_format: str = "table") -> None:
    _PRINTERS[output_format](columns, rows)
