"""Common table expressions: WITH and WITH RECURSIVE."""

from graphlib import CycleError, TopologicalSorter

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.calls import has_aggregate, has_window
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.relations import Relation, map_columns
from warehouse.embedded.compiler.row_order import depends_on_row_order
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.set_operations import compile_set_operation, require_same_column_count
from warehouse.embedded.compiler.typed_sql import build_error_sql

_MAX_ITERATIONS = 500


def compile_with_clause(node: tree.Query, scope: QueryScope) -> tuple[str, QueryScope]:
    """Return the WITH clause of `node`, and a scope in which its CTEs are visible."""
    statement, bodies = scope.statement, {name.lower(): body for name, body in node.ctes}
    if len(bodies) < len(node.ctes):
        raise InvalidQueryError("Duplicate alias for WITH subquery", node.start)
    ctes, definitions = dict(scope.ctes), []
    exports_order = scope.row_order != "ignore" or depends_on_row_order(node, scope, subqueries=True)
    # A CTE cannot reference the columns of an outer query.
    body_scope = derive_scope(
        scope, ctes=ctes, parent=None, row_order="export" if exports_order else "ignore"
    )
    for name in _sort_ctes_topologically(bodies, node.start) if node.recursive else bodies:
        alias, read_count = statement.allocate_alias(), statement.table_read_count
        if node.recursive and name in _find_table_names(bodies[name]):
            relation = _compile_recursive_cte(
                name, alias, bodies[name], derive_scope(body_scope, row_order="ignore", row_condition="")
            )
        else:
            relation = body_scope.compile_query(bodies[name])
        definitions.append(f"{alias} AS ({relation.sql})")
        reads_tables = statement.table_read_count > read_count
        ctes[name] = _make_cte_reference(alias, relation)._replace(reads_tables=reads_tables)
    return f"WITH {'RECURSIVE ' * node.recursive}{', '.join(definitions)} ", derive_scope(scope, ctes=ctes)


def _sort_ctes_topologically(bodies: dict[str, tree.Query], offset: int) -> list[str]:
    dependencies = {
        name: sorted(set(_find_table_names(body)) & bodies.keys() - {name}) for name, body in bodies.items()
    }
    try:
        return list(TopologicalSorter(dependencies).static_order())
    except CycleError as error:
        raise InvalidQueryError(
            f"Tables of WITH depend on each other: {' => '.join(error.args[1])}", offset
        ) from None


def _make_cte_reference(alias: str, relation: Relation) -> Relation:
    columns = ", ".join(f"c{index}" for index in range(len(relation.fields) + relation.order_width))
    return relation._replace(sql=f"SELECT {columns} FROM {alias}")


def _find_table_names(nodes: object) -> list[str]:
    """Return the lowercase name of each unqualified table reference in `nodes`, including subqueries."""
    relations = (
        node.relation for node in tree.walk(nodes, subqueries=True) if isinstance(node, tree.TableReference)
    )
    return [
        path.names[0].lower() for path in relations if isinstance(path, tree.Path) and len(path.names) == 1
    ]


def _validate_recursive_term(term: tree.Node, name: str, scope: QueryScope) -> None:
    """Require that only row-by-row operators are applied to the self-reference `name`."""
    if _find_table_names(term).count(name) > 1:
        raise InvalidQueryError(f"Multiple recursive references to table {name} are not allowed", term.start)
    for node in tree.walk(term, subqueries=True):
        inputs: list[tree.Node]
        match node:
            case tree.Subquery():
                construct, inputs = "an expression's subquery", [node.query]
            case tree.Query() if node.order or node.limit:
                construct, inputs = "a query with ORDER BY or LIMIT", [node]
            case tree.Select() if (
                node.distinct
                or node.group_by
                or node.qualify
                or has_aggregate(node.items, scope)
                or has_window(node.items)
            ):
                construct, inputs = "a query with DISTINCT, aggregation or a window function", [node]
            case tree.Join(kind="LEFT" | "RIGHT" | "FULL"):
                nullable_sides = {"LEFT": [node.right], "RIGHT": [node.left]}
                construct, inputs = (
                    "the optional side of an outer join",
                    nullable_sides.get(node.kind, [node]),
                )
            case _:
                continue
        if name in _find_table_names(inputs):
            raise InvalidQueryError(f"The recursive table {name} cannot be read in {construct}", node.start)


def _compile_recursive_cte(name: str, alias: str, node: tree.Query, scope: QueryScope) -> Relation:
    union = node.body
    if (
        not isinstance(union, tree.SetOperation)
        or union.operator != "UNION ALL"
        or name in _find_table_names(union.operands[:-1])
    ):
        raise InvalidQueryError(
            f"The recursive table {name} must be <base> UNION ALL <recursive term>", node.start
        )
    if node.order or node.limit:
        raise InvalidQueryError(f"The recursive table {name} cannot have ORDER BY or LIMIT", node.start)
    if union.by_name:
        raise make_unsupported_error("BY NAME in a recursive CTE")
    _validate_recursive_term(union.operands[-1], name, scope)
    *base_terms, recursive_term = (tree.Query(term.start, term) for term in union.operands)
    base = compile_set_operation(union, [scope.compile_query(term) for term in base_terms], scope)
    step = derive_scope(scope, ctes={**scope.ctes, name: _make_cte_reference(alias, base)}).compile_query(
        recursive_term
    )
    require_same_column_count(union, [base, step])
    message = "Cannot coerce a column of the recursive term ({source}) to that of the base term ({target})"
    step = map_columns(
        step,
        scope.statement.allocate_alias(),
        lambda index, value: coerce_value(value, base.fields[index].value.type, message),
    )
    # DuckDB has no iteration limit, so each row carries its iteration in the column `depth`.
    error = build_error_sql(
        f"A recursive CTE has reached the maximum number of iterations: {_MAX_ITERATIONS}"
    )
    next_depth = f"CASE WHEN depth < {_MAX_ITERATIONS} THEN depth + 1 ELSE {error} END"
    depth_query = f"SELECT max(depth) AS depth FROM {alias}"
    step_sql = f"SELECT * REPLACE ({next_depth} AS depth) FROM ({step.sql}), ({depth_query})"
    return base._replace(sql=f"SELECT *, 0 AS depth FROM ({base.sql}) UNION ALL {step_sql}")
