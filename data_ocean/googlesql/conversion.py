"""Generates expressions that convert rows from one schema to another, matching fields by name.

A CAST between STRUCT types matches fields by position, which swaps the values of reordered fields.
"""

from collections.abc import Sequence
from dataclasses import replace

from data_ocean.catalog import Column
from data_ocean.googlesql.tokens import quote_identifier_if_needed
from data_ocean.googlesql.types import Type, strip_type_parameters


def match_columns(desired: Sequence[Column], live: Sequence[Column]) -> dict[str, Column]:
    """Return the live columns, or STRUCT fields, by their lowercase names after the renames of `desired`.

    A `renamed from` comment applies if the old name exists and the new one is free. One rename can free
    the name that another needs, so the renamed columns come last, in an order that can be executed.
    """
    matched = {column.name.lower(): column for column in live}
    renames = {column.name.lower(): column.renamed_from.lower() for column in desired if column.renamed_from}
    while new := next((new for new, old in renames.items() if new not in matched and old in matched), None):
        matched[new] = matched.pop(renames.pop(new))
    return matched


def format_conversions(
    parent: str, live: Sequence[Column], desired: Sequence[Column], depth: int = 0
) -> list[str]:
    """Return `expression AS name` for each of `desired`, reading the `live` fields of `parent`."""
    matched, items = match_columns(desired, live), []
    for column in desired:
        if source := matched.get(column.name.lower()):
            value = _format_conversion(
                f"{parent}.{quote_identifier_if_needed(source.name)}", source, column, depth
            )
        else:
            value = _format_cast("[]" if column.type.name == "ARRAY" else "NULL", column.type)
        items.append(f"{value} AS {quote_identifier_if_needed(column.name)}")
    return items


def _format_conversion(value: str, old: Column, new: Column, depth: int) -> str:
    if old.type == new.type and not _has_nested_rename(new):
        return value
    if old.type.name == new.type.name == "ARRAY":
        element, offset = f"element_{depth}", f"offset_{depth}"
        converted = _format_conversion(element, _get_element(old), _get_element(new), depth + 1)
        elements = f"UNNEST({value}) AS {element} WITH OFFSET AS {offset}"
        return f"ARRAY(SELECT {converted} FROM {elements} ORDER BY {offset})"
    if old.type.name == new.type.name == "STRUCT":
        fields = ", ".join(format_conversions(value, old.subfields, new.subfields, depth))
        return f"IF({value} IS NULL, NULL, STRUCT({fields}))"
    if new.type.name == "ARRAY":
        return f"IF({value} IS NULL, [], [{_format_conversion(value, old, _get_element(new), depth)}])"
    if new.type.name == "STRING" and old.type.name in ("ARRAY", "STRUCT", "JSON"):
        return f"IF({value} IS NULL, NULL, TO_JSON_STRING({value}))"
    if new.type.name == "JSON":
        return (
            f"PARSE_JSON({value})"
            if old.type.name == "STRING"
            else f"IF({value} IS NULL, NULL, TO_JSON({value}))"
        )
    return _format_cast(value, new.type)


def _get_element(array: Column) -> Column:
    assert array.type.element
    return replace(array, type=array.type.element)


def _has_nested_rename(column: Column) -> bool:
    return any(field.renamed_from or _has_nested_rename(field) for field in column.fields)


def _format_cast(value: str, data_type: Type) -> str:
    return f"CAST({value} AS {strip_type_parameters(data_type)})"
