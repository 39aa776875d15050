"""Converts the rows of a test case to typed values, and compares them with a query result."""

import json
from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from data_ocean.cli.output import to_json_value
from data_ocean.errors import ConfigError, Diagnostic, format_suggestion
from data_ocean.googlesql.types import Type
from deployer.testing.cases import Row
from warehouse.interface import Result

_MAX_DIFF_ROWS = 20


def parse_timestamp(text: str) -> datetime:
    """Parse an ISO 8601 time, which is in UTC unless it has an offset. Raises ValueError."""
    value = datetime.fromisoformat(text.removesuffix("UTC").strip())
    return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


_PARSERS_BY_TYPE: dict[str, Callable[[str], Any]] = {
    "STRING": str,
    "BYTES": b64decode,
    "BOOL": lambda text: {"true": True, "false": False}[text.lower()],
    "INT64": int,
    "FLOAT64": float,
    "NUMERIC": Decimal,
    "BIGNUMERIC": Decimal,
    "DATE": date.fromisoformat,
    "TIME": time.fromisoformat,
    "DATETIME": datetime.fromisoformat,
    "TIMESTAMP": parse_timestamp,
    "JSON": json.loads,
}


def resolve_columns(rows: Sequence[Row], schema: Mapping[str, Type]) -> dict[str, Type]:
    """Return the type of each column that occurs in `rows`. Raises ConfigError if `schema` lacks one."""
    types_by_lowercase = {name.lower(): data_type for name, data_type in schema.items()}
    names = dict.fromkeys(name for row in rows for name in row)
    for name in names:
        if name.lower() not in types_by_lowercase:
            hint = format_suggestion(name, schema) or f"The columns are: {', '.join(schema)}."
            raise ConfigError(Diagnostic(f"unknown column {name}.", hint=hint))
    return {name: types_by_lowercase[name.lower()] for name in names}


def convert_rows(rows: Sequence[Row], columns: Mapping[str, Type]) -> list[tuple[Any, ...]]:
    """Return `rows` as tuples of typed values. An omitted value is NULL, and an invalid one a ConfigError."""
    return [
        tuple(_convert_value(row.get(name), data_type, name) for name, data_type in columns.items())
        for row in rows
    ]


def diff_rows(expected_rows: Sequence[Row], result: Result) -> list[str]:
    """Compare the rows as multisets, on the columns of `expected_rows`. Return the diff's lines, if any."""
    schema = dict(zip(result.columns, result.types, strict=True))
    columns = resolve_columns(expected_rows, schema) or schema
    indexes = [[name.lower() for name in result.columns].index(name.lower()) for name in columns]
    expected = Counter(
        tuple(map(_format_value, row, columns.values())) for row in convert_rows(expected_rows, columns)
    )
    actual = Counter(
        tuple(_format_value(row[index], result.types[index]) for index in indexes) for row in result.rows
    )
    differences = [(row, "-") for row in (expected - actual).elements()]
    differences += [(row, "+") for row in (actual - expected).elements()]
    if not differences:
        return []
    table = [(tuple(columns), " "), *sorted(differences)[:_MAX_DIFF_ROWS]]
    widths = [max(len(row[index]) for row, _ in table) for index in range(len(columns))]
    lines = [f"{sign} {'  '.join(map(str.ljust, row, widths))}".rstrip() for row, sign in table]
    omitted_count = len(differences) - _MAX_DIFF_ROWS
    omitted = f"; {omitted_count:,} more differ" if omitted_count > 0 else ""
    return [*lines, f"(- expected, + actual; {(expected & actual).total():,} match{omitted})"]


def _convert_value(value: Any, data_type: Type, column_name: str) -> Any:
    if value is None:
        return [] if data_type.element else None
    if data_type.element and isinstance(value, list):
        return [_convert_value(element, data_type.element, column_name) for element in value]
    if data_type.fields and isinstance(value, dict):
        resolve_columns([value], dict(data_type.fields))
        return convert_rows([value], dict(data_type.fields))[0]
    if isinstance(value, str):
        with suppress(ValueError, ArithmeticError, KeyError):
            return _PARSERS_BY_TYPE[data_type.name](value)
    raise ConfigError(f"{value!r} is not a valid {data_type} for the column {column_name}.")


def _format_value(value: Any, data_type: Type) -> str:
    """Return a canonical text for comparison. FLOAT64 values are rounded to 11 significant digits."""
    if value is None:
        return "NULL"
    if data_type.element:
        return f"[{', '.join(_format_value(element, data_type.element) for element in value)}]"
    if data_type.fields:
        fields = zip(value.values() if isinstance(value, dict) else value, data_type.fields, strict=True)
        return f"({', '.join(_format_value(item, field_type) for item, (_, field_type) in fields)})"
    if data_type.name in ("STRING", "JSON"):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    if data_type.name == "FLOAT64":
        return f"{value + 0.0:.11g}"  # Adding 0.0 turns -0.0 into 0.0.
    return str(to_json_value(value))
