"""Array functions and subscript operators."""

from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.conditions import compile_comparison
from warehouse.embedded.compiler.functions.signatures import (
    ZETASQL,
    FunctionTable,
    Overloads,
    make_placeholders,
)
from warehouse.embedded.compiler.functions.times import MICROSECONDS_PER_PART, build_duckdb_interval
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    build_list_transform,
    build_not_null_test,
)
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError

_MAX_GENERATED_ELEMENTS = 1_048_575


def make_subscript_overloads(base: int, *, safe: bool) -> Overloads:
    """Return the overloads of a subscript counted from `base`. With `safe`, an invalid index gives NULL."""
    sql = f"CASE WHEN $2 >= {base} AND $2 < len($1) + {base} THEN list_extract($1, $2 + {1 - base})"
    if not safe:
        error = build_error_sql("Array index ", "$2", "' is out of bounds'")
        sql += f" WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN {error}"
    return {"ARRAY<T>, INT64 -> T": f"{sql} END"}


def compile_in_unnest(search_value: Value, _: Value) -> str:
    """Return the template of `$1 IN UNNEST($2)`, which is NULL if no element matches and a comparison is
    NULL.
    """
    if search_value.type.name in ("STRUCT", "FLOAT64", "INTERVAL"):
        comparisons = build_list_transform(
            "$2",
            lambda element: (
                compile_comparison("=", Value("$1", search_value.type), Value(element, search_value.type)).sql
            ),
        )
        has_match, has_null_comparison = (
            f"list_bool_or({comparisons})",
            f"list_count({comparisons}) < len($2)",
        )
    else:
        has_match, has_null_comparison = (
            "list_contains($2, $1)",
            "len($2) > 0 AND ($1 IS NULL OR list_count($2) < len($2))",
        )
    return f"CASE WHEN {has_match} THEN TRUE WHEN {has_null_comparison} THEN NULL ELSE FALSE END"


def _compile_array_concat(*values: Value) -> str:
    operands = make_placeholders(values)
    return f"CASE WHEN {build_not_null_test(*operands)} THEN list_concat({', '.join(operands)}) END"


def _guard_series(template: str, count: str, step: str = "$3") -> str:
    """Add to `template` the NULL handling and the errors for a zero `step` and too large a `count`."""
    size_error = build_error_sql(f"Cannot generate arrays with more than {_MAX_GENERATED_ELEMENTS} elements.")
    template = build_guarded_sql(template, unless=f"{count} >= {_MAX_GENERATED_ELEMENTS}", then=size_error)
    template = build_guarded_sql(
        template, unless=f"{step} = 0", then=build_error_sql("Sequence step cannot be 0.")
    )
    return f"CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL AND {step} IS NOT NULL THEN {template} END"


_STEP_COUNT = "($2::DOUBLE - $1::DOUBLE) / $3::DOUBLE"


def _compile_generate_date_array(_: Value, __: Value, step: Value | None = None) -> str:
    part, count = (step.constant, "$3") if step else ("DAY", "1")
    if part not in ("DAY", "WEEK", "MONTH", "QUARTER", "YEAR"):
        raise InvalidQueryError(f"GENERATE_DATE_ARRAY does not support the {part} date part")
    if part not in ("DAY", "WEEK"):
        raise NoTemplateError
    return _guard_series(
        f"generate_series($1::TIMESTAMP, $2::TIMESTAMP, {build_duckdb_interval(count, part)})::DATE[]",
        "0",
        count,
    )


def _compile_generate_timestamp_array(_: Value, __: Value, step: Value) -> str:
    if step.constant not in MICROSECONDS_PER_PART:
        raise InvalidQueryError(f"GENERATE_TIMESTAMP_ARRAY does not support the {step.constant} date part")
    count = f"(epoch_us($2) - epoch_us($1)) / $3 / {MICROSECONDS_PER_PART[step.constant]}"
    return _guard_series(f"generate_series($1, $2, {build_duckdb_interval('$3', step.constant)})", count)


def _make_element_overloads(index: int, name: str) -> Overloads:
    empty_error = build_error_sql(f"{name} cannot get an element of an empty array")
    return {
        "ARRAY<T> -> T": build_guarded_sql(
            f"list_extract($1, {index})", unless="len($1) = 0", then=empty_error
        )
    }


def _build_slice_offset(index: str) -> str:
    """Return SQL for the zero-based offset of `index`, which counts from the end if it is negative."""
    return f"CASE WHEN {index} < 0 THEN len($1) + {index} ELSE least({index}, len($1)) END"


_SLICE_START = _build_slice_offset("$2")
_SLICE_END = _build_slice_offset("$3")
_SLICE = f"""CASE WHEN $2 IS NULL OR $3 IS NULL THEN NULL
    WHEN {_SLICE_END} < {_SLICE_START} THEN list_slice($1, 1, 0)
    ELSE list_slice($1, greatest({_SLICE_START}, 0) + 1, greatest({_SLICE_END}, 0) + 1) END"""


def _compile_array_to_string(_: Value, separator: Value, null_text: Value | None = None) -> str:
    elements = "list_transform($1, lambda item: coalesce(item, $3))" if null_text else "$1"
    sql = f"array_to_string({elements}, $2)"
    if not separator.is_constant:  # DuckDB's array_to_string needs a constant separator.
        prefixed = f"list_transform({elements}, lambda item: $2 || item)"
        sql = f"substr(array_to_string({prefixed}, ''), length($2) + 1)"
    return (
        f"CASE WHEN {build_not_null_test('$1', '$2', *['$3'] * bool(null_text))} THEN coalesce({sql}, '') END"
    )


FUNCTIONS: FunctionTable = {
    "ARRAY_LENGTH": {"ARRAY<T> -> INT64": "len($1)"},
    "ARRAY_CONCAT": {"ARRAY<T>... -> ARRAY<T>": _compile_array_concat},
    "ARRAY_REVERSE": {"ARRAY<T> -> ARRAY<T>": "list_reverse($1)"},
    "ARRAY_FIRST": _make_element_overloads(1, "ARRAY_FIRST"),
    "ARRAY_LAST": _make_element_overloads(-1, "ARRAY_LAST"),
    "ARRAY_SLICE": {"ARRAY<T>, INT64, INT64 -> ARRAY<T>": _SLICE},
    "ARRAY_TO_STRING": {
        "ARRAY<STRING>, STRING -> STRING": _compile_array_to_string,
        "ARRAY<STRING>, STRING, STRING -> STRING": _compile_array_to_string,
        "ARRAY<BYTES>, BYTES, BYTES=None -> BYTES": ZETASQL,
    },
    "GENERATE_ARRAY": {
        "INT64, INT64, INT64=1 -> ARRAY<INT64>": _guard_series("generate_series($1, $2, $3)", _STEP_COUNT),
        **{
            f"{type_name}, {type_name}, {type_name}=1 -> ARRAY<{type_name}>": ZETASQL
            for type_name in ("NUMERIC", "BIGNUMERIC", "FLOAT64")
        },
    },
    "GENERATE_DATE_ARRAY": {
        "DATE, DATE -> ARRAY<DATE>": _compile_generate_date_array,
        "DATE, DATE, STEP -> ARRAY<DATE>": _compile_generate_date_array,
    },
    "GENERATE_TIMESTAMP_ARRAY": {
        "TIMESTAMP, TIMESTAMP, STEP -> ARRAY<TIMESTAMP>": _compile_generate_timestamp_array
    },
}
