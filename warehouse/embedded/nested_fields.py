"""Emulates BigQuery's in-place update of nested fields, by rewriting the table in one statement."""

from collections.abc import Sequence
from dataclasses import replace

from data_ocean.catalog import Column, Table
from data_ocean.googlesql.conversion import format_conversions
from data_ocean.googlesql.generator import format_create_statement
from data_ocean.googlesql.schema import get_partition_column
from data_ocean.googlesql.tokens import quote_identifier_if_needed


def format_nested_field_update(table: Table, columns: Sequence[Column]) -> str:
    """Return the CREATE OR REPLACE TABLE that gives `table` the nested fields of `columns`."""
    fields = {column.name.lower(): column.subfields for column in columns}
    updated = tuple(
        column.with_subfields(fields.get(column.name.lower(), column.subfields)) for column in table.columns
    )
    create = (
        format_create_statement(replace(table, columns=updated)).removeprefix("CREATE").removesuffix(";\n")
    )
    values = ", ".join(format_conversions("source", table.columns, updated))
    sql = f"CREATE OR REPLACE{create} AS SELECT {values} FROM {table.name.sql} AS source"
    partition_column = get_partition_column(table.partition_by)
    if partition_column and table.options.get("require_partition_filter") == "TRUE":
        name = quote_identifier_if_needed(partition_column)
        sql += f" WHERE source.{name} IS NULL OR source.{name} IS NOT NULL"
    return sql
