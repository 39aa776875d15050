"""The definition of a metadata view, and the formats that several views share."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from data_ocean.catalog import Column, Definition, QualifiedName
from data_ocean.googlesql.generator import format_create_statement
from data_ocean.googlesql.tokens import quote_identifier_if_needed
from data_ocean.googlesql.types import Type, parse_type
from warehouse.embedded.entries import CatalogEntry, Namespace
from warehouse.embedded.session import Session

# A row maps column names to values, and an omitted column is NULL. With the key "FROM", a row is a query
# that has this FROM clause, and its DuckDbSql values can read the table.
Rows = Iterator[dict[str, Any]]
TABLE_NAME_COLUMNS = "table_catalog table_schema table_name"


class DuckDbSql(NamedTuple):
    text: str


class MetadataView(NamedTuple):
    namespace: Namespace  # Of the objects that it describes.
    columns: str  # Space-separated `name` for a STRING, or `name:TYPE`, in BigQuery's order.
    iter_rows: Callable[[Session, QualifiedName, CatalogEntry], Rows]  # Yields the rows of one object.
    unsupported_columns: tuple[str, ...] = ()

    def parse_columns(self) -> tuple[Column, ...]:
        pairs = (column.partition(":")[::2] for column in self.columns.split())
        return tuple(Column(name, parse_type(type_text or "STRING")) for name, type_text in pairs)


def build_name_cells(prefix: str, name: QualifiedName) -> dict[str, Any]:
    """Return the cells PREFIX_catalog, PREFIX_schema and PREFIX_name."""
    return {f"{prefix}_catalog": name.project, f"{prefix}_schema": name.dataset, f"{prefix}_name": name.name}


def build_option_cells(name: str, type_name: str, value: str) -> dict[str, Any]:
    return {"option_name": name, "option_type": type_name, "option_value": value}


def format_yes_no(value: bool) -> str:
    return "YES" if value else "NO"


def format_string_literal(text: str) -> str:
    """Return `text` in double quotes, as an option's value is displayed."""
    return json.dumps(text, ensure_ascii=False)


def format_ddl(definition: Definition) -> str:
    """Return the `ddl` cell, which in BigQuery never has OR REPLACE."""
    statement = format_create_statement(definition).rstrip()
    return "CREATE " + statement.removeprefix("CREATE ").removeprefix("OR REPLACE ")


def format_type(data_type: Type) -> str:
    if data_type.element:
        return f"{data_type.name}<{format_type(data_type.element)}>"
    fields = (
        f"{name and quote_identifier_if_needed(name)} {format_type(field_type)}".lstrip()
        for name, field_type in data_type.fields
    )
    return f"{data_type.name}<{', '.join(fields)}>" if data_type.fields else str(data_type)
