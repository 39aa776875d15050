"""The DuckDB storage type of each GoogleSQL type, and conversions between Python values and DuckDB.

Python values are as in `Parameter`: a STRUCT is a tuple, an ARRAY is a list or None, a TIMESTAMP is an aware
datetime, NUMERIC and BIGNUMERIC are Decimals, JSON and INTERVAL are strings, and a RANGE is a dict with the
keys "start" and "end".
"""

import json
import re
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from data_ocean.errors import UnsupportedError
from data_ocean.googlesql.types import RANGE_BOUND_TYPES, Type

NUMERIC_STORAGE_TYPE = "DECIMAL(38,9)"
_STORAGE_TYPES = {
    "BOOL": "BOOLEAN",
    "INT64": "BIGINT",
    "FLOAT64": "DOUBLE",
    "NUMERIC": NUMERIC_STORAGE_TYPE,
    "BIGNUMERIC": "VARCHAR",  # Exceeds DuckDB's DECIMAL precision. Stored as by `format_decimal`.
    "STRING": "VARCHAR",
    "BYTES": "BLOB",
    "JSON": "VARCHAR",
    "INTERVAL": "VARCHAR",  # Canonical text, because DuckDB returns a month to Python as 30 days.
    **dict.fromkeys(map(str, RANGE_BOUND_TYPES), "VARCHAR"),  # As by `format_range`.
    "DATE": "DATE",
    "TIME": "TIME",
    "DATETIME": "TIMESTAMP",
    "TIMESTAMP": "TIMESTAMP",  # In UTC.
}
_WIDE_DECIMAL_CONTEXT = Context(prec=200, rounding=ROUND_HALF_UP)
_MAX_INLINE_ARRAY_LENGTH = 8  # DuckDB parses a longer array much faster from one JSON string.


def quote_duckdb_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_duckdb_string(value: str) -> str:
    literal = "'" + value.replace("'", "''") + "'"
    return "(" + literal.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else literal


def format_decimal(number: Decimal) -> str:
    """Format `number` without an exponent or trailing zeros."""
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def round_to_decimal_type(number: Any, type_name: str) -> Decimal:
    """Round `number` to the scale of NUMERIC or BIGNUMERIC. Raises ArithmeticError on overflow."""
    scale, limit = (
        (9, Decimal(10**29)) if type_name == "NUMERIC" else (38, _WIDE_DECIMAL_CONTEXT.scaleb(2**255, -38))
    )
    rounded = _WIDE_DECIMAL_CONTEXT.quantize(Decimal(number), Decimal(1).scaleb(-scale))
    if rounded.copy_abs() >= limit:
        raise OverflowError(type_name)
    return rounded


def get_storage_type(data_type: Type) -> str:
    """Return the DuckDB type. STRUCT fields are f0, f1, ..., since their names can be missing or equal."""
    if data_type.name == "ARRAY" and data_type.element:
        return f"{get_storage_type(data_type.element)}[]"
    if data_type.name == "STRUCT":
        fields = (f"f{index} {get_storage_type(field)}" for index, (_, field) in enumerate(data_type.fields))
        return f"STRUCT({', '.join(fields) or 'f0 BOOLEAN'})"
    if data_type.name not in _STORAGE_TYPES:
        raise UnsupportedError.for_feature(f"the type {data_type.name}")
    return _STORAGE_TYPES[data_type.name]


def build_struct_sql(fields: list[str]) -> str:
    """Return a STRUCT constructor for the SQL in `fields`. An empty STRUCT gets one dummy field."""
    return "{" + ", ".join(f"f{index}: {field}" for index, field in enumerate(fields or ["TRUE"])) + "}"


def to_duckdb(value: Any, data_type: Type) -> str:
    """Return `value` as a typed DuckDB literal."""
    if value is None:
        return f"NULL::{get_storage_type(data_type)}"
    if data_type.element:
        scalar_count = len(value) * max(len(data_type.element.fields), 1)
        if scalar_count > _MAX_INLINE_ARRAY_LENGTH and not re.search("BYTES|JSON", str(data_type)):
            json_text = json.dumps(_to_json_value(value, data_type))
            return f"{quote_duckdb_string(json_text)}::JSON::{get_storage_type(data_type)}"
        elements = ", ".join(to_duckdb(element, data_type.element) for element in value)
        return f"[{elements}]::{get_storage_type(data_type)}"
    match data_type.name:
        case "STRUCT":
            return build_struct_sql(
                [
                    to_duckdb(item, field_type)
                    for item, (_, field_type) in zip(value, data_type.fields, strict=True)
                ]
            )
        case "BOOL":
            return "TRUE" if value else "FALSE"
        case "STRING" | "JSON" | "INTERVAL":
            return quote_duckdb_string(value)
        case "BYTES":
            return f"unhex('{value.hex()}')"
    return f"{quote_duckdb_string(_format_scalar(value, data_type))}::{get_storage_type(data_type)}"


def _format_scalar(value: Any, data_type: Type) -> str:
    if data_type in RANGE_BOUND_TYPES:
        return format_range(value)
    if data_type.name in ("NUMERIC", "BIGNUMERIC"):
        return format_decimal(Decimal(value))
    if data_type.name == "TIMESTAMP" and value.tzinfo:
        return str(value.astimezone(UTC).replace(tzinfo=None))
    return str(value)


def _to_json_value(value: Any, data_type: Type) -> object:
    if value is None:
        return None
    if data_type.element:
        return [_to_json_value(item, data_type.element) for item in value]
    if data_type.name == "STRUCT":
        fields = enumerate(zip(value, data_type.fields, strict=True))
        return {
            f"f{index}": _to_json_value(item, field_type) for index, (item, (_, field_type)) in fields
        } or {"f0": True}
    return _format_scalar(value, data_type)


def to_client_interval(value: str) -> Any:
    """Convert the canonical text of an INTERVAL to the `relativedelta` that Google's client returns."""
    from dateutil.relativedelta import relativedelta

    calendar, days, time_text = value.split()
    years, months = map(int, calendar.lstrip("-").split("-"))
    hours, minutes, seconds, micros = map(int, re.split("[:.]", f"{time_text.lstrip('-')}.0")[:4])
    micros *= 1000 if time_text[-4] == "." else 1
    calendar_part = relativedelta(years=years, months=months)
    time_part = relativedelta(hours=hours, minutes=minutes, seconds=seconds, microseconds=micros)
    return (
        (-calendar_part if calendar[0] == "-" else calendar_part)
        + (-time_part if time_text[0] == "-" else time_part)
        + relativedelta(days=int(days))
    )


def from_duckdb(value: Any, data_type: Type) -> Any:
    """Convert a value that DuckDB returned to the Python representation of `data_type`."""
    if value is None:
        return None
    if data_type.element:
        return [from_duckdb(item, data_type.element) for item in value]
    match data_type.name:
        case "STRUCT":
            return tuple(
                from_duckdb(value[f"f{index}"], field_type)
                for index, (_, field_type) in enumerate(data_type.fields)
            )
        case "NUMERIC" | "BIGNUMERIC":
            return Decimal(format_decimal(Decimal(value)))
        case "TIMESTAMP":
            return value.replace(tzinfo=UTC)
        case "RANGE<DATE>" | "RANGE<DATETIME>" | "RANGE<TIMESTAMP>":
            return parse_range(value, data_type)
    return value


def format_range(value: dict[str, Any]) -> str:
    """Return the stored text of a RANGE, such as `[2024-01-01, infinity)`. It sorts as the range does."""

    def format_bound(bound: date | None, infinity: str) -> str:
        if isinstance(bound, datetime):  # As DuckDB casts it: in UTC, and without trailing zeros.
            naive = bound.astimezone(UTC).replace(tzinfo=None) if bound.tzinfo else bound
            return naive.isoformat(" ", "microseconds").rstrip("0").rstrip(".")
        return str(bound or infinity)

    return f"[{format_bound(value['start'], '-infinity')}, {format_bound(value['end'], 'infinity')})"


def parse_range(text: str, range_type: Type) -> dict[str, Any]:
    """Parse the result of `format_range`. An unbounded end is None."""
    bound_type = RANGE_BOUND_TYPES[range_type]
    parse_bound = date.fromisoformat if bound_type.name == "DATE" else datetime.fromisoformat
    return {
        key: None if "infinity" in bound else from_duckdb(parse_bound(bound), bound_type)
        for key, bound in zip(("start", "end"), text[1:-1].split(", "), strict=True)
    }
