"""Compares a project with the live warehouse, and orders the resulting changes by their dependencies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from data_ocean.catalog import Catalog
from data_ocean.errors import WarehouseError
from deployer.change import Action, Change
from deployer.plan.options import PlanOptions
from deployer.plan.resolvers.containers import compare_bucket
from deployer.plan.resolvers.declarations import compare_declaration
from deployer.plan.resolvers.objects import compare_object
from deployer.plan.resolvers.views import plan_view_refresh
from deployer.plan.resolvers.watermarks import compare_watermarks
from deployer.plan.schemas import SchemaPlanner
from deployer.plan.selection import Selection, resolve_selection
from deployer.plan.skipping import make_skippable, plan_record_cleanup, plan_skippable_changes
from deployer.plan.unmanaged import compare_unmanaged
from deployer.project import Project, ProjectObject
from warehouse.interface import Warehouse

_DEFAULT_OPTIONS = PlanOptions()


@dataclass
class DeploymentPlan:
    changes: list[Change] = field(default_factory=list)  # Everything that `deploy plan` shows.
    # Every change that an apply executes, with the changes that must succeed before it.
    prerequisites: dict[Change, set[Change]] = field(default_factory=dict)

    def add_changes(self, changes: Iterable[Change], after: Iterable[Change] = ()) -> set[Change]:
        """Add `changes`, to be executed after `after`. Return those that have steps."""
        changes, after = list(changes), set(after)
        self.changes += changes
        self.prerequisites.update((change, set(after)) for change in changes if change.steps)
        return {change for change in changes if change.steps}

    def filter_changes(self, *actions: Action) -> list[Change]:
        return [change for change in self.changes if change.action in actions]


def plan_deployment(
    project: Project, warehouse: Warehouse, options: PlanOptions = _DEFAULT_OPTIONS
) -> DeploymentPlan:
    """Return the changes that would make the warehouse match `project`. Only reads the warehouse."""
    plan, environment = DeploymentPlan(), project.environment
    selection = resolve_selection(project, options.select)
    catalogs = _read_catalogs(project, warehouse, _list_projects_to_read(project, selection, options), plan)
    selection.resolve_unmanaged(project, catalogs.values())

    cleanup = plan.add_changes(plan_record_cleanup(project, warehouse, catalogs))
    schemas = SchemaPlanner(project, warehouse, catalogs, selection, use_files=not options.is_for_tests)
    dataset_changes = {
        key: plan.add_changes(schemas.compare_dataset(key)) | cleanup for key in schemas.datasets
    }
    plan.add_changes(schemas.compare_revocations())
    ready_after = _add_object_changes(project, warehouse, catalogs, selection, options, plan, dataset_changes)
    skipped = {change.target for change in plan.filter_changes(Action.SKIP)}
    for table, change in schemas.compare_policies(options.prune):
        if change.target not in skipped:
            plan.add_changes(
                [make_skippable(warehouse, None, change)], after=ready_after[project.relations[table]]
            )
    object_changes = set(plan.prerequisites)
    plan.add_changes(schemas.compare_grants(), after=object_changes)
    feeds = [feed for feed in project.feeds.values() if selection.includes_feed(feed, project)]
    for project_id, catalog in catalogs.items():
        plan.add_changes(compare_watermarks(warehouse, project_id, feeds, catalog), after=object_changes)
    for domain in {environment.buckets[feed.domain]: feed.domain for feed in feeds}.values():
        plan.add_changes(compare_bucket(warehouse, domain))
    if not environment.is_local:
        cloud_changes = _compare_cloud_resources(project, warehouse, selection, options, object_changes)
        plan.add_changes(cloud_changes, after=object_changes)
    # Drops come last, so that a failed apply never removes an object that old definitions still use.
    unmanaged = compare_unmanaged(project, warehouse, catalogs, selection, options.prune)
    plan.add_changes(unmanaged, after=plan.prerequisites)
    return plan


def _list_projects_to_read(project: Project, selection: Selection, options: PlanOptions) -> list[str]:
    """Return the projects of the selected objects and their dependents; all, to find unmanaged objects."""
    project_ids = list(dict.fromkeys(project.environment.projects.values()))
    if project.environment.is_local:  # Declared tables are created locally, whatever their project.
        project_ids += sorted({name.project for name in project.relations} - set(project_ids))
    if not options.select or options.prune or selection.unresolved:
        return project_ids
    reached = set(selection.objects)
    for candidate in project.objects:
        if candidate.kind != "procedure" and reached.intersection(candidate.dependencies):
            reached.add(candidate)
    needed = selection.projects | {project_object.name.project for project_object in reached}
    needed |= {project_id for project_id, _ in selection.datasets}
    return [project_id for project_id in project_ids if project_id in needed]


def _read_catalogs(
    project: Project, warehouse: Warehouse, project_ids: list[str], plan: DeploymentPlan
) -> dict[str, Catalog]:
    """Read each project's catalog. An unreadable project without files is noted in `plan`."""
    projects_with_files = {name.project for name in (*project.relations, *project.routines)}

    def read_catalog(project_id: str) -> Catalog:
        try:
            return warehouse.read_catalog(project_id)
        except WarehouseError as error:
            if project_id in projects_with_files or not projects_with_files:
                raise
            details = [f"has no files, and was not read: {error}"]
            plan.add_changes([Change(Action.NOTE, "project", project_id, details)])
            return Catalog()

    if project.environment.is_local or not project_ids:
        return {project_id: read_catalog(project_id) for project_id in project_ids}
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(len(project_ids)) as pool:
        return dict(zip(project_ids, pool.map(read_catalog, project_ids), strict=True))


def _add_object_changes(
    project: Project,
    warehouse: Warehouse,
    catalogs: Mapping[str, Catalog],
    selection: Selection,
    options: PlanOptions,
    plan: DeploymentPlan,
    dataset_changes: Mapping[tuple[str, str], set[Change]],
) -> dict[ProjectObject, set[Change]]:
    """Add the changes of the selected objects, and refresh the dependent views. Return `ready_after`."""
    ready_after: dict[ProjectObject, set[Change]] = {}  # The changes after which an object is up to date.
    schema_causes: dict[ProjectObject, str] = {}  # The changed object that may alter an object's schema.
    stale_markers = set()
    for desired in project.objects:
        cause = next((schema_causes[other] for other in desired.dependencies if other in schema_causes), None)
        is_selected, is_stale = desired in selection.objects, cause and desired.kind == "view"
        changes = []
        if is_selected or is_stale:
            changes = _compare_object(warehouse, desired, catalogs, options)
        if changes and not is_selected:  # A later apply replaces this view, and refreshes its dependents.
            changes, cause = [], None
        elif cause and is_stale and not changes:
            marker, refresh = plan_view_refresh(warehouse, desired, cause)
            stale_markers.add(marker)
            changes = [make_skippable(warehouse, desired, refresh)]
        if any(change.changes_schema for change in changes):
            schema_causes[desired] = f"{desired.name.dataset}.{desired.name.name}"
        elif cause and desired.kind not in ("procedure", "table"):
            schema_causes[desired] = cause
        prerequisites = dataset_changes.get(desired.name[:2], set()).union(
            *(ready_after[dependency] for dependency in desired.dependencies)
        )
        changes = [replace(change, file=desired.file, origin=desired.origin) for change in changes]
        ready_after[desired] = plan.add_changes(changes, after=prerequisites) or prerequisites
    for prerequisites in plan.prerequisites.values():
        prerequisites |= stale_markers
    plan.prerequisites.update((marker, set()) for marker in stale_markers)
    return ready_after


def _compare_object(
    warehouse: Warehouse, desired: ProjectObject, catalogs: Mapping[str, Catalog], options: PlanOptions
) -> list[Change]:
    if desired.is_declaration and not (options.is_for_tests or warehouse.environment.is_local):
        return list(compare_declaration(warehouse, desired))
    catalog = catalogs[desired.name.project]
    compare = partial(compare_object, warehouse, desired, catalog, options)
    if warehouse.environment.is_local:
        return plan_skippable_changes(warehouse, desired, catalog, compare)
    return list(compare())


def _compare_cloud_resources(
    project: Project,
    warehouse: Warehouse,
    selection: Selection,
    options: PlanOptions,
    object_changes: set[Change],
) -> list[Change]:
    """Compare dataset access and scheduled queries, which the embedded engine does not have."""
    from deployer.cloud.access import compare_access
    from deployer.cloud.schedules import compare_schedules
    from warehouse.bigquery.backend import BigQueryWarehouse

    assert isinstance(warehouse, BigQueryWarehouse)
    targets = {change.target for change in object_changes}
    replaced_routines = [name for name in project.routines if str(name) in targets]
    selected = replace(project, objects=[member for member in project.objects if member in selection.objects])
    access = compare_access(selected, warehouse, replaced_routines)
    if options.select:  # An entry that the selected files do not need may be needed by the others.
        access = [change for change in access if change.action is not Action.UNMANAGED]
    project_ids = selection.projects | {name.project for name in selection.unmanaged}
    project_ids |= {project.pipelines[name].procedure.project for name in selection.pipelines}
    schedules = compare_schedules(project, warehouse, project_ids, prune=options.prune)
    return [
        *access,
        *(change for change in schedules if selection.includes_schedule(*change.target.rsplit(".", 1))),
    ]
