"""The GROUP BY clause, and the derived table that aggregates."""

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.calls import has_aggregate, has_window
from warehouse.embedded.compiler.coercion import require_groupable
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.ordering import resolve_ordinal
from warehouse.embedded.compiler.relations import find_table_ids
from warehouse.embedded.compiler.scope import Grouping, QueryScope
from warehouse.embedded.compiler.select_list import SelectItems
from warehouse.embedded.compiler.typed_sql import Value


def compile_grouping(group_by: tree.GroupBy | None, items: SelectItems, scope: QueryScope) -> Grouping:
    """Return the `Grouping` of an aggregating SELECT. Its first columns are the keys."""
    alias, scope = scope.statement.allocate_alias(), scope.enter_clause("GROUP BY")
    if group_by and group_by.keys is None:
        keys = _infer_group_keys(items, scope)
    else:
        keys = [_compile_group_key(key, items, scope) for key in (group_by and group_by.keys) or ()]
    grouping = Grouping(alias, keys)
    for _, value in keys:
        require_groupable(value.type, "GROUP BY")
        grouping.add_column(value.sql)
    return grouping


def build_grouped_source(group_by: tree.GroupBy | None, grouping: Grouping, from_sql: str, where: str) -> str:
    """Return ` FROM (...)` with the derived table of `grouping`. All aggregates must be compiled first."""
    columns = ", ".join(f"{sql} AS {name}" for sql, name in grouping.columns.items()) or "count(*)"
    anchor = f", (SELECT TRUE AS c0) AS {grouping.anchor_alias}" if grouping.anchor_alias else ""
    clauses = f"{from_sql}{anchor}{where}{_build_group_by(group_by, grouping)}"
    return f" FROM (SELECT {columns} FROM {clauses}) AS {grouping.alias}"


def _infer_group_keys(items: SelectItems, scope: QueryScope) -> list[tuple[tree.Node, Value]]:
    """GROUP BY ALL groups by the items that reference the FROM clause and do not aggregate."""
    nodes = [node for _, node in items if not (has_aggregate(node, scope) or has_window(node))]
    keys = [(node, scope.compile_expression(node)) for node in nodes]
    return [
        (node, value) for node, value in keys if not find_table_ids(value.sql).isdisjoint(scope.table_ids)
    ]


def _compile_group_key(key: tree.Node, items: SelectItems, scope: QueryScope) -> tuple[tree.Node, Value]:
    """A single name denotes a SELECT alias before a column. Inside an expression, it is always a column."""
    index = resolve_ordinal(key, len(items), "GROUP BY")
    names = [name.lower() for name in key.names] if isinstance(key, tree.Path) else []
    aliased_nodes = [node for name, node in items if [name.lower()] == names]
    node = items[index][1] if index is not None else aliased_nodes[0] if aliased_nodes else key
    value = scope.compile_expression(node)
    if len(aliased_nodes) > 1:
        raise InvalidQueryError("Column name in GROUP BY is ambiguous", key.start)
    return node, value


def _build_group_by(group_by: tree.GroupBy | None, grouping: Grouping) -> str:
    column_sql = list(grouping.columns)
    ordinals = [str(column_sql.index(value.sql) + 1) for _, value in grouping.keys or ()]
    if group_by and group_by.sets:
        sets = ", ".join(f"({', '.join(ordinals[index] for index in indexes)})" for indexes in group_by.sets)
        # BigQuery returns no grand total for an empty input.
        return f" GROUP BY GROUPING SETS ({sets}) HAVING count(*) > 0"
    return f" GROUP BY {', '.join(ordinals)}" if ordinals else ""
