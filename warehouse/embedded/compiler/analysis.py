"""Resolves names and types without executing anything, for static checks."""

from typing import NamedTuple

from data_ocean.googlesql import tree
from data_ocean.googlesql.limits import make_nesting_error
from warehouse.embedded.compiler.contract import ColumnReference, NameResolver
from warehouse.embedded.compiler.dml import compile_dml
from warehouse.embedded.compiler.expressions import compile_expression
from warehouse.embedded.compiler.limits import MAX_INLINED_TERMS
from warehouse.embedded.compiler.merge import compile_merge
from warehouse.embedded.compiler.queries import compile_query
from warehouse.embedded.compiler.relations import flatten_value_table
from warehouse.embedded.compiler.scope import QueryScope, StatementState
from warehouse.embedded.compiler.typed_sql import Field


class NodeAnalysis(NamedTuple):
    fields: list[Field]  # The columns of a query, one anonymous field for an expression, or none for DML.
    column_references: list[ColumnReference]


def analyze_node(node: tree.Node, resolver: NameResolver) -> NodeAnalysis:
    """Type-check a query, DML statement or expression.

    Raises InvalidQueryError for SQL that BigQuery rejects, and UnsupportedError if the compiler cannot tell.
    The restrictions that need no name resolution are left to `googlesql.violations`.
    """
    references: list[ColumnReference] = []
    max_terms = MAX_INLINED_TERMS + (node.span.stop if node.span else 0)
    statement = StatementState(
        resolver, compile_expression, compile_query, max_terms, runs=False, column_references=references
    )
    scope, fields = QueryScope(statement), []
    try:
        if isinstance(node, tree.DmlStatement):
            compile_dml(node, scope)
        elif isinstance(node, tree.Merge):
            compile_merge(node, scope)
        elif isinstance(node, tree.Query):
            fields = flatten_value_table(compile_query(node, scope), statement.allocate_alias()).fields
        else:
            fields = [Field("", compile_expression(node, scope))]
    except RecursionError:
        raise make_nesting_error() from None
    return NodeAnalysis(list(fields), references)
