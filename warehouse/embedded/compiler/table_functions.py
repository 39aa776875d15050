"""Calls of table-valued functions."""

from data_ocean.catalog import Argument, Routine
from data_ocean.googlesql import tree
from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.functions.registry import is_unsupported_function
from warehouse.embedded.compiler.gap_fill import compile_gap_fill
from warehouse.embedded.compiler.inlining import (
    coerce_argument,
    compile_stored_query,
    enter_stored_body,
    order_arguments,
)
from warehouse.embedded.compiler.range_sessionize import compile_range_sessionize
from warehouse.embedded.compiler.relations import Relation, find_field, project_fields
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.tables import make_derived_table
from warehouse.embedded.compiler.typed_sql import Field

BUILTIN_TABLE_FUNCTIONS = {"GAP_FILL": compile_gap_fill, "RANGE_SESSIONIZE": compile_range_sessionize}


def compile_table_function(call: tree.Call, scope: QueryScope) -> Relation:
    """Compile a call of a built-in table function, or inline a user-defined one."""
    if compile_builtin := BUILTIN_TABLE_FUNCTIONS.get(".".join(call.path).upper()):
        return compile_builtin(call, scope)
    routine, name = scope.statement.resolver.resolve_function(call.path, scope.owner), ".".join(call.path)
    if routine is None and is_unsupported_function(name.upper()):
        raise make_unsupported_error(f"the table function {name.upper()}")
    if routine is None or routine.kind != "TABLE FUNCTION":
        raise InvalidQueryError(f"Table-valued function not found: {name}")
    arguments, tables = {}, {}
    for parameter, node in zip(routine.arguments, order_arguments(routine, call), strict=True):
        if parameter.type and parameter.type.name == "TABLE":
            tables[parameter.name.lower()] = _compile_table_argument(node, parameter, routine, scope)
        else:
            arguments[parameter.name.lower()] = coerce_argument(
                scope.compile_expression(node), parameter, routine
            )
    if any(value.is_volatile for value in arguments.values()):
        raise make_unsupported_error("a random value as the argument of a table function")
    with enter_stored_body(routine.name, routine.body, scope, arguments) as body_scope:
        relation = compile_stored_query(routine.body, derive_scope(body_scope, ctes=tables))
        return _conform_to_table_type(relation, routine.returns, scope) if routine.returns else relation


def _compile_table_argument(
    node: tree.Node, parameter: Argument, routine: Routine, scope: QueryScope
) -> Relation:
    if not isinstance(node, tree.Subquery) or node.kind not in ("TABLE", "SCALAR"):
        raise InvalidQueryError(f"{routine.name} takes a table for {parameter.name}", node.start)
    assert parameter.type
    read_count = scope.statement.table_read_count
    relation = _conform_to_table_type(scope.compile_query(node.query), parameter.type, scope)
    return relation._replace(reads_tables=scope.statement.table_read_count > read_count)


def _conform_to_table_type(relation: Relation, table_type: Type, scope: QueryScope) -> Relation:
    """Select by name, and coerce, the columns that `TABLE<...>` declares."""
    source = make_derived_table(relation, None, scope)
    fields = []
    for name, column_type in table_type.fields:
        literal = None if relation.is_value_table else find_field(relation.fields, name)
        value = literal if literal and literal.sql else find_field(source.columns, name)
        if value is None:
            raise InvalidQueryError(f"Required column {name} is not among the query's columns")
        message = f"Column {name} has type {{source}}, not {{target}}"
        fields.append(Field(name, coerce_value(value, column_type, message)))
    return project_fields(fields, source.sql, source.order)
