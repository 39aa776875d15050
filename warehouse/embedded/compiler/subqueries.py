"""Subqueries in expressions, and BigQuery's restrictions on correlated ones."""

from data_ocean.errors import UnsupportedError
from data_ocean.googlesql import tree
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.types import BOOL, FLOAT64, make_array_type
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.coercion import coerce_to_supertype, contains_type, require_groupable
from warehouse.embedded.compiler.conditionals import build_branch_condition, guard_value
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.folding import fold_subquery
from warehouse.embedded.compiler.functions.registry import OPERATORS
from warehouse.embedded.compiler.functions.signatures import compile_builtin_call
from warehouse.embedded.compiler.relations import Relation, find_table_ids, map_columns
from warehouse.embedded.compiler.scope import QueryScope, RowOrderMode, derive_scope
from warehouse.embedded.compiler.typed_sql import MAX_LAMBDA_DEPTH, Trait, Value, make_variable_name

JOIN_CONDITION, WHEN_CLAUSE = "JOIN ON clause", "WHEN clause"


def compile_subquery(node: tree.Subquery, scope: QueryScope) -> Value:
    """Compile a scalar, ARRAY, EXISTS or IN subquery."""
    if node.kind == "TABLE":
        raise InvalidQueryError("A table is passed where a value is expected")
    statement = scope.statement
    last_outer_id, read_count = statement.last_table_id, statement.table_read_count
    # Whether the subquery needs a guard is known only after compiling it, so it gets a placeholder for one.
    is_conditional = scope.branch_tests or scope.row_condition
    placeholder = make_variable_name(statement.allocate_alias()) if is_conditional else ""
    relation, traits = _compile_relation(node, placeholder, scope)
    reads_tables = statement.table_read_count > read_count
    is_correlated = any(table_id <= last_outer_id for table_id in find_table_ids(relation.sql))
    _validate_correlation(node, scope, is_correlated=is_correlated, reads_tables=reads_tables)
    value = _build_subquery_value(node, relation, scope)
    value = relation.as_array or value._replace(traits=value.traits | traits)
    unguarded = value._replace(sql=value.sql.replace(placeholder, "TRUE")) if placeholder else value
    if scope.folds_constants and not (reads_tables or is_correlated or node.operand):
        unguarded = fold_subquery(unguarded, scope)
    if not (placeholder and unguarded.has_subquery and unguarded.can_fail):
        return unguarded
    return _substitute_row_condition(value, placeholder, scope, reads_tables=reads_tables)


def _compile_relation(node: tree.Subquery, row_condition: str, scope: QueryScope) -> tuple[Relation, Trait]:
    statement = scope.statement
    volatile_count, fallible_count = statement.volatile_call_count, statement.fallible_call_count
    sibling_depth, statement.lambda_depth = statement.lambda_depth, 0
    row_order: RowOrderMode = "sort" if node.kind == "ARRAY" else "ignore"
    relation = derive_scope(
        scope.enter_subquery(), row_condition=row_condition, row_order=row_order
    ).compile_query(node.query)
    if statement.lambda_depth >= MAX_LAMBDA_DEPTH // 2:
        relation = relation._replace(as_array=None)
    statement.lambda_depth = max(sibling_depth, statement.lambda_depth + bool(relation.as_array))
    traits = Trait.SUBQUERY
    if statement.volatile_call_count > volatile_count:
        traits |= Trait.VOLATILE
    if statement.fallible_call_count > fallible_count or (
        node.kind == "SCALAR" and not relation.is_single_row
    ):
        traits |= Trait.FALLIBLE
    return relation, traits


def _substitute_row_condition(
    subquery: Value, placeholder: str, scope: QueryScope, *, reads_tables: bool
) -> Value:
    condition = build_branch_condition(scope, reads_tables=reads_tables)
    if not (condition and reads_tables):
        return subquery._replace(sql=subquery.sql.replace(placeholder, condition or "TRUE"))
    # DuckDB scans the tables once per distinct correlated value, so they correlate on one BOOL only.
    alias = scope.statement.allocate_alias()
    sql = subquery.sql.replace(placeholder, f"{alias}.c0")
    return subquery._replace(sql=f"(SELECT {sql} FROM (SELECT {condition} AS c0) AS {alias})")


def make_decorrelation_error(reason: str) -> UnsupportedError:
    return make_unsupported_error(
        f"a correlated subquery over a table {reason}, which BigQuery may reject. Use a JOIN"
    )


def _validate_correlation(
    node: tree.Subquery, scope: QueryScope, *, is_correlated: bool, reads_tables: bool
) -> None:
    """Reject a subquery that BigQuery cannot rewrite as a join."""
    if is_correlated and scope.clause == WHEN_CLAUSE:
        if not reads_tables:
            raise make_unsupported_error(
                "a correlated subquery in a WHEN clause, which BigQuery may reject. Move it to USING"
            )
        raise InvalidQueryError(Restriction.CORRELATED_SUBQUERY_IN_MERGE.format_message())
    if not reads_tables:
        return
    if scope.clause == JOIN_CONDITION and (is_correlated or node.kind == "IN"):
        raise InvalidQueryError(Restriction.SUBQUERY_IN_JOIN_CONDITION.format_message())
    if is_correlated and node.query.limit and node.kind != "EXISTS":
        raise InvalidQueryError(Restriction.CORRELATED_SUBQUERY_WITH_LIMIT.format_message())
    if is_correlated and node.query.order:
        raise make_decorrelation_error("with ORDER BY")


def _build_subquery_value(node: tree.Subquery, relation: Relation, scope: QueryScope) -> Value:
    if node.kind == "EXISTS":
        return Value(f"(EXISTS ({relation.sql}))", BOOL)
    if len(relation.fields) != 1:
        raise InvalidQueryError(
            f"{node.kind} subquery cannot have more than one column unless using SELECT AS STRUCT"
        )
    if node.operand:
        operand = scope.compile_expression(node.operand)
        if operand.can_fail and (condition := build_branch_condition(scope)):  # It becomes a join key.
            operand = guard_value(cast_value(operand, operand.type), [condition])
        return Value(_build_in_subquery(operand, relation, scope), BOOL, traits=operand.traits)
    column_type = relation.fields[0].value.type
    if node.kind == "SCALAR":
        return Value(f"({relation.sql})", column_type)
    if column_type.element:
        raise InvalidQueryError(f"Cannot use array subquery with column of type {column_type}")
    return Value(f"(ARRAY({relation.sql}))", make_array_type(column_type))


def _build_in_subquery(operand: Value, relation: Relation, scope: QueryScope) -> str:
    column_type = relation.fields[0].value.type
    operand, _ = coerce_to_supertype([operand, Value("", column_type)], "operator IN")
    require_groupable(column_type, "IN")
    if contains_type(column_type, "ARRAY"):
        raise InvalidQueryError(f"Cannot execute IN subquery with uncomparable type {column_type}")
    alias = scope.statement.allocate_alias()
    query = map_columns(relation, alias, lambda _, column: cast_value(column, operand.type)).sql
    if operand.type.name == "STRUCT":
        return _build_struct_in_subquery(operand, query, scope.statement.allocate_alias())
    if operand.type == FLOAT64:  # NaN equals no value, but in DuckDB it equals itself.
        query = f"SELECT c0 FROM ({query}) WHERE isnan(c0) IS NOT TRUE OR {operand.sql} IS NULL"
    return f"({operand.sql} IN ({query}))"


def _build_struct_in_subquery(operand: Value, query: str, alias: str) -> str:
    """Implement three-valued logic explicitly, because DuckDB treats NULL fields as equal."""
    is_equal = compile_builtin_call(
        "operator =", OPERATORS["="], [operand, Value(f"{alias}.c0", operand.type)]
    ).sql
    has_match, has_unknown = (
        f"EXISTS (SELECT 1 FROM ({query}) AS {alias} WHERE {test})"
        for test in (is_equal, f"{is_equal} IS NULL")
    )
    return f"(CASE WHEN {has_match} THEN TRUE WHEN NOT {has_unknown} THEN FALSE END)"
