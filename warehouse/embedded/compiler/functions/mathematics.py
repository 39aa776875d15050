"""Rounding, powers, logarithms, trigonometry and the other mathematical functions."""

from collections.abc import Callable

from data_ocean.googlesql.types import BIGNUMERIC
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.functions.numbers import (
    BIGNUMERIC_BINARY,
    BIGNUMERIC_UNARY,
    convert_from_billionths,
    convert_to_billionths,
    guard_overflow,
)
from warehouse.embedded.compiler.functions.signatures import (
    ZETASQL,
    FunctionTable,
    InvalidArgumentError,
    Overloads,
    get_constant_or_fall_back,
)
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    fill_template,
)
from warehouse.embedded.compiler.values import NUMERIC_STORAGE_TYPE
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError

_DECIMAL_UNARY: Overloads = {"NUMERIC -> NUMERIC": ZETASQL, **BIGNUMERIC_UNARY}
_DECIMAL_BINARY: Overloads = {"NUMERIC, NUMERIC -> NUMERIC": ZETASQL, **BIGNUMERIC_BINARY}


def _make_float_rounding_compiler(function: str) -> Callable[[Value, Value], str]:
    """Return the implementation of ROUND or TRUNC of a FLOAT64 to a number of digits.

    BigQuery scales in extended precision, so 2.675, whose FLOAT64 is slightly less, rounds to 2.67.
    """

    def compile_rounding(_: Value, digits: Value) -> str:
        if not digits.is_between(-11, 11):
            raise NoTemplateError
        scale = f"1e{abs(digits.constant)}::DOUBLE"
        if digits.constant >= 0:
            scaled, inverse_operator = f"($1 * {scale})", "/"
            # Dekker's product: each half of the significand is multiplied without rounding.
            high = "($1 * 134217729 - ($1 * 134217729 - $1))"
            scaling_error = f"({high} * {scale} - {scaled} + ($1 - {high}) * {scale})"
        else:
            scaled, inverse_operator = f"($1 / {scale})", "*"
            scaling_error = f"($1 - {scaled} * {scale})"
        is_on_boundary = f"abs({scaled} - trunc({scaled})) = {0.5 if function == 'round' else 0}"
        rounded = build_guarded_sql(
            f"{function}({scaled})",
            unless=f"{is_on_boundary} AND sign({scaling_error}) * $1 < 0 AND {scaled} <> 0",
            then=f"{function}({scaled}) - sign($1)",
        )
        return f"CASE WHEN abs({scaled}) < {2**52} THEN {rounded} {inverse_operator} {scale} ELSE $1 END"

    return compile_rounding


def _build_numeric_rounding(mode: str) -> str:
    """Return a template that rounds a NUMERIC to `$2` digits, which DuckDB does only for a constant."""
    step = "('1' || repeat('0', 9 - greatest($2, -29)))::HUGEINT"
    rounds_up = {"trunc": "FALSE", "round": "$1 % $2 >= $2 // 2", "even": "$1 % $2 + $1 // $2 % 2 > $2 // 2"}[
        mode
    ]
    billionths = fill_template(f"($1 // $2 + ({rounds_up})::INTEGER) * $2", convert_to_billionths("$1"), step)
    rounded = convert_from_billionths(f"{billionths} * sign($1)")
    return f"CASE WHEN $2 >= 9 THEN $1 WHEN $2 < -29 THEN $1 * 0 WHEN $2 < 9 THEN {rounded} END"


def _make_rounding_overloads(function: str) -> Overloads:
    def compile_numeric_rounding(_: Value, digits: Value) -> str:
        if digits.is_between(0, 9):
            return f"{function}($1, {digits.constant})::{NUMERIC_STORAGE_TYPE}"
        return _build_numeric_rounding(function)

    return {
        "FLOAT64 -> FLOAT64": f"{function}($1)",
        "FLOAT64, INT64 -> FLOAT64": _make_float_rounding_compiler(function),
        "NUMERIC, INT64=0 -> NUMERIC": compile_numeric_rounding,
        "BIGNUMERIC, INT64=0 -> BIGNUMERIC": ZETASQL,
    }


def _compile_round_with_mode(_: Value, __: Value, mode: Value) -> str:
    modes = {"ROUND_HALF_AWAY_FROM_ZERO": "round", "ROUND_HALF_EVEN": "even"}
    if get_constant_or_fall_back(mode) is None:
        return f"NULL::{NUMERIC_STORAGE_TYPE}"
    if mode.constant not in modes:
        raise InvalidArgumentError(f"Invalid rounding mode: {mode.constant}")
    return _build_numeric_rounding(modes[mode.constant])


def _make_float_overloads(template: str, domain_error: str = "", *, has_decimals: bool = False) -> Overloads:
    """Return the overloads of a unary FLOAT64 function that fails where the SQL `domain_error` is true."""
    if domain_error:
        error = build_error_sql("Argument out of range: ", "$1")
        template = build_guarded_sql(template, unless=domain_error, then=error)
    return {"FLOAT64 -> FLOAT64": template, **(_DECIMAL_UNARY if has_decimals else {})}


def _make_trigonometric_overloads(template: str, domain_error: str = "") -> Overloads:
    """Return overloads that give NaN for an infinite argument, for which DuckDB raises an error."""
    return _make_float_overloads(f"CASE WHEN isinf($1) THEN 'nan'::DOUBLE ELSE {template} END", domain_error)


def _make_logarithm_overloads(function: str) -> Overloads:
    return _make_float_overloads(
        f"CASE WHEN $1 < 0 THEN 'nan'::DOUBLE ELSE {function}($1) END",
        "$1 <= 0 AND isfinite($1)",
        has_decimals=True,
    )


def _compile_range_bucket(point: Value, _: Value) -> str:
    is_float = point.type.name == "FLOAT64"
    bucket = build_guarded_sql(
        "len(list_filter($2, lambda edge: edge <= $1))",
        unless=f"$2 <> list_sort($2) OR list_count($2) < len($2) {'OR isnan($2[-1])' * is_float}",
        then=build_error_sql(
            "Elements in input array to RANGE_BUCKET must be in ascending order and not NULL."
        ),
    )
    return f"CASE WHEN $1 IS NOT NULL {'AND NOT isnan($1)' * is_float} THEN {bucket} END"


def _compile_parse_bignumeric(value: Value) -> Value:
    if not str(get_constant_or_fall_back(value)).replace(".", "", 1).isdecimal():
        raise NoTemplateError
    return cast_value(value, BIGNUMERIC)


_CEIL: Overloads = {
    "FLOAT64 -> FLOAT64": "ceil($1)",
    "NUMERIC -> NUMERIC": f"ceil($1)::{NUMERIC_STORAGE_TYPE}",
    **BIGNUMERIC_UNARY,
}
_POW: Overloads = {
    "FLOAT64, FLOAT64 -> FLOAT64": guard_overflow(
        "pow($1, $2)", message="Floating point error in function: POW"
    ),
    **_DECIMAL_BINARY,
}
_DISTANCE: Overloads = {
    f"ARRAY<{item}>, ARRAY<{item}> -> FLOAT64": ZETASQL
    for item in ("FLOAT64", "STRUCT<INT64,FLOAT64>", "STRUCT<STRING,FLOAT64>")
}
_LOG_TO_BASE = f"""CASE WHEN $1 IS NULL OR $2 IS NULL THEN NULL
    WHEN $1 = '-inf'::DOUBLE OR NOT isfinite($2) OR isnan($1) OR isinf($1) AND $2 <= 0
    THEN 'nan'::DOUBLE WHEN isinf($1) AND $2 = 1 THEN $1
    WHEN $1 <= 0 OR $2 <= 0 OR $2 = 1 THEN {build_error_sql("Floating point error in function: LOG")}
    ELSE ln($1) / ln($2) END"""

FUNCTIONS: FunctionTable = {
    "ROUND": {
        **_make_rounding_overloads("round"),
        "NUMERIC, INT64, STRING -> NUMERIC": _compile_round_with_mode,
        "BIGNUMERIC, INT64, STRING -> BIGNUMERIC": ZETASQL,
    },
    "TRUNC": _make_rounding_overloads("trunc"),
    "CEIL": _CEIL,
    "CEILING": _CEIL,
    "FLOOR": {
        "FLOAT64 -> FLOAT64": "floor($1)",
        "NUMERIC -> NUMERIC": f"floor($1)::{NUMERIC_STORAGE_TYPE}",
        **BIGNUMERIC_UNARY,
    },
    "IS_INF": {"FLOAT64 -> BOOL": "isinf($1)"},
    "IS_NAN": {"FLOAT64 -> BOOL": "isnan($1)"},
    "RAND": {"-> FLOAT64": "random()"},
    "POW": _POW,
    "POWER": _POW,
    "SQRT": _make_float_overloads("sqrt($1)", "$1 < 0", has_decimals=True),
    "CBRT": _make_float_overloads("cbrt($1)", has_decimals=True),
    "EXP": _make_float_overloads(guard_overflow("exp($1)", 1), has_decimals=True),
    "LN": _make_logarithm_overloads("ln"),
    "LOG10": _make_logarithm_overloads("log10"),
    "LOG": {
        **_make_logarithm_overloads("ln"),
        "FLOAT64, FLOAT64 -> FLOAT64": _LOG_TO_BASE,
        **_DECIMAL_BINARY,
    },
    **{name.upper(): _make_trigonometric_overloads(f"{name}($1)") for name in ("sin", "cos", "tan")},
    "COT": _make_trigonometric_overloads(guard_overflow("1 / tan($1)", 1)),
    "CSC": _make_trigonometric_overloads(guard_overflow("1 / sin($1)", 1)),
    "SEC": _make_trigonometric_overloads("1 / cos($1)"),
    **{
        name.upper(): _make_trigonometric_overloads(f"{name}($1)", "abs($1) > 1 AND isfinite($1)")
        for name in ("asin", "acos")
    },
    **{name.upper(): _make_float_overloads(f"{name}($1)") for name in ("atan", "asinh", "tanh")},
    **{name.upper(): _make_float_overloads(guard_overflow(f"{name}($1)", 1)) for name in ("sinh", "cosh")},
    "ACOSH": _make_float_overloads("acosh($1)", "$1 < 1 AND isfinite($1)"),
    "ATANH": _make_trigonometric_overloads("atanh($1)", "abs($1) >= 1 AND isfinite($1)"),
    "COTH": _make_float_overloads(guard_overflow("1 / tanh($1)", 1)),
    "CSCH": _make_float_overloads(guard_overflow("1 / sinh($1)", 1)),
    "SECH": _make_float_overloads("1 / cosh($1)"),
    "ATAN2": {"FLOAT64, FLOAT64 -> FLOAT64": "atan2($1, $2)"},
    "BIT_COUNT": {
        "INT64 -> INT64": "bit_count($1::BIT)",
        "BYTES -> INT64": "bit_count(('\\x00'::BLOB || $1)::BIT)",
    },
    "RANGE_BUCKET": {
        "ORDERED, ARRAY<T> -> INT64": _compile_range_bucket,
        "BIGNUMERIC, ARRAY<BIGNUMERIC> -> INT64": ZETASQL,
    },
    "EUCLIDEAN_DISTANCE": _DISTANCE,
    "COSINE_DISTANCE": _DISTANCE,
    "PARSE_NUMERIC": {"STRING -> NUMERIC": ZETASQL},
    "PARSE_BIGNUMERIC": {"STRING -> BIGNUMERIC": _compile_parse_bignumeric},
}
