"""The views that count rows and logical bytes: PARTITIONS and the legacy `__TABLES__`."""

import re

from data_ocean.catalog import QualifiedName, Table
from data_ocean.googlesql.schema import get_partition_column
from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler import quote_duckdb_identifier
from warehouse.embedded.entries import CatalogEntry, build_physical_name
from warehouse.embedded.information_schema.view import (
    TABLE_NAME_COLUMNS,
    DuckDbSql,
    MetadataView,
    Rows,
    build_name_cells,
)
from warehouse.embedded.session import Session

_FIXED_SIZES = {"BOOL": 1, "NUMERIC": 16, "INTERVAL": 16, "RANGE": 16, "BIGNUMERIC": 32}  # Otherwise 8 bytes.
_VARIABLE_SIZES = {"STRING": "2 + strlen({})", "BYTES": "2 + octet_length({})", "JSON": "strlen({})"}
_PARTITION_ID_FORMATS = {"HOUR": "%Y%m%d%H", "DAY": "%Y%m%d", "MONTH": "%Y%m", "YEAR": "%Y"}
_LEGACY_TYPE_CODES = {"TABLE": 1, "VIEW": 2, "MATERIALIZED VIEW": 2, "EXTERNAL TABLE": 3}


def _build_size_sql(sql: str, data_type: Type) -> str:
    """Return DuckDB SQL for the logical size of the value `sql`, by BigQuery's "Data type sizes"."""
    if data_type.element:
        sizes = f"list_transform({sql}, lambda element: {_build_size_sql('element', data_type.element)})"
        return f"coalesce(list_sum({sizes}), 0)"
    if data_type.name == "STRUCT":
        fields = enumerate(data_type.fields)
        return " + ".join(_build_size_sql(f"{sql}['f{index}']", field) for index, (_, field) in fields) or "0"
    size = _VARIABLE_SIZES.get(data_type.name, str(_FIXED_SIZES.get(data_type.name, 8))).format(sql)
    return f"if({sql} IS NULL, 0, {size})"


def _build_total_size_sql(table: Table) -> DuckDbSql:
    sizes = (_build_size_sql(quote_duckdb_identifier(column.name), column.type) for column in table.columns)
    # A list, because a sum of 1,000 terms would exceed DuckDB's maximum expression depth.
    return DuckDbSql(f"coalesce(sum(list_sum([{', '.join(sizes)}])), 0)::BIGINT")


def _build_partition_id_sql(partition_by: str) -> str:
    """Return DuckDB SQL for a row's partition id, given a canonical `Table.partition_by`."""
    column = quote_duckdb_identifier(get_partition_column(partition_by) or "")
    if bounds := re.search(r"GENERATE_ARRAY\((-?\d+), (-?\d+), (\d+)\)\)$", partition_by):
        start, end, step = bounds.groups()
        is_in_range = f"{column} >= {start} AND {column} < {end}"
        partition_id = f"({column} - ({column} - ({start})) % {step})::VARCHAR"
    else:
        unit = re.search(r", (\w+)\)$", partition_by)
        is_in_range = f"year({column}) BETWEEN 1960 AND 2159"
        partition_id = f"strftime({column}, '{_PARTITION_ID_FORMATS[unit[1] if unit else 'DAY']}')"
    return (
        f"CASE WHEN {column} IS NULL THEN '__NULL__' WHEN {is_in_range} THEN {partition_id} "
        "ELSE '__UNPARTITIONED__' END"
    )


def _iter_partition_rows(session: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    if isinstance(table := entry.definition, Table) and not table.external:
        partition_id = table.partition_by and _build_partition_id_sql(table.partition_by)
        yield build_name_cells("table", name) | {
            "partition_id": partition_id and DuckDbSql(partition_id),
            "total_rows": DuckDbSql("count(*)"),
            **dict.fromkeys(("total_logical_bytes", "total_billable_bytes"), _build_total_size_sql(table)),
            "last_modified_time": session.database.object_times.read_times(("relation", name)).modified,
            "storage_tier": "ACTIVE",
            "FROM": build_physical_name(name) + (" GROUP BY ALL" if partition_id else ""),
        }


def _iter_summary_rows(session: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    created, modified = session.database.object_times.read_times(("relation", name))
    yield {
        "project_id": name.project,
        "dataset_id": name.dataset,
        "table_id": name.name,
        "creation_time": round(1000 * created.timestamp()),
        "last_modified_time": round(1000 * modified.timestamp()),
        "type": _LEGACY_TYPE_CODES.get(entry.kind),
    }


def _iter_legacy_rows(session: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    [row] = _iter_summary_rows(session, name, entry)
    if isinstance(table := entry.definition, Table) and not table.external:
        sizes = {"row_count": DuckDbSql("count(*)"), "size_bytes": _build_total_size_sql(table)}
        yield row | sizes | {"FROM": build_physical_name(name)}
    else:
        yield row | {"row_count": 0, "size_bytes": 0}


PARTITIONS = MetadataView(
    "relation",
    f"{TABLE_NAME_COLUMNS} partition_id total_rows:INT64 total_logical_bytes:INT64 "
    "total_billable_bytes:INT64 last_modified_time:TIMESTAMP storage_tier",
    _iter_partition_rows,
)
LEGACY_METATABLES = {
    "__TABLES__": MetadataView(
        "relation",
        "project_id dataset_id table_id creation_time:INT64 last_modified_time:INT64 row_count:INT64 "
        "size_bytes:INT64 type:INT64",
        _iter_legacy_rows,
    ),
    "__TABLES_SUMMARY__": MetadataView(
        "relation", "project_id dataset_id table_id creation_time:INT64 type:INT64", _iter_summary_rows
    ),
}
