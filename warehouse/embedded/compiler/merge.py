"""The MERGE statement."""

from collections.abc import Sequence

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import BOOL
from warehouse.embedded.compiler.contract import CompiledStatement
from warehouse.embedded.compiler.dml import (
    DmlTarget,
    build_single_match_guard,
    build_values_clause,
    compile_assignments,
    compile_row,
    require_column_list,
    resolve_target,
)
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.filters import compile_condition
from warehouse.embedded.compiler.relations import is_pseudocolumn, merge_namespaces
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.sources import compile_from_item
from warehouse.embedded.compiler.subqueries import JOIN_CONDITION, WHEN_CLAUSE
from warehouse.embedded.compiler.typed_sql import Value, make_constant


def compile_merge(node: tree.Merge, scope: QueryScope) -> CompiledStatement:
    target = resolve_target(node.target, scope)
    source = compile_from_item(node.source, scope)
    namespaces = {
        "MATCHED": merge_namespaces(target.from_clause, source),
        "NOT MATCHED": source,
        "NOT MATCHED BY SOURCE": target.from_clause,
    }
    on = compile_condition(
        node.on, derive_scope(scope, from_clause=namespaces["MATCHED"], clause=JOIN_CONDITION)
    )
    sql = f"MERGE INTO {target.from_clause.sql} USING {source.sql} ON {on.sql}"
    conditions: dict[str, list[Value]] = {match_kind: [] for match_kind in namespaces}
    for match_kind, clause in node.clauses:
        clause_scope = derive_scope(scope, from_clause=namespaces[match_kind], clause=WHEN_CLAUSE)
        condition = (
            compile_condition(clause.where, clause_scope) if clause.where else make_constant(True, BOOL)
        )
        previous = conditions[match_kind]
        row_condition = _build_clause_condition(match_kind, target, on, previous, condition)
        try:
            action = _compile_action(clause, target, derive_scope(clause_scope, row_condition=row_condition))
        except InvalidQueryError as error:
            error.set_default_offset(clause.start)
            raise
        if not any(earlier.constant is True for earlier in previous):  # DuckDB rejects an unreachable clause.
            sql += f" WHEN {match_kind}{f' AND {condition.sql}' if clause.where else ''} THEN {action}"
            previous.append(condition)
    guards = []
    is_modified = " OR ".join(condition.sql for condition in conditions["MATCHED"])
    if any(match_kind == "MATCHED" and clause.verb == "UPDATE" for match_kind, clause in node.clauses):
        guards.append(build_single_match_guard(target, source, on.sql, is_modified))
    elif (
        is_modified and target.row_id and not any(value.is_volatile for value in (on, *conditions["MATCHED"]))
    ):
        # DuckDB counts a deleted row once for each source row that matches it.
        matches = f"FROM {target.from_clause.sql}, {source.sql} WHERE {on.sql}"
        deleted_id = f"CASE WHEN {is_modified} THEN {target.row_id} END"
        guards.append(f"SELECT count({deleted_id}) - count(DISTINCT {deleted_id}) {matches}")
    return CompiledStatement("MERGE", sql, guards=tuple(guards), target=target.table.definition.name)


def _compile_action(clause: tree.DmlStatement, target: DmlTarget, scope: QueryScope) -> str:
    if clause.verb == "UPDATE":
        return f"UPDATE SET {compile_assignments(clause, target, scope)}"
    if clause.verb == "INSERT":
        require_column_list(clause, target.table)
        columns = scope.from_clause.columns
        source_row: list[Value | None] = [value for _, value in columns if not is_pseudocolumn(value)]
        row = compile_row(clause.rows[0], scope) if clause.rows else source_row
        return f"INSERT {build_values_clause(row, target.table, clause.columns, scope)}"
    return clause.verb


def _build_clause_condition(
    match_kind: str, target: DmlTarget, on: Value, previous: Sequence[Value], condition: Value
) -> str:
    """Return a test for the rows that a WHEN clause applies to. DuckDB evaluates its values for all rows."""
    tests = [f"({earlier.sql}) IS NOT TRUE" for earlier in previous if not earlier.is_volatile]
    tests += [] if condition.is_volatile else [condition.sql]
    if match_kind == "NOT MATCHED":  # INSERT values cannot reference the target, so they repeat the lookup.
        tests += (
            [] if on.is_volatile else [f"NOT EXISTS (SELECT 1 FROM {target.from_clause.sql} WHERE {on.sql})"]
        )
    elif target.row_id:
        tests.insert(0, f"{target.row_id} IS NOT NULL")
    return " AND ".join(f"({test})" for test in tests)
