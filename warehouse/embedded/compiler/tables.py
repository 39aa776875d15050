"""Tables in a FROM clause: stored tables, views, CTEs and derived tables."""

from data_ocean.catalog import View
from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql import tree
from data_ocean.googlesql.types import DATE, strip_type_parameters
from warehouse.embedded.compiler.contract import StoredTable
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.inlining import compile_stored_query, enter_stored_body
from warehouse.embedded.compiler.pseudocolumns import PARTITION_DATE_COLUMN, PartitionTimeColumn
from warehouse.embedded.compiler.relations import (
    FromClause,
    Relation,
    flatten_value_table,
    get_order_keys,
    get_relation_columns,
    make_table_source,
    make_value_table_source,
)
from warehouse.embedded.compiler.scope import QueryScope
from warehouse.embedded.compiler.typed_sql import Field, Value
from warehouse.embedded.compiler.values import quote_duckdb_identifier


def compile_named_table(path: tree.Path, name: str, scope: QueryScope) -> FromClause:
    """Compile a reference to a CTE, table or view, with the range variable `name`."""
    if len(path.names) == 1 and (cte := scope.ctes.get(path.names[0].lower())):
        scope.statement.table_read_count += cte.reads_tables
        return make_derived_table(cte, name, scope)
    relation = resolve_relation(path, scope)
    if isinstance(relation, StoredTable):
        return make_stored_table_source(relation, name, scope)
    return make_derived_table(_inline_view(relation, scope), name, scope)


def resolve_relation(path: tree.Path, scope: QueryScope) -> StoredTable | View:
    """Return the table or view at `path`. Raises InvalidQueryError if there is none."""
    try:
        return scope.statement.resolver.resolve_relation(path.names, scope.owner)
    except UnsupportedError:
        raise
    except WarehouseError as error:
        raise InvalidQueryError(str(error), path.start) from None


def make_derived_table(relation: Relation, name: str | None, scope: QueryScope) -> FromClause:
    """Return `relation` as a FROM item, with the range variable `name` if there is one."""
    statement = scope.statement
    alias = statement.allocate_alias()
    sql, columns = f"({relation.sql}) AS {alias}", get_relation_columns(relation, alias)
    statement.fallible_columns |= {
        (statement.last_table_id, f"c{index}") for index in relation.fallible_columns
    }
    order = get_order_keys(relation, alias)
    if relation.is_value_table:
        return make_value_table_source(sql, name, columns[0].value)._replace(order=order)
    return make_table_source(sql, name, columns)._replace(order=order)


def make_stored_table_source(
    table: StoredTable, name: str, scope: QueryScope, *, is_read: bool = True
) -> FromClause:
    """Return `table` as a FROM item. `is_read` is False for the target of an INSERT or TRUNCATE."""
    statement = scope.statement
    alias = statement.allocate_alias()
    statement.table_read_count += 1
    statement.unknown_columns.update(table.unknown_columns)
    if table.definition.options.get("require_partition_filter") == "TRUE" and is_read:
        statement.tables_requiring_filter.append(table.definition)
    columns = [
        Field(
            column.name,
            Value(f"{alias}.{quote_duckdb_identifier(column.name)}", strip_type_parameters(column.type)),
        )
        for column in table.definition.columns
    ]
    for column in table.definition.columns:
        if isinstance(column, PartitionTimeColumn) and column.unit == "DAY":
            columns.append(Field(PARTITION_DATE_COLUMN, Value(f'{alias}."{column.name}"::DATE', DATE)))
    return make_table_source(f"{table.sql} AS {alias}", name, columns)


def _inline_view(view: View, scope: QueryScope) -> Relation:
    with enter_stored_body(view.name, view.query, scope) as body_scope:
        relation = flatten_value_table(
            compile_stored_query(view.query, body_scope), scope.statement.allocate_alias()
        )
    if not view.columns:
        return relation
    if len(view.columns) != len(relation.fields):
        raise InvalidQueryError(
            f"{view.name} names {len(view.columns)} columns, but its query now has {len(relation.fields)}"
        )
    pairs = zip(view.columns, relation.fields, strict=True)
    return relation._replace(fields=[Field(column.name, value) for column, (_, value) in pairs])
