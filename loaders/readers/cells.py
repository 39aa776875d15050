"""Formats typed cell values as text that parses identically under every `[format]` setting."""

import json
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

_DEFAULT_SERIAL_EPOCH = datetime(1899, 12, 30)
# Years 1927 to 2201. A number outside this range is more likely a year or a typo than a serial date.
_SERIAL_DATE_RANGE = range(10_000, 110_000)
_SECONDS_PER_DAY = 86_400
NUMERIC_TYPES = {"INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64"}
_DATE_TYPES = {"DATE", "DATETIME", "TIMESTAMP"}


class WorkbookNumber(NamedTuple):
    """A number whose meaning depends on its cell format or on its workbook's date system."""

    value: float
    identifier: str | None  # The text that a format such as `000000` displays. Used for STRING columns.
    epoch: datetime = _DEFAULT_SERIAL_EPOCH


class DecimalText(str):
    """The exact digits of a number from a typed file, with `.` as decimal separator. Never a serial date."""


class JsonString(str):
    """A JSON string value, which a JSON column stores in quotes."""


def format_column(cells: Sequence[Any], data_type: str) -> Sequence[str]:
    """Return `cells` as text for a column of the GoogleSQL type `data_type`."""
    if set(map(type, cells)) <= {str}:
        return cells
    return [format_cell(cell, data_type) for cell in cells]


def format_cell(cell: Any, data_type: str = "STRING") -> str:
    """Return `cell` as text for a column of the GoogleSQL type `data_type`. None becomes an empty string."""
    match cell:
        case DecimalText() if data_type in NUMERIC_TYPES and "." in cell and "e" not in cell.lower():
            return f"{cell}E0"
        case JsonString() | bool() if data_type == "JSON":
            return json.dumps(cell, ensure_ascii=False)
        case str():
            return cell
        case None:
            return ""
        case bool():
            return "TRUE" if cell else "FALSE"
        case int() | float() | Decimal():
            return _format_number(cell, data_type, _DEFAULT_SERIAL_EPOCH)
        case WorkbookNumber(value, identifier, epoch):
            return (data_type == "STRING" and identifier) or _format_number(value, data_type, epoch)
        case datetime():
            return _format_datetime(cell, data_type)
        case date() | time():
            return cell.isoformat()
        case dict() | list():
            return json.dumps(cell, ensure_ascii=False, default=_convert_to_json_value)
    return str(cell)


def _convert_to_json_value(value: object) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


def _format_number(number: float | Decimal, data_type: str, epoch: datetime) -> str:
    """Format a spreadsheet number. The suffix `E0` makes SQL read `.` as the decimal separator."""
    # Spreadsheets display 15 significant digits; any further digits are binary rounding error.
    if data_type in NUMERIC_TYPES and isinstance(number, float) and 1e-4 <= abs(number) < 1e14:
        return f"{text}E0" if "." in (text := f"{number:.15g}") else text
    is_binary_fraction = isinstance(number, float) and not number.is_integer()
    decimal = Decimal(f"{number:.15g}" if is_binary_fraction else str(number))
    if not decimal.is_finite():
        return str(number)
    if data_type in _DATE_TYPES and int(decimal) in _SERIAL_DATE_RANGE:
        return _format_datetime(_convert_serial_date(number, epoch), data_type)
    if data_type == "TIME" and 0 <= decimal < 1:
        return _convert_serial_date(number, epoch).time().isoformat()
    if data_type == "STRING" and isinstance(number, float) and abs(number) >= 1e15:
        return f"{number:.14E}"  # The last digits are lost. SQL rejects a key in this notation.
    if decimal == decimal.to_integral_value():
        return str(int(decimal))
    return f"{decimal:f}E0" if data_type in NUMERIC_TYPES else f"{decimal:f}"


def _convert_serial_date(days: float | Decimal, epoch: datetime) -> datetime:
    return epoch + timedelta(seconds=round(days * _SECONDS_PER_DAY))


def _format_datetime(value: datetime, data_type: str) -> str:
    if value.tzinfo is None and value.time() == time() and data_type not in ("DATETIME", "TIMESTAMP"):
        return value.date().isoformat()
    return value.isoformat(" ")
