"""Validation and canonical forms of table schemas: columns, options, partitioning and clustering."""

import re
from collections.abc import Sequence
from dataclasses import replace

from data_ocean.catalog import Column, Table
from data_ocean.errors import WarehouseError, append_hint, format_suggestion
from data_ocean.googlesql.limits import MAX_CLUSTERING_COLUMNS, MAX_COLUMN_NAME_LENGTH, MAX_COLUMNS
from data_ocean.googlesql.tokens import quote_identifier_if_needed, unquote_literal
from data_ocean.googlesql.types import TIMESTAMP, Type

_RESERVED_COLUMN_PREFIXES = (
    *("_TABLE_", "_FILE_", "_PARTITION", "_ROW_TIMESTAMP", "__ROOT__", "_COLIDENTIFIER"),
    *("_CHANGE_TYPE", "_CHANGE_SEQUENCE_NUMBER", "_CHANGE_TIMESTAMP"),
)
_COLUMN_NAME_CHARACTERS = re.compile(r"[^!\"$()*,./;?@[\\\]^`{}~\x00-\x1f]+")
_PARTITION_UNITS = {
    "DATE": ("DAY", "MONTH", "YEAR"),
    "TIMESTAMP": ("HOUR", "DAY", "MONTH", "YEAR"),
    "DATETIME": ("HOUR", "DAY", "MONTH", "YEAR"),
}
_UNCLUSTERABLE_TYPES = ("FLOAT64", "BYTES", "TIME", "JSON", "INTERVAL", "ARRAY", "STRUCT")
_COLUMN_PATTERN = r"(`[^`]+`|\w+)"


def parse_string_option(option: str | None) -> str | None:
    """Return the string in an option's canonical SQL: "" if it is absent or NULL, None if it is no string."""
    if option in (None, "NULL"):
        return ""
    return unquote_literal(option) if option and re.fullmatch(r"'(?>(?:[^'\\]++|\\.)*)'", option) else None


def format_time_partitioning(column: str, type_name: str, unit: str) -> str:
    """Return the canonical `Table.partition_by` for partitioning `column` by a time `unit`."""
    identifier = quote_identifier_if_needed(column)
    return identifier if (type_name, unit) == ("DATE", "DAY") else f"{type_name}_TRUNC({identifier}, {unit})"


def get_partition_column(partition_by: str | None) -> str | None:
    """Return the column name in a canonical `Table.partition_by`, or None for an unpartitioned table."""
    match = re.match(rf"(?:\w+\()?{_COLUMN_PATTERN}", partition_by or "")
    return match[1].strip("`") if match else None


def list_key_columns(table: Table) -> list[str]:
    """Return the lowercase names of the columns in the primary key and the foreign keys of `table`."""
    foreign_key_columns = (name for key in table.foreign_keys for name in key.columns)
    return [name.lower() for name in (*table.primary_key, *foreign_key_columns)]


def find_column(columns: Sequence[Column], name: str) -> Column:
    """Return the column called `name`, ignoring case. Raises WarehouseError if there is none."""
    for column in columns:
        if column.name.lower() == name.lower():
            return column
    hint = format_suggestion(name, (column.name for column in columns))
    raise WarehouseError(append_hint(f"Column not found: {name}", hint))


def check_columns(columns: Sequence[Column]) -> None:
    """Raise WarehouseError if BigQuery would reject `columns` as the schema of a table or view."""
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise WarehouseError(f"A table or view has 1 to {MAX_COLUMNS:,} columns, not {len(columns):,}")
    seen_names: set[str] = set()
    for column in columns:
        name = column.name.upper()
        if name in seen_names:
            raise WarehouseError(f"Duplicate column name: {column.name}")
        if name.startswith(_RESERVED_COLUMN_PREFIXES):
            raise WarehouseError(f"Invalid field name {column.name}: BigQuery reserves its prefix")
        if len(name) > MAX_COLUMN_NAME_LENGTH or not _COLUMN_NAME_CHARACTERS.fullmatch(name):
            raise WarehouseError(
                f"Invalid field name {column.name!r}: "
                f"use up to {MAX_COLUMN_NAME_LENGTH} letters, digits and _"
            )
        if column.required and column.type.name == "ARRAY":
            raise WarehouseError(f"NOT NULL cannot be applied to ARRAY field {column.name}")
        _check_unique_field_names(column.type)
        seen_names.add(name)


def _check_unique_field_names(data_type: Type) -> None:
    fields = (data_type.element or data_type).fields
    names = [name.lower() for name, _ in fields if name]
    if len(set(names)) < len(names):
        raise WarehouseError(f"Duplicate field name in {data_type}")
    for _, field_type in fields:
        _check_unique_field_names(field_type)


def validate_table(table: Table) -> Table:
    """Return `table` with canonical partitioning and clustering. Raises WarehouseError if it is invalid."""
    check_columns(table.columns)
    for name in list_key_columns(table):
        find_column(table.columns, name)
    clustering = [find_column(table.columns, name) for name in table.cluster_by]
    if len(clustering) > MAX_CLUSTERING_COLUMNS or len(set(clustering)) < len(clustering):
        raise WarehouseError(f"CLUSTER BY takes at most {MAX_CLUSTERING_COLUMNS} columns, each of them once")
    for column in clustering:
        if column.type.name in _UNCLUSTERABLE_TYPES:
            raise WarehouseError(f"CLUSTER BY cannot use {column.name}, which has type {column.type}")
    partition_by = table.partition_by and _normalize_partitioning(table.partition_by, table.columns)
    return replace(table, partition_by=partition_by, cluster_by=tuple(column.name for column in clustering))


def _normalize_partitioning(expression: str, columns: Sequence[Column]) -> str:
    while expression.startswith("(") and expression.endswith(")"):
        expression = expression[1:-1]
    if match := re.fullmatch(rf"(?:(\w+)\()?{_COLUMN_PATTERN}(?:, (.+))?(?(1)\))", expression):
        function, name, argument = (match[1] or "").upper(), match[2].strip("`"), (match[3] or "").upper()
        if name.upper() == "_PARTITIONDATE" and not function:
            function, name = "DATE", "_PARTITIONTIME"
        is_ingestion_time = name.upper() == "_PARTITIONTIME"
        column = Column(name.upper(), TIMESTAMP) if is_ingestion_time else find_column(columns, name)
        type_name = column.type.name
        if (
            type_name in _PARTITION_UNITS
            and not argument
            and function == ("" if type_name == "DATE" else "DATE")
        ):
            return format_time_partitioning(column.name, type_name, "DAY")
        if function.removesuffix("_TRUNC") in _PARTITION_UNITS and argument in _PARTITION_UNITS.get(
            type_name, ()
        ):
            return format_time_partitioning(column.name, type_name, argument)
        bounds = re.fullmatch(r"GENERATE_ARRAY\((-?\d+),(-?\d+)(?:,(\d+))?\)", argument.replace(" ", ""))
        if (function, type_name) == ("RANGE_BUCKET", "INT64") and bounds:
            identifier = quote_identifier_if_needed(column.name)
            return f"RANGE_BUCKET({identifier}, GENERATE_ARRAY({', '.join(bounds.groups('1'))}))"
    raise WarehouseError(
        "PARTITION BY expression must be a DATE column, DATE(column), DATE_TRUNC(column, MONTH or YEAR), "
        "TIMESTAMP_TRUNC or DATETIME_TRUNC(column, HOUR, DAY, MONTH or YEAR), "
        f"or RANGE_BUCKET(column, GENERATE_ARRAY(start, end, step)), not {expression}"
    )
