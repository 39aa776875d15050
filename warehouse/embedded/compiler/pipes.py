"""Pipe syntax. Each operator maps one FROM clause to another, so that table aliases remain visible."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import INT64
from warehouse.embedded.compiler.calls import has_aggregate
from warehouse.embedded.compiler.coercion import require_groupable
from warehouse.embedded.compiler.ctes import compile_with_clause
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.filters import compile_condition
from warehouse.embedded.compiler.ordering import (
    build_order_by,
    build_sort_keys,
    compile_limit,
    resolve_ordinal,
)
from warehouse.embedded.compiler.relations import (
    FromClause,
    RangeVariable,
    Relation,
    build_select_list,
    find_field,
    is_pseudocolumn,
    project_fields,
)
from warehouse.embedded.compiler.row_order import make_input_scope
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.select_list import expand_select_list
from warehouse.embedded.compiler.selects import compile_select
from warehouse.embedded.compiler.sources import compile_from_item
from warehouse.embedded.compiler.tables import make_derived_table
from warehouse.embedded.compiler.typed_sql import Field, Value, make_struct_value
from warehouse.embedded.compiler.windows import make_window_key

_VALUE_TABLE_PRESERVING_OPERATORS = ("WHERE", "ORDER", "LIMIT", "DISTINCT", "AS")


def compile_pipe(node: tree.Pipe | tree.FromQuery, scope: QueryScope) -> Relation:
    """Compile a query and the chain of pipe operators that follows it."""
    head: tree.Node = node
    pipes: list[tree.Pipe] = []
    while isinstance(head, tree.Pipe):
        pipes.insert(0, head)
        head = head.source
    exports_order, scope = scope.row_order == "export", make_input_scope(scope)
    source, is_value_table = _compile_head(head, scope)
    with_clauses = []
    for pipe in pipes:
        try:
            if pipe.operator == "WITH":
                with_clause, scope = compile_with_clause(pipe.step, scope)
                with_clauses.append(with_clause)
                continue
            operator_scope = derive_scope(
                scope, from_clause=source, clause=f"pipe {pipe.operator}", windows={}, precomputed={}
            )
            source = _OPERATOR_COMPILERS[pipe.operator](pipe.step, operator_scope)
        except InvalidQueryError as error:
            error.set_default_offset(pipe.start)
            raise
        if pipe.operator not in _VALUE_TABLE_PRESERVING_OPERATORS:
            is_value_table = pipe.operator == "SELECT" and bool(pipe.step.select_as)
    fields = list(source.columns)
    if is_value_table and (len(fields) > 1 or fields[0].name):
        fields = [Field("", make_struct_value(fields))]
    relation = project_fields(
        fields, source.sql + build_order_by(source.order), source.order if exports_order else ()
    )
    sql = relation.sql
    for with_clause in reversed(with_clauses):
        sql = f"SELECT * FROM ({with_clause}{sql})"
    return relation._replace(sql=sql, is_value_table=is_value_table)


def _compile_head(node: tree.Node, scope: QueryScope) -> tuple[FromClause, bool]:
    """Return the input of the first operator, and whether it is a value table."""
    if isinstance(node, tree.FromQuery):
        source = compile_from_item(node.source, scope)
        if any(is_pseudocolumn(value) for _, value in source.columns):
            raise make_unsupported_error("a wildcard table in pipe syntax")
        return source, False
    assert isinstance(node, tree.Query)
    relation = scope.compile_query(node)
    return make_derived_table(relation, None, scope), relation.is_value_table


def _project_into_subquery(
    source: FromClause, scope: QueryScope, tail: str = "", *, distinct: bool = False
) -> FromClause:
    """Evaluate the values of `source` in a derived table that ends with `tail`, and keep their names."""
    alias = scope.statement.allocate_alias()
    indexes: dict[object, int] = {}
    values: list[Value] = []

    def project_value(value: Value) -> Value:
        key = len(values) if value.is_volatile else value.sql  # Two calls of RAND() remain two columns.
        if key not in indexes:
            indexes[key] = len(values)
            values.append(value)
        return Value(f"{alias}.c{indexes[key]}", value.type)

    def project_columns(fields: Sequence[Field]) -> list[Field]:
        return [Field(name, project_value(value)) for name, value in fields]

    columns = project_columns(source.columns)
    range_variables = []
    for name, row, fields in source.range_variables:
        fields = fields and project_columns(fields)
        range_variables.append(
            RangeVariable(name, make_struct_value(fields) if fields else project_value(row), fields)
        )
    order = tuple(project_value(Value(key, INT64)).sql for key in source.order)
    select_list = build_select_list(values)
    from_sql = scope.add_precomputed_columns(
        f" FROM {source.sql}", scope.from_clause.find_table_ids(), select_list + tail
    )
    sql = f"(SELECT {'DISTINCT ' * distinct}{select_list}{from_sql}{tail}) AS {alias}"
    return FromClause(sql, range_variables, columns, order)


def _compile_items(node: tree.Select, scope: QueryScope) -> list[Field]:
    scope = derive_scope(scope, windows=node.windows)
    return [Field(name, scope.compile_expression(item)) for name, item in expand_select_list(node, scope)]


def _compile_select(node: tree.Select, scope: QueryScope) -> FromClause:
    if has_aggregate(node.items, scope):
        raise InvalidQueryError("Aggregate function not allowed in pipe SELECT: use AGGREGATE")
    if node.distinct or node.select_as == "VALUE":
        return make_derived_table(compile_select(node, (), scope, scope.from_clause), None, scope)
    columns = _compile_items(node, scope)
    return _project_into_subquery(scope.from_clause._replace(range_variables=(), columns=columns), scope)


def _compile_extend(node: tree.Select, scope: QueryScope) -> FromClause:
    columns = [*scope.from_clause.columns, *_compile_items(node, scope)]
    return _project_into_subquery(scope.from_clause._replace(columns=columns), scope)


def _replace_columns(
    names: Sequence[str], scope: QueryScope, get_replacements: Callable[[int, Field], list[Field]]
) -> FromClause:
    """Replace the column `names[index]` by the zero or more of `get_replacements(index, column)`."""
    source = scope.from_clause
    indexes = {name.lower(): index for index, name in enumerate(names)}
    if len(indexes) < len(names):
        raise InvalidQueryError(f"Duplicate column name in {scope.clause}")
    for name in names:
        if not find_field(source.columns, name):
            raise InvalidQueryError(f"Column name in {scope.clause} not found in input table: {name}")
    columns: list[Field] = []
    for column in source.columns:
        index = indexes.get(column.name.lower())
        columns += [column] if index is None else get_replacements(index, column)
    if not columns:
        raise InvalidQueryError(f"{scope.clause} leaves no column")
    variables = [variable for variable in source.range_variables if variable.name.lower() not in indexes]
    return _project_into_subquery(source._replace(range_variables=variables, columns=columns), scope)


def _compile_set(items: list[tree.SelectItem], scope: QueryScope) -> FromClause:
    fields = [Field(name or "", scope.compile_expression(node)) for node, name in items]
    return _replace_columns([name for name, _ in fields], scope, lambda index, _: [fields[index]])


def _compile_drop(names: list[str], scope: QueryScope) -> FromClause:
    return _replace_columns(names, scope, lambda *_: [])


def _compile_rename(pairs: list[tuple[str, str]], scope: QueryScope) -> FromClause:
    old_names = [old_name for old_name, _ in pairs]
    return _replace_columns(old_names, scope, lambda index, column: [column._replace(name=pairs[index][1])])


def _compile_as(name: str, scope: QueryScope) -> FromClause:
    columns = list(scope.from_clause.columns)
    return scope.from_clause._replace(
        range_variables=[RangeVariable(name, make_struct_value(columns), columns)]
    )


def _compile_where(node: tree.Node, scope: QueryScope) -> FromClause:
    condition = compile_condition(node, scope)
    # DuckDB's QUALIFY requires a window function, which constant folding can have removed.
    clause = "QUALIFY row_number() OVER () > 0 AND" if condition.has_window else "WHERE"
    return _project_into_subquery(scope.from_clause, scope, f" {clause} {condition.sql}")


def _compile_order_by(order: list[tree.OrderItem], scope: QueryScope) -> FromClause:
    keys, source = [], scope.from_clause
    for item in order:
        index = resolve_ordinal(item.key, len(source.columns), "ORDER BY")
        value = scope.compile_expression(item.key) if index is None else source.columns[index].value
        keys += build_sort_keys(make_window_key(value, scope), item)
    return _project_into_subquery(
        source._replace(order=(f"row_number() OVER ({build_order_by(keys)})",)), scope
    )


def _compile_limit(node: tree.Query, scope: QueryScope) -> FromClause:
    tail = build_order_by(scope.from_clause.order) + compile_limit(node, scope)
    return _project_into_subquery(scope.from_clause, scope, tail)


def _compile_distinct(_: None, scope: QueryScope) -> FromClause:
    source = scope.from_clause
    for column in source.columns:
        require_groupable(column.value.type, "pipe DISTINCT")
    column_sql = {column.value.sql for column in source.columns}
    # A range variable remains visible only if it exposes no value that DISTINCT does not compare.
    variables = [
        variable
        for variable in source.range_variables
        if all(field.value.sql in column_sql for field in variable.columns or [Field("", variable.row)])
    ]
    return _project_into_subquery(source._replace(range_variables=variables, order=()), scope, distinct=True)


def _compile_aggregate(node: tree.Query, scope: QueryScope) -> FromClause:
    """The parser represents AGGREGATE as a SELECT whose first items are the grouping keys."""
    select = node.body
    assert isinstance(select, tree.Select) and select.group_by
    keys = select.group_by.keys or []
    if any(isinstance(key, tree.Literal) for key in keys):
        raise InvalidQueryError("GROUP BY takes no position or literal in pipe AGGREGATE")
    key_count = (
        sum(key not in keys[:index] for index, key in enumerate(keys)) if select.group_by.sets else len(keys)
    )
    if not select.items or not all(has_aggregate(item, scope) for item in select.items[key_count:]):
        raise InvalidQueryError("Pipe AGGREGATE cannot include non-aggregate expressions")
    if not select.group_by.sets:  # Group by ordinal, because here a name never denotes a SELECT alias.
        ordinals: list[tree.Node] = [tree.Literal(node.start, INT64, index + 1) for index in range(key_count)]
        select = replace(select, group_by=tree.GroupBy(ordinals))
    result = make_derived_table(compile_select(select, (), scope, scope.from_clause), None, scope)
    return _compile_order_by(node.order, derive_scope(scope, from_clause=result)) if node.order else result


def _compile_table_operator(node: tree.Node, scope: QueryScope) -> FromClause:
    return compile_from_item(
        node, derive_scope(scope, from_clause=FromClause(), windows=None, pipe_input=scope.from_clause)
    )


_OPERATOR_COMPILERS: dict[str, Callable[[Any, QueryScope], FromClause]] = {
    "SELECT": _compile_select,
    "EXTEND": _compile_extend,
    "SET": _compile_set,
    "DROP": _compile_drop,
    "RENAME": _compile_rename,
    "AS": _compile_as,
    "WHERE": _compile_where,
    "ORDER": _compile_order_by,
    "LIMIT": _compile_limit,
    "DISTINCT": _compile_distinct,
    "AGGREGATE": _compile_aggregate,
    **dict.fromkeys(("JOIN", "PIVOT", "UNPIVOT"), _compile_table_operator),
}
