"""Sort keys and row counts, which queries, aggregate calls and windows share."""

from collections.abc import Sequence

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import BIGNUMERIC, FLOAT64, INT64, STRING
from warehouse.embedded.compiler.coercion import require_orderable
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.functions.conditions import build_case_insensitive_key
from warehouse.embedded.compiler.functions.numbers import build_bignumeric_sort_key
from warehouse.embedded.compiler.relations import find_table_ids
from warehouse.embedded.compiler.runtime import BINDING_DELIMITER
from warehouse.embedded.compiler.scope import QueryScope
from warehouse.embedded.compiler.typed_sql import Value, build_error_sql


def build_sort_keys(value: Value, item: tree.OrderItem, *, single_key: bool = False) -> list[str]:
    """Return the DuckDB keys that sort `value` as BigQuery does.

    With `single_key`, the only key is `value` itself, for clauses that allow no derived or additional key.
    """
    if value.type == BIGNUMERIC and not single_key:
        value = Value(f"({build_bignumeric_sort_key(value.sql)})", STRING)
    elif value.type == STRING and value.parts:
        value = Value(build_case_insensitive_key(value), STRING)
    require_orderable(value.type, "ORDER BY")
    if not single_key and (value.is_constant or value.sql.strip(BINDING_DELIMITER).isdigit()):
        return []  # A constant or a binding does not affect the order.
    nulls = f"NULLS {'FIRST' if item.nulls_first else 'LAST'}"
    key = f"{value.sql} {'DESC' if item.descending else 'ASC'} {nulls}"
    if value.type != FLOAT64 or single_key:
        return [key]
    # NaN is the least number in BigQuery and the greatest in DuckDB.
    return [f"isnan({value.sql}) {'ASC' if item.descending else 'DESC'} {nulls}", key]


def build_order_by(keys: Sequence[str]) -> str:
    return f" ORDER BY {', '.join(keys)}" if keys else ""


def resolve_ordinal(node: tree.Node, column_count: int, clause: str) -> int | None:
    """Return the column index that an integer literal in `clause` denotes, or None for a non-literal."""
    if not isinstance(node, tree.Literal):
        return None
    if node.type != INT64 or node.value is None:
        raise InvalidQueryError(f"Cannot {clause} literal values", node.start)
    if not 1 <= node.value <= column_count:
        raise InvalidQueryError(f"{clause} column number {node.value} is out of range", node.start)
    return int(node.value) - 1


def compile_row_count(node: tree.Node, scope: QueryScope, clause: str) -> str:
    """Compile the non-negative literal or parameter of LIMIT, OFFSET or a window frame."""
    value = scope.enter_clause(clause).compile_expression(node)
    operand = node.operand if isinstance(node, tree.Cast) else node
    if value.type != INT64 or find_table_ids(value.sql):
        raise InvalidQueryError(f"{clause} expects an integer literal or parameter", node.start)
    if not isinstance(operand, tree.Literal | tree.Parameter):
        raise make_unsupported_error(
            f"a variable or expression as the count of {clause}, which BigQuery may reject"
        )
    message = f"{clause} expects a non-negative integer literal or parameter"
    if not value.is_constant:
        return f"CASE WHEN {value.sql} >= 0 THEN {value.sql} ELSE {build_error_sql(message)} END"
    if value.constant is None or value.constant < 0:
        raise InvalidQueryError(message, node.start)
    return value.sql


def compile_limit(node: tree.Query, scope: QueryScope) -> str:
    """Return the LIMIT and OFFSET clauses of `node`, or an empty string."""
    clauses = (("LIMIT", node.limit), ("OFFSET", node.offset))
    return "".join(
        f" {keyword} {compile_row_count(count, scope, keyword)}" for keyword, count in clauses if count
    )
