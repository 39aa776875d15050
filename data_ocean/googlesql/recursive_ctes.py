"""Detects the violations of BigQuery's restrictions on WITH RECURSIVE."""

from collections.abc import Iterator

from data_ocean.googlesql import tree
from data_ocean.googlesql.restrictions import Restriction

_Violations = Iterator[tuple[Restriction, int]]


def find_recursive_cte_violations(root: tree.Node, in_function: bool) -> _Violations:
    """Yield each violated restriction with its offset. `in_function` means that `root` is a function body."""
    top_level_query = _find_top_level_query(root)
    for query in tree.walk(root, subqueries=True):
        if not (isinstance(query, tree.Query) and query.recursive):
            continue
        if in_function:
            yield Restriction.RECURSIVE_CTE_IN_FUNCTION, query.start
        elif query is not top_level_query:
            yield Restriction.NESTED_RECURSIVE_CTE, query.start
        else:
            for name, cte in query.ctes:
                yield from _find_cte_violations(name.lower(), cte)


def _find_top_level_query(root: tree.Node) -> tree.Node | None:
    """Return the query of a query or INSERT statement, without redundant parentheses."""
    node = root.source if isinstance(root, tree.DmlStatement) and root.verb == "INSERT" else root
    while isinstance(node, tree.Query) and not node.ctes and isinstance(node.body, tree.Query):
        node = node.body
    return node


def _find_cte_violations(name: str, cte: tree.Query) -> _Violations:
    for node in tree.walk(cte, subqueries=True):
        if isinstance(node, tree.Query) and node.ctes and not node.recursive:
            yield Restriction.WITH_IN_RECURSIVE_CTE, node.start
        elif isinstance(node, tree.SetOperation) and node.operator == "UNION DISTINCT":
            yield Restriction.UNION_DISTINCT_IN_RECURSIVE_CTE, node.start
        elif isinstance(node, tree.Select) and _contains_table(node.source, name):
            yield from _find_recursive_term_violations(node)


def _contains_table(from_clause: tree.Node | None, name: str) -> bool:
    return any(
        isinstance(node, tree.TableReference)
        and isinstance(node.relation, tree.Path)
        and [part.lower() for part in node.relation.names] == [name]
        for node in tree.walk(from_clause, subqueries=True)
    )


def _find_recursive_term_violations(select: tree.Select) -> _Violations:
    for node in tree.walk(select.items):
        if isinstance(node, tree.Subquery) and node.kind in ("IN", "EXISTS"):
            yield Restriction.SUBQUERY_IN_RECURSIVE_SELECT, node.start
    for node in tree.walk(select.where):
        match node:
            case tree.Operator(name="NOT", operands=[tree.Subquery(kind="IN")]):
                yield Restriction.NOT_IN_IN_RECURSIVE_WHERE, node.start
