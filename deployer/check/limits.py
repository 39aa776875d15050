"""Detects, in ZetaSQL's resolved AST, the statements that ZetaSQL accepts and BigQuery rejects."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from data_ocean.errors import WarehouseError
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.fragments import get_body_fragment
from data_ocean.googlesql.parser import parse_ddl, parse_statement
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.tokens import read_token
from deployer.check.analysis import AnalysisRequest, AnalysisResult, describe_omitted_columns

_SUBQUERY_OR_FULL_JOIN = re.compile(r"\bFULL\b|\(\s*(?:SELECT|WITH|FROM|--|#|/\*)", re.IGNORECASE)


@lru_cache(maxsize=16)
def needs_node_locations(sql: str) -> bool:
    """Return whether `sql` has a subquery or join that may be restricted.

    Recording locations and traversing the resolved AST are slow, so other statements skip both.
    """
    if not _SUBQUERY_OR_FULL_JOIN.search(sql):
        return False
    from data_ocean.googlesql import tree

    def contains_subquery(root: object) -> bool:
        return any(isinstance(node, tree.Subquery) for node in tree.walk(root))

    try:
        create = parse_ddl(sql, "") if sql.startswith("CREATE") else None
        body = get_body_fragment(create) if isinstance(create, Create) else None
        root = body.parse() if body else parse_statement(sql)
    except WarehouseError:
        return True
    return any(
        (isinstance(node, tree.Join) and node.on and (node.kind == "FULL" or contains_subquery(node.on)))
        or (isinstance(node, tree.Merge) and contains_subquery(node.clauses))
        or (isinstance(node, tree.Subquery) and node.query.limit)
        for node in tree.walk(root, subqueries=True)
    )


def find_violation(request: AnalysisRequest, statement: Any) -> AnalysisResult | None:
    """Return the first reason why BigQuery would reject `statement`, the resolved AST of `request.sql`."""
    if message := next(_find_write_violations(request, statement), None):
        return AnalysisResult(error=f"{message}.")
    if needs_node_locations(request.sql):
        for restriction, expression in _find_expression_violations(statement):
            offset = _get_offset(request.sql, expression)
            return AnalysisResult(error=f"{restriction.format_message()}.", offset=offset)
    return None


def find_conflicting_names(request: AnalysisRequest) -> set[str]:
    """Return the lowercase names that are both a variable and a column of a table in `request`."""
    variables = {symbol.name.lower() for symbol in request.symbols if symbol.kind == "variable"}
    row_types = (symbol.type for symbol in request.symbols if symbol.kind not in ("variable", "function"))
    return variables & {name.lower() for row_type in row_types if row_type for name, _ in row_type.fields}


def find_hidden_variables(request: AnalysisRequest, statement: Any) -> tuple[tuple[int, str], ...]:
    """Return the offset and name of each unqualified reference to a column that a variable is named after."""
    names, hidden_variables = find_conflicting_names(request), set()
    for reference in _find_nodes(statement, "ResolvedColumnRefProto") if names else ():
        token = read_token(request.sql, _get_offset(request.sql, reference), len(request.sql))
        name = token.text.strip("`")
        if name.lower() == reference.column.name.lower() and name.lower() in names:
            hidden_variables.add((token.start, name))
    for update in _find_nodes(statement, "ResolvedUpdateItemProto") if hidden_variables else ():
        target_offset = _get_offset(request.sql, update.target)  # The left side of SET is never a variable.
        hidden_variables = {entry for entry in hidden_variables if entry[0] != target_offset}
    return tuple(sorted(hidden_variables))


def _find_write_violations(request: AnalysisRequest, statement: Any) -> Iterator[str]:
    if not hasattr(statement, "table_scan"):
        return
    name = statement.table_scan.table.name.lower()
    target = next(
        symbol for symbol in request.symbols if symbol.name.lower() == name and symbol.kind != "variable"
    )
    if target.kind == "view":
        yield Restriction.WRITE_TO_VIEW.format_message(name=target.name)
    for insert in (statement, *getattr(statement, "when_clause_list", ())):
        names = (column.name for column in getattr(insert, "insert_column_list", ()))
        if message := describe_omitted_columns(target, names):
            yield message


def _find_expression_violations(statement: Any) -> Iterator[tuple[Restriction, Any]]:
    """Yield each violated restriction with the resolved expression that violates it."""
    ctes = {entry.with_query_name: entry for entry in _find_nodes(statement, "ResolvedWithEntryProto")}

    @cache
    def has_table_scan_in_cte(name: str) -> bool:
        return has_table_scan(ctes[name])

    def has_table_scan(node: Any) -> bool:
        return bool(_find_nodes(node, "ResolvedTableScanProto")) or any(
            has_table_scan_in_cte(scan.with_query_name)
            for scan in _find_nodes(node, "ResolvedWithRefScanProto")
        )

    # A subquery is correlated if it has a `parameter_list`.
    for clause in getattr(statement, "when_clause_list", ()):
        for subquery in _find_nodes(clause, "ResolvedSubqueryExprProto"):
            if subquery.parameter_list:
                yield Restriction.CORRELATED_SUBQUERY_IN_MERGE, subquery
    for join in _find_nodes(statement, "ResolvedJoinScanProto"):
        for subquery in _find_nodes(join.join_expr, "ResolvedSubqueryExprProto"):
            if (subquery.parameter_list or subquery.HasField("in_expr")) and has_table_scan(
                subquery.subquery
            ):
                yield Restriction.SUBQUERY_IN_JOIN_CONDITION, subquery
        is_unkeyed_full_join = _get_enum_name(join, "join_type") == "FULL" and _is_non_equi_condition(
            join.join_expr
        )
        if is_unkeyed_full_join and has_table_scan(join.left_scan) and has_table_scan(join.right_scan):
            yield Restriction.FULL_JOIN_WITHOUT_EQUALITY, join.join_expr
    for subquery in _find_nodes(statement, "ResolvedSubqueryExprProto"):
        has_limit = subquery.subquery.HasField("resolved_limit_offset_scan_node")
        is_exists = _get_enum_name(subquery, "subquery_type") == "EXISTS"
        if subquery.parameter_list and has_limit and not is_exists and has_table_scan(subquery.subquery):
            yield Restriction.CORRELATED_SUBQUERY_WITH_LIMIT, subquery


def _is_non_equi_condition(expression: Any) -> bool:
    """Return whether `expression` references a column and contains no `=`."""
    calls = _find_nodes(expression, "ResolvedFunctionCallProto")
    has_equality = any(call.parent.function.name.endswith("$equal") for call in calls)
    return not has_equality and bool(_find_nodes(expression, "ResolvedColumnRefProto"))


def _find_nodes(root: Any, message_name: str) -> list[Any]:
    """Return the nodes under `root` whose protobuf message type is `message_name`."""
    nodes, stack = [], [root]
    while stack:
        node = stack.pop()
        if node.DESCRIPTOR.name == message_name:
            nodes.append(node)
        for field, value in node.ListFields():
            if field.message_type and field.message_type.name.startswith(("Resolved", "AnyResolved")):
                stack += value if field.is_repeated else [value]
    return nodes


def _get_enum_name(node: Any, field_name: str) -> str:
    enum_type = node.DESCRIPTOR.fields_by_name[field_name].enum_type
    return str(enum_type.values_by_number[getattr(node, field_name)].name)


def _get_offset(sql: str, node: Any) -> int:
    """Return the character offset of `node` in `sql`. ZetaSQL records a byte offset, on the base class."""
    while node.DESCRIPTOR.name != "ResolvedNodeProto":
        node = node.ListFields()[0][1] if node.DESCRIPTOR.name.startswith("Any") else node.parent
    return len(sql.encode()[: node.parse_location_range.start].decode())
