"""Aggregate and window functions.

In a template, `{f(arguments) WHERE filter}` is a call of a DuckDB aggregate.
"""

from collections.abc import Callable

from data_ocean.googlesql.types import FLOAT64, INT64, Type, make_array_type, make_struct_type
from warehouse.embedded.compiler.coercion import require_orderable
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.numbers import NUMERIC_QUOTIENT
from warehouse.embedded.compiler.functions.signatures import (
    FunctionTable,
    Overloads,
    Template,
    require_constant,
)
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    build_unsupported_sql,
    fill_template,
)
from warehouse.embedded.compiler.values import NUMERIC_STORAGE_TYPE, get_storage_type
from warehouse.embedded.compiler.zetasql_fallback import build_zetasql_fallback

_NON_NULL_LIST = "{list($1) WHERE $1 IS NOT NULL}"
_NAVIGATION = ("FIRST_VALUE", "LAST_VALUE", "NTH_VALUE")
_PERCENTILES = ("PERCENTILE_CONT", "PERCENTILE_DISC")
_ORDER_SENSITIVE = ("ARRAY_AGG", "STRING_AGG", "ARRAY_CONCAT_AGG")
_STATISTICS = ("STDDEV", "STDDEV_POP", "STDDEV_SAMP", "VARIANCE", "VAR_POP", "VAR_SAMP")

FUNCTIONS_BY_MODIFIER = {
    "DISTINCT": {
        "COUNT",
        "COUNTIF",
        "SUM",
        "AVG",
        "MIN",
        "MAX",
        "BIT_XOR",
        "ARRAY_AGG",
        "STRING_AGG",
        *_STATISTICS,
    }
    | {"APPROX_QUANTILES", "ANY_VALUE", "LOGICAL_AND", "LOGICAL_OR", "BIT_AND", "BIT_OR"},
    "NULLS": {"ARRAY_AGG", "APPROX_QUANTILES", *_NAVIGATION, *_PERCENTILES},
    "ORDER BY": set(_ORDER_SENSITIVE),
    "LIMIT": set(_ORDER_SENSITIVE),
}
REQUIRES_ORDER_BY = {"RANK", "DENSE_RANK", "PERCENT_RANK", "CUME_DIST", "NTILE", "LAG", "LEAD", *_NAVIGATION}
REJECTS_WINDOW_FRAME = {"ROW_NUMBER", *_PERCENTILES, *REQUIRES_ORDER_BY} - set(_NAVIGATION)


def _compile_min(value: Value) -> str:
    """Return NaN if any input is NaN, which DuckDB orders last."""
    return (
        "CASE WHEN isnan({max($1)}) THEN 'nan'::DOUBLE ELSE {min($1)} END"
        if value.type == FLOAT64
        else "{min($1)}"
    )


def _compile_array_agg(value: Value) -> str:
    if value.type.element:
        raise InvalidQueryError(f"ARRAY_AGG cannot collect values of type {value.type}")
    return "{list($1)}"


def _make_arg_extreme_overloads(function: str) -> Overloads:
    """Return the overloads of MIN_BY or MAX_BY, given DuckDB's `arg_min` or `arg_max` as `function`."""

    def compile_arg_extreme(_: Value, key: Value) -> str:
        require_orderable(key.type, "the key of MIN_BY or MAX_BY")
        # Among the rows with the extreme key, a non-NULL value is preferred.
        tie_breaker = "$1 IS NOT NULL" if function == "arg_max" else "$1 IS NULL"
        sql = f"{{{function}_null($1, ($2, {tie_breaker})) WHERE $2 IS NOT NULL}}"
        if key.type != FLOAT64:
            return sql
        return build_guarded_sql(sql, unless="isnan({max($2)})", then=build_unsupported_sql("NaN as a key"))

    return {"T, ANY -> T": compile_arg_extreme}


def _make_statistic_overloads(function: str, operands: str = "$1") -> Overloads:
    """Return overloads of `function` that give NULL for too few rows and NaN for a non-finite input."""
    are_finite = " AND ".join(f"isfinite({operand})" for operand in operands.split(", "))
    are_not_null = " AND ".join(f"{operand} IS NOT NULL" for operand in operands.split(", "))
    magnitudes = ", ".join(f"abs({operand})" for operand in operands.split(", "))
    minimum_count = 1 if function.endswith("pop") else 2
    template = f"""CASE WHEN {{count($1) WHERE {are_not_null}}} < {minimum_count} THEN NULL
        WHEN {{count($1) WHERE NOT ({are_finite}) AND {are_not_null}}} > 0 THEN 'nan'::DOUBLE
        WHEN {{max(greatest({magnitudes})) WHERE {are_finite}}} > 1e150
        THEN {build_unsupported_sql("statistics of numbers above 1e150")}
        ELSE {{{function}({operands}) WHERE {are_finite}}} END"""
    return {f"{', '.join(['FLOAT64'] * operands.count('$'))} -> FLOAT64": template}


def _build_zetasql_aggregate(expression: str, result_type: Type, input_type: Type) -> str:
    """Return a template that collects the non-NULL inputs and has ZetaSQL evaluate `expression` over `x`."""
    return fill_template(
        build_zetasql_fallback(
            f"(SELECT {expression} FROM UNNEST($1) AS x)", result_type, make_array_type(input_type)
        ),
        _NON_NULL_LIST,
    )


def _make_text_stored_overloads(function: str) -> Overloads:
    return {
        f"{type_name} -> {type_name}": lambda value: _build_zetasql_aggregate(
            f"{function}(x)", value.type, value.type
        )
        for type_name in ("BIGNUMERIC", "INTERVAL")
    }


def _make_string_agg_compiler(template: str) -> Callable[[Value, Value], str]:
    def compile_string_agg(_: Value, separator: Value) -> str:
        if separator.constant is None:
            raise InvalidQueryError("Argument 2 to STRING_AGG must be non-NULL")
        return template

    return compile_string_agg


def _require_result_size(value: Value, name: str) -> int:
    size = require_constant(value, f"the last argument of {name}")
    if size is None or not 0 < size <= 100_000:
        raise InvalidQueryError(f"The last argument to {name} must be between 1 and 100000")
    return int(size)


def _compile_approx_quantiles(value: Value, count: Value) -> str:
    quantile_count = _require_result_size(count, "APPROX_QUANTILES")
    rank = f"greatest((n * len($1) + {quantile_count - 1}) // {quantile_count}, 1)"
    boundaries = f"list_transform(range({quantile_count + 1}), lambda n: $1[{rank}])"
    sql = fill_template(
        f"CASE WHEN $1 IS NOT NULL THEN {boundaries} END",
        f"list_sort({_NON_NULL_LIST}, 'ASC', 'NULLS FIRST')",
    )
    if value.type == FLOAT64:
        return build_guarded_sql(
            sql, unless="isnan({max($1)})", then=build_unsupported_sql("quantiles of NaN")
        )
    return sql


def _build_top_entries(totals: str, size: int) -> str:
    """Return SQL for the `size` largest of `totals`, a list of values `v` with totals `n`.

    The order of equal totals is undefined.
    """
    ranked = f"list_transform({totals}, lambda t: struct_pack(has_n := t.n IS NOT NULL, n := t.n, v := t.v))"
    top = f"list_sort({ranked}, 'DESC')[:{size}]"
    return f"list_transform({top}, lambda t: struct_pack(f0 := t.v, f1 := t.n))"


def _compile_approx_top_count(value: Value, count: Value) -> Template:
    """Count each value as a one-element list, because `histogram` skips NULL."""
    counts = "map_entries({histogram([$1])})"
    totals = f"list_transform({counts}, lambda e: struct_pack(v := e.key[1], n := e.value::BIGINT))"
    return Template(
        _build_top_entries(totals, _require_result_size(count, "APPROX_TOP_COUNT")),
        make_array_type(make_struct_type(value=value.type, count=INT64)),
    )


def _compile_approx_top_sum(value: Value, weight: Value, count: Value) -> Template:
    matching_pairs = "list_filter($1, lambda pair: pair.v IS NOT DISTINCT FROM one[1])"
    total = (
        f"list_sum(list_transform({matching_pairs}, lambda pair: pair.w))::{get_storage_type(weight.type)}"
    )
    distinct = "list_distinct(list_transform($1, lambda pair: [pair.v]))"
    totals = f"list_transform({distinct}, lambda one: struct_pack(v := one[1], n := {total}))"
    sql = fill_template(
        _build_top_entries(totals, _require_result_size(count, "APPROX_TOP_SUM")),
        "{list(struct_pack(v := $1, w := $2))}",
    )
    weight_error = build_error_sql("APPROX_TOP_SUM does not support negative or NaN weights")
    sql = build_guarded_sql(sql, unless="{min($2)} < 0 OR isnan({max($2)}::DOUBLE)", then=weight_error)
    return Template(sql, make_array_type(make_struct_type(value=value.type, sum=weight.type)))


def _validate_percentile(percentile: Value) -> None:
    if require_constant(percentile, "a percentile") is None or not 0 <= percentile.constant <= 1:
        raise InvalidQueryError("The percentile must be in [0, 1]")


def _make_percentile_compiler(formula: str) -> Callable[[Value, Value], str]:
    """Return an implementation that substitutes the constant percentile for `$2` in `formula`."""

    def compile_percentile(value: Value, percentile: Value) -> str:
        _validate_percentile(percentile)
        fraction = float(percentile.constant)
        if "quantile_disc" in formula and percentile.type == FLOAT64 and fraction > percentile.constant:
            # The FLOAT64 0.1 is slightly more than 1/10, so BigQuery selects the next row at a boundary.
            fraction = min(fraction + 1e-13, 1)
        sql = formula.replace("$2", f"'{fraction}'::DOUBLE")
        if value.type != FLOAT64:
            return sql
        unsupported = build_unsupported_sql("percentiles of NaN")
        return build_guarded_sql(sql, unless="isnan({max($1)})", then=unsupported)

    return compile_percentile


def _make_decimal_percentile_compiler(null_handling: str) -> Callable[[Value, Value], str]:
    """Return an implementation of PERCENTILE_CONT that has ZetaSQL interpolate decimals exactly."""

    def compile_percentile(value: Value, percentile: Value) -> str:
        _validate_percentile(percentile)
        call = f"PERCENTILE_CONT(x, $2 {null_handling} NULLS) OVER ()"
        expression = f"(SELECT {call} FROM UNNEST($1) AS x LIMIT 1)"
        template = build_zetasql_fallback(expression, value.type, make_array_type(value.type), value.type)
        return fill_template(template, "{list($1)}", "$2")

    return compile_percentile


def _make_percentile_cont_overloads(formula: str, null_handling: str = "IGNORE") -> Overloads:
    compile_decimal = _make_decimal_percentile_compiler(null_handling)
    as_float = formula.replace("$1", "$1::VARCHAR::DOUBLE")
    return {
        "BIGNUMERIC, BIGNUMERIC -> BIGNUMERIC": compile_decimal,
        "FLOAT64, FLOAT64 -> FLOAT64": _make_percentile_compiler(formula),
        "NUMERIC|BIGNUMERIC, FLOAT64 -> FLOAT64": _make_percentile_compiler(as_float),
        "NUMERIC, NUMERIC -> NUMERIC": compile_decimal,
    }


def _make_percentile_disc_overloads(formula: str) -> Overloads:
    return {"ORDERED, FLOAT64|NUMERIC -> T": _make_percentile_compiler(formula)}


def _require_minimum_argument(template: str, minimum: int, position: int) -> Callable[..., str]:
    """Return an implementation that rejects a constant below `minimum` at the 1-based `position`."""

    def compile_call(*values: Value) -> str:
        count = values[position - 1]
        if count.is_constant and (count.constant is None or count.constant < minimum):
            raise InvalidQueryError(f"Argument {position} must be an integer of at least {minimum}")
        return template

    return compile_call


def _make_lag_lead_overloads(function: str) -> Overloads:
    return {
        "T, INT64=1 -> T": _require_minimum_argument(f"{{{function}($1, $2)}}", 0, 2),
        "T, INT64, T -> T": _require_minimum_argument(f"{{{function}($1, $2, $3)}}", 0, 2),
    }


_NUMERIC_SUM = build_guarded_sql(
    "{sum($1)}",
    unless=f"abs({{sum($1)}}) > '{'9' * 29}.{'9' * 9}'",
    then=build_error_sql("numeric overflow: SUM"),
)

AGGREGATES: FunctionTable = {
    "COUNT": {"ANY -> INT64": "{count($1)}"},
    "COUNTIF": {"BOOL -> INT64": "{count($1) WHERE $1}"},
    "SUM": {
        "INT64 -> INT64": "{sum($1)}::BIGINT",
        "NUMERIC -> NUMERIC": _NUMERIC_SUM,
        **_make_text_stored_overloads("SUM"),
        "FLOAT64 -> FLOAT64": "{sum($1)}",
    },
    "AVG": {
        "INT64|FLOAT64 -> FLOAT64": "{avg($1)}",
        "NUMERIC -> NUMERIC": fill_template(
            NUMERIC_QUOTIENT, "{sum($1)}", f"nullif({{count($1)}}, 0)::{NUMERIC_STORAGE_TYPE}"
        ),
        **_make_text_stored_overloads("AVG"),
    },
    "MIN": {"ORDERED -> T": _compile_min, **_make_text_stored_overloads("MIN")},
    "MAX": {"ORDERED -> T": "{max($1)}", **_make_text_stored_overloads("MAX")},
    "MIN_BY": _make_arg_extreme_overloads("arg_min"),
    "MAX_BY": _make_arg_extreme_overloads("arg_max"),
    "ANY_VALUE": {"T -> T": "{any_value($1)}"},
    "LOGICAL_AND": {"BOOL -> BOOL": "{bool_and($1)}"},
    "LOGICAL_OR": {"BOOL -> BOOL": "{bool_or($1)}"},
    **{f"BIT_{name}": {"INT64 -> INT64": f"{{bit_{name.lower()}($1)}}"} for name in ("AND", "OR", "XOR")},
    "ARRAY_AGG": {"T -> ARRAY<T>": _compile_array_agg},
    "ARRAY_CONCAT_AGG": {"ARRAY<T> -> ARRAY<T>": f"flatten({_NON_NULL_LIST})"},
    "STRING_AGG": {
        "STRING, STRING=',' -> STRING": _make_string_agg_compiler(f"array_to_string({_NON_NULL_LIST}, $2)"),
        "BYTES, BYTES=b',' -> BYTES": _make_string_agg_compiler(
            "unhex(array_to_string({list(hex($1)) WHERE $1 IS NOT NULL}, hex($2)))"
        ),
    },
    **{
        name: _make_statistic_overloads(
            {"STDDEV": "stddev_samp", "VARIANCE": "var_samp"}.get(name, name.lower())
        )
        for name in _STATISTICS
    },
    **{
        name: _make_statistic_overloads(name.lower(), "$1, $2")
        for name in ("CORR", "COVAR_POP", "COVAR_SAMP")
    },
    "APPROX_COUNT_DISTINCT": {"EQUATABLE -> INT64": "{count(DISTINCT $1)}"},
    "APPROX_QUANTILES": {"ORDERED, INT64 -> ARRAY<T>": _compile_approx_quantiles},
    "APPROX_TOP_COUNT": {"EQUATABLE, INT64 -> ANY": _compile_approx_top_count},
    "APPROX_TOP_SUM": {"EQUATABLE, INT64|NUMERIC|FLOAT64, INT64 -> ANY": _compile_approx_top_sum},
    "GROUPING": {"ANY -> INT64": "{grouping($1)}::BIGINT"},
}


WINDOW_FUNCTIONS: FunctionTable = {
    **{name: {"-> INT64": f"{{{name.lower()}()}}"} for name in ("ROW_NUMBER", "RANK", "DENSE_RANK")},
    **{name: {"-> FLOAT64": f"{{{name.lower()}()}}"} for name in ("PERCENT_RANK", "CUME_DIST")},
    "NTILE": {"INT64 -> INT64": _require_minimum_argument("{ntile($1)}", 1, 1)},
    "LAG": _make_lag_lead_overloads("lag"),
    "LEAD": _make_lag_lead_overloads("lead"),
    "FIRST_VALUE": {"T -> T": "{first_value($1)}"},
    "LAST_VALUE": {"T -> T": "{last_value($1)}"},
    "NTH_VALUE": {"T, INT64 -> T": _require_minimum_argument("{nth_value($1, $2)}", 1, 2)},
    "PERCENTILE_CONT": _make_percentile_cont_overloads("{quantile_cont($1, $2)}"),
    "PERCENTILE_DISC": _make_percentile_disc_overloads("{quantile_disc($1, $2)}"),
}

# With RESPECT NULLS, NULL sorts first, and interpolating between NULL and a number gives that number.
_RANK_AFTER_NULLS = "$2 * ({count(1)} - 1) - {count(1) WHERE $1 IS NULL}"
RESPECT_NULLS_OVERLOADS: FunctionTable = {
    "PERCENTILE_CONT": _make_percentile_cont_overloads(
        f"CASE WHEN {_RANK_AFTER_NULLS} > 0 THEN {{quantile_cont(coalesce($1, '-inf'::DOUBLE), $2)}} "
        f"WHEN {_RANK_AFTER_NULLS} > -1 THEN {{min($1)}} END",
        "RESPECT",
    ),
    "PERCENTILE_DISC": _make_percentile_disc_overloads(
        "({quantile_disc(struct_pack(given := $1 IS NOT NULL, v := $1), $2)}).v"
    ),
}
