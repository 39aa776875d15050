"""Multi-level aggregates, such as `AVG(SUM(revenue) GROUP BY day)`.

The rows of each outer group are collected in a list, which a subquery unnests and aggregates twice.
"""

from collections.abc import Sequence
from dataclasses import replace

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.aggregation import validate_aggregate_position
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.ordering import build_order_by
from warehouse.embedded.compiler.relations import FromClause, RangeVariable
from warehouse.embedded.compiler.scope import CompiledFromItem, QueryScope
from warehouse.embedded.compiler.typed_sql import Field, Value, make_struct_value
from warehouse.embedded.compiler.values import build_struct_sql


def compile_multi_level_aggregate(name: str, node: tree.Call, scope: QueryScope) -> Value:
    """Compile a call of the aggregate function `name` that has a GROUP BY modifier."""
    _validate_call(name, node)
    validate_aggregate_position(name, node, scope)
    assert scope.grouping
    start = node.start
    paths = [child for child in tree.walk(node, subqueries=True) if isinstance(child, tree.Path)]
    # The arguments can also reference the keys of the outer query.
    keys = node.group_by + [key for key, _ in scope.grouping.keys or () if key in paths]
    items = [tree.SelectItem(argument, f"${index}") for index, argument in enumerate(node.arguments)]
    groups = tree.Select(
        start,
        items,
        source=CompiledFromItem(start, _collect_group_rows(paths, scope)),
        where=node.where,
        group_by=tree.GroupBy(keys),
        having=node.group_filter,
    )
    arguments: list[tree.Node] = [
        argument if isinstance(argument, tree.Literal | tree.Parameter) else tree.Path(start, (f"${index}",))
        for index, argument in enumerate(node.arguments)
    ]
    outer_call = replace(node, arguments=arguments, where=None, group_by=[], group_filter=None)
    source = tree.TableReference(start, tree.Query(start, groups), None)
    query = tree.Query(start, tree.Select(start, [tree.SelectItem(outer_call, None)], source=source))
    return scope.compile_expression(tree.Subquery(start, "SCALAR", query))


def _validate_call(name: str, node: tree.Call) -> None:
    nested_calls = [
        child for child in tree.walk([node.arguments, node.group_filter]) if isinstance(child, tree.Call)
    ]
    violations = {
        "OVER": node.over,
        "ORDER BY": node.order,
        "LIMIT": node.limit,
        f"{node.nulls} NULLS": node.nulls,
        "GROUPING": name == "GROUPING" or any(call.path[-1].upper() == "GROUPING" for call in nested_calls),
        "another multi-level aggregate": any(call.group_by for call in nested_calls),
        "a literal key": any(isinstance(key, tree.Literal) for key in node.group_by),
        "* as its argument": name == "COUNT"
        and all(isinstance(argument, tree.Literal) for argument in node.arguments),
    }
    if construct := next((construct for construct, is_present in violations.items() if is_present), None):
        raise InvalidQueryError(f"A multi-level aggregate cannot have {construct}")


def _collect_group_rows(paths: Sequence[tree.Path], scope: QueryScope) -> FromClause:
    """Return a FROM item for the rows of the current group, with the columns that `paths` can reference."""
    assert scope.grouping
    source, alias = scope.from_clause, scope.statement.allocate_alias()
    names = {name.lower() for path in paths for name in path.names}
    row_names = {path.names[0].lower() for path in paths if len(path.names) == 1}
    field_indexes: dict[str, int] = {}

    def collect_value(value: Value) -> Value:
        return Value(f"({alias}.c0).f{field_indexes.setdefault(value.sql, len(field_indexes))}", value.type)

    def collect_columns(columns: Sequence[Field], *, collects_all: bool = False) -> list[Field]:
        return [
            Field(name, collect_value(value))
            for name, value in columns
            if collects_all or name.lower() in names
        ]

    range_variables = []
    for name, row, columns in source.range_variables:
        if name.lower() in names and columns is None:
            range_variables.append(RangeVariable(name, collect_value(row), None))
        elif name.lower() in names and columns is not None:
            fields = collect_columns(columns, collects_all=name.lower() in row_names)
            range_variables.append(RangeVariable(name, make_struct_value(fields), fields))
    visible_columns = collect_columns(source.columns)
    row_filter = f" FILTER (WHERE {scope.aggregate_filter})" if scope.aggregate_filter else ""
    rows = scope.grouping.add_column(
        f"list({build_struct_sql(list(field_indexes))}{build_order_by(source.order)}){row_filter}"
    )
    sql = f"unnest({rows}) WITH ORDINALITY AS {alias}(c0, c1)"
    return FromClause(sql, range_variables, visible_columns, (f"{alias}.c1",))
