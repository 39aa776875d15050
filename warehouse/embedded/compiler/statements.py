"""The implementation of the package's entry points: parses a text and compiles it in a new scope."""

from collections.abc import Iterator
from contextlib import contextmanager

from data_ocean.catalog import Column
from data_ocean.errors import SqlError
from data_ocean.googlesql import tree
from data_ocean.googlesql.fragments import Fragment
from data_ocean.googlesql.limits import make_nesting_error
from data_ocean.googlesql.parser import parse_expression, parse_statement
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.tokens import get_line_and_column
from data_ocean.googlesql.types import Type
from data_ocean.googlesql.violations import find_query_violations
from warehouse.embedded.compiler import expressions
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.contract import CompiledStatement, NameResolver, StoredTable
from warehouse.embedded.compiler.dml import compile_dml, compile_insert_query
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.filters import require_partition_filters
from warehouse.embedded.compiler.limits import MAX_INLINED_TERMS
from warehouse.embedded.compiler.merge import compile_merge
from warehouse.embedded.compiler.queries import compile_query
from warehouse.embedded.compiler.relations import flatten_value_table, map_columns
from warehouse.embedded.compiler.scope import QueryScope, StatementState
from warehouse.embedded.compiler.storage_checks import apply_storage_rules
from warehouse.embedded.compiler.values import get_storage_type


def compile_statement(
    sql: str, resolver: NameResolver, into: StoredTable | None, runs: bool
) -> CompiledStatement:
    _check_restrictions(sql, is_expression=False)
    with _open_statement_scope(sql, resolver, runs) as scope:
        match parse_statement(sql):
            case tree.DmlStatement() as node:
                compiled = compile_dml(node, scope)
            case tree.Merge() as node:
                compiled = compile_merge(node, scope)
            case tree.Query() as node if into:
                compiled = compile_insert_query(compile_query(node, scope), into, None, scope)
            case tree.Query() as node:
                compiled = _compile_result_query(node, scope)
        return _attach_state(compiled, scope.statement)


def compile_expression(
    sql: str, resolver: NameResolver, expected: Type | None, runs: bool
) -> CompiledStatement:
    _check_restrictions(sql, is_expression=True)
    with _open_statement_scope(sql, resolver, runs) as scope:
        value = scope.compile_expression(parse_expression(sql))
        get_storage_type(value.type)  # Raises for an unsupported type.
        if expected:
            value = coerce_value(value, expected, "Cannot coerce expression of type {source} to {target}")
            value = apply_storage_rules(value, Column("", expected), is_variable=True)
        compiled = CompiledStatement("SELECT", f"SELECT {value.sql}", (("", value.type),))
        return _attach_state(compiled, scope.statement)


def _check_restrictions(sql: str, *, is_expression: bool) -> None:
    for message, offset in find_query_violations(Fragment(SourceSpan(sql, 0, 1, 1), is_expression)):
        raise SqlError(message, *get_line_and_column(sql, offset))


@contextmanager
def _open_statement_scope(sql: str, resolver: NameResolver, runs: bool) -> Iterator[QueryScope]:
    """Yield the outermost scope, and convert an InvalidQueryError to a SqlError located in `sql`."""
    max_terms = MAX_INLINED_TERMS + len(sql)
    statement = StatementState(resolver, expressions.compile_expression, compile_query, max_terms, runs)
    try:
        yield QueryScope(statement)
        require_partition_filters(statement)
    except InvalidQueryError as error:
        raise SqlError(error.message, *get_line_and_column(sql, error.offset or 0)) from None
    except RecursionError:
        raise make_nesting_error() from None


def _compile_result_query(node: tree.Query, scope: QueryScope) -> CompiledStatement:
    """BigQuery writes the result of a query to a table, so the storage rules apply to it."""
    statement = scope.statement
    relation = flatten_value_table(compile_query(node, scope), statement.allocate_alias())
    columns = tuple((name, value.type) for name, value in relation.fields)
    relation = map_columns(
        relation,
        statement.allocate_alias(),
        lambda index, value: apply_storage_rules(value, Column(*columns[index])),
    )
    return CompiledStatement("SELECT", relation.sql, columns)


def _attach_state(compiled: CompiledStatement, statement: StatementState) -> CompiledStatement:
    return compiled._replace(
        bindings=tuple(statement.bindings), is_volatile=statement.volatile_call_count > 0
    )
