"""RANGE functions. See `values.format_range` for the stored text, whose bounds DuckDB casts directly."""

from collections.abc import Callable

from data_ocean.googlesql.types import RANGE_TYPES
from warehouse.embedded.compiler.functions.signatures import (
    REJECTED,
    ZETASQL,
    FunctionTable,
    Implementation,
    Overloads,
)
from warehouse.embedded.compiler.typed_sql import build_error_sql, build_guarded_sql, fill_template
from warehouse.embedded.compiler.values import get_storage_type


def _build_start(range_sql: str, storage_type: str) -> str:
    return f"split_part(substr({range_sql}, 2), ', ', 1)::{storage_type}"


def _build_end(range_sql: str, storage_type: str) -> str:
    return f"split_part(rtrim({range_sql}, ')'), ', ', 2)::{storage_type}"


def _build_range(start: str, end: str, message: str) -> str:
    """Return SQL for the range from `start` to `end`, which raises `message` if that would be empty."""
    text = "'[' || $1::VARCHAR || ', ' || $2::VARCHAR || ')'"
    return fill_template(
        build_guarded_sql(text, unless="$1 >= $2", then=build_error_sql(message)), start, end
    )


def _build_constructor(_: str) -> str:
    message = "Range start element must be smaller than range end element"
    return _build_range("coalesce($1, '-infinity')", "coalesce($2, 'infinity')", message)


def _build_intersection(storage_type: str) -> str:
    intersection = _build_range(
        f"greatest({_build_start('$1', storage_type)}, {_build_start('$2', storage_type)})",
        f"least({_build_end('$1', storage_type)}, {_build_end('$2', storage_type)})",
        "Provided RANGE inputs do not overlap. Please check RANGE_OVERLAPS before calling RANGE_INTERSECT",
    )
    return f"CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN {intersection} END"


def _build_contains_value(storage_type: str) -> str:
    return f"{_build_start('$1', storage_type)} <= $2 AND $2 < {_build_end('$1', storage_type)}"


def _build_contains_range(storage_type: str) -> str:
    starts_within = f"{_build_start('$1', storage_type)} <= {_build_start('$2', storage_type)}"
    return f"{starts_within} AND {_build_end('$2', storage_type)} <= {_build_end('$1', storage_type)}"


def _build_overlaps(storage_type: str) -> str:
    starts_before_end = f"{_build_start('$1', storage_type)} < {_build_end('$2', storage_type)}"
    return f"{starts_before_end} AND {_build_start('$2', storage_type)} < {_build_end('$1', storage_type)}"


def _make_overloads(signature: str, build_implementation: Callable[[str], Implementation]) -> Overloads:
    """Return one overload per bound type, which replaces `{0}` in `signature`.

    `build_implementation` receives the DuckDB type of the bounds.
    """
    return {signature.format(bound): build_implementation(get_storage_type(bound)) for bound in RANGE_TYPES}


FUNCTIONS: FunctionTable = {
    # The constructor does not coerce a string literal, and at least one bound must have a type.
    "RANGE": {
        "STRING, STRING -> ANY": REJECTED,
        **_make_overloads("{0}, {0} -> RANGE<{0}>", _build_constructor),
        "STRING, DATE|DATETIME|TIMESTAMP -> ANY": REJECTED,
        "DATE|DATETIME|TIMESTAMP, STRING -> ANY": REJECTED,
    },
    "RANGE_START": _make_overloads(
        "RANGE<{0}> -> {0}", lambda storage_type: f"nullif({_build_start('$1', storage_type)}, '-infinity')"
    ),
    "RANGE_END": _make_overloads(
        "RANGE<{0}> -> {0}", lambda storage_type: f"nullif({_build_end('$1', storage_type)}, 'infinity')"
    ),
    "RANGE_CONTAINS": _make_overloads("RANGE<{0}>, RANGE<{0}> -> BOOL", _build_contains_range)
    | _make_overloads("RANGE<{0}>, {0} -> BOOL", _build_contains_value),
    "RANGE_OVERLAPS": _make_overloads("RANGE<{0}>, RANGE<{0}> -> BOOL", _build_overlaps),
    "RANGE_INTERSECT": _make_overloads("RANGE<{0}>, RANGE<{0}> -> RANGE<{0}>", _build_intersection),
    "GENERATE_RANGE_ARRAY": _make_overloads(
        "RANGE<{0}>, INTERVAL, BOOL=True -> ARRAY<RANGE<{0}>>", lambda _: ZETASQL
    ),
}
