"""Preserves the order of array elements through queries.

BigQuery does not guarantee it, but in practice ARRAY, ARRAY_AGG and STRING_AGG see the rows of UNNEST in
order of first appearance, even after a join, DISTINCT or GROUP BY, and production code relies on that. DuckDB
does not, so the order is carried as integer sort keys: `FromClause.order` within a SELECT, and hidden
trailing columns (`Relation.order_width`) between queries. `QueryScope.row_order` is what a
query's consumer needs:

    ignore   nothing
    sort     the rows in order, without hidden columns
    export   the hidden columns, if the rows have an order
"""

from collections.abc import Sequence
from typing import NamedTuple

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.ordering import build_order_by
from warehouse.embedded.compiler.relations import (
    FromClause,
    Relation,
    build_select_list,
    get_order_keys,
    get_relation_columns,
)
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.typed_sql import Value, fill_template

ORDER_DEPENDENT_AGGREGATES = {"ARRAY_AGG", "STRING_AGG", "ARRAY_CONCAT_AGG", "ANY_VALUE"}
_ORDER_REVEALING_FUNCTIONS = {"ARRAY_AGG", "STRING_AGG", "ARRAY_CONCAT_AGG", "ROW_NUMBER"}
# A template that removes later duplicates from a list. It sorts (value, index) pairs to take O(n log n) time.
FIRST_OCCURRENCES = "list_select($1, {})".format(
    fill_template(
        "list_sort(list_transform(list_filter($1, lambda pair, position: position = 1"
        " OR ($1)[position - 1].f0 IS DISTINCT FROM pair.f0), lambda pair: pair.f1))",
        "list_sort(list_transform($1, lambda element, position: {f0: element, f1: position}))",
    )
)


class SortItem(NamedTuple):
    """A compiled item of ORDER BY."""

    value: Value
    keys: list[str]


class SelectOrder(NamedTuple):
    """How a SELECT orders its rows."""

    sort_keys: Sequence[str]  # For its ORDER BY.
    exported_keys: Sequence[str] = ()  # For its hidden columns.
    deduplicates: bool = False  # Whether `deduplicate_rows` must replace its DISTINCT.


def depends_on_row_order(nodes: object, scope: QueryScope, *, subqueries: bool = False) -> bool:
    """Return whether the result of a call in `nodes` depends on the order of its input rows.

    In a subquery, which usually processes one array, that includes ties in ORDER BY and ANY_VALUE.
    """
    for node in tree.walk(nodes, subqueries=subqueries):
        if isinstance(node, tree.Call):
            name = node.path[-1].upper()
            if scope.parent and (node.over or name in ORDER_DEPENDENT_AGGREGATES):
                return True
            is_sorted = node.order or (node.over and node.over.order)
            if name in _ORDER_REVEALING_FUNCTIONS and not is_sorted:
                return True
        elif subqueries and isinstance(node, tree.Subquery) and node.kind == "ARRAY" and not node.query.order:
            return True
    return False


def make_input_scope(scope: QueryScope) -> QueryScope:
    """Return the scope for the input of an operator, which must export its order if the output needs one."""
    return derive_scope(scope, row_order="export") if scope.row_order == "sort" else scope


def number_rows(source: FromClause) -> FromClause:
    """Number the rows of a single table, so that the elements of each row's array stay adjacent."""
    alias = source.sql.rpartition(" ")[2]
    sql = f'(SELECT *, row_number() OVER () AS "row order" FROM {source.sql}) AS {alias}'
    return source._replace(sql=sql, order=(f'{alias}."row order"',))


def plan_select_order(
    items: Sequence[SortItem], scope: QueryScope, *, is_distinct: bool, is_limited: bool
) -> SelectOrder:
    """Combine the ORDER BY `items` of a SELECT with the order of its input, which breaks ties."""
    explicit_keys = [key for item in items for key in item.keys]
    if scope.row_order == "ignore":
        return SelectOrder(explicit_keys)
    input_keys = [] if is_distinct and items else list(scope.from_clause.order)
    if scope.grouping:
        input_keys = [
            scope.grouping.add_column(sql) for sql in _build_first_row_keys(input_keys) if scope.grouping.keys
        ]
    if input_keys and scope.window_sort_keys:  # BigQuery sorts the rows to evaluate a window function.
        input_keys = [f"row_number() OVER ({build_order_by([*scope.window_sort_keys, *input_keys])})"]
    if is_distinct and input_keys:
        return SelectOrder([], input_keys, deduplicates=True)
    keys = explicit_keys + input_keys
    if scope.row_order == "sort":
        return SelectOrder(keys)
    if not explicit_keys:
        return SelectOrder(keys if is_limited else [], keys)
    is_valid_window_key = all(
        item.value.is_repeatable and not item.value.can_raise_unsupported for item in items
    )
    rank_keys = explicit_keys if scope.window_sort_keys else keys  # Window functions cannot nest.
    return SelectOrder(
        keys, [f"dense_rank() OVER ({build_order_by(rank_keys)})"] if is_valid_window_key else []
    )


def deduplicate_rows(relation: Relation, alias: str, having: str = "") -> Relation:
    """Keep the first of equal rows of `relation`, which exports its order. `having` filters the groups."""
    columns = [value for _, value in get_relation_columns(relation, alias)]
    select_list = build_select_list(columns, _build_first_row_keys(get_order_keys(relation, alias)))
    group_by = ", ".join(column.sql for column in columns)
    return relation._replace(
        sql=f"SELECT {select_list} FROM ({relation.sql}) AS {alias} GROUP BY {group_by}{having}"
    )


def apply_row_order(relation: Relation, scope: QueryScope, *, is_limited: bool = False) -> Relation:
    """Convert `relation`, which can export its order, to the form that `scope.row_order` requests."""
    exports = scope.row_order == "export"
    if not relation.order_width or (exports and not is_limited):
        return relation
    alias = scope.statement.allocate_alias()
    keys = get_order_keys(relation, alias)
    select_list = build_select_list(
        [value for _, value in get_relation_columns(relation, alias)], keys if exports else ()
    )
    sql = f"SELECT {select_list} FROM ({relation.sql}) AS {alias}{build_order_by(keys)}"
    return relation._replace(sql=sql, order_width=len(keys) if exports else 0)


def _build_first_row_keys(keys: Sequence[str]) -> list[str]:
    if len(keys) == 1:
        return [f"min({keys[0]})"]
    return [f"min([{', '.join(keys)}])[{ordinal}]" for ordinal in range(1, len(keys) + 1)]
