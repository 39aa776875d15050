"""Compares an external table's file with the live one. Replacing it never touches the files that it reads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from data_ocean.catalog import Column, ExternalSource, Table
from data_ocean.googlesql.generator import format_column, format_create_statement, format_external_source
from deployer.change import Action, Change
from deployer.plan.resolvers.diffs import diff_description, diff_sql
from deployer.plan.resolvers.options import diff_options, format_option_changes, is_same_connection
from deployer.plan.resolvers.steps import build_create_step, build_sql_step
from deployer.project import ProjectObject
from warehouse.interface import Warehouse

_KIND = "external table"


def compare_external_table(
    warehouse: Warehouse, source: ProjectObject, live: Table | None
) -> Iterator[Change]:
    desired, target, steps = source.definition, str(source.name), [build_create_step(warehouse, source)]
    assert isinstance(desired, Table) and desired.external
    if live is None:
        yield Change(Action.CREATE, _KIND, target, steps=steps, changes_schema=True)
        return
    assert live.external
    column_diff = _diff_columns(live, desired) if desired.columns else []  # Otherwise they are autodetected.
    details = [
        *diff_description(live.description, desired.description),
        *column_diff,
        *_diff_source(live.external, desired.external),
        *format_option_changes(diff_options(live.options, desired.options)),
    ]
    if not details:
        return
    if warehouse.read_row_access_policies(source.name):
        reason = "A replacement drops the table's row access policies, which exposes all its rows."
        warning = "-- Revoke access to the table until the next apply has restored the policies."
        manual_sql = f"{warning}\n{source.build_create_statement().strip()}"
        yield Change(Action.REFUSE, _KIND, target, [*details, reason], manual_sql=manual_sql)
    else:
        details.append("replaced, without its own grants and policy tags")
        yield Change(
            Action.UPDATE,
            _KIND,
            target,
            details,
            steps,
            changes_schema=bool(column_diff) or not desired.columns,
        )


def plan_test_table(warehouse: Warehouse, source: ProjectObject) -> Change:
    """Return the change that creates an external table as an ordinary one, which a test case can fill."""
    table = source.definition
    assert isinstance(table, Table) and table.external
    sql = format_create_statement(Table(table.name, table.queryable_columns))
    return Change(
        Action.CREATE, "table", str(table.name), steps=[build_sql_step(warehouse, table.name.project, sql)]
    )


def _diff_columns(live: Table, desired: Table) -> list[str]:
    """Compare in order, as CSV is read by position. The live list can include the Hive partition columns."""
    assert live.external and desired.external
    partition_names = {
        column.name
        for column in (*(live.external.partition_columns or ()), *(desired.external.partition_columns or ()))
    }
    live_columns = [column for column in live.columns if column.name not in partition_names]
    return diff_sql(_format_columns(live_columns), _format_columns(desired.columns))


def _format_columns(columns: Sequence[Column]) -> str:
    return "\n".join(map(format_column, columns))


def _diff_source(live: ExternalSource, desired: ExternalSource) -> list[str]:
    if is_same_connection(live.connection, desired.connection):
        live = replace(live, connection=desired.connection)
    if live.partition_columns and desired.partition_columns == ():
        live = replace(live, partition_columns=())
    return diff_sql(format_external_source(live), format_external_source(desired))
