"""CAST and SAFE_CAST, with one template per pair of types."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from data_ocean.googlesql.types import BIGNUMERIC, RANGE_BOUND_TYPES, STRING, Type
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.string_parsers import DECIMAL_PATTERN, STRING_PARSERS
from warehouse.embedded.compiler.typed_sql import (
    NOT_CONSTANT,
    Trait,
    Value,
    build_error_sql,
    build_guarded_sql,
    fill_template,
    get_constants,
    get_struct_fields,
    make_constant,
    make_variable_name,
)
from warehouse.embedded.compiler.values import (
    NUMERIC_STORAGE_TYPE,
    build_struct_sql,
    get_storage_type,
    round_to_decimal_type,
)
from warehouse.embedded.compiler.zetasql_fallback import build_zetasql_fallback


def build_time_of_day_text(sql: str) -> str:
    """Return SQL that formats the time of day of the timestamp `sql` with 0, 3 or 6 fractional digits."""
    return f"regexp_replace(strftime({sql}, '%H:%M:%S.%f'), '\\.0{{6}}$|0{{3}}$', '')"


_SHORTEST_FLOAT_TEXT = fill_template(
    "CASE WHEN TRY_CAST($2 AS DOUBLE) = $1 THEN $2 ELSE printf('%.17g', $1) END", "$1", "printf('%.15g', $1)"
)
_FLOAT_TEXT = f"CASE WHEN isnan($1) THEN 'nan' WHEN $1 = 0 THEN '0' ELSE {_SHORTEST_FLOAT_TEXT} END"
_NUMERIC_TEXT = "rtrim(rtrim($1::VARCHAR, '0'), '.')"

_FORMAT_PARSE_TYPES = ("BYTES", "DATE", "DATETIME", "TIME", "TIMESTAMP")
_FORMAT_OUTPUT_TYPES = (*_FORMAT_PARSE_TYPES, "INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")

_NARROWING_CASTS = {
    *((source, "INT64") for source in ("NUMERIC", "BIGNUMERIC", "FLOAT64")),
    *((source, "NUMERIC") for source in ("BIGNUMERIC", "FLOAT64")),
    ("BYTES", "STRING"),
}
ZETASQL_CASTS = (
    ("FLOAT64", "BIGNUMERIC"),
    ("STRING", "INTERVAL"),
    *(("STRING", range_type.name) for range_type in RANGE_BOUND_TYPES),
    *((range_type.name, "STRING") for range_type in RANGE_BOUND_TYPES),
)
CAST_TEMPLATES = {
    ("BOOL", "INT64"): "$1::BIGINT",
    ("BOOL", "STRING"): "$1::VARCHAR",
    ("INT64", "BOOL"): "$1 <> 0",
    ("INT64", "FLOAT64"): "$1::DOUBLE",
    ("INT64", "NUMERIC"): f"$1::{NUMERIC_STORAGE_TYPE}",
    ("INT64", "BIGNUMERIC"): "$1::VARCHAR",
    ("INT64", "STRING"): "$1::VARCHAR",
    ("NUMERIC", "INT64"): "$1::BIGINT",
    # Above 53 bits, DuckDB's conversion rounds twice.
    ("NUMERIC", "FLOAT64"): "CASE WHEN abs($1) < 9000000 THEN $1::DOUBLE ELSE $1::VARCHAR::DOUBLE END",
    ("NUMERIC", "BIGNUMERIC"): _NUMERIC_TEXT,
    ("NUMERIC", "STRING"): _NUMERIC_TEXT,
    ("BIGNUMERIC", "INT64"): "$1::DECIMAL(38,0)::BIGINT",
    ("BIGNUMERIC", "FLOAT64"): "$1::DOUBLE",
    ("BIGNUMERIC", "NUMERIC"): f"$1::{NUMERIC_STORAGE_TYPE}",
    ("BIGNUMERIC", "STRING"): "$1",
    ("FLOAT64", "INT64"): "round($1)::BIGINT",
    ("FLOAT64", "NUMERIC"): f"printf('%.40f', $1)::{NUMERIC_STORAGE_TYPE}",
    ("FLOAT64", "STRING"): _FLOAT_TEXT,
    ("STRING", "BYTES"): "encode($1)",
    ("STRING", "BIGNUMERIC"): build_guarded_sql(
        "regexp_replace($1, '\\.0*$|(\\.\\d*[1-9])0+$', '\\1')",
        unless=r"NOT regexp_full_match($1, '-?[1-9]\d{0,37}(\.\d{0,38})?|0(\.\d{0,38})?')",
        then=build_zetasql_fallback("CAST($1 AS BIGNUMERIC)", BIGNUMERIC, STRING),
    ),
    ("INTERVAL", "STRING"): "$1",
    ("BYTES", "STRING"): "decode($1)",
    ("DATE", "STRING"): "$1::VARCHAR",
    ("DATE", "DATETIME"): "$1::TIMESTAMP",
    ("DATE", "TIMESTAMP"): "$1::TIMESTAMP",
    ("TIME", "STRING"): build_time_of_day_text("DATE '1970-01-01' + $1"),
    ("DATETIME", "STRING"): f"$1::DATE::VARCHAR || ' ' || {build_time_of_day_text('$1')}",
    ("DATETIME", "DATE"): "$1::DATE",
    ("DATETIME", "TIME"): "$1::TIME",
    ("DATETIME", "TIMESTAMP"): "$1",
    ("TIMESTAMP", "STRING"): f"$1::DATE::VARCHAR || ' ' || {build_time_of_day_text('$1')} || '+00'",
    ("TIMESTAMP", "DATE"): "$1::DATE",
    ("TIMESTAMP", "TIME"): "$1::TIME",
    ("TIMESTAMP", "DATETIME"): "$1",
}


_ISO_DATETIME = r"\d{4}-\d\d-\d\d([ T]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?)?"
# By target type: the pattern of a canonical constant, and the function that parses it.
_CONSTANT_PARSERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "INT64": (r"-?\d{1,18}", int),
    "FLOAT64": (DECIMAL_PATTERN, float),
    "NUMERIC": (DECIMAL_PATTERN, lambda digits: round_to_decimal_type(digits, "NUMERIC")),
    "BIGNUMERIC": (DECIMAL_PATTERN, lambda digits: round_to_decimal_type(digits, "BIGNUMERIC")),
    "DATE": (r"\d{4}-\d\d-\d\d", date.fromisoformat),
    "TIME": (r"([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?", time.fromisoformat),
    "DATETIME": (_ISO_DATETIME, datetime.fromisoformat),
    "TIMESTAMP": (
        rf"{_ISO_DATETIME}((?<!-\d\d)(Z| UTC|\+00(:00)?))?",
        lambda text: datetime.fromisoformat(text.removesuffix(" UTC")),
    ),
}


def _fold_constant_cast(value: Value, target: Type) -> Value | None:
    """Evaluate the cast of a constant in a canonical format at compile time, or return None."""
    source = value.type.name
    is_number = source == "INT64" or (source == "FLOAT64" and value.is_literal and "NUMERIC" in target.name)
    if target.name in _CONSTANT_PARSERS and value.is_constant and (source == "STRING" or is_number):
        pattern, parse = _CONSTANT_PARSERS[target.name]
        # BigQuery rounds a string with a negative exponent differently from Python.
        has_negative_exponent = source == "STRING" and "e-" in str(value.constant).lower()
        if re.fullmatch(pattern, str(value.constant), re.ASCII) and not has_negative_exponent:
            with suppress(ValueError, ArithmeticError):
                return make_constant(parse(str(value.constant)), target)
    return None


def _is_invalid_temporal_literal(literal: str, target: Type) -> bool:
    """Validate a literal that was not folded. BigQuery rejects an invalid one even if no row evaluates it."""
    if target.name == "DATE":
        return not re.fullmatch(r"\d{4}-(\d-\d\d?|\d\d-\d)", literal)
    return target.name in ("TIME", "DATETIME", "TIMESTAMP") and not re.match(r"\d+[-:]\d", literal)


def cast_value(value: Value, target: Type, *, safe: bool = False) -> Value:
    """Compile CAST, or SAFE_CAST if `safe`. Raises InvalidQueryError if BigQuery has no such conversion."""
    result = _build_cast(value, target, safe=safe).inherit_traits([value])
    if (value.type.name, target.name) in _NARROWING_CASTS and not (safe or result.is_constant):
        return result._replace(traits=result.traits | Trait.FALLIBLE)
    return result


def _build_cast(value: Value, target: Type, *, safe: bool) -> Value:
    source = value.type
    if value.is_untyped:
        return (
            make_constant(None, target)
            if value.is_constant
            else Value(f"({value.sql}::{get_storage_type(target)})", target)
        )
    if source == target:
        return value._replace(is_literal=False) if value.is_literal else value
    if constant := _fold_constant_cast(value, target):
        return constant
    if (
        value.is_literal
        and value.is_constant
        and source == STRING
        and not safe
        and _is_invalid_temporal_literal(value.constant, target)
    ):
        raise InvalidQueryError(f'Could not cast literal "{value.constant}" to type {target}')
    if source.name == target.name and value.parts is not None and not safe:
        if value.is_untyped_array:
            return Value(f"([]::{get_storage_type(target)})", target, ())
        if len(value.parts) == len(target.fields):
            fields = zip(value.parts, target.fields, strict=True)
            parts = [cast_value(part, field_type) for part, (_, field_type) in fields]
            return Value(build_struct_sql([part.sql for part in parts]), target, get_constants(parts))
    if source.name == "STRING" and target.name in STRING_PARSERS and safe:
        return Value(fill_template(STRING_PARSERS[target.name], value.sql), target)
    template = _build_cast_template(source, target)
    if value.constant is None:
        return make_constant(None, target)
    if template == "$1":  # Between composite types, only the field names differ.
        return Value(value.sql, target, value.constant if source.name == target.name else NOT_CONSTANT)
    return Value(fill_template(template, value.sql, safe=safe), target)


def cast_with_format(value: Value, target: Type, options: Sequence[Value], *, safe: bool = False) -> Value:
    """Compile CAST with FORMAT. `options` holds the format and, optionally, the time zone."""
    value = cast_value(value, value.type)
    formatted_type = target if value.type == STRING else value.type
    allowed_types = (
        _FORMAT_PARSE_TYPES if value.type == STRING else _FORMAT_OUTPUT_TYPES if target == STRING else ()
    )
    if formatted_type.name not in allowed_types:
        raise InvalidQueryError(f"FORMAT is not allowed for cast from {value.type} to {target}")
    if len(options) > 1 and formatted_type.name != "TIMESTAMP":
        raise InvalidQueryError(f"AT TIME ZONE is not allowed for cast from {value.type} to {target}")
    if any(option.type != STRING and not option.is_untyped for option in options):
        raise InvalidQueryError("The FORMAT and time zone of a cast must be of type STRING")
    expression = f"CAST($1 AS {target} FORMAT $2{' AT TIME ZONE $3' * (len(options) > 1)})"
    template = build_zetasql_fallback(expression, target, value.type, *(STRING for _ in options))
    sql = fill_template(
        template, value.sql, *(cast_value(option, STRING).sql for option in options), safe=safe
    )
    return Value(sql, target).inherit_traits([value, *options])


def _build_cast_template(source: Type, target: Type) -> str:
    get_storage_type(target)
    if source.name == "STRING" and target.name in STRING_PARSERS:
        error_sql = build_error_sql(f"Bad {target.name} value: ", "$1")
        if target.name == "BOOL":  # In a BOOLEAN COALESCE, DuckDB would remove the operand that raises.
            return build_guarded_sql(
                STRING_PARSERS["BOOL"], unless="lower($1) NOT IN ('true', 'false')", then=error_sql
            )
        return f"coalesce({STRING_PARSERS[target.name]}, CASE WHEN $1 IS NOT NULL THEN {error_sql} END)"
    if source.element and target.element:
        element_name, element = make_variable_name(str(source)), target.element
        if cast_value(Value(element_name, source.element), element).sql == element_name:
            return "$1"
        raise InvalidQueryError(
            f"Casting between arrays with incompatible element types: {source} to {target}"
        )
    if source.name == target.name == "STRUCT" and len(source.fields) == len(target.fields):
        fields = [value for _, value in get_struct_fields(Value("$1", source))]
        cast_fields = [
            cast_value(field, data_type).sql
            for field, (_, data_type) in zip(fields, target.fields, strict=True)
        ]
        if cast_fields == [field.sql for field in fields]:
            return "$1"
        return f"CASE WHEN $1 IS NOT NULL THEN {build_struct_sql(cast_fields)} END"
    if (source.name, target.name) in ZETASQL_CASTS:
        return build_zetasql_fallback(f"CAST($1 AS {target})", target, source)
    if (source.name, target.name) not in CAST_TEMPLATES:
        raise InvalidQueryError(f"Invalid cast from {source} to {target}")
    return CAST_TEMPLATES[source.name, target.name]
