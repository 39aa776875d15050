"""Converts query results to the column names and Python types of google-cloud-bigquery."""

import json
from collections.abc import Sequence
from itertools import count
from typing import Any

from data_ocean.errors import WarehouseError
from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler.values import to_client_interval
from warehouse.interface import Result

Columns = Sequence[tuple[str, Type]]


def build_client_result(columns: Columns, rows: list[tuple[Any, ...]]) -> Result:
    """Return `rows` as a Result. Raises WarehouseError if an array has a NULL element."""
    types = [data_type for _, data_type in columns]
    if any(data_type.name in ("ARRAY", "STRUCT", "JSON", "INTERVAL") for data_type in types):
        rows = [tuple(map(_to_client_value, row, types)) for row in rows]
    return Result(_generate_column_names(columns), rows, types)


def _generate_column_names(columns: Columns) -> list[str]:
    """Name anonymous columns f0_, f1_ and so on, and add a numeric suffix to duplicates."""
    names: dict[str, str] = {}
    anonymous_counter = count()
    for alias, _ in columns:
        name = base = alias or f"f{next(anonymous_counter)}_"
        suffix_counter = count(1)
        while name.lower() in names:
            name = f"{base}_{next(suffix_counter)}"
        names[name.lower()] = name
    return list(names.values())


def _to_client_value(value: Any, data_type: Type) -> Any:
    if data_type.element:
        if value and None in value:
            raise WarehouseError("Array cannot have a null element; error in writing the result")
        return [_to_client_value(item, data_type.element) for item in value or ()]
    if value is None:
        return None
    if data_type.name == "STRUCT":
        fields = enumerate(zip(value, data_type.fields, strict=True), 1)
        return {
            name or f"_field_{position}": _to_client_value(item, field_type)
            for position, (item, (name, field_type)) in fields
        }
    if data_type.name == "INTERVAL":
        return to_client_interval(value)
    return json.loads(value) if data_type.name == "JSON" else value
