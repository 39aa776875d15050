"""INSERT, UPDATE, DELETE and TRUNCATE, and the clauses that MERGE shares with them."""

from collections.abc import Sequence
from typing import NamedTuple

from data_ocean.catalog import Column
from data_ocean.googlesql import tree
from data_ocean.googlesql.parser import parse_expression
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.types import strip_type_parameters
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.conditionals import guard_value
from warehouse.embedded.compiler.contract import CompiledStatement, StoredTable
from warehouse.embedded.compiler.errors import InvalidQueryError, UnresolvedNameError, make_unsupported_error
from warehouse.embedded.compiler.filters import compile_condition
from warehouse.embedded.compiler.pseudocolumns import PartitionTimeColumn
from warehouse.embedded.compiler.relations import (
    FromClause,
    Relation,
    find_field,
    flatten_value_table,
    map_columns,
    merge_namespaces,
)
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.sources import compile_from_item
from warehouse.embedded.compiler.storage_checks import apply_storage_rules, require_partition_boundary
from warehouse.embedded.compiler.tables import make_stored_table_source, resolve_relation
from warehouse.embedded.compiler.typed_sql import (
    NULL,
    Field,
    Value,
    build_error_sql,
    get_struct_fields,
    make_struct_value,
)
from warehouse.embedded.compiler.values import quote_duckdb_identifier

_MULTIPLE_MATCHES_ERROR = build_error_sql(
    "UPDATE/MERGE must match at most one source row for each target row"
)


class DmlTarget(NamedTuple):
    """The table that a statement modifies."""

    table: StoredTable
    from_clause: FromClause

    @property
    def row_id(self) -> str | None:
        """A reference to DuckDB's row id, or None if a column named rowid hides it."""
        alias = self.from_clause.sql.rpartition(" ")[2]
        return None if find_field(self.from_clause.columns, "rowid") else f"{alias}.rowid"


def compile_dml(node: tree.DmlStatement, scope: QueryScope) -> CompiledStatement:
    target = resolve_target(node.target, scope, is_read=node.verb in ("UPDATE", "DELETE"))
    table = target.table
    if node.verb == "TRUNCATE":
        return CompiledStatement("TRUNCATE", f"DELETE FROM {table.sql}", target=table.definition.name)
    if node.verb != "INSERT":
        return _compile_update_or_delete(node, target, scope)
    require_column_list(node, table)
    if isinstance(node.source, tree.Query):
        return compile_insert_query(scope.compile_query(node.source), table, node.columns, scope)
    rows = [compile_row(row, scope) for row in node.rows]
    if len(rows) == 1:
        sql = f"INSERT INTO {table.sql} {build_values_clause(rows[0], table, node.columns, scope)}"
        return CompiledStatement("INSERT", sql, target=table.definition.name)
    return compile_insert_query(
        _compile_values_relation(rows, table, node.columns, scope), table, node.columns, scope
    )


def compile_insert_query(
    relation: Relation, table: StoredTable, names: list[str] | None, scope: QueryScope
) -> CompiledStatement:
    """Insert the rows of `relation` into the columns `names` of `table`, or into all of them for None."""
    listed, defaulted = _split_insert_columns(table, names)
    if not (len(listed) == 1 and listed[0].type.fields):
        relation = flatten_value_table(relation, scope.statement.allocate_alias())
    _require_column_count(len(relation.fields), listed)
    relation = map_columns(
        relation,
        scope.statement.allocate_alias(),
        lambda index, value: _compile_column_value(value, listed[index], scope),
    )
    defaults = "".join(f", {_compile_column_value(None, column, scope).sql}" for column in defaulted)
    column_list = _build_column_list(listed + defaulted)
    sql = f"INSERT INTO {table.sql} {column_list} SELECT *{defaults} FROM ({relation.sql})"
    return CompiledStatement("INSERT", sql, target=table.definition.name)


def require_column_list(node: tree.DmlStatement, table: StoredTable) -> None:
    """Raise InvalidQueryError if the INSERT `node` has no column list, and `table` requires one."""
    if node.columns is None and isinstance(table.definition.columns[-1], PartitionTimeColumn):
        name = table.definition.name
        raise InvalidQueryError(
            f"INSERT needs a column list, because {name} is partitioned by ingestion time"
        )


def resolve_target(node: tree.TableReference, scope: QueryScope, *, is_read: bool = True) -> DmlTarget:
    """Resolve the table that a statement modifies. Raises InvalidQueryError for a view or read-only table."""
    assert isinstance(node.relation, tree.Path)
    names, table = node.relation.names, resolve_relation(node.relation, scope)
    if not isinstance(table, StoredTable) or table.sql.startswith("("):
        raise InvalidQueryError(Restriction.WRITE_TO_VIEW.format_message(name=".".join(names)), node.start)
    return DmlTarget(table, make_stored_table_source(table, node.alias or names[-1], scope, is_read=is_read))


def build_single_match_guard(target: DmlTarget, source: FromClause, on: str, is_modified: str) -> str:
    """Return a query that fails if several source rows match a target row, and one has `is_modified`."""
    if not target.row_id:
        raise make_unsupported_error("MERGE or UPDATE ... FROM on a table with a column named rowid")
    matches = f"FROM {target.from_clause.sql}, {source.sql} WHERE {on} GROUP BY {target.row_id}"
    return f"SELECT {_MULTIPLE_MATCHES_ERROR} {matches} HAVING count(*) > 1 AND bool_or({is_modified})"


def compile_row(nodes: Sequence[tree.Node | None], scope: QueryScope) -> list[Value | None]:
    """Compile one row of VALUES. None stands for DEFAULT."""
    return [scope.compile_expression(node) if node else None for node in nodes]


def build_values_clause(
    row: Sequence[Value | None], table: StoredTable, names: list[str] | None, scope: QueryScope
) -> str:
    """Return `(columns) VALUES (...)` for inserting `row` into the columns `names` of `table`."""
    listed, defaulted = _split_insert_columns(table, names)
    _require_column_count(len(row), listed)
    cells = zip((*row, *[None] * len(defaulted)), listed + defaulted, strict=True)
    values = ", ".join(_compile_column_value(value, column, scope).sql for value, column in cells)
    return f"{_build_column_list(listed + defaulted)} VALUES ({values})"


def compile_assignments(node: tree.DmlStatement, target: DmlTarget, scope: QueryScope) -> str:
    """Return the SET list of `node`. Assignments to the fields of one STRUCT column become one."""
    values: dict[Column, Value] = {}
    assigned_paths: list[list[str]] = []
    for path, item in node.assignments:
        names = [name.lower() for name in path.names]
        if len(names) > 1 and target.from_clause.find_range_variable(names[0]):
            del names[0]
        if any(names[: len(other)] == other[: len(names)] for other in assigned_paths):
            raise InvalidQueryError(
                f"Update item {'.'.join(path.names)} is assigned more than once", path.start
            )
        assigned_paths.append(names)
        try:
            column = _get_column(target.table, names[0])
            value = scope.compile_expression(item) if item else None
            if names[1:]:
                struct = values.get(column) or find_field(target.from_clause.columns, column.name)
                assert struct
                value = _replace_field(struct, names[1:], value or NULL)
            values[column] = _compile_column_value(value, column, scope)
        except InvalidQueryError as error:
            error.set_default_offset(path.start)
            raise
    return ", ".join(
        f"{quote_duckdb_identifier(column.name)} = {value.sql}" for column, value in values.items()
    )


def _compile_values_relation(
    rows: Sequence[Sequence[Value | None]], table: StoredTable, names: list[str] | None, scope: QueryScope
) -> Relation:
    """Return `rows` as a query, so that the storage rules are compiled per column, not per value."""
    listed, _ = _split_insert_columns(table, names)
    tuples = []
    for row in rows:
        _require_column_count(len(row), listed)
        cells = zip(row, listed, strict=True)
        tuples.append(
            f"({', '.join(_coerce_to_column(value, column, scope).sql for value, column in cells)})"
        )
    column_list = ", ".join(f"c{index}" for index in range(len(listed)))
    sql = f"SELECT * FROM (VALUES {', '.join(tuples)}) AS {scope.statement.allocate_alias()}({column_list})"
    return Relation(
        sql, [Field(column.name, Value("", strip_type_parameters(column.type))) for column in listed]
    )


def _compile_update_or_delete(
    node: tree.DmlStatement, target: DmlTarget, scope: QueryScope
) -> CompiledStatement:
    assert node.where
    name, table_source = target.table.definition.name, target.from_clause
    source = node.source and compile_from_item(node.source, scope)
    scope = derive_scope(
        scope, from_clause=merge_namespaces(table_source, source) if source else table_source
    )
    where = compile_condition(node.where, scope.enter_clause("WHERE clause")).sql
    if node.verb == "DELETE":
        return CompiledStatement("DELETE", f"DELETE FROM {table_source.sql} WHERE {where}", target=name)
    assignments = compile_assignments(node, target, scope.enter_clause("UPDATE clause"))
    sql = f"UPDATE {table_source.sql} SET {assignments}"
    if not source:
        return CompiledStatement("UPDATE", f"{sql} WHERE {where}", target=name)
    guard = build_single_match_guard(target, source, where, "TRUE")
    return CompiledStatement("UPDATE", f"{sql} FROM {source.sql} WHERE {where}", guards=(guard,), target=name)


def _get_column(table: StoredTable, name: str) -> Column:
    for column in table.definition.columns:
        if column.name.lower() == name.lower():
            return column
    raise UnresolvedNameError(f"Column {name} is not present in table {table.definition.name}", name)


def _split_insert_columns(table: StoredTable, names: list[str] | None) -> tuple[list[Column], list[Column]]:
    """Return the columns that an INSERT lists, and the omitted ones whose default value is not NULL."""
    columns = table.definition.columns
    listed = list(columns) if names is None else [_get_column(table, name) for name in names]
    listed_names = {column.name for column in listed}
    if len(listed_names) < len(listed):
        raise InvalidQueryError("INSERT has columns with duplicate name")
    omitted = (column for column in columns if column.name not in listed_names)
    return listed, [column for column in omitted if column.default or column.type.element]


def _build_column_list(columns: Sequence[Column]) -> str:
    return f"({', '.join(quote_duckdb_identifier(column.name) for column in columns)})"


def _require_column_count(count: int, columns: Sequence[Column]) -> None:
    if count != len(columns):
        raise InvalidQueryError(f"Inserted row has wrong column count; Has {count}, expected {len(columns)}")


def _coerce_to_column(value: Value | None, column: Column, scope: QueryScope) -> Value:
    """Coerce `value`, or the default value if it is None, to the type of `column`."""
    if value is None and column.default:
        value = QueryScope(scope.statement).compile_expression(parse_expression(column.default))
    message = f"Value of type {{source}} cannot be assigned to {column.name}, which has type {{target}}"
    return coerce_value(value or NULL, column.type, message)


def _compile_column_value(value: Value | None, column: Column, scope: QueryScope) -> Value:
    """Convert `value`, or the default value if it is None, to what `column` stores."""
    value = apply_storage_rules(_coerce_to_column(value, column, scope), column)
    if isinstance(column, PartitionTimeColumn):
        value = require_partition_boundary(value, column.unit)
    return guard_value(value, [scope.row_condition]) if scope.row_condition and value.can_fail else value


def _replace_field(struct: Value, names: Sequence[str], value: Value) -> Value:
    """Return `struct` with `value` at the field path `names`."""
    if not names:
        return coerce_value(
            value, struct.type, "Value of type {source} cannot be assigned to a field of type {target}"
        )
    fields = get_struct_fields(struct)
    if not find_field(fields, names[0]):
        raise InvalidQueryError(f"Field name {names[0]} does not exist in {struct.type}")
    updated = make_struct_value(
        [
            Field(name, _replace_field(field, names[1:], value) if name.lower() == names[0] else field)
            for name, field in fields
        ]
    )
    error = build_error_sql("Cannot set field of NULL STRUCT")
    sql = f"CASE WHEN {struct.sql} IS NULL THEN {error} ELSE {updated.sql} END"
    return Value(sql, strip_type_parameters(struct.type)).inherit_traits([struct, updated])
