"""Passes a project's configuration and hand-written objects to the code generator."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from data_ocean.cache import FileCache, get_cache_directory, hash_source_files
from data_ocean.catalog import QualifiedName, Routine, Table
from data_ocean.config.jobs import Job
from data_ocean.config.pipelines import SCHEDULES_FILE
from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import ConfigError, Diagnostic, OceanError, SqlError, format_suggestion
from deployer.codegen.files import GeneratedFiles, generate_files
from deployer.codegen.specs import GeneratorInput, Transformation, list_file_specs
from deployer.codegen.validation import find_job_error, validate_feed
from deployer.project.model import Project, ProjectObject


def generate_project_files(
    project: Project, on_disk: Mapping[str, str], *, render_all: bool
) -> GeneratedFiles:
    """Return the generated files of `project`, which so far holds only its hand-written objects.

    Raises ConfigError if a feed or a job disagrees with its tables.
    """
    root, tables = project.environment.root, project.tables
    errors: list[Diagnostic] = []
    for feed in project.feeds.values():
        errors += validate_feed(root, feed, tables.get(feed.table))
        if feed.table not in tables:
            project.missing_tables[errors[-1]] = feed.table
    if errors:
        raise ConfigError(*errors)
    transformations = {}
    for job in (job for pipeline in project.pipelines.values() for job in pipeline.jobs):
        transformations[job.name] = _describe_transformation(project, job)
        written_tables = (table for _, table in transformations[job.name].tables)
        if error := find_job_error(job, written_tables, project.feeds, tables) or _find_missing_view(
            project, job
        ):
            location = locate_setting(root, SCHEDULES_FILE, job.name)
            errors.append(Diagnostic(f"{job.name} {error.message}", location, error.hint))
            if job.pattern and job.pattern.table not in tables:
                project.missing_tables[errors[-1]] = job.pattern.table
    if errors:
        raise ConfigError(*errors)
    source = GeneratorInput(
        project.environment.projects, project.feeds, project.pipelines, tables, transformations
    )
    specs = list_file_specs(source) if project.pipelines else ()
    include_common = bool(project.pipelines) or "sql/tables/common/STG/batches.sql" in on_disk
    return generate_files(specs, on_disk, include_common=include_common, render_all=render_all)


def update_generated_files(project: Project) -> int:
    """Write the stale generated files of `project`, delete the obsolete ones, and return how many there were.

    Raises OceanError instead in a protected environment, which deploys only what is committed.
    """
    paths = sorted([*project.generated.stale, *project.generated.obsolete])
    if paths and project.environment.is_protected:
        message = (
            f"{project.environment.name} is protected, and generated files such as {paths[0]} are stale."
        )
        raise OceanError(Diagnostic(message, hint="Run `deploy generate`, and commit the result."))
    project.generated.write(project.environment.root)
    return len(paths)


def _find_missing_view(project: Project, job: Job) -> Diagnostic | None:
    for view, _ in job.assertions:
        if view not in project.relations:
            names = (f"{name.dataset}.{name.name}" for name in project.relations)
            hint = format_suggestion(f"{view.dataset}.{view.name}", names)
            file = f"sql/views/{job.domain}/{view.dataset}/{view.name}.sql"
            return Diagnostic(
                f"has the assertion {view.dataset}.{view.name}, which has no file.",
                hint=hint or f"Write {file}.",
            )
    return None


def _describe_transformation(project: Project, job: Job) -> Transformation:
    procedure = project.routines.get(job.procedure)
    names = [job.pattern.table] if job.pattern else []
    if procedure and job.reads:
        names += _find_written_tables(procedure, set())
    relations = (project.relations[name] for name in dict.fromkeys(names) if name in project.relations)
    tables = tuple(
        (relation.domain, relation.definition)
        for relation in relations
        if isinstance(relation.definition, Table) and relation.name.dataset not in ("STG", "ODS")
    )
    has_no_arguments = (
        procedure and isinstance(procedure.definition, Routine) and not procedure.definition.arguments
    )
    return Transformation(not has_no_arguments, tables)


def _find_written_tables(procedure: ProjectObject, visited: set[ProjectObject]) -> Iterator[QualifiedName]:
    """Yield the tables that `procedure` and the hand-written procedures that it calls modify."""
    if procedure in visited or procedure.kind != "procedure":
        return
    visited.add(procedure)
    cache = FileCache(get_cache_directory("targets"), hash_source_files("deployer/project/statements.py"))
    key = f"{procedure.name} {procedure.sql}"
    if (targets := cache.get(key)) is None:
        from deployer.project.statements import list_written_tables

        targets = []
        with suppress(SqlError):  # `deploy check` and the warehouse report a syntax error.
            targets = list_written_tables(procedure)
        cache.put(key, targets)
    yield from targets
    for name in procedure.list_called_routines():
        if name in procedure.project.routines:
            yield from _find_written_tables(procedure.project.routines[name], visited)
