"""One SELECT, together with the ORDER BY that follows it."""

import re
from collections.abc import Sequence

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.array_mapping import build_array_mapping
from warehouse.embedded.compiler.calls import has_aggregate, has_window
from warehouse.embedded.compiler.coercion import require_groupable
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.filters import compile_condition, compile_where, reads_fallible_column
from warehouse.embedded.compiler.group_by import build_grouped_source, compile_grouping
from warehouse.embedded.compiler.names import compile_select_item
from warehouse.embedded.compiler.ordering import build_order_by, build_sort_keys, resolve_ordinal
from warehouse.embedded.compiler.relations import (
    FromClause,
    Relation,
    build_select_list,
    find_table_ids,
    to_column_value,
)
from warehouse.embedded.compiler.row_order import (
    SortItem,
    apply_row_order,
    deduplicate_rows,
    depends_on_row_order,
    plan_select_order,
)
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.select_list import expand_select_list
from warehouse.embedded.compiler.sources import compile_from_item
from warehouse.embedded.compiler.typed_sql import Field, Value, make_struct_value
from warehouse.embedded.compiler.values import get_storage_type


def compile_select(
    node: tree.Select,
    order: Sequence[tree.OrderItem],
    scope: QueryScope,
    source: FromClause | None = None,
    *,
    is_limited: bool = False,
) -> Relation:
    """Compile `node` sorted by `order`. If `source` is given, it replaces the FROM clause of `node`."""
    statement = scope.statement
    _validate_select(node, order, scope, has_source=bool(node.source or source))
    read_count = statement.table_read_count
    scope = _enter_select(node, scope, source, is_sorted=bool(order))
    reads_tables = statement.table_read_count > read_count
    items = expand_select_list(node, scope)
    statement.filter_nodes += [item for item, alias in node.items if alias]
    where = compile_where(node.where, scope.enter_clause("WHERE clause"), reads_tables=reads_tables)
    if node.group_by or has_aggregate([node.items, node.qualify, node.windows], scope):
        scope = derive_scope(scope, grouping=compile_grouping(node.group_by, items, scope))
    elif node.having or has_aggregate(list(order), scope):
        clause = "HAVING" if node.having else "Aggregation in ORDER BY"
        raise InvalidQueryError(f"{clause} requires GROUP BY or aggregation in the SELECT list", node.start)

    fields = [Field(name, compile_select_item(item, scope)) for name, item in items]
    alias_scope = derive_scope(scope, select_aliases=[(name, item) for name, item in items if name])
    having = _compile_having(node.having, alias_scope)
    qualify = _compile_qualify(node.qualify, alias_scope)
    sort_items = _compile_order_by(order, fields, derive_scope(alias_scope, clause="ORDER BY clause"), node)
    ordering = plan_select_order(sort_items, scope, is_distinct=node.distinct, is_limited=is_limited)

    fields = _build_output_fields(node, fields)
    values = [value for _, value in fields]
    select_list, tail = (
        build_select_list(values, ordering.exported_keys),
        qualify + build_order_by(ordering.sort_keys),
    )
    from_sql = _build_from_clause(
        node, scope, f" WHERE {where.sql}" if where else "", having, consumer_sql=select_list + tail
    )
    is_filtered = bool(node.where or node.having or node.qualify)
    relation = Relation(
        f"SELECT {'DISTINCT ' * (node.distinct and not ordering.deduplicates)}{select_list}{from_sql}{tail}",
        [
            Field(name, Value("", value.type) if node.distinct else to_column_value(value))
            for name, value in fields
        ],
        is_value_table=bool(node.select_as),
        fallible_columns=frozenset(
            index
            for index, value in enumerate(values)
            if (is_filtered and value.can_fail) or reads_fallible_column(value.sql, scope)
        ),
        order_width=len(ordering.exported_keys),
        is_single_row=not (node.source or source) or bool(scope.grouping and not node.group_by),
    )
    if scope.row_order == "sort" and not (node.distinct or node.qualify or is_limited) and len(values) == 1:
        as_array = build_array_mapping(values[0], where if node.where else None, sort_items, scope)
        return relation._replace(as_array=as_array)
    if ordering.deduplicates:
        return apply_row_order(
            deduplicate_rows(relation, statement.allocate_alias()), scope, is_limited=is_limited
        )
    return relation


def _validate_select(
    node: tree.Select, order: Sequence[tree.OrderItem], scope: QueryScope, *, has_source: bool
) -> None:
    if not has_source:
        constructs = {
            "a WHERE clause": node.where,
            "a GROUP BY clause": node.group_by,
            "an ORDER BY clause": order,
            "SELECT DISTINCT": node.distinct,
            "an aggregate function": has_aggregate(node.items, scope),
            "an analytic function": has_window(node.items),
            "*": any(isinstance(item, tree.Star) and not item.base for item, _ in node.items),
        }
        if construct := next((name for name, is_present in constructs.items() if is_present), None):
            raise InvalidQueryError(f"Query without FROM clause cannot have {construct}", node.start)
    if node.qualify and not has_window([node.items, node.qualify]):
        raise InvalidQueryError(
            "The QUALIFY clause requires an analytic function to be present", node.qualify.start
        )


def _enter_select(
    node: tree.Select, scope: QueryScope, source: FromClause | None, *, is_sorted: bool
) -> QueryScope:
    """Compile the FROM clause, unless `source` replaces it, and return the scope of the SELECT list."""
    statement = scope.statement
    first_id = min(source.find_table_ids(), default=0) if source else statement.last_table_id + 1
    if node.source and not source:
        needs_order = (
            scope.row_order != "ignore" and (scope.parent or not is_sorted)
        ) or depends_on_row_order([node.items, node.having, node.qualify], scope)
        source = compile_from_item(
            node.source, derive_scope(scope, row_order="export" if needs_order else "ignore")
        )
    return derive_scope(
        scope,
        from_clause=source or FromClause(),
        table_ids=range(first_id, statement.last_table_id + 1),
        clause="SELECT list",
        windows=node.windows,
        precomputed={},
        window_sort_keys=[],
        precomputes_calls=False,
    )


def _compile_having(node: tree.Node | None, scope: QueryScope) -> str:
    """HAVING becomes a WHERE clause over the derived table that aggregates."""
    # Without keys there is a row even for an empty input, so the condition in WHERE is not sufficient.
    tests = (
        [scope.row_condition] if scope.row_condition and scope.grouping and not scope.grouping.keys else []
    )
    if node:
        tests.append(compile_condition(node, derive_scope(scope, clause="HAVING clause", windows=None)).sql)
    return f" WHERE {' AND '.join(tests)}" if tests else ""


def _compile_qualify(node: tree.Node | None, scope: QueryScope) -> str:
    if not node:
        return ""
    condition = compile_condition(node, derive_scope(scope, clause="QUALIFY clause"))
    # DuckDB also requires a window function, and constant folding can have removed the only one.
    return f" QUALIFY {condition.sql}{'' if condition.has_window else ' AND row_number() OVER () > 0'}"


def _compile_order_by(
    order: Sequence[tree.OrderItem], fields: Sequence[Field], scope: QueryScope, node: tree.Select
) -> list[SortItem]:
    items = []
    for item in order:
        try:
            items.append(_compile_order_item(item, fields, scope, node))
        except InvalidQueryError as error:
            error.set_default_offset(item.key.start)
            raise
    return items


def _compile_order_item(
    item: tree.OrderItem, fields: Sequence[Field], scope: QueryScope, node: tree.Select
) -> SortItem:
    index = _find_output_column(item.key, fields)
    if index is None:
        value = compile_select_item(item.key, scope)
        if node.distinct and not _is_function_of_fields(value, fields, scope):
            raise InvalidQueryError("ORDER BY references a column that is not visible after SELECT DISTINCT")
        return SortItem(value, build_sort_keys(value, item))
    value = fields[index].value
    if value.is_volatile and not node.select_as:  # Sort by the ordinal, so that it is not evaluated again.
        return SortItem(value, build_sort_keys(Value(str(index + 1), value.type), item, single_key=True))
    return SortItem(value, build_sort_keys(value, item))


def _find_output_column(key: tree.Node, fields: Sequence[Field]) -> int | None:
    """Return the index of the field that an ORDER BY key denotes by ordinal or by name."""
    if not isinstance(key, tree.Path) or len(key.names) > 1:
        return resolve_ordinal(key, len(fields), "ORDER BY")
    indexes = [index for index, field in enumerate(fields) if field.name.lower() == key.names[0].lower()]
    if len(indexes) > 1:
        raise InvalidQueryError(f"Column name {key.names[0]} is ambiguous")
    return indexes[0] if indexes else None


def _is_function_of_fields(value: Value, fields: Sequence[Field], scope: QueryScope) -> bool:
    """Return whether `value` references the FROM clause only through the selected `fields`."""
    remainder = value.sql
    for _, selected in sorted(fields, key=lambda field: -len(field.value.sql)):
        if find_table_ids(selected.sql):
            remainder = re.sub(rf"{re.escape(selected.sql)}(?!\d)", "", remainder)
    return not any(table_id >= scope.table_ids.start for table_id in find_table_ids(remainder))


def _build_output_fields(node: tree.Select, fields: list[Field]) -> list[Field]:
    """Validate the types of the selected `fields`, and apply AS STRUCT or AS VALUE."""
    for _, value in fields:
        get_storage_type(value.type)  # Raises for an unsupported type.
        if node.distinct:
            require_groupable(value.type, "SELECT DISTINCT")
    if node.select_as == "STRUCT":
        return [Field("", make_struct_value(fields))]
    if node.select_as and len(fields) != 1:
        raise InvalidQueryError("SELECT AS VALUE query must have exactly one column", node.start)
    return fields


def _build_from_clause(
    node: tree.Select, scope: QueryScope, where: str, having: str, consumer_sql: str
) -> str:
    """Return the clauses from FROM to HAVING. `consumer_sql` is the rest of the query."""
    source, grouping = scope.from_clause, scope.grouping
    if grouping:
        sql = build_grouped_source(node.group_by, grouping, source.sql, where) + having
    else:
        sql = f" FROM {source.sql}{where}" if source.sql else where
    if not scope.precomputed:
        return sql
    table_ids = find_table_ids(f"{grouping.alias}.") if grouping else source.find_table_ids()
    return scope.add_precomputed_columns(sql, table_ids, consumer_sql)
