"""Arithmetic operators and their function forms. NUMERIC results are exact, and overflow is an error."""

from collections.abc import Callable

from warehouse.embedded.compiler.functions.signatures import (
    ZETASQL,
    FunctionTable,
    Implementation,
    Overloads,
)
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    build_unsupported_sql,
    fill_template,
)
from warehouse.embedded.compiler.values import NUMERIC_STORAGE_TYPE

_BILLION = 1_000_000_000
_DIVISION_BY_ZERO = build_error_sql("division by zero: ", "$1", "' / 0'")


def guard_overflow(template: str, operand_count: int = 2, message: str = "Floating point overflow") -> str:
    """Return `template` with an error for a non-finite result of finite operands."""
    are_finite = " AND ".join(f"isfinite(${position})" for position in range(1, operand_count + 1))
    has_overflowed = f"NOT isfinite({template}) AND {are_finite}"
    return build_guarded_sql(template, unless=has_overflowed, then=build_error_sql(message))


def convert_to_billionths(sql: str) -> str:
    """Return SQL for the absolute value of the NUMERIC `sql` as a HUGEINT count of billionths."""
    return f"abs(trunc({sql})::HUGEINT * {_BILLION} + (({sql} % 1) * {_BILLION})::HUGEINT)"


def convert_from_billionths(sql: str) -> str:
    return f"({sql})::DECIMAL(38,0) * 0.000000001::DECIMAL(9,9)"


def _build_float_fast_path(billionths: str, exact: str) -> str:
    """Return SQL that rounds the DOUBLE `billionths` where its error cannot matter, and else uses `exact`."""
    is_unambiguous = f"abs({billionths} - round({billionths})) + abs({billionths}) * 2e-15 < 0.5"
    rounded = convert_from_billionths(f"round({billionths})::BIGINT")
    return f"CASE WHEN {is_unambiguous} THEN {rounded} ELSE {exact} END"


def _build_numeric_quotient() -> str:
    """Return a template that divides NUMERICs, rounding half away from zero. DuckDB divides as DOUBLE."""
    template = build_guarded_sql(
        f"$1 // $2 * {_BILLION} + ($1 % $2 * {_BILLION} + $2 // 2) // $2",
        unless=f"$1 % $2 >= {10**29}",
        then=build_unsupported_sql("dividing by a NUMERIC above 1e20"),
    )
    billionths = fill_template(template, convert_to_billionths("$1"), convert_to_billionths("$2"))
    exact = convert_from_billionths(f"{billionths} * sign($1) * sign($2)")
    return _build_float_fast_path("($1::DOUBLE / $2::DOUBLE * 1e9)", exact)


NUMERIC_QUOTIENT = _build_numeric_quotient()


def _guard_zero_divisor(template: str) -> Callable[[Value, Value], str]:
    """Return an implementation that adds the division-by-zero error to `template` where it can occur."""

    def compile_division(_: Value, divisor: Value) -> str:
        if divisor.is_constant and divisor.constant:
            return template
        return build_guarded_sql(template, unless="$2 = 0 AND $1 IS NOT NULL", then=_DIVISION_BY_ZERO)

    return compile_division


# A product that overflows at scale 18 is computed from the integer and fractional parts.
_NUMERIC_PRODUCT = _build_float_fast_path(
    "($1::DOUBLE * $2::DOUBLE * 1e9)",
    f"""CASE WHEN abs($1::DOUBLE * $2::DOUBLE) < 1e19 THEN ($1 * $2)::{NUMERIC_STORAGE_TYPE}
    ELSE trunc($1) * $2 + ($1 % 1) * trunc($2) + (($1 % 1) * ($2 % 1))::{NUMERIC_STORAGE_TYPE} END""",
)
# DuckDB has no type as wide as BIGNUMERIC.
BIGNUMERIC_UNARY: Overloads = {"BIGNUMERIC -> BIGNUMERIC": ZETASQL}
BIGNUMERIC_BINARY: Overloads = {"BIGNUMERIC, BIGNUMERIC -> BIGNUMERIC": ZETASQL}


def build_bignumeric_sort_key(sql: str) -> str:
    """Return SQL for a string that sorts in the numeric order of the BIGNUMERIC `sql`."""
    digits = "lpad(split_part(ltrim($1, '-'), '.', 1), 39, '0') || rpad(split_part($1, '.', 2), 38, '0')"
    negative = f"'-' || translate({digits}, '0123456789', '9876543210')"
    return fill_template(f"CASE WHEN $1 LIKE '-%' THEN {negative} ELSE {digits} END", sql)


def _make_arithmetic_overloads(symbol: str, numeric_template: str) -> Overloads:
    return {
        "INT64, INT64 -> INT64": f"$1 {symbol} $2",
        "NUMERIC, NUMERIC -> NUMERIC": numeric_template,
        **BIGNUMERIC_BINARY,
        "FLOAT64, FLOAT64 -> FLOAT64": guard_overflow(f"$1 {symbol} $2"),
    }


def _make_unary_overloads(template: str, *type_names: str) -> Overloads:
    return {f"{type_name} -> {type_name}": template for type_name in type_names}


ADD = _make_arithmetic_overloads("+", "$1 + $2")
SUBTRACT = _make_arithmetic_overloads("-", "$1 - $2")
MULTIPLY = _make_arithmetic_overloads("*", _NUMERIC_PRODUCT)
NEGATE = (
    _make_unary_overloads("0 - $1", "INT64", "NUMERIC")
    | BIGNUMERIC_UNARY
    | _make_unary_overloads("- $1", "FLOAT64")
)
DIVIDE: Overloads = {
    "INT64, INT64 -> FLOAT64": _guard_zero_divisor("$1::DOUBLE / $2::DOUBLE"),
    "NUMERIC, NUMERIC -> NUMERIC": _guard_zero_divisor(NUMERIC_QUOTIENT),
    **BIGNUMERIC_BINARY,
    "FLOAT64, FLOAT64 -> FLOAT64": _guard_zero_divisor(guard_overflow("$1 / $2")),
}


def _make_safe_implementation(implementation: Implementation) -> Implementation:
    """Return `implementation` with NULL in place of its errors."""
    if implementation is None or implementation == ZETASQL:
        return implementation

    def compile_safe_call(*values: Value) -> Value:
        template = implementation(*values) if callable(implementation) else implementation
        assert isinstance(template, str)
        return Value(fill_template(template, *(value.sql for value in values), safe=True), values[0].type)

    return compile_safe_call


def _make_safe_overloads(overloads: Overloads) -> Overloads:
    return {signature: _make_safe_implementation(overload) for signature, overload in overloads.items()}


def _compile_safe_numeric_divide(*_: Value) -> str:
    is_in_range = "$2 <> 0 AND abs($1::DOUBLE / $2::DOUBLE) < 1e29"
    return f"CASE WHEN {is_in_range} THEN {NUMERIC_QUOTIENT} END"


_BILLIONTHS_QUOTIENT = f"{convert_to_billionths('$1')} // {convert_to_billionths('$2')}"
_NUMERIC_INTEGER_QUOTIENT = f"({_BILLIONTHS_QUOTIENT} * sign($1) * sign($2))::{NUMERIC_STORAGE_TYPE}"

FUNCTIONS: FunctionTable = {
    "ABS": {
        **_make_unary_overloads("abs($1)", "INT64", "NUMERIC", "FLOAT64"),
        **BIGNUMERIC_UNARY,
    },
    "SIGN": {
        "INT64 -> INT64": "sign($1)::BIGINT",
        "NUMERIC -> NUMERIC": f"sign($1)::{NUMERIC_STORAGE_TYPE}",
        **BIGNUMERIC_UNARY,
        "FLOAT64 -> FLOAT64": "CASE WHEN isnan($1) THEN $1 ELSE sign($1) END",
    },
    "DIV": {
        "INT64, INT64 -> INT64": _guard_zero_divisor("$1 // $2"),
        "NUMERIC, NUMERIC -> NUMERIC": _guard_zero_divisor(_NUMERIC_INTEGER_QUOTIENT),
        **BIGNUMERIC_BINARY,
    },
    "MOD": {
        "INT64, INT64 -> INT64": _guard_zero_divisor("($1::HUGEINT % $2)::BIGINT"),
        "NUMERIC, NUMERIC -> NUMERIC": _guard_zero_divisor("$1 % $2"),
        **BIGNUMERIC_BINARY,
    },
    "SAFE_ADD": _make_safe_overloads(ADD),
    "SAFE_SUBTRACT": _make_safe_overloads(SUBTRACT),
    "SAFE_MULTIPLY": _make_safe_overloads(MULTIPLY),
    "SAFE_NEGATE": _make_safe_overloads(NEGATE),
    "SAFE_DIVIDE": {
        **_make_safe_overloads(DIVIDE),
        "INT64, INT64 -> FLOAT64": "$1::DOUBLE / nullif($2, 0)",
        "NUMERIC, NUMERIC -> NUMERIC": _compile_safe_numeric_divide,
    },
    "IEEE_DIVIDE": {"FLOAT64, FLOAT64 -> FLOAT64": "$1 / $2"},
}
