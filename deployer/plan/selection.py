"""Resolves `--select` to the part of a project that a plan covers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from data_ocean.catalog import Catalog, QualifiedName
from data_ocean.config.feeds import Feed
from data_ocean.config.pipelines import Pipeline
from data_ocean.errors import UsageError
from deployer.project import COMMON, Project, ProjectObject
from deployer.project.model import collect_dependencies


@dataclass
class Selection:
    objects: set[ProjectObject] = field(default_factory=set)
    pipelines: set[str] = field(default_factory=set)  # Those whose schedules are compared.
    projects: set[str] = field(default_factory=set)  # Those whose unmanaged objects are all included.
    unmanaged: set[QualifiedName] = field(default_factory=set)  # Selected by name, and without a file.
    datasets: set[tuple[str, str]] = field(default_factory=set)  # Those whose grants are compared.
    unresolved: dict[str, UsageError] = field(default_factory=dict)  # Names that match no file.

    def includes_feed(self, feed: Feed, project: Project) -> bool:
        return project.relations.get(feed.table) in self.objects

    def includes_schedule(self, project_id: str, pipeline: str) -> bool:
        procedure = QualifiedName(project_id, "STG", pipeline)
        return project_id in self.projects or pipeline in self.pipelines or procedure in self.unmanaged

    def resolve_unmanaged(self, project: Project, catalogs: Iterable[Catalog]) -> None:
        """Match `unresolved` against the live objects. Raises UsageError for a name that is not live."""
        live_names = [name for catalog in catalogs for name in (*catalog.relations, *catalog.routines)]
        for text, error in self.unresolved.items():
            qualified = project.environment.parse_object_name(text) if text.count(".") > 1 else None
            matches = [
                name for name in live_names if name == qualified or text in (name.name, ".".join(name[1:]))
            ]
            if not matches:
                raise error
            self.unmanaged.update(matches)


def resolve_selection(project: Project, names: Sequence[str]) -> Selection:
    """Return what `names` select, with its dependencies. No names select everything."""
    projects = project.environment.projects
    if not names:
        return Selection(
            set(project.objects),
            set(project.pipelines),
            set(projects.values()),
            datasets=set(project.schemas),
        )
    selection = Selection()
    for name in names:
        if name in projects:
            _add_domain(selection, project, name)
        elif datasets := {
            key
            for key, schema in project.schemas.items()
            if name in (schema.file, f"{schema.domain}.{key[1]}")
        }:
            selection.datasets |= datasets
        else:
            _add_subjects(selection, project, name)
    selection.objects |= {member for member in project.objects if member.name[:2] in selection.datasets}
    selection.objects = _add_required_objects(project, selection.objects)
    return selection


def _add_domain(selection: Selection, project: Project, domain: str) -> None:
    selection.objects.update(candidate for candidate in project.objects if candidate.domain == domain)
    selection.datasets.update(key for key, schema in project.schemas.items() if schema.domain == domain)
    selection.pipelines.update(
        name for name, pipeline in project.pipelines.items() if pipeline.domain == domain
    )
    projects = project.environment.projects
    # An object without a file has no domain, so it is ambiguous where domains share a project.
    if list(projects.values()).count(projects[domain]) == 1:
        selection.projects.add(projects[domain])


def _add_subjects(selection: Selection, project: Project, name: str) -> None:
    from deployer.lineage.subjects import find_subjects

    try:
        subjects, column = find_subjects(project, name)
        if column:
            raise UsageError(f"--select takes objects, but {name} is a column. Remove .{column}.")
    except UsageError as error:
        selection.unresolved[name] = error
        return
    for subject in subjects:
        if isinstance(subject, ProjectObject):
            selection.objects.add(subject)
        else:
            selection.objects.update(_find_generated_objects(project, {subject.name}))
        if isinstance(subject, Pipeline):
            selection.pipelines.add(subject.name)


def _add_required_objects(project: Project, objects: set[ProjectObject]) -> set[ProjectObject]:
    """Return `objects` with their dependencies, and with the SQL generated from any of their tables.

    A feed's or pattern's procedures list its table's columns, so they must change together with the table.
    Generated SQL also needs all `common` objects of its project, some of which only the loaders use.
    """
    source_tables = project.source_tables
    common_objects = [member for member in project.objects if member.file.split("/")[2] == COMMON]
    while True:
        objects = collect_dependencies(objects)
        origins = {
            origin for origin, table in source_tables.items() if project.relations.get(table) in objects
        }
        project_ids = {member.name.project for member in objects if member.origin}
        required = _find_generated_objects(project, origins)
        required |= {member for member in common_objects if member.name.project in project_ids}
        if required <= objects:
            return objects
        objects |= required


def _find_generated_objects(project: Project, origins: set[str]) -> set[ProjectObject]:
    return {candidate for candidate in project.objects if candidate.origin in origins}
