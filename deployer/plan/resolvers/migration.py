"""Writes the SQL with which a user migrates a table by hand. It always keeps the original as a backup."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from data_ocean.access import RowAccessPolicy
from data_ocean.catalog import Catalog, Column, QualifiedName, Table
from data_ocean.googlesql.conversion import format_conversions, match_columns
from data_ocean.googlesql.generator import format_create_statement
from data_ocean.googlesql.schema import get_partition_column
from data_ocean.googlesql.tokens import quote_identifier_if_needed
from deployer.plan.resolvers.policies import format_create_policy
from deployer.plan.resolvers.table_options import EXTERNALLY_MANAGED_OPTIONS


def format_rebuild(
    live: Table, desired: Table, catalog: Catalog, policies: Sequence[RowAccessPolicy], *, add_not_null: bool
) -> str:
    """Return a script that copies the rows of `live`, by name, into a new table and swaps the two.

    Unless `add_not_null`, a column is NOT NULL only if it already is, so that existing rows always fit.
    The new table gets `policies` before the swap, so that its name never exposes unfiltered rows.
    """
    columns = desired.columns if add_not_null else _relax_new_constraints(desired.columns, live.columns)
    external_options = {
        name: value for name, value in live.options.items() if name in EXTERNALLY_MANAGED_OPTIONS
    }
    copy = replace(
        desired,
        name=_find_unused_name(live.name, "new", catalog),
        columns=columns,
        options={**external_options, **desired.options},
        primary_key=(),  # A table with a primary key cannot be renamed. The next apply adds the keys.
        foreign_keys=(),
    )
    statements = []
    if live.options.get("require_partition_filter") == "TRUE":
        statements.append(f"ALTER TABLE {live.name.sql} SET OPTIONS (require_partition_filter = FALSE);")
    statements += [
        _format_copy(live, copy),
        *(f"{format_create_policy(policy._replace(table=copy.name))};" for policy in policies),
        format_backup(live, catalog),
        f"ALTER TABLE {copy.name.sql} RENAME TO `{live.name.name}`;",
    ]
    comment = "-- The new table has no grants, policy tags or row access policies."
    if policies:
        comment = (
            "-- Run this as a grantee of a TRUE filter: it copies only the rows that the caller can read.\n"
            "-- The new table has no grants or policy tags, and only these row access policies."
        )
    return "\n".join([comment, *statements])


def format_backup(live: Table, catalog: Catalog) -> str:
    """Return SQL that moves `live` to NAME_old, which frees its name."""
    backup = _find_unused_name(live.name, "old", catalog)
    if live.primary_key:
        return f"CREATE TABLE {backup.sql} COPY {live.name.sql};\nDROP TABLE {live.name.sql};"
    return f"ALTER TABLE {live.name.sql} RENAME TO `{backup.name}`;"


def _format_copy(live: Table, copy: Table) -> str:
    create = format_create_statement(copy).removesuffix(";\n")
    values = format_conversions("source", live.columns, copy.columns)
    names = [quote_identifier_if_needed(column.name) for column in copy.columns]
    is_ingestion_time = get_partition_column(copy.partition_by) == "_PARTITIONTIME"
    if is_ingestion_time and get_partition_column(live.partition_by) == "_PARTITIONTIME":
        names, values = ["_PARTITIONTIME", *names], ["_PARTITIONTIME", *values]
    query = "SELECT\n  " + ",\n  ".join(values) + f"\nFROM {live.name.sql} AS source;"
    if is_ingestion_time:  # CREATE TABLE AS SELECT does not support ingestion-time partitioning.
        return f"{create};\nINSERT INTO {copy.name.sql} ({', '.join(names)})\n{query}"
    return f"{create}\nAS {query}"


def _relax_new_constraints(desired: tuple[Column, ...], live: tuple[Column, ...]) -> tuple[Column, ...]:
    matched, columns = match_columns(desired, live), []
    for column in desired:
        old = matched.get(column.name.lower())
        if old:
            column = column.with_subfields(_relax_new_constraints(column.subfields, old.subfields))
        columns.append(replace(column, required=column.required and bool(old and old.required)))
    return tuple(columns)


def _find_unused_name(name: QualifiedName, suffix: str, catalog: Catalog) -> QualifiedName:
    candidates = (
        name._replace(name=f"{name.name}_{suffix}{number if number > 1 else ''}") for number in count(1)
    )
    return next(candidate for candidate in candidates if candidate not in catalog.relations)
