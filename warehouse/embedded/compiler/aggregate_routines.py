"""Calls of user-defined aggregate functions."""

from data_ocean.catalog import Routine
from data_ocean.googlesql import tree
from data_ocean.googlesql.literals import quote_identifier
from data_ocean.googlesql.parser import parse_expression
from warehouse.embedded.compiler.aggregation import (
    compile_row_filter,
    make_argument_scope,
    validate_aggregate_position,
)
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.inlining import coerce_argument, enter_stored_body, order_arguments
from warehouse.embedded.compiler.javascript_calls import compile_javascript_aggregate
from warehouse.embedded.compiler.relations import FromClause, find_table_ids
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.typed_sql import Field, Value


def compile_aggregate_routine(routine: Routine, node: tree.Call, scope: QueryScope) -> Value:
    """Inline `routine` into the grouping of `scope`, with its aggregate arguments as the input columns."""
    validate_aggregate_position(str(routine.name), node, scope)
    argument_scope = make_argument_scope(scope, is_window=False)
    columns, constants = [], {}
    for parameter, argument in zip(routine.arguments, order_arguments(routine, node), strict=True):
        value = coerce_argument(argument_scope.compile_expression(argument), parameter, routine)
        if value.is_volatile:  # The body would evaluate it once per reference.
            raise make_unsupported_error(f"a random value as an argument of {routine.name}")
        if parameter.mode != "NOT AGGREGATE":
            columns.append(Field(parameter.name, value))
        elif find_table_ids(value.sql):
            raise InvalidQueryError(
                f"The NOT AGGREGATE argument {parameter.name} of {routine.name} must be a literal, "
                "a query parameter or a variable",
                argument.start,
            )
        else:
            constants[parameter.name.lower()] = value
    row_filter = compile_row_filter(node.where, argument_scope)
    body = routine.body
    if routine.language == "JS":  # DuckDB only collects the rows, which the JavaScript code then aggregates.
        body = f"ARRAY_AGG(STRUCT({', '.join(quote_identifier(name) for name, _ in columns)}))"
    with enter_stored_body(routine.name, body, scope, constants) as body_scope:
        body_scope = derive_scope(
            body_scope,
            parent=scope.parent and QueryScope(scope.statement),  # Marks a subquery, but exposes no names.
            from_clause=FromClause(columns=columns, order=scope.from_clause.order),
            table_ids=scope.table_ids,
            clause=f"The body of {routine.name}",
            grouping=scope.grouping,
            aggregate_filter=row_filter,
            branch_tests=scope.branch_tests,
        )
        result = body_scope.compile_expression(parse_expression(body))
        if routine.language == "JS":
            return compile_javascript_aggregate(routine, result, list(constants.values()), scope)
        return coerce_value(result, routine.returns or result.type)._replace(is_literal=False, parts=None)
