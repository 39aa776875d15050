"""The views that describe datasets, tables, views and their columns."""

import re

from data_ocean.catalog import Column, QualifiedName, Table, View
from data_ocean.errors import UnsupportedError
from data_ocean.googlesql.schema import get_partition_column, parse_string_option
from data_ocean.googlesql.tokens import tokenize, unquote_literal
from warehouse.embedded.compiler.pseudocolumns import find_partition_time_column
from warehouse.embedded.entries import CatalogEntry
from warehouse.embedded.information_schema.view import (
    TABLE_NAME_COLUMNS,
    MetadataView,
    Rows,
    build_name_cells,
    build_option_cells,
    format_ddl,
    format_string_literal,
    format_type,
    format_yes_no,
)
from warehouse.embedded.session import Session

_POLICY_COLUMNS = ("data_policies", "data_governance_tags")


def _get_relation(entry: CatalogEntry) -> Table | View:
    assert isinstance(entry.definition, Table | View)
    return entry.definition


def _iter_dataset_rows(session: Session, name: QualifiedName, _: CatalogEntry) -> Rows:
    created, modified = session.database.object_times.read_times(("dataset", name))
    location = session.system_variables["location"].value
    yield {
        "catalog_name": name.project,
        "schema_name": name.dataset,
        "creation_time": created,
        "last_modified_time": modified,
        "location": location,
        "ddl": f'CREATE SCHEMA `{name.project}.{name.dataset}`\nOPTIONS(\n  location="{location}"\n);',
    }


def _iter_table_rows(session: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    relation = _get_relation(entry)
    is_table, options = entry.kind == "TABLE", relation.options if isinstance(relation, Table) else {}
    yield build_name_cells("table", name) | {
        "table_type": "BASE TABLE" if is_table else entry.kind.removesuffix(" TABLE"),
        "managed_table_type": "NATIVE" if is_table else None,
        "is_insertable_into": format_yes_no(is_table),
        "is_fine_grained_mutations_enabled": format_yes_no(
            options.get("enable_fine_grained_mutations") == "TRUE"
        ),
        "is_typed": "NO",
        "is_change_history_enabled": format_yes_no(options.get("enable_change_history") == "TRUE"),
        "creation_time": session.database.object_times.read_times(("relation", name)).created,
        "ddl": format_ddl(relation),
        "default_collation_name": "NULL",
    }


def _iter_table_option_rows(_: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    relation, name_cells = _get_relation(entry), build_name_cells("table", name)
    if relation.description:
        yield name_cells | build_option_cells(
            "description", "STRING", format_string_literal(relation.description)
        )
    for option, sql in relation.options.items() if isinstance(relation, Table) else ():
        if not (type_and_value := _format_option(option, sql)):
            raise UnsupportedError.for_feature(f"TABLE_OPTIONS for the option {option} of {name}")
        yield name_cells | build_option_cells(option, *type_and_value)


def _format_option(name: str, sql: str) -> tuple[str, str] | None:
    """Return the type and displayed value of the option `name = sql`, or None if it would need evaluating."""
    if sql in ("TRUE", "FALSE"):
        return "BOOL", sql.lower()
    if name == "partition_expiration_days" and re.fullmatch(r"\d+(\.\d+)?", sql):
        return "FLOAT64", str(float(sql))
    if name in ("labels", "tags"):
        tokens = [token for token in tokenize(sql) if token.key not in ("[", "]", "(", ")", ",", "STRUCT")]
        if all(token.kind == "string" for token in tokens):
            strings = [format_string_literal(unquote_literal(token.text)) for token in tokens]
            pairs = map("STRUCT({}, {})".format, strings[::2], strings[1::2])
            return "ARRAY<STRUCT<STRING, STRING>>", f"[{', '.join(pairs)}]"
    text = None if name == "expiration_timestamp" else parse_string_option(sql)
    return None if text is None else ("STRING", format_string_literal(text))


def _iter_column_rows(_: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    relation = _get_relation(entry)
    table = relation if isinstance(relation, Table) else Table(name, relation.columns)
    columns: list[tuple[int | None, Column]] = list(enumerate(table.columns, 1))
    if pseudocolumn := find_partition_time_column(table):
        columns.append((None, Column(pseudocolumn.name, pseudocolumn.type)))
    clustering_positions = {column: position for position, column in enumerate(table.cluster_by, 1)}
    for position, column in columns:
        yield build_name_cells("table", name) | {
            "column_name": column.name,
            "ordinal_position": position,
            "is_nullable": format_yes_no(not column.required and column.type.name != "ARRAY"),
            "data_type": format_type(column.type),
            "is_generated": "NEVER",
            "is_hidden": format_yes_no(position is None),
            "is_system_defined": format_yes_no(position is None),
            "is_partitioning_column": format_yes_no(column.name == get_partition_column(table.partition_by)),
            "clustering_ordinal_position": clustering_positions.get(column.name),
            "collation_name": "NULL",  # BigQuery returns this string for a missing collation or default.
            "column_default": column.default or "NULL",
            "policy_tags": [],
            "is_identity": "NO",
        }


def _iter_field_path_rows(_: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    def iter_fields(path: str, field: Column) -> Rows:
        yield {
            "field_path": path,
            "data_type": format_type(field.type),
            "description": field.description or None,
        }
        for nested in field.subfields:
            yield from iter_fields(f"{path}.{nested.name}", nested)

    for column in _get_relation(entry).columns:
        common_cells = {"column_name": column.name, "collation_name": "NULL", "policy_tags": []}
        for cells in iter_fields(column.name, column):
            yield build_name_cells("table", name) | common_cells | cells


def _iter_view_rows(_: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    if isinstance(view := entry.definition, View) and not view.materialization:
        yield build_name_cells("table", name) | {"view_definition": view.query, "use_standard_sql": "YES"}


VIEWS = {
    "SCHEMATA": MetadataView(
        "dataset",
        "catalog_name schema_name schema_owner creation_time:TIMESTAMP last_modified_time:TIMESTAMP location "
        "ddl default_collation_name sync_status:JSON",
        _iter_dataset_rows,
    ),
    "TABLES": MetadataView(
        "relation",
        f"{TABLE_NAME_COLUMNS} table_type managed_table_type is_insertable_into "
        "is_fine_grained_mutations_enabled is_typed is_change_history_enabled creation_time:TIMESTAMP "
        "base_table_catalog base_table_schema base_table_name snapshot_time_ms:TIMESTAMP "
        "replica_source_catalog replica_source_schema replica_source_name replication_status "
        "replication_error ddl default_collation_name sync_status:JSON "
        "upsert_stream_apply_watermark:TIMESTAMP",
        _iter_table_rows,
    ),
    "TABLE_OPTIONS": MetadataView(
        "relation", f"{TABLE_NAME_COLUMNS} option_name option_type option_value", _iter_table_option_rows
    ),
    "COLUMNS": MetadataView(
        "relation",
        f"{TABLE_NAME_COLUMNS} column_name ordinal_position:INT64 is_nullable data_type is_generated "
        "generation_expression is_stored is_hidden is_updatable is_system_defined is_partitioning_column "
        "clustering_ordinal_position:INT64 collation_name column_default rounding_mode "
        "policy_tags:ARRAY<STRING> is_identity identity_generation identity_start:INT64 "
        "identity_increment:INT64 identity_maximum:INT64 identity_minimum:INT64 identity_cycle",
        _iter_column_rows,
        ("async_generation_status", *_POLICY_COLUMNS),
    ),
    "COLUMN_FIELD_PATHS": MetadataView(
        "relation",
        f"{TABLE_NAME_COLUMNS} column_name field_path data_type description collation_name rounding_mode "
        "policy_tags:ARRAY<STRING>",
        _iter_field_path_rows,
        _POLICY_COLUMNS,
    ),
    "VIEWS": MetadataView(
        "relation", f"{TABLE_NAME_COLUMNS} view_definition check_option use_standard_sql", _iter_view_rows
    ),
}
