"""Runs ALTER, allowing only the changes that BigQuery makes in place."""

from dataclasses import replace

from data_ocean.catalog import Column, Table, View
from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.ddl import Alter, AlterAction, Options
from data_ocean.googlesql.schema import (
    check_columns,
    find_column,
    get_partition_column,
    list_key_columns,
    parse_string_option,
    validate_table,
)
from data_ocean.googlesql.types import Type
from warehouse.embedded import access, create
from warehouse.embedded.compiler import get_storage_type, quote_duckdb_identifier
from warehouse.embedded.entries import CatalogEntry, CatalogKey, build_entry, build_physical_name, format_name
from warehouse.embedded.scope import ExecutionScope

_WIDER_TYPES = {"INT64": ("NUMERIC", "BIGNUMERIC", "FLOAT64"), "NUMERIC": ("BIGNUMERIC", "FLOAT64")}
_DIGITS = {"INT64": (19, 0), "NUMERIC": (29, 9), "BIGNUMERIC": (39, 38)}  # (integer, fractional)


def alter_object(scope: ExecutionScope, statement: Alter) -> None:
    """Apply all actions of an ALTER statement atomically."""
    session, namespace = scope.session, create.get_namespace(statement.kind)
    name = scope.resolve_name(namespace, statement.name)
    if statement.if_exists and not session.find_entry((namespace, name)):
        return
    entry = scope.require_entry(namespace, name, statement.kind.capitalize())
    create.validate_object_kind(entry, statement.kind)
    for action in statement.actions:
        if statement.kind != "TABLE" and action.kind != "SET OPTIONS":
            raise WarehouseError(f"ALTER {statement.kind} does not support {action.kind}")
        if isinstance(action.value, dict) and not action.column:
            create.validate_options(statement.kind, action.value)
    if statement.kind == "SCHEMA":
        for action in statement.actions:
            assert isinstance(action.value, dict)
            access.set_dataset_options(scope, name, action.value)
        return
    relation = entry.definition
    if not isinstance(relation, Table | View) or statement.kind == "EXTERNAL TABLE":
        raise WarehouseError(f"BigQuery has no ALTER {statement.kind}")
    operations = []
    for action in statement.actions:
        target = build_physical_name(relation.name)
        relation, clause = _apply_action(scope, relation, action)
        if clause:
            check_columns(relation.columns)  # Each intermediate schema must be valid too.
            operations.append(f"ALTER TABLE {target} {clause}")
    changes: dict[CatalogKey, CatalogEntry | None] = {(namespace, name): None}
    if relation.name != name and (policies := session.find_entry(("policies", name))):
        changes |= {("policies", name): None, ("policies", relation.name): policies}
    changes[namespace, relation.name] = (
        build_entry(validate_table(relation))
        if isinstance(relation, Table)
        else build_entry(relation, names_columns=entry.record["names_columns"])
    )
    session.write(operations, changes)


def _apply_action(
    scope: ExecutionScope, relation: Table | View, action: AlterAction
) -> tuple[Table | View, str | None]:
    """Return the new definition, and the clause that changes DuckDB's table to match."""
    value, columns = action.value, relation.columns
    if action.kind == "RENAME TO":
        *qualifiers, table_name = str(value).split(".")
        name = relation.name._replace(name=table_name)
        create.validate_name("relation", table_name)
        if qualifiers not in ([], [name.dataset], [name.project, name.dataset]) or not name.project:
            raise WarehouseError(
                "RENAME TO cannot move a table to another dataset, or rename a temporary one"
            )
        if isinstance(relation, Table) and relation.primary_key:
            raise WarehouseError(f"Cannot rename {format_name(relation.name)}: it has a primary key")
        if scope.session.find_entry(("relation", name)):
            raise WarehouseError(f"Already Exists: Table {format_name(name)}")
        return replace(relation, name=name), f"RENAME TO {build_physical_name(name)}"
    if action.column is None:
        assert isinstance(value, dict)
        return _merge_options(relation, value), None
    exists = any(column.name.lower() == action.column.lower() for column in columns)
    if action.is_conditional and exists == (action.kind == "ADD COLUMN"):
        return relation, None
    if isinstance(value, Column):
        if exists:
            raise WarehouseError(f"Column already exists: {value.name}")
        if value.required or value.default:
            raise WarehouseError(
                f"Cannot add column {value.name} with NOT NULL or DEFAULT to an existing table"
            )
        default_clause = " DEFAULT []" if value.type.name == "ARRAY" else ""
        return replace(
            relation, columns=(*columns, value)
        ), f"ADD COLUMN {create.format_column_definition(value)}{default_clause}"
    old_column = find_column(columns, action.column)
    changes_type = isinstance(value, Type) and value.name != old_column.type.name
    if (
        changes_type or action.kind in ("DROP COLUMN", "RENAME COLUMN")
    ) and _is_partitioning_or_clustering_column(relation, old_column):
        raise WarehouseError(
            f"{action.kind} is not allowed: {old_column.name} partitions or clusters the table"
        )
    is_key_column = isinstance(relation, Table) and old_column.name.lower() in list_key_columns(relation)
    if is_key_column and action.kind in ("DROP COLUMN", "RENAME COLUMN", "SET DATA TYPE"):
        raise WarehouseError(
            f"{action.kind} is not allowed: {old_column.name} is in a primary or foreign key"
        )
    if action.kind == "DROP COLUMN":
        remaining_columns = tuple(column for column in columns if column is not old_column)
        return replace(
            relation, columns=remaining_columns
        ), f"DROP COLUMN {quote_duckdb_identifier(old_column.name)}"
    new_column, clause = _alter_column(scope, old_column, action)
    return replace(
        relation, columns=tuple(new_column if column is old_column else column for column in columns)
    ), clause


def _is_partitioning_or_clustering_column(table: Table | View, column: Column) -> bool:
    return isinstance(table, Table) and column.name in (
        get_partition_column(table.partition_by),
        *table.cluster_by,
    )


def _merge_options(relation: Table | View, options: dict[str, str]) -> Table | View:
    if "description" in options:
        relation = replace(relation, description=parse_string_option(options["description"]) or "")
    if isinstance(relation, Table):
        return replace(relation, options=_override_options(relation.options, options))
    if storage := relation.materialization:
        storage = replace(storage, options=_override_options(storage.options, options))
    return replace(relation, materialization=storage)


def _override_options(old: Options, new: Options) -> dict[str, str]:
    return {name: value for name, value in {**old, **new, "description": "NULL"}.items() if value != "NULL"}


def _alter_column(scope: ExecutionScope, column: Column, action: AlterAction) -> tuple[Column, str | None]:
    """Return the new column, and the DuckDB clause that applies `action`, if one is needed."""
    name, value = quote_duckdb_identifier(column.name), action.value
    if isinstance(value, dict):
        if value.get("rounding_mode", "").upper() == "'ROUND_HALF_EVEN'":
            raise UnsupportedError.for_feature("rounding_mode")
        if "description" in value:
            column = replace(column, description=parse_string_option(value["description"]) or "")
        return column, None
    if isinstance(value, Type):
        return replace(column, type=value), _build_type_change_clause(column, value)
    if action.kind == "RENAME COLUMN":
        return replace(
            column, name=str(value)
        ), f"RENAME COLUMN {name} TO {quote_duckdb_identifier(str(value))}"
    if action.kind == "DROP NOT NULL":
        if not column.required:
            raise WarehouseError(f"Column {column.name} does not have a NOT NULL constraint")
        return replace(column, required=False), f"ALTER COLUMN {name} DROP NOT NULL"
    column = replace(column, default=str(value) if action.kind == "SET DEFAULT" else None)
    create.validate_column_default(scope, column)
    return column, None


def _build_type_change_clause(column: Column, new_type: Type) -> str | None:
    old_type = column.type
    if not _is_widening(old_type, new_type):
        raise WarehouseError(
            f"SET DATA TYPE cannot change column {column.name} from {old_type} to {new_type}"
        )
    if get_storage_type(old_type) == get_storage_type(new_type):
        return None
    if new_type.name in ("ARRAY", "STRUCT"):
        raise UnsupportedError.for_feature("changing a type inside an ARRAY or STRUCT")
    value_text = f"{quote_duckdb_identifier(column.name)}::VARCHAR"
    if old_type.name == "NUMERIC":
        value_text = f"rtrim(rtrim({value_text}, '0'), '.')"
    storage_type = get_storage_type(new_type)
    return (
        f"ALTER COLUMN {quote_duckdb_identifier(column.name)} "
        f"TYPE {storage_type} USING {value_text}::{storage_type}"
    )


def _is_widening(old_type: Type, new_type: Type) -> bool:
    """Return whether SET DATA TYPE allows a change from `old_type` to `new_type`."""
    if old_type.name != new_type.name and new_type.name not in _WIDER_TYPES.get(old_type.name, ()):
        return False
    if old_type.element and new_type.element:
        return _is_widening(old_type.element, new_type.element)
    if old_type.name == "STRUCT":
        pairs = zip(old_type.fields, new_type.fields, strict=False)
        return len(old_type.fields) == len(new_type.fields) and all(
            old_name == new_name and _is_widening(old_field, new_field)
            for (old_name, old_field), (new_name, new_field) in pairs
        )
    return not new_type.parameters or all(
        old <= new
        for old, new in zip(_get_type_capacity(old_type), _get_type_capacity(new_type), strict=True)
    )


def _get_type_capacity(data_type: Type) -> tuple[float, ...]:
    """Return a numeric type's integer and fractional digits, or another type's maximum length."""
    if data_type.name not in _DIGITS:
        return data_type.parameters or (float("inf"),)
    precision, scale = (*data_type.parameters, 0, 0)[:2]
    return (precision - scale, scale) if data_type.parameters else _DIGITS[data_type.name]
