"""Compares a table's file with the live table, and separates safe changes from those that would lose data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256

from data_ocean.access import RowAccessPolicy
from data_ocean.catalog import Catalog, Column, Table, View
from data_ocean.googlesql.generator import format_table_layout
from data_ocean.googlesql.tokens import tokenize
from deployer.change import Action, Change, Step
from deployer.plan.resolvers.columns import apply_table_defaults, merge_extra_columns
from deployer.plan.resolvers.migration import format_backup, format_rebuild
from deployer.plan.resolvers.policies import format_create_policy
from deployer.plan.resolvers.steps import build_create_step, build_sql_step
from deployer.plan.resolvers.table_diff import TableDiff
from deployer.plan.resolvers.table_options import format_labels, parse_labels
from deployer.project import ProjectObject
from warehouse.interface import Warehouse

# BigQuery does not store the query of CREATE TABLE AS, so this label records its checksum.
SEED_LABEL = "data_ocean_seed"


def compare_table(
    warehouse: Warehouse, source: ProjectObject, catalog: Catalog, allow_extra_columns: bool
) -> Iterator[Change]:
    """Yield the changes for the table that `source` defines: a creation, a refusal, or updates and notes."""
    desired, live = source.definition, catalog.relations.get(source.name)
    assert isinstance(desired, Table)
    if live is None:
        steps = _build_create_steps(warehouse, source, desired)
        yield Change(Action.CREATE, "table", str(source.name), steps=steps, changes_schema=True)
    elif isinstance(live, View):
        yield _plan_replacement(warehouse, source, desired, live, "replaces a view of this name")
    elif any(feed.staging_table == source.name for feed in source.project.feeds.values()):
        yield from _compare_staging_table(warehouse, source, desired, live, catalog)
    else:
        if checksum := _compute_seed_checksum(source):
            live_checksum = parse_labels(live.options.get("labels", "")).get(SEED_LABEL, checksum)
            desired = _add_seed_label(desired, live, live_checksum)
            if live_checksum != checksum:
                yield _note_changed_seed(source, _add_seed_label(desired, live, checksum), live, catalog)
        if desired != live:
            yield from _compare_definitions(warehouse, source, desired, live, catalog, allow_extra_columns)


def _compare_definitions(
    warehouse: Warehouse,
    source: ProjectObject,
    desired: Table,
    live: Table,
    catalog: Catalog,
    allow_extra_columns: bool = False,
) -> Iterator[Change]:
    build_change = partial(Change, kind="table", target=str(source.name))
    desired, extra_paths = apply_table_defaults(desired), list[str]()
    if allow_extra_columns:
        is_loaded = source.name in source.project.source_tables.values()
        columns, extra_paths = merge_extra_columns(desired.columns, live.columns, retire=is_loaded)
        desired = replace(desired, columns=tuple(columns))
    diff = TableDiff(source, desired, live)
    if diff.refusals:
        sql = "\n".join(diff.manual_statements)
        if diff.needs_rebuild:
            sql = format_rebuild(live, desired, catalog, _list_policies(source), add_not_null=False)
        yield build_change(Action.REFUSE, details=diff.refusals, manual_sql=sql)
        return
    if diff.updates:
        steps = diff.build_steps(warehouse)
        yield build_change(
            Action.UPDATE, details=diff.updates, steps=steps, changes_schema=diff.changes_schema
        )
    if diff.notes:
        sql = format_rebuild(live, desired, catalog, _list_policies(source), add_not_null=True)
        yield build_change(Action.NOTE, details=diff.notes, manual_sql="" if diff.updates else sql)
    if extra_paths:
        yield build_change(
            Action.NOTE, details=[f"column {path} is not in the file, and is kept." for path in extra_paths]
        )


def _list_policies(source: ProjectObject) -> list[RowAccessPolicy]:
    """Return the row access policies that the file of its dataset defines on the table `source`."""
    schema = source.project.schemas.get(source.name[:2])
    policies = [create.policy for create in schema.policies] if schema else []
    return [policy for policy in policies if policy.table == source.name]


def _compare_staging_table(
    warehouse: Warehouse, source: ProjectObject, desired: Table, live: Table, catalog: Catalog
) -> Iterator[Change]:
    """Every load overwrites a staging table's rows and schema, so only its readers' needs are compared."""
    live_types = {column.name.lower(): column.type for column in live.columns}
    missing: list[Column] = [column for column in desired.columns if column.name.lower() not in live_types]
    if any(live_types.get(column.name.lower(), column.type) != column.type for column in desired.columns):
        yield _plan_replacement(
            warehouse, source, desired, live, "recreated, as a staging table holds only text"
        )
    elif missing and format_table_layout(live):
        reason = "recreated, as a load cannot replace a partitioned table"
        yield _plan_replacement(warehouse, source, desired, live, reason)
    elif missing:
        extended = replace(live, columns=(*live.columns, *missing))
        yield from _compare_definitions(warehouse, source, extended, live, catalog)


def _plan_replacement(
    warehouse: Warehouse, source: ProjectObject, desired: Table, live: Table | View, reason: str
) -> Change:
    """Return the change that drops `live`, which must hold no data of its own, and creates the table."""
    drop = f"DROP {'VIEW' if isinstance(live, View) else 'TABLE'} IF EXISTS {live.name.sql}"
    steps = [
        build_sql_step(warehouse, live.name.project, drop),
        *_build_create_steps(warehouse, source, desired),
    ]
    return Change(Action.UPDATE, "table", str(live.name), [reason], steps, changes_schema=True)


def _build_create_steps(warehouse: Warehouse, source: ProjectObject, desired: Table) -> list[Step]:
    steps = [build_create_step(warehouse, source)]
    if checksum := _compute_seed_checksum(source):
        sql = _format_set_labels(_add_seed_label(desired, desired, checksum))
        steps.append(build_sql_step(warehouse, source.name.project, sql))
    return steps


def _compute_seed_checksum(source: ProjectObject) -> str | None:
    """Return the checksum of a hand-written table's AS SELECT, ignoring comments and whitespace."""
    if source.origin or not source.create.body:
        return None
    tokens = " ".join(token.text for token in tokenize(source.create.body.text))
    return sha256(tokens.encode()).hexdigest()[:16]


def _add_seed_label(desired: Table, live: Table, checksum: str) -> Table:
    labels = parse_labels(desired.options.get("labels") or live.options.get("labels", ""))
    return replace(
        desired, options={**desired.options, "labels": format_labels(labels | {SEED_LABEL: checksum})}
    )


def _format_set_labels(table: Table) -> str:
    return f"ALTER TABLE {table.name.sql} SET OPTIONS (labels = {table.options['labels']})"


def _note_changed_seed(source: ProjectObject, desired: Table, live: Table, catalog: Catalog) -> Change:
    assert source.create.body
    lines = [
        format_backup(live, catalog),
        f"{source.sql[: source.create.body.end].strip()};",
        *(f"{format_create_policy(policy)};" for policy in _list_policies(source)),
        "-- To keep the current rows, run only this statement:",
        f"{_format_set_labels(desired)};",
    ]
    details = ["its AS SELECT has changed, but runs only when the table is created."]
    return Change(Action.NOTE, "table", str(source.name), details, manual_sql="\n".join(lines))
