"""BigQuery's mapping between GoogleSQL and JavaScript values. Scalar and aggregate functions differ in it."""

import base64
import json
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler.values import format_decimal, round_to_decimal_type

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def format_argument(value: Any, data_type: Type, *, is_aggregate: bool) -> str:
    """Return a JavaScript expression for `value`, of `data_type`."""
    if value is None:
        return "null"
    if data_type.element:
        elements = (
            format_argument(element, data_type.element, is_aggregate=is_aggregate) for element in value
        )
        return f"[{','.join(elements)}]"
    match data_type.name:
        case "STRUCT":
            fields = (
                f"[{json.dumps(name)}]:{format_argument(field, field_type, is_aggregate=is_aggregate)}"
                for field, (name, field_type) in zip(value, data_type.fields, strict=True)
            )
            return f"{{{','.join(fields)}}}"
        case "INT64":
            return f"{value}n" if is_aggregate else f'"{value}"'
        case "NUMERIC" | "BIGNUMERIC":
            text = format_decimal(value)
            return text if "." not in text and abs(int(text)) <= 2**53 else f'"{text}"'
        case "BYTES":
            return (
                f"new Uint8Array({list(value)})" if is_aggregate else f'"{base64.b64encode(value).decode()}"'
            )
        case "DATE":
            return f"new Date({(datetime.combine(value, time(), UTC) - _EPOCH) // _MILLISECOND})"
        case "TIMESTAMP":
            return f"__udf.makeTimestamp({(value - _EPOCH) // _MILLISECOND}, {value.microsecond})"
        case "JSON":
            return f"JSON.parse({json.dumps(value)})"
    return json.dumps(value)


def describe_type(data_type: Type) -> object:
    """Return `data_type` in the form that `encodeValue` in runtime.js takes."""
    if data_type.element:
        return [describe_type(data_type.element)]
    if data_type.name == "STRUCT":
        return {"fields": [[name, describe_type(field_type)] for name, field_type in data_type.fields]}
    return data_type.name


def _parse_number(text: str) -> Decimal:
    if not re.fullmatch(r"\s*[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?|inf(inity)?|nan)\s*", text, re.I | re.A):
        raise ValueError(text)
    return Decimal(text)


def _convert_number_to_int64(text: str) -> int:
    return _convert_string_to_int64(str(int(Decimal(float(text)).to_integral_value(ROUND_HALF_UP))))


def _convert_string_to_int64(text: str) -> int:
    if not re.fullmatch(r"\s*[+-]?\d{1,30}\s*", text, re.ASCII) or not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def _convert_to_timestamp(milliseconds: int, microseconds: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=milliseconds, microseconds=microseconds)


def _convert_to_date(milliseconds: int, _: int) -> date:
    return _convert_to_timestamp(milliseconds, 0).date()


def _decode_base64(text: str) -> bytes:
    return base64.b64decode(text if "=" in text else text + "=" * (-len(text) % 4), validate=True)


def _normalize_json(text: str) -> str:
    """Return the stored form of a JSON value: compact, with sorted keys, and no integer beyond 64 bits."""
    document = json.loads(
        text, parse_int=lambda digits: (int if -(2**63) <= int(digits) < 2**64 else float)(digits)
    )
    normalized = json.dumps(document, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    return normalized.encode().decode()  # Raises UnicodeError for a lone surrogate.


_NUMERIC_SOURCES = ("number", "string", "bigint")
# By result type and JavaScript type. A converter raises ValueError or ArithmeticError for an invalid value.
_CONVERTERS: dict[tuple[str, str], Callable[..., Any]] = {
    ("BOOL", "boolean"): lambda text: text == "true",
    ("BOOL", "number"): lambda text: text not in ("0", "NaN"),
    ("INT64", "number"): _convert_number_to_int64,
    ("INT64", "string"): _convert_string_to_int64,
    ("INT64", "bigint"): _convert_string_to_int64,
    **{("FLOAT64", source): lambda text: float(_parse_number(text)) for source in _NUMERIC_SOURCES},
    **{
        (name, source): lambda text, name=name: round_to_decimal_type(_parse_number(text), name)
        for name in ("NUMERIC", "BIGNUMERIC")
        for source in _NUMERIC_SOURCES
    },
    **{("STRING", source): str for source in (*_NUMERIC_SOURCES, "boolean", "object")},
    ("BYTES", "string"): _decode_base64,
    ("BYTES", "bytes"): bytes,
    ("DATE", "date"): _convert_to_date,
    ("TIMESTAMP", "date"): _convert_to_timestamp,
    ("JSON", "json"): _normalize_json,
}


def convert_result(encoded: list[Any] | None, data_type: Type) -> Any:
    """Convert the output of `encodeValue` in runtime.js to a value of `data_type`.

    Raises WarehouseError for an invalid value, and UnsupportedError for a conversion that is not documented.
    """
    if encoded is None:
        return None
    source, *payload = encoded
    if source == "array" and data_type.element:
        return [convert_result(element, data_type.element) for element in payload[0]]
    if source == "struct":
        fields = zip(payload[0], data_type.fields, strict=True)
        return tuple(convert_result(field, field_type) for field, (_, field_type) in fields)
    message = f"Failed to coerce output value {json.dumps(payload[0])[:100]} to type {data_type.name}"
    if data_type.name in ("ARRAY", "STRUCT"):
        raise WarehouseError(message)
    if (data_type.name, source) not in _CONVERTERS:
        raise UnsupportedError.for_feature(f"a JavaScript {source} as a result of type {data_type}")
    try:
        return _CONVERTERS[data_type.name, source](*payload)
    except (ValueError, ArithmeticError):
        raise WarehouseError(message) from None
