"""Converts values between ZetaSQL's ValueProto messages and Python.

A STRUCT is a tuple, a TIMESTAMP is an aware datetime, JSON and INTERVAL are strings, and a RANGE is a dict
with the keys "start" and "end".
"""

import re
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal
from typing import Any

from data_ocean.googlesql.types import RANGE_BOUND_TYPES, Type

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SCALES = {"NUMERIC": 9, "BIGNUMERIC": 38}
_DECIMAL_CONTEXT = Context(prec=100)
_INTERVAL = struct.Struct("<qiI")  # Microseconds; days; then a sign, months and nanoseconds in one word.
_MONTHS_SHIFT, _SIGN_SHIFT = 13, 31
# The bit widths of the fields in a packed TIME, and in a packed DATETIME without its nanoseconds.
_TIME_BITS, _DATETIME_BITS = (5, 6, 6, 30), (14, 4, 5, 5, 6, 6)


def _pack_bit_fields(fields: tuple[int, ...], bits: tuple[int, ...]) -> int:
    return sum(field << sum(bits[index + 1 :]) for index, field in enumerate(fields))


def _unpack_bit_fields(number: int, bits: tuple[int, ...]) -> list[int]:
    return [(number >> sum(bits[index + 1 :])) % (1 << size) for index, size in enumerate(bits)]


def _get_value_field_name(data_type: Type) -> str:
    if data_type in RANGE_BOUND_TYPES:
        return "range_value"
    return f"{data_type.name.lower().replace('float64', 'double')}_value"


def to_message(value: Any, data_type: Type) -> dict[str, Any]:
    """Return the fields of the ValueProto for `value`."""
    return {} if value is None else {_get_value_field_name(data_type): _encode_value(value, data_type)}


def _encode_value(value: Any, data_type: Type) -> Any:
    if data_type.element:
        return {"element": [to_message(item, data_type.element) for item in value]}
    if bound_type := RANGE_BOUND_TYPES.get(data_type):
        return {key: to_message(bound, bound_type) for key, bound in value.items()}
    match data_type.name:
        case "STRUCT":
            return {
                "field": [
                    to_message(item, field_type)
                    for item, (_, field_type) in zip(value, data_type.fields, strict=True)
                ]
            }
        case "NUMERIC" | "BIGNUMERIC":
            units = int(_DECIMAL_CONTEXT.scaleb(value, _SCALES[data_type.name]))
            return units.to_bytes(max(units, ~units).bit_length() // 8 + 1, "little", signed=True)
        case "DATE":
            return (value - _EPOCH.date()).days
        case "TIME":
            return _pack_bit_fields(
                (value.hour, value.minute, value.second, value.microsecond * 1000), _TIME_BITS
            )
        case "DATETIME":
            seconds = _pack_bit_fields(value.timetuple()[:6], _DATETIME_BITS)
            return {"bit_field_datetime_seconds": seconds, "nanos": value.microsecond * 1000}
        case "TIMESTAMP":
            return {"seconds": (value - _EPOCH) // timedelta(seconds=1), "nanos": value.microsecond * 1000}
        case "INTERVAL":
            year_month, days, time_part = value.split()
            years, months = map(int, re.findall(r"\d+", year_month))
            hours, minutes, decimal_seconds = map(Decimal, time_part.lstrip("-").split(":"))
            micros = int(((hours * 60 + minutes) * 60 + decimal_seconds) * 10**6) * (
                -1 if "-" in time_part else 1
            )
            word = (years * 12 + months) << _MONTHS_SHIFT | year_month.startswith("-") << _SIGN_SHIFT
            return _INTERVAL.pack(micros, int(days), word)
    return value


def from_message(message: Any, data_type: Type) -> Any:
    """Return the Python value of the ValueProto `message`."""
    if not message.WhichOneof("value"):
        return None
    value = getattr(message, _get_value_field_name(data_type))
    if data_type.element:
        return [from_message(item, data_type.element) for item in value.element]
    if bound_type := RANGE_BOUND_TYPES.get(data_type):
        return {key: from_message(getattr(value, key), bound_type) for key in ("start", "end")}
    match data_type.name:
        case "STRUCT":
            return tuple(
                from_message(item, field_type)
                for item, (_, field_type) in zip(value.field, data_type.fields, strict=True)
            )
        case "NUMERIC" | "BIGNUMERIC":
            return _DECIMAL_CONTEXT.scaleb(
                int.from_bytes(value, "little", signed=True), -_SCALES[data_type.name]
            )
        case "DATE":
            return date(1970, 1, 1) + timedelta(days=value)
        case "TIME":
            hour, minute, second, nanos = _unpack_bit_fields(value, _TIME_BITS)
            return time(hour, minute, second, nanos // 1000)
        case "DATETIME":
            year, month, day, hour, minute, second = _unpack_bit_fields(
                value.bit_field_datetime_seconds, _DATETIME_BITS
            )
            return datetime(year, month, day, hour, minute, second, value.nanos // 1000)
        case "TIMESTAMP":
            return _EPOCH + timedelta(seconds=value.seconds, microseconds=value.nanos // 1000)
        case "INTERVAL":
            return _format_interval(*_INTERVAL.unpack(value or bytes(_INTERVAL.size)))
    return value


def _format_interval(micros: int, days: int, word: int) -> str:
    years, months = divmod(word % (1 << _SIGN_SHIFT) >> _MONTHS_SHIFT, 12)
    seconds, fraction = divmod(abs(micros), 10**6)
    decimals = re.sub(r"\.0{6}$|000$", "", f".{fraction:06}")
    time_part = f"{'-' * (micros < 0)}{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}{decimals}"
    return f"{'-' * (word >> _SIGN_SHIFT)}{years}-{months} {days} {time_part}"
