"""Compares a materialized view's file with the live one."""

from collections.abc import Iterator

from data_ocean.catalog import View
from data_ocean.googlesql.generator import format_options, format_table_layout
from data_ocean.googlesql.literals import quote_string
from deployer.change import Action, Change
from deployer.plan.resolvers.diffs import diff_description, diff_sql
from deployer.plan.resolvers.options import diff_options, format_option_changes
from deployer.plan.resolvers.steps import build_create_step, build_sql_step
from deployer.plan.resolvers.views import STALE_DESCRIPTION
from deployer.project import ProjectObject
from warehouse.interface import Warehouse

_KIND = "materialized view"
_CREATION_OPTION = "allow_non_incremental_definition"  # ALTER cannot change it.


def compare_materialized_view(
    warehouse: Warehouse, source: ProjectObject, live: View | None
) -> Iterator[Change]:
    """Alter the options in place if nothing else differs, since a replacement recomputes every row."""
    desired, name, steps = source.definition, source.name, [build_create_step(warehouse, source)]
    assert isinstance(desired, View) and desired.materialization
    if live is None:
        yield Change(Action.CREATE, _KIND, str(name), steps=steps, changes_schema=True)
        return
    assert live.materialization
    query_diff = diff_sql(live.query, desired.query)
    options = diff_options(live.materialization.options, desired.materialization.options)
    details = [
        *diff_description(live.description, desired.description),
        *format_option_changes(options),
        *query_diff,
    ]
    old_layout, new_layout = (
        " ".join(format_table_layout(storage).splitlines()) or "none"
        for storage in (live.materialization, desired.materialization)
    )
    if old_layout.lower() != new_layout.lower():
        details += [
            f"~ layout: {old_layout} -> {new_layout}",
            "dropped and recreated, without its own grants",
        ]
        steps.insert(
            0, build_sql_step(warehouse, name.project, f"DROP MATERIALIZED VIEW IF EXISTS {name.sql}")
        )
    elif query_diff or _CREATION_OPTION in options or live.description == STALE_DESCRIPTION:
        details.append("replaced, which recomputes its rows")
    elif details:
        values = {option: new for option, (_, new) in options.items()}
        if live.description != desired.description:
            values["description"] = quote_string(desired.description)
        sql = f"ALTER MATERIALIZED VIEW {name.sql} SET {format_options(values)}"
        steps = [build_sql_step(warehouse, name.project, sql)]
    if details:
        yield Change(Action.UPDATE, _KIND, str(name), details, steps, changes_schema=bool(query_diff))
