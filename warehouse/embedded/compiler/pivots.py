"""PIVOT and UNPIVOT."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import BOOL, INT64, STRING
from warehouse.embedded.compiler.calls import is_aggregate_call
from warehouse.embedded.compiler.coercion import coerce_value, require_groupable
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.relations import Relation, find_table_ids, project_fields
from warehouse.embedded.compiler.scope import CompiledExpression, ExpandedColumn, QueryScope, derive_scope
from warehouse.embedded.compiler.selects import compile_select
from warehouse.embedded.compiler.sources import compile_from_item
from warehouse.embedded.compiler.typed_sql import Field, Value, make_constant
from warehouse.embedded.compiler.values import format_decimal

_NAMEABLE_TYPES = ("STRING", "BOOL", "INT64", "NUMERIC", "DATE")  # A PIVOT value of these needs no alias.


def compile_pivot_operator(node: tree.Pivot | tree.Unpivot, scope: QueryScope) -> Relation:
    scope = derive_scope(
        scope,
        from_clause=compile_from_item(node.source, derive_scope(scope, row_order="ignore")),
        clause="PIVOT",
    )
    return _compile_pivot(node, scope) if isinstance(node, tree.Pivot) else _compile_unpivot(node, scope)


def _compile_pivot(node: tree.Pivot, scope: QueryScope) -> Relation:
    """Group by the columns that `node` does not reference, and filter each aggregate by each value."""
    key = scope.compile_expression(node.key)
    require_groupable(key.type, "PIVOT")
    items = _select_unreferenced_columns(node, scope)
    group_by = tree.GroupBy([tree.Literal(node.start, INT64, index + 1) for index in range(len(items))])
    for value_node, alias in node.values:
        message = "A PIVOT value must be {target}, not {source}"
        value = coerce_value(scope.compile_expression(value_node), key.type, message)
        if find_table_ids(value.sql):
            raise InvalidQueryError("A PIVOT value must be constant", value_node.start)
        test = Value(f"({key.sql} IS NOT DISTINCT FROM {value.sql})", BOOL).inherit_traits([key, value])
        for call, prefix in node.aggregates:
            if not isinstance(call, tree.Call) or not is_aggregate_call(call, scope) or call.over:
                raise InvalidQueryError("A PIVOT expression must be an aggregate function call", call.start)
            if call.group_by:
                raise InvalidQueryError("A PIVOT expression cannot be a multi-level aggregate", call.start)
            if not prefix and len(node.aggregates) > 1:
                raise InvalidQueryError("Each of several PIVOT expressions needs an alias", call.start)
            name = alias or _infer_pivot_column_name(value_node, value, has_prefix=bool(prefix))
            where: tree.Node = CompiledExpression(value_node.start, test)
            filtered_call = replace(
                call, where=tree.Operator(call.start, "AND", [where, call.where]) if call.where else where
            )
            items.append(tree.SelectItem(filtered_call, f"{prefix}_{name}" if prefix else name))
    return compile_select(tree.Select(node.start, items, group_by=group_by), (), scope, scope.from_clause)


def _select_unreferenced_columns(node: tree.Pivot, scope: QueryScope) -> list[tree.SelectItem]:
    referenced_names = set()
    for path in tree.walk([node.key, node.aggregates], subqueries=True):
        if isinstance(path, tree.Path):
            is_qualified = len(path.names) > 1 and scope.from_clause.find_range_variable(path.names[0])
            referenced_names.add(path.names[1 if is_qualified else 0].lower())
    return [
        tree.SelectItem(ExpandedColumn(node.start, name, value), name)
        for name, value in scope.from_clause.columns
        if name.lower() not in referenced_names
    ]


def _infer_pivot_column_name(node: tree.Node, value: Value, *, has_prefix: bool) -> str:
    literal = node.operand if isinstance(node, tree.Cast) else node
    if not isinstance(literal, tree.Literal) or value.type.name not in _NAMEABLE_TYPES:
        raise InvalidQueryError(f"This PIVOT value of type {value.type} needs an alias", node.start)
    if literal.value is None or value.type == BOOL:
        return "NULL" if literal.value is None else str(literal.value).lower()
    if value.type == STRING:
        if re.fullmatch(r"(?a:\w+)" if has_prefix else r"(?a:[A-Za-z_]\w*)", literal.value):
            return str(literal.value)
    else:
        with suppress(ValueError, ArithmeticError):
            is_date = value.type.name == "DATE"
            text = (
                str(date.fromisoformat(literal.value)) if is_date else format_decimal(Decimal(literal.value))
            )
            name = text.removeprefix("-").replace("-", "_").replace(".", "_point_")
            return f"minus_{name}" if text[0] == "-" else name if has_prefix else f"_{name}"
    raise make_unsupported_error(f"naming a column after the PIVOT value {literal.value!r}. Give it an alias")


def _compile_unpivot(node: tree.Unpivot, scope: QueryScope) -> Relation:
    """Unnest one list per output column. DuckDB advances the lists of one SELECT in parallel."""
    source = scope.from_clause
    column_scope = derive_scope(scope, from_clause=source._replace(range_variables=()))
    groups = [
        [column_scope.compile_expression(tree.Path(node.start, (name,))) for name in names]
        for names, _ in node.groups
    ]
    if any(len(group) != len(node.values) for group in groups):
        raise InvalidQueryError(
            "All column groups in UNPIVOT IN clause must have one column for each value column"
        )
    labels = [
        scope.compile_expression(label) if label else make_constant("_".join(names), STRING)
        for names, label in node.groups
    ]
    input_names = {name.lower() for names, _ in node.groups for name in names}
    if len(input_names) < len(groups) * len(node.values):
        raise InvalidQueryError("Column names in UNPIVOT IN clause cannot be repeated")
    fields = [column for column in source.columns if column.name.lower() not in input_names]
    value_indexes = range(len(fields), len(fields) + len(node.values))
    for name, values in zip((*node.values, node.label), (*zip(*groups, strict=True), labels), strict=True):
        if len({value.type for value in values}) > 1:
            raise InvalidQueryError(
                f"The columns or labels that UNPIVOT puts in {name} must all have the same type"
            )
        fields.append(
            Field(name, Value(f"unnest([{', '.join(value.sql for value in values)}])", values[0].type))
        )
    relation = project_fields(fields, source.sql)
    if node.include_nulls:
        return relation
    has_value = " OR ".join(f"c{index} IS NOT NULL" for index in value_indexes)
    return relation._replace(sql=f"SELECT * FROM ({relation.sql}) WHERE {has_value}")
