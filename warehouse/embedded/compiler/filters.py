"""Conditions: WHERE, ON, HAVING and QUALIFY."""

from collections.abc import Sequence

from data_ocean.googlesql import tree
from data_ocean.googlesql.schema import get_partition_column
from data_ocean.googlesql.types import BOOL
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.conditionals import guard_value, is_cheap_test, make_short_circuit_test
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.conditions import compile_logical_operator
from warehouse.embedded.compiler.relations import find_column_references, find_table_ids
from warehouse.embedded.compiler.scope import QueryScope, StatementState, derive_scope
from warehouse.embedded.compiler.subqueries import make_decorrelation_error
from warehouse.embedded.compiler.typed_sql import Value


def compile_condition(node: tree.Node, scope: QueryScope) -> Value:
    """Compile the condition of `scope.clause`, in which NULL is equivalent to FALSE."""
    conjuncts = _compile_conjuncts(tree.split_conjuncts(node), scope)
    return compile_logical_operator("AND", _guard_conjuncts(conjuncts, scope)).inherit_traits(conjuncts)


def compile_where(node: tree.Node | None, scope: QueryScope, *, reads_tables: bool) -> Value | None:
    """Return the unparenthesized condition of a SELECT, if any. `reads_tables` describes its FROM clause."""
    conjuncts = tree.split_conjuncts(node) if node else []
    values = _compile_conjuncts(conjuncts, scope)
    if reads_tables and scope.parent:
        _require_correlated_equality(conjuncts, values, scope)
    tests = [_prevent_unsafe_pushdown(value.sql, scope) for value in _guard_conjuncts(values, scope)]
    if scope.row_condition:
        tests.insert(0, scope.row_condition)
    return Value(" AND ".join(tests), BOOL).inherit_traits(values) if tests else None


def reads_fallible_column(sql: str, scope: QueryScope) -> bool:
    """Return whether `sql` references one of the `fallible_columns` of a derived table."""
    fallible_columns = scope.statement.fallible_columns
    return bool(fallible_columns) and not fallible_columns.isdisjoint(find_column_references(sql))


def require_partition_filters(statement: StatementState) -> None:
    """Enforce `require_partition_filter`: some condition must name the partition column.

    BigQuery is stricter, and requires a condition that it can use to prune partitions.
    """
    for table in statement.tables_requiring_filter if statement.runs else ():
        column = get_partition_column(table.partition_by)
        names = {
            node.names[-1].lower()
            for node in tree.walk(statement.filter_nodes)
            if isinstance(node, tree.Path)
        }
        if "_partitiondate" in names:
            names.add("_partitiontime")
        if column and column.lower() not in names:
            raise InvalidQueryError(
                f"Cannot query over table {table.name} without a filter over column {column}"
            )


def _compile_conjuncts(nodes: Sequence[tree.Node], scope: QueryScope) -> list[Value]:
    scope.statement.filter_nodes += nodes
    values = []
    for node in nodes:
        value = scope.compile_expression(node)
        if value.type != BOOL and not value.is_untyped:
            raise InvalidQueryError(
                f"{scope.clause} should return type BOOL, but returns {value.type}", node.start
            )
        values.append(cast_value(value, BOOL))
        if node is not nodes[-1]:
            scope = derive_scope(
                scope, branch_tests=(*scope.branch_tests, make_short_circuit_test("AND", values[-1]))
            )
    return values


def _guard_conjuncts(conjuncts: Sequence[Value], scope: QueryScope) -> list[Value]:
    """Evaluate a fallible conjunct only where the preceding ones are TRUE, since DuckDB reorders them.

    A conjunct on several tables is left unchanged, because it can be a join key.
    """
    guarded = []
    for index, conjunct in enumerate(conjuncts):
        if (
            conjunct.can_fail
            and not conjunct.has_subquery
            and len(table_ids := find_table_ids(conjunct.sql)) == 1
        ):
            tests = [scope.row_condition] if scope.row_condition else []
            tests += [
                earlier.sql
                for earlier in conjuncts[:index]
                if is_cheap_test(earlier) and find_table_ids(earlier.sql) <= table_ids
            ]
            conjunct = guard_value(conjunct, tests)
        guarded.append(conjunct)
    return guarded


def _require_correlated_equality(
    conjuncts: Sequence[tree.Node], values: Sequence[Value], scope: QueryScope
) -> None:
    correlated = [
        conjunct
        for conjunct, value in zip(conjuncts, values, strict=True)
        if any(table_id < scope.table_ids.start for table_id in find_table_ids(value.sql))
    ]
    operators = {node.name for node in tree.walk(correlated) if isinstance(node, tree.Operator)}
    if correlated and not operators & {"=", "IS DISTINCT FROM"}:
        raise make_decorrelation_error("without an equality")


def _prevent_unsafe_pushdown(test: str, scope: QueryScope) -> str:
    """Keep DuckDB from evaluating a fallible column on rows that its own query filters out.

    DuckDB does not push a filter with a fallible cast into a derived table. A test on two tables is left
    unchanged, because it can be a join key.
    """
    if reads_fallible_column(test, scope) and len(find_table_ids(test)) == 1:
        return f"{test}::VARCHAR::BOOLEAN"
    return test
