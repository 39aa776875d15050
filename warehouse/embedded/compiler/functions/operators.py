"""The operators, keyed by the operator names of the AST."""

from collections.abc import Callable

from data_ocean.googlesql.types import BOOL
from warehouse.embedded.compiler.functions import (
    arrays,
    conditions,
    intervals,
    json_paths,
    numbers,
    strings,
    times,
)
from warehouse.embedded.compiler.functions.signatures import ZETASQL, FunctionTable, Overloads
from warehouse.embedded.compiler.typed_sql import Value, build_error_sql, build_guarded_sql, make_constant

_COMPARABLE_TYPES = ("ORDERED", "BIGNUMERIC", "INTERVAL")


def _compile_like(_: Value, pattern: Value) -> str:
    if isinstance(pattern.constant, str) and "\\" not in pattern.constant:
        return "$1 LIKE $2"
    ends_with_escape = r"regexp_matches($2, '(^|[^\\])(\\\\)*\\$')"
    error = build_error_sql("LIKE pattern ends with a backslash")
    return build_guarded_sql(r"$1 LIKE $2 ESCAPE '\'", unless=ends_with_escape, then=error)


def _build_shift(symbol: str) -> str:
    shifted = build_guarded_sql(
        f"($1::BIT {symbol} least($2, 63)::INTEGER)::BIGINT", unless="$2 > 63 AND $1 IS NOT NULL", then="0"
    )
    shifted = f"CASE WHEN $2 IS NOT NULL THEN {shifted} END"
    return build_guarded_sql(
        shifted, unless="$2 < 0 AND $1 IS NOT NULL", then=build_error_sql("Bitwise shift by negative offset.")
    )


def _make_bitwise_overloads(template: str) -> Overloads:
    return {"INT64, INT64 -> INT64": template, "BYTES, BYTES -> BYTES": ZETASQL}


def _compile_is_null(value: Value) -> Value | str:
    return make_constant(value.constant is None, BOOL) if value.is_constant else "$1 IS NULL"


def _make_inequality_overloads(symbol: str) -> Overloads:
    compile_inequality = conditions.make_comparison_compiler(symbol)
    return {f"{type_name}, {type_name} -> BOOL": compile_inequality for type_name in _COMPARABLE_TYPES}


def _make_logical_compiler(keyword: str) -> Callable[..., Value]:
    return lambda *values: conditions.compile_logical_operator(keyword, values)


OPERATORS: FunctionTable = {
    "+": {
        "INT64 -> INT64": "$1",
        "NUMERIC -> NUMERIC": "$1",
        "BIGNUMERIC -> BIGNUMERIC": "$1",
        "FLOAT64 -> FLOAT64": "$1",
        **numbers.ADD,
        **times.ADD,
        **intervals.ADD,
    },
    "-": {**numbers.NEGATE, **numbers.SUBTRACT, **times.SUBTRACT, **intervals.SUBTRACT},
    "*": numbers.MULTIPLY | intervals.MULTIPLY,
    "/": numbers.DIVIDE | intervals.DIVIDE,
    "||": {**strings.FUNCTIONS["CONCAT"], **arrays.FUNCTIONS["ARRAY_CONCAT"]},
    "&": _make_bitwise_overloads("$1 & $2"),
    "|": _make_bitwise_overloads("$1 | $2"),
    "^": _make_bitwise_overloads("xor($1, $2)"),
    "~": {"INT64 -> INT64": "~ $1", "BYTES -> BYTES": ZETASQL},
    "<<": {"INT64, INT64 -> INT64": _build_shift("<<"), "BYTES, INT64 -> BYTES": ZETASQL},
    ">>": {"INT64, INT64 -> INT64": _build_shift(">>"), "BYTES, INT64 -> BYTES": ZETASQL},
    "=": {"EQUATABLE, EQUATABLE -> BOOL": conditions.make_comparison_compiler("=")},
    "!=": {"EQUATABLE, EQUATABLE -> BOOL": conditions.make_comparison_compiler("<>")},
    **{symbol: _make_inequality_overloads(symbol) for symbol in ("<", "<=", ">", ">=")},
    "BETWEEN": {
        f"{type_name}, {type_name}, {type_name} -> BOOL": conditions.compile_between
        for type_name in _COMPARABLE_TYPES
    },
    "LIKE": {"STRING, STRING -> BOOL": _compile_like, "BYTES, BYTES -> BOOL": ZETASQL},
    "IN": {"EQUATABLE, EQUATABLE... -> BOOL": conditions.compile_in_list},
    "IN UNNEST": {"EQUATABLE, ARRAY<T> -> BOOL": arrays.compile_in_unnest},
    "IS DISTINCT FROM": {"T, T -> BOOL": conditions.compile_is_distinct_from},
    "IS NULL": {"ANY -> BOOL": _compile_is_null},
    "IS TRUE": {"BOOL -> BOOL": "$1 IS TRUE"},
    "IS FALSE": {"BOOL -> BOOL": "$1 IS FALSE"},
    "IS UNKNOWN": {"BOOL -> BOOL": _compile_is_null},
    "NOT": {"BOOL -> BOOL": conditions.compile_not},
    "AND": {"BOOL... -> BOOL": _make_logical_compiler("AND")},
    "OR": {"BOOL... -> BOOL": _make_logical_compiler("OR")},
    "CASE": {"ANY... -> ANY": conditions.compile_searched_case},
    "CASE value": {"ANY... -> ANY": conditions.compile_simple_case},
    "[]": {
        **arrays.make_subscript_overloads(0, safe=False),
        "JSON, INT64 -> JSON": json_paths.build_element_access("$1", "$2"),
        "JSON, STRING -> JSON": json_paths.build_member_access("$1", "$2"),
    },
    "[OFFSET]": arrays.make_subscript_overloads(0, safe=False),
    "[ORDINAL]": arrays.make_subscript_overloads(1, safe=False),
    "[SAFE_OFFSET]": arrays.make_subscript_overloads(0, safe=True),
    "[SAFE_ORDINAL]": arrays.make_subscript_overloads(1, safe=True),
}
