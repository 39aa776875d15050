"""FORMAT. A constant format string is compiled one specifier at a time."""

import re

from data_ocean.googlesql.types import FLOAT64, INT64, STRING, Type
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.signatures import FunctionTable, get_constant_or_fall_back
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_guarded_sql,
    build_unsupported_sql,
    fill_template,
    make_constant,
)
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError

_SPECIFIER = re.compile(r"%([-+ #0']*)(\*|\d*)(?:\.(\*|\d*))?(.?)|[^%]+", re.DOTALL)
_TYPES_BY_CONVERSION = {"dioxX": ("INT64",), "fFeEgG": ("FLOAT64", "NUMERIC", "BIGNUMERIC"), "s": ("STRING",)}


def _build_display_text(sql: str, data_type: Type) -> str:
    """Return SQL that formats `sql`, of `data_type`, as the specifier %t does."""
    if data_type.name in ("ARRAY", "STRUCT", "BYTES", "JSON"):
        raise NoTemplateError
    text = cast_value(Value(sql, data_type), STRING).sql
    if data_type == FLOAT64:
        text = rf"regexp_replace({text}, '^-?\d+$', '\0.0')"
        text = f"CASE WHEN {sql} = 0 AND signbit({sql}) THEN '-0.0' ELSE {text} END"
    return f"coalesce({text}, 'NULL')"


def _build_digit_grouping(digits: str) -> str:
    """Return SQL that inserts thousands separators into the unsigned number `digits`."""
    integer_part = r"reverse(regexp_replace(reverse(regexp_extract($1, '^\d*')), '\d{3}', '\0,', 'g'))"
    return fill_template(rf"ltrim({integer_part}, ',') || regexp_replace($1, '^\d*', '')", digits)


def _build_unsigned_digits(value: Value, precision: str | None, conversion: str) -> str:
    """Return SQL that formats the absolute value of `value`."""
    sql = value.sql
    if value.type == INT64:
        if precision and not (precision.isdigit() and int(precision)):
            raise NoTemplateError
        digits = f"printf('%{conversion.replace('i', 'd')}', abs({sql}::HUGEINT)::UBIGINT)"
        return f"repeat('0', {precision} - length({digits})) || {digits}" if precision else digits
    if value.type == FLOAT64:
        if conversion in "gG" and precision and not (precision.isdigit() and int(precision)):
            raise NoTemplateError  # DuckDB does not treat a precision of 0 as 1.
        digits = f"printf('%.' || {precision or 6} || '{conversion}', abs({sql}))"
        if conversion not in "fF":
            return digits
        # Above 1e30, DuckDB prints incorrect low-order digits.
        unsupported = build_unsupported_sql("%f of a number above 1e30")
        return build_guarded_sql(digits, unless=f"abs({sql}) > 1e30 AND isfinite({sql})", then=unsupported)
    if value.type.name == "NUMERIC" and conversion in "fF" and (precision or "6").isdigit():
        scale = int(precision or 6)
        return f"round(abs({sql}), {min(scale, 9)})::VARCHAR || '{'0' * (scale - 9)}'"
    raise NoTemplateError


def _build_number_text(value: Value, flags: str, width: str, precision: str | None, conversion: str) -> str:
    """Return SQL that formats the number `value` with its sign, prefix and zero padding."""
    if ("#" in flags and conversion not in "xX") or ("'" in flags and conversion in "oxX"):
        raise NoTemplateError
    sql = value.sql
    digits = _build_unsigned_digits(value, precision, conversion)
    digits = _build_digit_grouping(digits) if "'" in flags else f"({digits})"
    positive_sign = "+" if "+" in flags else " " if " " in flags else ""
    prefix = f"CASE WHEN {sql} < 0 THEN '-' ELSE '{positive_sign}' END"
    if "#" in flags:
        prefix += f" || '0{conversion}'"
    if "0" in flags and "-" not in flags and width and not (value.type == INT64 and precision):
        padding = f"CASE WHEN isfinite({sql}::DOUBLE) THEN {width} - length({prefix} || {digits}) ELSE 0 END"
        digits = f"repeat('0', {padding}) || {digits}"
    return f"{prefix} || {digits}"


def _pop_argument(arguments: list[Value], format_string: str, *type_names: str) -> Value:
    """Remove and return the first of `arguments`, which must have one of `type_names`, if any are given."""
    if not arguments:
        raise InvalidQueryError(f"Too few arguments to FORMAT for pattern {format_string!r}")
    value = arguments.pop(0)
    if type_names and value.constant is None:
        return make_constant(None, Type(type_names[0]))
    if type_names and value.type.name not in type_names:
        raise InvalidQueryError(
            f"Invalid type for argument {value.sql[1:]} to FORMAT; Expected {type_names[0]}; Got {value.type}"
        )
    return value


def _compile_specifier(specifier: re.Match[str], arguments: list[Value]) -> str:
    """Return SQL for one format specifier, and remove from `arguments` those that it consumes."""
    flags, width, precision, conversion = specifier.groups()
    if conversion in ("p", "P", "T"):
        raise NoTemplateError
    type_names = next((names for group, names in _TYPES_BY_CONVERSION.items() if conversion in group), ())
    if not conversion or not (type_names or conversion == "t"):
        raise InvalidQueryError(f"Invalid format specifier {specifier[0]!r} in FORMAT")
    width, precision = (
        _pop_argument(arguments, specifier.string, "INT64").sql if size == "*" else size
        for size in (width, "0" if precision == "" else precision)
    )
    value = _pop_argument(arguments, specifier.string, *type_names)
    if conversion in "st":
        text = value.sql if conversion == "s" else _build_display_text(value.sql, value.type)
        text = f"left({text}, {precision})" if precision else text
    else:
        text = _build_number_text(value, flags, width, precision, conversion)
    if not width:
        return text
    padding = "repeat(' ', abs($2) - length($1))"
    padded = f"CASE WHEN {'-' in flags} OR $2 < 0 THEN $1 || {padding} ELSE {padding} || $1 END"
    return fill_template(padded, f"({text})", width)


def _compile_format(format_string: Value, *values: Value) -> Value | str:
    if get_constant_or_fall_back(format_string) is None:
        return make_constant(None, STRING)
    arguments = [
        Value(f"${position}", value.type, value.constant) for position, value in enumerate(values, 2)
    ]
    fragments = [
        _compile_specifier(match, arguments)
        if match[0].startswith("%") and match[0] != "%%"
        else quote_duckdb_string(match[0].replace("%%", "%"))
        for match in _SPECIFIER.finditer(format_string.constant)
    ]
    if arguments:
        raise InvalidQueryError(f"Too many arguments to FORMAT for pattern {format_string.constant!r}")
    return " || ".join(fragments) or "''"


FUNCTIONS: FunctionTable = {
    "FORMAT": {"STRING -> STRING": _compile_format, "STRING, ANY... -> STRING": _compile_format}
}
