"""Inlines SQL functions and views at the point of use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

from data_ocean.catalog import Argument, QualifiedName, Routine
from data_ocean.errors import SqlError, UnsupportedError, UnsupportedObjectError
from data_ocean.googlesql import tree
from data_ocean.googlesql.limits import MAX_VIEW_DEPTH
from data_ocean.googlesql.parser import parse_expression, parse_statement
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.tokens import get_line_and_column
from data_ocean.googlesql.types import strip_type_parameters
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.conditionals import build_branch_condition, guard_value
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.relations import Relation
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.typed_sql import (
    MAX_LAMBDA_DEPTH,
    Trait,
    Value,
    bind_variables,
    has_lambda,
    is_trivial_sql,
    make_variable_name,
)

_MAX_REPEATED_LENGTH = 500  # The number of characters that repeating an argument's SQL may add.
_CHEAP_LAMBDA_DEPTH = 2


def order_arguments(routine: Routine, node: tree.Call) -> list[tree.Node]:
    """Return the positional and named arguments of `node` in the order of the parameters of `routine`."""
    count = len(node.arguments) + len(node.named)
    if count != len(routine.arguments):
        raise InvalidQueryError(f"{routine.name} takes {len(routine.arguments)} arguments, not {count}")
    remaining = [parameter.name.lower() for parameter in routine.arguments[len(node.arguments) :]]
    if unknown := node.named.keys() - set(remaining):
        raise InvalidQueryError(f"Named argument {min(unknown)} is not one that {routine.name} still needs")
    return [*node.arguments, *(node.named[name] for name in remaining)]


def coerce_argument(value: Value, parameter: Argument, routine: Routine) -> Value:
    """Convert `value` to the type of `parameter`. A literal remains constant, but is no longer a literal."""
    message = f"No matching signature for function {routine.name}: {{source}} is passed for {{target}}"
    return coerce_value(value, parameter.type or value.type, message)._replace(is_literal=False, parts=None)


@contextmanager
def enter_stored_body(
    name: QualifiedName, body: str, scope: QueryScope, arguments: Mapping[str, Value] | None = None
) -> Iterator[QueryScope]:
    """Yield the scope of the `body` of a function, or of a view if `arguments` is None.

    An error in the body is located at the point of use, and its message gains the body's name and line.
    """
    if name in scope.owners:
        raise InvalidQueryError(f"{name} refers to itself")
    view_depth = scope.view_depth + (arguments is None)
    if view_depth >= MAX_VIEW_DEPTH:
        raise InvalidQueryError(Restriction.VIEW_DEPTH.format_message())
    try:
        yield QueryScope(
            scope.statement,
            arguments=arguments or {},
            owners=(*scope.owners, name),
            view_depth=view_depth,
            row_condition=scope.row_condition,
            row_order="ignore" if arguments is None else scope.row_order,
        )
    except UnsupportedError as error:
        if not name.project:  # A temporary function is part of the script.
            raise
        raise UnsupportedObjectError(*error.diagnostics) from None
    except InvalidQueryError as error:
        line, _ = get_line_and_column(body, error.offset or 0)
        raise InvalidQueryError(f"In {name}, line {line}: {error.message}") from None
    except SqlError as error:
        raise InvalidQueryError(f"In {name}, line {error.line}: {error.message}") from None


def compile_stored_query(text: str, scope: QueryScope) -> Relation:
    """Compile the body of a view or table function."""
    query = parse_statement(text)
    if not isinstance(query, tree.Query):
        raise InvalidQueryError("Expected a query", query.start)
    return scope.compile_query(query)


def inline_function(routine: Routine, arguments: Sequence[Value], scope: QueryScope) -> Value:
    """Compile a call of the SQL function `routine` by substituting `arguments` into its body."""

    def compile_body(values: Sequence[Value]) -> Value:
        names = (parameter.name.lower() for parameter in routine.arguments)
        with enter_stored_body(
            routine.name, routine.body, scope, dict(zip(names, values, strict=True))
        ) as body_scope:
            body_scope = derive_scope(
                body_scope,
                branch_tests=scope.branch_tests,
                inlines_function=True,
                is_unreachable=scope.is_unreachable,
            )
            result = body_scope.compile_expression(parse_expression(routine.body))
            return coerce_value(result, routine.returns or result.type)._replace(is_literal=False, parts=None)

    arguments = [coerce_argument(*pair, routine) for pair in zip(arguments, routine.arguments, strict=True)]
    if (
        routine.returns
        and not scope.statement.runs
        and all(parameter.type for parameter in routine.arguments)
    ):
        # Validation needs only the type, and SQL that is equal for equal calls.
        sql = f"{make_variable_name(str(routine.name))}({', '.join(value.sql for value in arguments)})"
        return Value(sql, strip_type_parameters(routine.returns)).inherit_traits(arguments)
    constant_calls, signature = scope.statement.constant_calls, ""
    if all(value.is_constant for value in arguments):
        signature = repr([routine.name, *((value.sql, value.type) for value in arguments)])
    result = constant_calls.get(signature) or compile_with_bindings(
        arguments, compile_body, scope, str(routine.name)
    )
    if signature and result.is_constant:
        constant_calls[signature] = result
    return result


def compile_with_bindings(
    values: Sequence[Value], compile_body: Callable[[Sequence[Value]], Value], scope: QueryScope, context: str
) -> Value:
    """Compile a body that can reference each of `values` many times, without repeating a costly one.

    `compile_body` receives a variable in place of each nontrivial value. `context` makes their names unique.
    """
    variables, operands = {}, []
    for index, value in enumerate(values):
        if not (value.is_constant or is_trivial_sql(value.sql)):
            name = make_variable_name(context, str(index), *(other.sql for other in values))
            variables[name], value = value, Value(name, value.type)
        operands.append(value)
    statement = scope.statement
    sibling_depth, statement.lambda_depth = statement.lambda_depth, 0
    body = compile_body(operands)
    variables = {name: value for name, value in variables.items() if name in body.sql}
    strategy = _choose_binding_strategy(variables, body, statement.lambda_depth)
    statement.lambda_depth = max(sibling_depth, statement.lambda_depth + (strategy == "lambda"))
    if strategy == "table":
        return _bind_in_derived_table(variables, body, scope)
    if strategy == "lambda":
        sql = bind_variables({name: value.sql for name, value in variables.items()}, body.sql)
        return Value(sql, body.type).inherit_traits([body, *variables.values()])
    sql = body.sql
    for name, value in variables.items():
        if body.has_subquery and value.can_fail and (condition := build_branch_condition(scope)):
            value = guard_value(value, [condition])
        sql = sql.replace(name, value.sql)
    return body._replace(sql=sql).inherit_traits(variables.values())


def _choose_binding_strategy(
    variables: Mapping[str, Value], body: Value, lambda_depth: int
) -> Literal["substitute", "lambda", "table"]:
    """`lambda_depth` is the nesting of the lambdas that bind other variables in `body`."""
    can_copy = not any(value.is_volatile or value.has_subquery for value in variables.values())
    added_length = sum(len(value.sql) * (body.sql.count(name) - 1) for name, value in variables.items())
    if body.has_subquery:  # A lambda cannot contain it.
        return "substitute" if can_copy and added_length <= _MAX_REPEATED_LENGTH else "table"
    if not variables or not (
        added_length or has_lambda(body.sql) or any(value.has_subquery for value in variables.values())
    ):
        return "substitute"
    if can_copy and lambda_depth >= _CHEAP_LAMBDA_DEPTH and added_length <= len(body.sql):
        return "substitute"  # That costs less planning time than another lambda.
    return "lambda" if lambda_depth < MAX_LAMBDA_DEPTH else "table"


def _bind_in_derived_table(variables: Mapping[str, Value], body: Value, scope: QueryScope) -> Value:
    alias = scope.statement.allocate_alias()
    columns = ", ".join(f"{value.sql} AS {name}" for name, value in variables.items())
    can_fail = body.can_fail or any(value.can_fail for value in variables.values())
    condition = build_branch_condition(scope) if can_fail else ""
    sql = body.sql
    for name in variables:
        sql = sql.replace(name, f"{alias}.{name}")
    sql = f"(SELECT {sql} FROM (SELECT {columns}{condition and f' WHERE {condition}'}) AS {alias})"
    return Value(sql, body.type, traits=Trait.SUBQUERY).inherit_traits([body, *variables.values()])
