"""Reports the live objects that have no file and, with `--prune`, drops those that hold no data."""

from collections.abc import Iterable, Iterator, Mapping

from data_ocean.catalog import Catalog, Definition, QualifiedName, Routine, Table, View, get_ddl_kind
from data_ocean.googlesql.types import STRING
from deployer.change import Action, Change
from deployer.plan.resolvers.steps import build_sql_step
from deployer.plan.selection import Selection
from deployer.project import Project, ProjectObject
from deployer.project.references import find_references
from warehouse.interface import Warehouse


def compare_unmanaged(
    project: Project, warehouse: Warehouse, catalogs: Mapping[str, Catalog], selection: Selection, prune: bool
) -> Iterator[Change]:
    """Yield a DROP or UNMANAGED change for each selected live object that has no file."""
    live = [
        definition
        for catalog in catalogs.values()
        for namespace in (catalog.relations, catalog.routines)
        for _, definition in sorted(namespace.items())
    ]
    unmanaged = [
        definition
        for definition in live
        if not _find_file(project, definition)
        and (definition.name.project in selection.projects or definition.name in selection.unmanaged)
    ]
    blockers = _find_prune_blockers(project, catalogs, selection, live, unmanaged) if prune else {}
    for definition in unmanaged:
        kind, name = get_ddl_kind(definition).lower(), definition.name
        if prune and name not in blockers:
            drop = build_sql_step(warehouse, name.project, f"DROP {kind.upper()} IF EXISTS {name.sql}")
            yield Change(Action.DROP, kind, str(name), steps=[drop])
        else:
            yield Change(
                Action.UNMANAGED, kind, str(name), [f"not pruned: {blockers[name]}"] if prune else []
            )


def _find_file(project: Project, definition: Definition) -> ProjectObject | None:
    return (project.routines if isinstance(definition, Routine) else project.relations).get(definition.name)


def _find_prune_blockers(
    project: Project,
    catalogs: Mapping[str, Catalog],
    selection: Selection,
    live: list[Definition],
    unmanaged: list[Definition],
) -> dict[QualifiedName, str]:
    """Return, for each object of `unmanaged` that must not be dropped, the reason."""
    managed_datasets = {
        project_object.name[:2] for project_object in project.objects if not project_object.is_declaration
    }
    blockers = {}
    for definition in unmanaged:
        name = definition.name
        if kind := catalogs[name.project].unsupported_kinds.get(name):
            blockers[name] = f"no file can define this {kind.lower()}"
        elif (
            get_ddl_kind(definition) in ("MATERIALIZED VIEW", "EXTERNAL TABLE")
            and name not in selection.unmanaged
        ):
            blockers[name] = f"name this {get_ddl_kind(definition).lower()} with --select to drop it"
        elif (
            get_ddl_kind(definition) == "TABLE"
            and isinstance(definition, Table)
            and not _is_staging_or_lock_table(definition)
        ):
            blockers[name] = "a table may hold data"
        elif name[:2] not in managed_datasets and name not in selection.unmanaged:
            blockers[name] = "its dataset has no files. Name it with --select to drop it"
    candidates = {definition.name for definition in unmanaged} - blockers.keys()

    # Keep whatever is referenced by a file, or by a live definition that remains after the apply.
    references: dict[QualifiedName, set[QualifiedName]] = {}
    for project_object in project.objects:
        references.setdefault(project_object.name, set()).update(project_object.references)
    for definition in live:
        if _find_file(project, definition) not in selection.objects:
            references.setdefault(definition.name, set()).update(_find_live_references(definition))
    stack = sorted(references.keys() - candidates)
    while stack:
        dependent = stack.pop()
        for name in sorted(references[dependent] & candidates):
            blockers[name] = f"{dependent} references it"
            candidates.remove(name)
            stack.append(name)
    return blockers


def _find_live_references(definition: Definition) -> Iterable[QualifiedName]:
    if isinstance(definition, Table) or (isinstance(definition, Routine) and definition.language != "SQL"):
        return ()
    body = definition.query if isinstance(definition, View) else definition.body
    return (reference.name for reference in find_references(body, definition.name.project))


def _is_staging_or_lock_table(table: Table) -> bool:
    """Recognize a generated table by its columns. A staging table only holds a copy of bucket files."""
    names = [column.name for column in table.columns]
    if table.name.dataset != "STG" or any(column.type != STRING for column in table.columns):
        return False
    is_lock = table.name.name.startswith("lock_") and names == ["meta_run_id"]
    return is_lock or (names[:2] == ["meta_batch_id", "meta_source_line"] and "meta_fault" in names)
