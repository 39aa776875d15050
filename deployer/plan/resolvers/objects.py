"""Chooses the resolver for an object, and refuses to replace a live relation of an incompatible kind."""

from collections.abc import Iterable

from data_ocean.catalog import Catalog, Table, View, get_ddl_kind
from deployer.change import Action, Change
from deployer.plan.options import PlanOptions
from deployer.plan.resolvers.declarations import compare_local_table
from deployer.plan.resolvers.external_tables import compare_external_table, plan_test_table
from deployer.plan.resolvers.materialized_views import compare_materialized_view
from deployer.plan.resolvers.migration import format_backup
from deployer.plan.resolvers.routines import compare_routine
from deployer.plan.resolvers.tables import compare_table
from deployer.plan.resolvers.views import compare_view
from deployer.project import ProjectObject
from warehouse.interface import Warehouse


def compare_object(
    warehouse: Warehouse, desired: ProjectObject, catalog: Catalog, options: PlanOptions
) -> Iterable[Change]:
    """Return the changes that make the live object in `catalog` match `desired`."""
    name, definition = desired.name, desired.definition
    if not isinstance(definition, Table | View):
        return compare_routine(warehouse, desired, catalog.routines.get(name))
    kind, live = get_ddl_kind(definition), catalog.relations.get(name)
    live_kind = catalog.unsupported_kinds.get(name) or (get_ddl_kind(live) if live else kind)
    if name in catalog.unsupported_kinds or (kind != live_kind and {kind, live_kind} != {"TABLE", "VIEW"}):
        reason = f"{desired.file} defines a {kind.lower()}, and the live {live_kind.lower()} would be lost."
        sql = f"DROP {live_kind} {name.sql};"
        if live_kind == "TABLE" and isinstance(live, Table):
            sql = format_backup(live, catalog)
        return [Change(Action.REFUSE, kind.lower(), str(name), [reason], manual_sql=sql)]
    if isinstance(definition, View):
        if definition.materialization and not isinstance(live, Table):
            return compare_materialized_view(warehouse, desired, live)
        return compare_view(warehouse, desired, catalog)
    if definition.external and options.is_for_tests and definition.queryable_columns:
        return [plan_test_table(warehouse, desired)]
    if definition.external and not isinstance(live, View):
        return compare_external_table(warehouse, desired, live)
    if desired.is_declaration:
        return compare_local_table(warehouse, desired, catalog)
    return compare_table(warehouse, desired, catalog, options.allow_extra_columns)
