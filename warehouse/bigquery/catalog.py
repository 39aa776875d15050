"""Reads live definitions by parsing the DDL in INFORMATION_SCHEMA with the parser used for project files."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from google.cloud import bigquery

from data_ocean.catalog import Catalog, Column, QualifiedName, Routine, Table, View
from data_ocean.errors import WarehouseError
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.literals import quote_identifier, quote_string
from data_ocean.googlesql.parser import parse_ddl
from data_ocean.googlesql.schema import format_time_partitioning
from data_ocean.googlesql.tokens import quote_identifier_if_needed
from data_ocean.googlesql.types import Type, parse_type
from warehouse.bigquery.schemas import to_column, to_keys

# The keywords in DROP of the table types that a table or view cannot stand for, if their DDL is not parsed.
_UNSUPPORTED_TABLE_KINDS = {
    "EXTERNAL": "EXTERNAL TABLE",
    "SNAPSHOT": "SNAPSHOT TABLE",
    "MATERIALIZED VIEW": "MATERIALIZED VIEW",
}


def build_catalog_query(project: str, location: str) -> str:
    """Return a query with one row per object, and one per column of each relation but base tables."""
    views = f"{quote_identifier(project)}.{quote_identifier(f'region-{location.lower()}')}.INFORMATION_SCHEMA"
    return f"""
SELECT table_schema AS dataset, table_name AS name, table_type AS kind, ddl AS text,
  CAST(NULL AS STRING) AS column_name, 0 AS column_position
FROM {views}.TABLES
UNION ALL
SELECT routine_schema, routine_name, routine_type, ddl, CAST(NULL AS STRING), 0
FROM {views}.ROUTINES
UNION ALL
SELECT c.table_schema, c.table_name, 'COLUMN', c.data_type, c.column_name, c.ordinal_position
FROM {views}.COLUMNS AS c
INNER JOIN {views}.TABLES AS t ON t.table_schema = c.table_schema AND t.table_name = c.table_name
WHERE t.table_type != 'BASE TABLE' AND c.is_hidden = 'NO'
ORDER BY column_position"""


def build_catalog(
    project: str,
    datasets: set[str],
    rows: Iterable[tuple[Any, ...]],
    get_table: Callable[[QualifiedName], Table | None],
) -> Catalog:
    """Build a catalog from the `rows` of `build_catalog_query`.

    Objects whose DDL cannot be parsed, such as Spark procedures, are included with partial definitions.
    `get_table` fetches a table whose DDL has no column list.
    """
    catalog, objects = Catalog(datasets), []
    columns: dict[QualifiedName, list[Column]] = defaultdict(list)
    for dataset, table, kind, text, column, _ in rows:
        if dataset not in datasets:  # A deleted dataset's objects remain in INFORMATION_SCHEMA.
            continue
        name = QualifiedName(project, dataset, table)
        if kind == "COLUMN":
            columns[name].append(Column(column, _parse_column_type(text)))
        else:
            objects.append((name, kind, text or ""))
    for name, kind, ddl in objects:
        create = _try_parse_create(name, ddl)
        definition = create and replace(create.definition, name=name)
        if kind == "PROCEDURE" or kind.endswith("FUNCTION"):
            if not isinstance(definition, Routine):
                definition = Routine(name, "PROCEDURE" if kind == "PROCEDURE" else "FUNCTION", (), ddl)
            if not create:
                catalog.unsupported_kinds[name] = definition.kind
            catalog.routines[name] = definition
        elif kind.endswith("VIEW"):
            descriptions = dict(create.view_columns if create else ())
            view_columns = tuple(
                replace(column, description=descriptions.get(column.name, "")) for column in columns[name]
            )
            view = definition if isinstance(definition, View) else View(name, ddl)
            catalog.relations[name] = replace(view, columns=view_columns)
        elif isinstance(definition, Table) and (definition.columns or definition.external):
            catalog.relations[name] = definition
        else:
            fetched = None if kind in _UNSUPPORTED_TABLE_KINDS else get_table(name)
            catalog.relations[name] = fetched or Table(name, tuple(columns[name]))
        if kind in _UNSUPPORTED_TABLE_KINDS and not create:
            catalog.unsupported_kinds[name] = _UNSUPPORTED_TABLE_KINDS[kind]
    return catalog


def to_table_definition(name: QualifiedName, table: bigquery.Table) -> Table:
    """Convert the API's table resource to a definition."""
    columns, resource = tuple(map(to_column, table.schema)), table.to_api_repr()
    clustering = tuple(table.clustering_fields or ())
    return Table(
        name,
        columns,
        table.description or "",
        _format_partitioning(table, columns),
        clustering,
        _format_options(table),
        *to_keys(resource.get("tableConstraints") or {}),
        resource.get("defaultCollation") or None,
    )


def _try_parse_create(name: QualifiedName, ddl: str) -> Create | None:
    try:
        statement = parse_ddl(ddl, name.project)
    except WarehouseError:
        return None
    return statement if isinstance(statement, Create) else None


def _parse_column_type(text: str) -> Type:
    try:
        return parse_type(text)
    except WarehouseError:  # Such as a STRUCT with a NOT NULL field.
        return Type(text)


def _format_partitioning(table: bigquery.Table, columns: tuple[Column, ...]) -> str | None:
    if time_partitioning := table.time_partitioning:
        type_name = next(
            (column.type.name for column in columns if column.name == time_partitioning.field), "TIMESTAMP"
        )
        return format_time_partitioning(
            time_partitioning.field or "_PARTITIONTIME", type_name, time_partitioning.type_
        )
    if range_partitioning := table.range_partitioning:
        bounds = range_partitioning.range_
        boundaries = f"GENERATE_ARRAY({bounds.start}, {bounds.end}, {bounds.interval})"
        return f"RANGE_BUCKET({quote_identifier_if_needed(range_partitioning.field)}, {boundaries})"
    return None


def _format_options(table: bigquery.Table) -> dict[str, str]:
    expiration_ms = table.time_partitioning and table.time_partitioning.expiration_ms
    labels = [f"({quote_string(key)}, {quote_string(value)})" for key, value in table.labels.items()]
    options = {
        "friendly_name": table.friendly_name and quote_string(table.friendly_name),
        "labels": labels and f"[{', '.join(labels)}]",
        "partition_expiration_days": expiration_ms and str(expiration_ms / 86_400_000),
        "require_partition_filter": table.require_partition_filter and "TRUE",
        "expiration_timestamp": table.expires and f"TIMESTAMP '{table.expires.isoformat()}'",
    }
    return {name: str(value) for name, value in options.items() if value}
