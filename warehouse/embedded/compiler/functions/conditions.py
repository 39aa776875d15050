"""Comparisons, logical operators and conditional expressions, with constant folding."""

import operator
from collections.abc import Callable, Sequence

from data_ocean.googlesql.types import BIGNUMERIC, BOOL, FLOAT64, INT64, INTERVAL, STRING, Type
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.coercion import (
    coerce_to_supertype,
    coerce_value,
    contains_type,
    require_groupable,
)
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.functions.numbers import build_bignumeric_sort_key
from warehouse.embedded.compiler.functions.signatures import (
    ZETASQL,
    FunctionTable,
    make_placeholders,
    require_constant,
)
from warehouse.embedded.compiler.typed_sql import (
    Value,
    bind_variables,
    build_error_sql,
    build_guarded_sql,
    build_unsupported_sql,
    fill_template,
    get_struct_fields,
    make_constant,
    make_variable_name,
    tag_error_expressions,
)
from warehouse.embedded.compiler.zetasql_fallback import build_zetasql_fallback

_PYTHON_OPERATORS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _is_foldable(*values: Value) -> bool:
    return all(value.is_constant and value.type in (STRING, INT64, BOOL) for value in values)


def _compile_collate(value: Value, collation: Value) -> Value:
    """Return a value whose `parts` hold the string, for a comparison or ORDER BY to use.

    Its own SQL raises UnsupportedError, so any other use of the collated string is reported.
    """
    name = require_constant(collation, "a collation")
    if name == "":
        return cast_value(value, STRING)
    if name != "und:ci":
        raise InvalidQueryError(f"Collation {name!r} in collate function is not supported. Use 'und:ci'")
    return Value(
        f"({build_unsupported_sql('COLLATE outside a comparison or ORDER BY')}::VARCHAR)",
        STRING,
        parts=(value,),
    )


def build_case_insensitive_key(value: Value) -> str:
    """Return SQL for the sort key of `value` under the collation `und:ci`.

    For the supported letters that is the ICU sort key of the lowercase string. Others raise UnsupportedError.
    """
    is_supported = r"regexp_full_match($1, '[ -~À-ÅÇ-ÏÑ-ÖÙ-Ýà-åç-ïñ-öù-ýА-я]*')"
    key = build_guarded_sql(
        "icu_sort_key(lower($1), 'en')",
        unless=f"NOT {is_supported}",
        then=build_unsupported_sql("COLLATE of ", "$1"),
    )
    return fill_template(key, (value.parts or [value])[0].sql)


def _build_struct_comparison(symbol: str, left: Type, right: Type) -> str:
    """Return a template that compares field by field, because DuckDB treats NULL fields as equal."""
    field_pairs = zip(
        get_struct_fields(Value("$1", left)), get_struct_fields(Value("$2", right)), strict=True
    )
    equalities = [compile_comparison("=", first.value, second.value).sql for first, second in field_pairs]
    is_equal = " AND ".join(equalities) or "TRUE"
    return f"CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN {'NOT ' * (symbol == '<>')}({is_equal}) END"


def _build_float_comparison(symbol: str, left: Value, right: Value) -> str:
    """Return a template with IEEE semantics. In DuckDB, NaN equals itself and is the greatest number."""
    template = f"$1 {symbol} $2"
    may_be_nan = [not value.is_constant or value.constant != value.constant for value in (left, right)]
    if symbol == "<>":
        return f"{template} OR isnan($1) AND $2 IS NOT NULL" if all(may_be_nan) else template
    greater, lesser = ("$2", "$1") if "<" in symbol else ("$1", "$2")
    needs_guard = all(may_be_nan) if symbol == "=" else may_be_nan["<" in symbol]
    return f"{template} AND (NOT isnan({greater}) OR {lesser} IS NULL)" if needs_guard else template


def compile_comparison(symbol: str, left: Value, right: Value) -> Value:
    """Compile `left symbol right`, where both operands have the same type and `symbol` is DuckDB's."""
    if left.constant is None or right.constant is None:
        return make_constant(None, BOOL)
    if _is_foldable(left, right):
        return make_constant(_PYTHON_OPERATORS[symbol](left.constant, right.constant), BOOL)
    template = f"$1 {symbol} $2"
    if left.type == STRING and (left.parts or right.parts):
        return Value(fill_template(template, *map(build_case_insensitive_key, (left, right))), BOOL)
    if left.type == INTERVAL:
        template = build_zetasql_fallback(template, BOOL, INTERVAL, INTERVAL)
    elif left.type == BIGNUMERIC and symbol not in ("=", "<>"):
        template = f"{build_bignumeric_sort_key('$1')} {symbol} {build_bignumeric_sort_key('$2')}"
    elif left.type.name == "STRUCT":
        template = _build_struct_comparison(symbol, left.type, right.type)
    elif left.type == FLOAT64:
        template = _build_float_comparison(symbol, left, right)
    return Value(fill_template(template, left.sql, right.sql), BOOL)


def make_comparison_compiler(symbol: str) -> Callable[[Value, Value], Value]:
    return lambda left, right: compile_comparison(symbol, left, right)


def compile_logical_operator(keyword: str, operands: Sequence[Value]) -> Value:
    """Join `operands` with `keyword`, AND or OR, and fold the constant ones."""
    absorbing = keyword == "OR"
    identity = not absorbing
    if any(operand.constant is absorbing for operand in operands):
        return make_constant(absorbing, BOOL)
    remaining = [operand for operand in operands if operand.constant is not identity]
    if len(remaining) < 2:
        return remaining[0]._replace(is_literal=False) if remaining else make_constant(identity, BOOL)
    return Value(f"({f' {keyword} '.join(operand.sql for operand in remaining)})", BOOL)


def compile_not(value: Value) -> Value | str:
    return make_constant(not value.constant, BOOL) if isinstance(value.constant, bool) else "NOT $1"


def _needs_explicit_comparison(*values: Value) -> bool:
    """Return whether DuckDB's IN and BETWEEN differ from BigQuery's for `values`."""
    is_collated = any(value.parts for value in values if value.type == STRING)
    return is_collated or values[0].type.name in ("STRUCT", "INTERVAL")


def _combine_comparisons(keyword: str, comparisons: Sequence[tuple[str, Value]], subject: Value) -> Value:
    """Compare `subject`, evaluated once, with each (symbol, value) and join the results with `keyword`."""
    name = make_variable_name(subject.sql)
    is_bound = subject.is_volatile and not subject.parts
    operand = Value(name, subject.type) if is_bound else subject
    results = [compile_comparison(symbol, operand, value) for symbol, value in comparisons]
    result = compile_logical_operator(keyword, results)
    return Value(bind_variables({name: subject.sql}, result.sql), BOOL) if is_bound else result


def compile_in_list(search_value: Value, *values: Value) -> Value | str:
    if (
        _needs_explicit_comparison(search_value, *values)
        or search_value.type == FLOAT64
        or _is_foldable(search_value, *values)
    ):
        return _combine_comparisons("OR", [("=", value) for value in values], search_value)
    return f"$1 IN ({', '.join(make_placeholders(values, 2))})"


def compile_between(value: Value, low: Value, high: Value) -> Value | str:
    if _needs_explicit_comparison(value, low, high) or value.type in (FLOAT64, BIGNUMERIC):
        return _combine_comparisons("AND", [(">=", low), ("<=", high)], value)
    return "$1 BETWEEN $2 AND $3"


def compile_is_distinct_from(left: Value, _: Value) -> str:
    require_groupable(left.type, "IS DISTINCT FROM")
    return "$1 IS DISTINCT FROM $2"


def compile_searched_case(*operands: Value) -> Value:
    """Compile CASE from `operands`: alternating conditions and results, then the ELSE result."""
    conditions = [
        coerce_value(condition, BOOL, "A condition must be a BOOL, not {source}")
        for condition in operands[:-1:2]
    ]
    *results, default = coerce_to_supertype([*operands[1::2], operands[-1]], "operator CASE")
    branches = []
    for condition, result in zip(conditions, results, strict=True):
        if condition.constant is True:
            default = result
            break
        if not condition.is_constant:
            branches.append(f"WHEN {condition.sql} THEN {result.sql}")
    if not branches:
        return default._replace(parts=None)
    return Value(f"CASE {' '.join(branches)} ELSE {default.sql} END", default.type)


def compile_simple_case(*operands: Value) -> Value:
    """Compile a simple CASE from its subject, alternating values and results, and the ELSE result."""
    subject, *candidates = coerce_to_supertype([operands[0], *operands[1:-1:2]], "operator CASE")
    if contains_type(subject.type, "ARRAY", "JSON"):
        raise InvalidQueryError(f"CASE cannot compare values of type {subject.type}")
    name = make_variable_name(subject.sql)
    is_bound = subject.is_volatile or (
        len(subject.sql) > 200 and not any(operand.has_subquery for operand in operands[1:])
    )
    conditions = [
        compile_comparison("=", Value(name, subject.type) if is_bound else subject, value)
        for value in candidates
    ]
    pairs = zip(conditions, operands[2::2], strict=True)
    case = compile_searched_case(*(value for pair in pairs for value in pair), operands[-1])
    return Value(bind_variables({name: subject.sql}, case.sql), case.type) if is_bound else case


def _compile_coalesce(*values: Value) -> Value:
    candidates = [value for value in values if value.constant is not None] or [values[0]]
    if len(candidates) == 1 or candidates[0].is_constant:
        return cast_value(candidates[0], candidates[0].type)._replace(parts=None)
    first, rest = candidates[0].sql, ", ".join(value.sql for value in candidates[1:])
    return Value(f"coalesce({first}, {tag_error_expressions(rest, first, rest)})", candidates[0].type)


def _compile_nullif(value: Value, other: Value) -> str:
    is_equal = compile_comparison("=", Value("$1", value.type), Value("$2", other.type, other.constant))
    return f"CASE WHEN {is_equal.sql} THEN NULL ELSE $1 END"


def _make_extreme_compiler(function: str) -> Callable[..., str]:
    """Return the implementation of GREATEST or LEAST, in which NULL and then NaN take precedence."""

    def compile_extreme(*values: Value) -> str:
        operands = make_placeholders(values)
        sql = f"CASE WHEN {' OR '.join(f'{operand} IS NULL' for operand in operands)} THEN NULL"
        if values[0].type == FLOAT64:
            sql += f" WHEN {' OR '.join(f'isnan({operand})' for operand in operands)} THEN 'nan'::DOUBLE"
        return f"{sql} ELSE {function}({', '.join(operands)}) END"

    return compile_extreme


def _compile_error(message: Value) -> Value:
    return Value(fill_template(build_error_sql("", "$1"), message.sql), INT64, is_literal=True)


def _compile_iferror(value: Value, fallback: Value) -> Value:
    return compile_searched_case(_compile_iserror(value), fallback, value)


def _compile_iserror(value: Value) -> Value:
    if value.has_subquery or value.is_volatile or value.has_window or value.can_raise_unsupported:
        raise make_unsupported_error("catching the errors of this expression")
    return Value(f"(TRY([{value.sql}]) IS NULL)", BOOL)


def _compile_typeof(value: Value) -> Value:
    return make_constant(str(value.type).replace("`", ""), STRING)


_TEXT_STORED_EXTREMES = {
    f"{type_name}... -> {type_name}": ZETASQL for type_name in ("BIGNUMERIC", "INTERVAL")
}

FUNCTIONS: FunctionTable = {
    "COLLATE": {"STRING, STRING -> STRING": _compile_collate},
    "IF": {"BOOL, T, T -> T": compile_searched_case},
    "IFNULL": {"T, T -> T": _compile_coalesce},
    "COALESCE": {"T... -> T": _compile_coalesce},
    "NULLIF": {"EQUATABLE, EQUATABLE -> T": _compile_nullif},
    "GREATEST": {"ORDERED... -> T": _make_extreme_compiler("greatest"), **_TEXT_STORED_EXTREMES},
    "LEAST": {"ORDERED... -> T": _make_extreme_compiler("least"), **_TEXT_STORED_EXTREMES},
    "ERROR": {"STRING -> ANY": _compile_error},
    "IFERROR": {"T, T -> T": _compile_iferror},
    "ISERROR": {"ANY -> BOOL": _compile_iserror},
    "NULLIFERROR": {"T -> T": lambda value: _compile_iferror(value, make_constant(None, value.type))},
    "TYPEOF": {"ANY -> STRING": _compile_typeof},
}
