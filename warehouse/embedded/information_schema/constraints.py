"""The views that describe primary and foreign keys."""

from collections.abc import Iterator
from typing import Any

from data_ocean.catalog import ForeignKey, QualifiedName, Table
from warehouse.embedded.entries import CatalogEntry
from warehouse.embedded.information_schema.view import (
    TABLE_NAME_COLUMNS,
    MetadataView,
    Rows,
    build_name_cells,
)
from warehouse.embedded.session import Session

_CONSTRAINT_NAME_COLUMNS = "constraint_catalog constraint_schema constraint_name"
_PRIMARY_KEY_NAME = "pk$"


def _iter_keys(entry: CatalogEntry) -> Iterator[tuple[dict[str, Any], ForeignKey]]:
    """Yield each key with its name cells. The primary key is represented as a reference to itself."""
    if not isinstance(table := entry.definition, Table):
        return
    primary_key = ForeignKey(table.primary_key, table.name, table.primary_key, _PRIMARY_KEY_NAME)
    for index, key in enumerate((primary_key, *table.foreign_keys)):
        if key.columns:
            name = table.name._replace(name=f"{table.name.name}.{key.name or f'fk${index}'}")
            yield build_name_cells("constraint", name), key


def _iter_constraint_rows(_: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    for cells, key in _iter_keys(entry):
        yield {
            **cells,
            **build_name_cells("table", name),
            **dict.fromkeys(("is_deferrable", "initially_deferred", "enforced"), "NO"),
            "constraint_type": "PRIMARY KEY" if key.name == _PRIMARY_KEY_NAME else "FOREIGN KEY",
        }


def _iter_key_column_rows(session: Session, name: QualifiedName, entry: CatalogEntry) -> Rows:
    for cells, key in _iter_keys(entry):
        target = session.find_entry(("relation", key.referenced_table))
        target_key = target.record.get("primary_key", ()) if target and key.name != _PRIMARY_KEY_NAME else ()
        target_positions = {column.lower(): position for position, column in enumerate(target_key, 1)}
        for index, column in enumerate(key.columns):
            yield {
                **cells,
                **build_name_cells("table", name),
                "column_name": column,
                "ordinal_position": index + 1,
                "position_in_unique_constraint": target_positions.get(key.referenced_columns[index].lower()),
            }


def _iter_referenced_column_rows(_: Session, __: QualifiedName, entry: CatalogEntry) -> Rows:
    for cells, key in _iter_keys(entry):
        for column in key.referenced_columns:
            yield cells | build_name_cells("table", key.referenced_table) | {"column_name": column}


VIEWS = {
    "TABLE_CONSTRAINTS": MetadataView(
        "relation",
        f"{_CONSTRAINT_NAME_COLUMNS} {TABLE_NAME_COLUMNS} constraint_type is_deferrable initially_deferred "
        "enforced",
        _iter_constraint_rows,
    ),
    "KEY_COLUMN_USAGE": MetadataView(
        "relation",
        f"{_CONSTRAINT_NAME_COLUMNS} {TABLE_NAME_COLUMNS} column_name ordinal_position:INT64 "
        "position_in_unique_constraint:INT64",
        _iter_key_column_rows,
    ),
    "CONSTRAINT_COLUMN_USAGE": MetadataView(
        "relation",
        f"{TABLE_NAME_COLUMNS} column_name {_CONSTRAINT_NAME_COLUMNS}",
        _iter_referenced_column_rows,
    ),
}
