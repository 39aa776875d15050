"""Joins two compiled FROM items."""

from data_ocean.googlesql import tree
from data_ocean.googlesql.restrictions import Restriction
from warehouse.embedded.compiler.coercion import coerce_to_supertype
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.filters import compile_condition
from warehouse.embedded.compiler.functions.registry import OPERATORS
from warehouse.embedded.compiler.functions.signatures import compile_builtin_call
from warehouse.embedded.compiler.relations import FromClause, find_field, find_table_ids, merge_namespaces
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.subqueries import JOIN_CONDITION
from warehouse.embedded.compiler.typed_sql import Field, Value


def compile_join(
    node: tree.Join,
    left: FromClause,
    right: FromClause,
    scope: QueryScope,
    *,
    joins_array: bool,
    joins_tables: bool,
) -> FromClause:
    """Join `left` and `right`. `joins_array`: `right` is an array. `joins_tables`: both read tables."""
    sql = (
        f"{left.sql} {node.kind} JOIN {f'({right.sql})' if isinstance(node.right, tree.Join) else right.sql}"
    )
    if node.using:
        return _compile_using_join(node, left, right, sql)
    joined = merge_namespaces(left, right)
    if not node.on:
        if node.kind != "CROSS" and not joins_array:
            raise InvalidQueryError(f"{node.kind} JOIN must have an immediately following ON or USING clause")
        return joined._replace(sql=sql if node.kind == "CROSS" else f"{sql} ON TRUE")
    condition = compile_condition(node.on, derive_scope(scope, from_clause=joined, clause=JOIN_CONDITION))
    requires_key = node.kind == "FULL" and joins_tables and find_table_ids(condition.sql)
    if requires_key and not any(map(_is_possible_join_key, tree.split_conjuncts(node.on))):
        offset = node.on.span.start if node.on.span else node.on.start
        raise InvalidQueryError(Restriction.FULL_JOIN_WITHOUT_EQUALITY.format_message(), offset)
    if joins_array and node.kind in ("INNER", "LEFT") and condition.has_subquery:
        # DuckDB allows no subquery in the condition of a lateral join, so it filters the array instead.
        matches = f"(SELECT * FROM {right.sql} WHERE {condition.sql}) AS {right.order[0].partition('.')[0]}"
        return joined._replace(sql=f"{left.sql} {node.kind} JOIN {matches} ON TRUE")
    return joined._replace(sql=f"{sql} ON {condition.sql}")


def _is_possible_join_key(node: tree.Node) -> bool:
    """BigQuery accepts an equality, and `a = b OR a IS NULL AND b IS NULL` if both are columns."""
    if isinstance(node, tree.Operator) and node.name == "OR":
        descendants = list(tree.walk(node))
        operators = {child.name for child in descendants if isinstance(child, tree.Operator)}
        has_only_columns = all(isinstance(child, tree.Operator | tree.Path) for child in descendants)
        return has_only_columns and operators == {"OR", "AND", "=", "IS NULL"}
    return isinstance(node, tree.Operator) and node.name == "="


def _compile_using_join(node: tree.Join, left: FromClause, right: FromClause, sql: str) -> FromClause:
    names = {name.lower(): name for name in node.using}

    def hide_element_aliases(side: FromClause) -> FromClause:
        """The alias of an array element is both a range variable and a column. USING means the column."""
        variables = [
            variable
            for variable in side.range_variables
            if variable.columns or variable.name.lower() not in names
        ]
        return side._replace(range_variables=variables)

    joined = merge_namespaces(hide_element_aliases(left), hide_element_aliases(right))
    for variable in joined.range_variables:
        if variable.name.lower() in names:
            raise InvalidQueryError(
                f"Name {variable.name} in USING clause is a table alias, not a column name"
            )
    tests, key_columns = [], []
    for name in names.values():
        left_key, right_key = find_field(left.columns, name), find_field(right.columns, name)
        if not left_key or not right_key:
            raise InvalidQueryError(
                f"Column {name} in USING clause not found on {'right' if left_key else 'left'} side of join"
            )
        tests.append(compile_builtin_call(f"USING ({name})", OPERATORS["="], [left_key, right_key]).sql)
        key = right_key if node.kind == "RIGHT" else left_key
        if node.kind == "FULL":
            left_key, right_key = coerce_to_supertype([left_key, right_key], "USING")
            key = Value(f"coalesce({left_key.sql}, {right_key.sql})", left_key.type)
        key_columns.append(Field(name, key))
    other_columns = [column for column in joined.columns if column.name.lower() not in names]
    return joined._replace(sql=f"{sql} ON {' AND '.join(tests)}", columns=key_columns + other_columns)
