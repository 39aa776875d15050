"""Compares a view's file with the live view."""

from collections.abc import Iterator, Sequence

from data_ocean.catalog import Catalog, Table, View, get_ddl_kind
from data_ocean.googlesql.generator import format_options, has_column_list, make_description_option
from deployer.change import Action, Change
from deployer.plan.resolvers.diffs import diff_description, diff_sql
from deployer.plan.resolvers.migration import format_backup
from deployer.plan.resolvers.steps import build_create_step, build_sql_step
from deployer.project import ProjectObject
from warehouse.interface import Warehouse

STALE_DESCRIPTION = "Waits to be refreshed by the next `deploy apply`."


def compare_view(warehouse: Warehouse, desired: ProjectObject, catalog: Catalog) -> Iterator[Change]:
    view, target, steps = desired.definition, str(desired.name), [build_create_step(warehouse, desired)]
    assert isinstance(view, View)
    live = catalog.relations.get(desired.name)
    if live is None:
        yield Change(Action.CREATE, "view", target, steps=steps, changes_schema=True)
    elif isinstance(live, Table):
        reason = f"{desired.file} defines a view, and a table with this name exists. Its rows would be lost."
        yield Change(Action.REFUSE, "view", target, [reason], manual_sql=format_backup(live, catalog))
    else:
        definition_diff = [
            *diff_sql(live.query, view.query),
            *_diff_column_list(live, desired.create.view_columns),
        ]
        if details := [*diff_description(live.description, view.description), *definition_diff]:
            yield Change(Action.UPDATE, "view", target, details, steps, changes_schema=bool(definition_diff))


def _diff_column_list(live: View, declared: Sequence[tuple[str, str]]) -> Iterator[str]:
    names = [column.name for column in live.columns]
    if declared and names != [name for name, _ in declared]:
        yield f"~ columns: {', '.join(names)} -> {', '.join(name for name, _ in declared)}"
    elif not declared and has_column_list(live):
        yield f"- column list: {', '.join(names)}"
    elif declared:
        for column, (name, description) in zip(live.columns, declared, strict=True):
            yield from diff_description(column.description, description, f"description of {name}")


def plan_view_refresh(warehouse: Warehouse, desired: ProjectObject, cause: str) -> tuple[Change, Change]:
    """Return the change that marks a view as stale, and the one that refreshes it.

    A view keeps the column list that it was created with, and once the object `cause` has changed, no
    comparison shows that it is stale. The marker is therefore applied first: after an interruption, the
    next apply sees a changed description and replaces the view.
    """
    name, kind = desired.name, get_ddl_kind(desired.definition)
    mark_stale = build_sql_step(
        warehouse,
        name.project,
        f"ALTER {kind} {name.sql} SET {format_options(make_description_option(STALE_DESCRIPTION))}",
    )
    return (
        Change(Action.UPDATE, kind.lower(), str(name), steps=[mark_stale]),
        Change(
            Action.UPDATE,
            kind.lower(),
            str(name),
            [f"refreshed, as {cause} changes"],
            [build_create_step(warehouse, desired)],
        ),
    )
