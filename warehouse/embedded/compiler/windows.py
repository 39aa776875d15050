"""The OVER clause of a window function."""

from collections.abc import Mapping

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import FLOAT64, Type
from warehouse.embedded.compiler.coercion import coerce_value, require_groupable
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.aggregates import REJECTS_WINDOW_FRAME, REQUIRES_ORDER_BY
from warehouse.embedded.compiler.ordering import build_order_by, build_sort_keys, compile_row_count
from warehouse.embedded.compiler.relations import find_table_ids
from warehouse.embedded.compiler.row_order import ORDER_DEPENDENT_AGGREGATES
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.typed_sql import Value

_FRAME_BOUND_ORDER = ("UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING", "UNBOUNDED FOLLOWING")
_POSITIONAL_FUNCTIONS = ("ROW_NUMBER", "NTILE", "LAG", "LEAD")
_RANGE_KEY_TYPES = ("INT64", "NUMERIC", "FLOAT64")


def compile_window(
    name: str, call: tree.Call, named_windows: Mapping[str, tree.Window], scope: QueryScope
) -> str:
    """Return the text inside `OVER (...)` for `call`. `scope` is the scope of the call's arguments."""
    assert call.over
    window = _resolve_named_window(call.over, named_windows)
    _validate_window(name, window, is_distinct=call.distinct)
    if call.over.base:  # SELECT aliases are not visible in the WINDOW clause.
        scope = derive_scope(scope, select_aliases=())
    partition_keys = [_compile_partition_key(key, scope) for key in window.partition]
    sql = f"PARTITION BY {', '.join(partition_keys)}" if partition_keys else ""
    values = [make_window_key(scope.compile_expression(item.key), scope) for item in window.order]
    frame = window.frame
    has_range_offset = bool(frame and frame[0] == "RANGE" and (frame[1].offset or frame[2].offset))
    if has_range_offset and (len(values) != 1 or values[0].type.name not in _RANGE_KEY_TYPES):
        raise InvalidQueryError("A RANGE-based window with an offset must have one numeric ORDER BY key")
    sort_keys = [
        key
        for value, item in zip(values, window.order, strict=True)
        for key in build_sort_keys(value, item, single_key=has_range_offset)
    ]
    if partition_keys or sort_keys:
        scope.window_sort_keys[:] = [*(f"{key} NULLS FIRST" for key in partition_keys), *sort_keys]
    input_keys = () if scope.grouping else scope.from_clause.order
    if name in _POSITIONAL_FUNCTIONS or (frame and frame[0] == "ROWS"):
        sort_keys += input_keys  # Breaking ties does not change the frame.
    elif input_keys and name in ORDER_DEPENDENT_AGGREGATES and not (window.order or call.distinct):
        return f"{sql}{build_order_by(input_keys)} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
    sql += build_order_by(sort_keys)
    if not frame:
        return sql
    range_type = values[0].type if has_range_offset else None
    start, end = (_compile_frame_bound(bound, range_type, scope) for bound in frame[1:])
    return f"{sql} {frame[0]} BETWEEN {start} AND {end}"


def make_window_key(value: Value, scope: QueryScope) -> Value:
    """Precompute `value` if DuckDB treats it as volatile, since it rejects those as keys of a window."""
    return scope.precompute_value(value) if value.is_volatile or value.can_raise_unsupported else value


def _resolve_named_window(window: tree.Window, named_windows: Mapping[str, tree.Window]) -> tree.Window:
    """Merge `window` with the named window that it extends."""
    if window.base is None:
        return window
    remaining = dict(named_windows)
    if window.base not in remaining:
        raise InvalidQueryError(f"Unrecognized window alias {window.base}")
    base = _resolve_named_window(remaining.pop(window.base), remaining)
    if window.partition or (window.order and (base.order or base.frame)) or (window.frame and base.frame):
        raise InvalidQueryError(f"A window cannot repeat or precede a clause of the window {window.base}")
    return tree.Window(None, base.partition, window.order or base.order, window.frame or base.frame)


def _validate_window(name: str, window: tree.Window, *, is_distinct: bool) -> None:
    order, frame = window.order, window.frame
    is_unbounded = not frame or all("UNBOUNDED" in bound.kind for bound in frame[1:])
    if is_distinct and (order or not is_unbounded):
        raise InvalidQueryError("Window ORDER BY and framing are not allowed if DISTINCT is specified")
    if frame and frame[0] == "RANGE" and not (order or is_unbounded):
        raise InvalidQueryError("A RANGE-based window without ORDER BY must be unbounded")
    if name in REQUIRES_ORDER_BY and not order:
        raise InvalidQueryError(f"Window ORDER BY is required for analytic function {name}")
    if (frame and name in REJECTS_WINDOW_FRAME) or (order and name.startswith("PERCENTILE")):
        raise InvalidQueryError(
            f"Window {'framing clause' if frame else 'ORDER BY'} is not allowed for {name}"
        )
    if frame:
        start, end = (_FRAME_BOUND_ORDER.index(bound.kind) for bound in frame[1:])
        if start > end or start == len(_FRAME_BOUND_ORDER) - 1 or end == 0:
            raise InvalidQueryError("A window frame cannot end before it starts")


def _compile_partition_key(node: tree.Node, scope: QueryScope) -> str:
    key = make_window_key(scope.compile_expression(node), scope)
    if key.type == FLOAT64:
        raise InvalidQueryError("Partitioning by expressions of type FLOAT64 is not allowed")
    require_groupable(key.type, "PARTITION BY")
    return key.sql


def _compile_frame_bound(bound: tree.FrameBound, range_type: Type | None, scope: QueryScope) -> str:
    """`range_type` is the type of the sort key of a RANGE frame. Without it, an offset counts rows."""
    if not bound.offset:
        return bound.kind
    if not range_type:
        return f"{compile_row_count(bound.offset, scope, 'A window frame')} {bound.kind}"
    offset = coerce_value(scope.compile_expression(bound.offset), range_type)
    if find_table_ids(offset.sql) or offset.constant is None or (offset.is_constant and offset.constant < 0):
        raise InvalidQueryError(
            "A window frame expects a non-negative literal or parameter", bound.offset.start
        )
    return f"{offset.sql} {bound.kind}"
