"""Compiles a query by dispatching on its body, and adds WITH, ORDER BY and LIMIT."""

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.ctes import compile_with_clause
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.ordering import compile_limit
from warehouse.embedded.compiler.pipes import compile_pipe
from warehouse.embedded.compiler.pivots import compile_pivot_operator
from warehouse.embedded.compiler.relations import Relation
from warehouse.embedded.compiler.row_order import apply_row_order, make_input_scope
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.selects import compile_select
from warehouse.embedded.compiler.set_operations import compile_set_operation
from warehouse.embedded.compiler.tables import make_derived_table

_TERMS_PER_QUERY = 5


def compile_query(node: tree.Query, scope: QueryScope) -> Relation:
    """Resolve the names and types of `node`, and return its DuckDB SQL. Raises InvalidQueryError."""
    scope.statement.enter_node(_TERMS_PER_QUERY)
    try:
        relation = _compile_query_clauses(node, scope)
    except InvalidQueryError:
        scope.statement.leave_node()
        raise
    scope.statement.leave_node(relation.sql)
    return relation


def _compile_query_clauses(node: tree.Query, scope: QueryScope) -> Relation:
    with_clause = ""
    if node.ctes:
        with_clause, scope = compile_with_clause(node, scope)
    is_limited = node.limit is not None
    if is_limited and scope.parent and scope.row_order == "ignore":
        scope = derive_scope(scope, row_order="sort")
    if isinstance(node.body, tree.Select):
        relation = compile_select(node.body, node.order, scope, is_limited=is_limited)
    elif node.order:
        relation = _apply_order_by(_compile_query_body(node.body, make_input_scope(scope)), node, scope)
    elif isinstance(node.body, tree.SetOperation) or is_limited:
        relation = _compile_query_body(node.body, make_input_scope(scope))
        if not isinstance(node.body, tree.SetOperation):
            relation = relation._replace(sql=f"SELECT * FROM ({relation.sql})")
        relation = apply_row_order(relation, scope, is_limited=is_limited)
    else:
        relation = _compile_query_body(node.body, scope)
        if with_clause:
            relation = relation._replace(sql=f"SELECT * FROM ({relation.sql})")
    is_single_row = relation.is_single_row or (isinstance(node.limit, tree.Literal) and node.limit.value == 1)
    return relation._replace(
        sql=with_clause + relation.sql + compile_limit(node, scope),
        is_single_row=is_single_row,
        as_array=relation.as_array if isinstance(node.body, tree.Select) and not node.ctes else None,
    )


def _compile_query_body(node: tree.Node, scope: QueryScope) -> Relation:
    match node:
        case tree.Select():
            return compile_select(node, (), scope)
        case tree.SetOperation():
            operands = [_compile_query_body(operand, scope) for operand in node.operands]
            return compile_set_operation(node, operands, scope)
        case tree.Pipe() | tree.FromQuery():
            return compile_pipe(node, scope)
        case tree.Pivot() | tree.Unpivot():
            return compile_pivot_operator(node, scope)
    assert isinstance(node, tree.Query)
    return compile_query(node, scope)


def _apply_order_by(relation: Relation, node: tree.Query, scope: QueryScope) -> Relation:
    """Compile the ORDER BY of `node` as that of `SELECT * FROM relation`."""
    is_struct = relation.fields[0].value.type.name == "STRUCT"
    select_as = ("STRUCT" if is_struct else "VALUE") if relation.is_value_table else None
    star = tree.SelectItem(tree.Star(node.start, None, [], []), None)
    select = tree.Select(node.start, [star], select_as=select_as)
    return compile_select(
        select,
        node.order,
        scope,
        make_derived_table(relation, None, scope),
        is_limited=node.limit is not None,
    )
