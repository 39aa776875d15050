"""Rules for one column or STRUCT field, shared by the table comparison and `deploy adopt`."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from data_ocean.catalog import Column, Table
from data_ocean.config.feeds import RETIRED
from data_ocean.googlesql.conversion import match_columns
from data_ocean.googlesql.schema import parse_string_option
from data_ocean.googlesql.types import Type

DEFAULT_ROUNDING_MODE = "ROUND_HALF_AWAY_FROM_ZERO"
# The integer and fractional digits of each exact numeric type.
_DIGITS = {"INT64": (19, 0), "NUMERIC": (29, 9), "BIGNUMERIC": (39, 38)}


def is_lossless_widening(old: Type, new: Type) -> bool:
    """Return whether SET DATA TYPE allows the change and preserves every value, which excludes FLOAT64."""
    if old.name == new.name and old.name in ("STRING", "BYTES"):
        return (new.parameters or (inf,)) >= (old.parameters or (inf,))
    if old.name not in _DIGITS or new.name not in _DIGITS or _DIGITS[new.name] < _DIGITS[old.name]:
        return False
    return all(wide >= narrow for wide, narrow in zip(_count_digits(new), _count_digits(old), strict=True))


def _count_digits(data_type: Type) -> tuple[int, int]:
    if not data_type.parameters:
        return _DIGITS[data_type.name]
    precision, scale = (*data_type.parameters, 0)[:2]
    return precision - scale, scale


def are_matching_structs(old: Column, new: Column) -> bool:
    """Return whether both are STRUCTs, or both are arrays of STRUCTs."""
    return old.type.name == new.type.name and old.value_type.name == new.value_type.name == "STRUCT"


def find_extra_columns(desired: Sequence[Column], live: Sequence[Column]) -> list[Column]:
    """Return the live columns that `desired` neither declares nor renames."""
    declared = {column.name.lower() for column in desired}
    return [column for name, column in match_columns(desired, live).items() if name not in declared]


def merge_extra_columns(
    desired: Sequence[Column], live: Sequence[Column], retire: bool, prefix: str = ""
) -> tuple[list[Column], list[str]]:
    """Return `desired` plus the extra live columns and nested fields, and the paths of those that were added.

    They become nullable, since no file writes them. With `retire`, loaders also stop expecting the columns.
    """
    matched, columns, paths = match_columns(desired, live), [], []
    for column in desired:
        if (old := matched.get(column.name.lower())) and are_matching_structs(old, column):
            fields, nested = merge_extra_columns(
                column.subfields, old.subfields, False, f"{prefix}{column.name}."
            )
            column = column.with_subfields(fields)
            paths += nested
        columns.append(column)
    for extra in find_extra_columns(desired, live):
        columns.insert(live.index(extra), replace(retire_column(extra) if retire else extra, required=False))
        paths.append(f"{prefix}{extra.name}")
    return columns, paths


def retire_column(column: Column) -> Column:
    """Return `column` with the description prefix that makes loaders and generated SQL ignore it."""
    if column.description.startswith(RETIRED):
        return column
    return replace(column, description=f"{RETIRED} {column.description}".strip())


def apply_table_defaults(table: Table) -> Table:
    """Return `table` with its default collation and rounding mode set on each column that inherits them."""
    rounding_mode = (parse_string_option(table.options.get("default_rounding_mode")) or "").upper() or None

    def apply_defaults(column: Column) -> Column:
        if column.value_type.name == "STRING" and column.collation is None:
            return replace(column, collation=table.default_collation or None)
        if column.value_type.name in ("NUMERIC", "BIGNUMERIC"):
            return replace(column, rounding_mode=column.rounding_mode or rounding_mode)
        return column.with_subfields(list(map(apply_defaults, column.subfields)))

    return replace(table, columns=tuple(map(apply_defaults, table.columns)))
