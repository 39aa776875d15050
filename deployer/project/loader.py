"""Reads `config/` and `sql/` into a `Project`, and collects the errors of all files in one pass."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from data_ocean.catalog import Routine
from data_ocean.config.environment import ENVIRONMENTS_FILE, Environment
from data_ocean.config.feeds import load_feed
from data_ocean.config.pipelines import load_pipelines
from data_ocean.errors import ConfigError, Diagnostic, Location, SqlError, format_suggestion
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.token_stream import TokenStream
from deployer.codegen.files import is_generated_file
from deployer.project.generation import generate_project_files
from deployer.project.layout import COMMON, DECLARATIONS, DIRECTORY_BY_KIND, SCHEMAS, get_declared_project
from deployer.project.model import Project, ProjectObject
from deployer.project.parse_cache import ParseCache, parse_definition
from deployer.project.schemas import parse_schema_file
from deployer.project.sql_file import SqlFile
from deployer.project.validation import validate_object, validate_policies


def load_project(environment: Environment) -> Project:
    """Return the project. Raises one ConfigError with all diagnostics if any file is invalid."""
    project = read_project(environment)
    if project.diagnostics:
        raise ConfigError(*project.diagnostics)
    return project


def read_project(environment: Environment, *, render_all: bool = False) -> Project:
    """Return the valid part of the project. The errors of the other files are in `diagnostics`.

    Generated files have their up-to-date text, whatever is on disk. `render_all` renders even those whose
    header shows that their inputs are unchanged.
    """
    project = Project(environment)
    _read_config(project)
    is_config_valid = not project.diagnostics
    cache, on_disk = ParseCache(environment), _read_sql_files(project)
    _add_files(
        project, {file: text for file, text in on_disk.items() if not is_generated_file(file, text)}, cache
    )
    if is_config_valid:
        with _collect_diagnostics(project):
            project.generated = generate_project_files(project, on_disk, render_all=render_all)
    _add_files(project, project.generated.texts, cache)
    project.diagnostics += project.generated.build_edit_errors()
    for project_object in (*project.relations.values(), *project.routines.values()):
        project_object.origin = project.generated.origins.get(project_object.file)
    _add_declarations_and_schemas(project, cache)
    cache.save()
    project.objects, cycle_errors = sort_topologically(
        [*project.relations.values(), *project.routines.values()]
    )
    project.diagnostics += cycle_errors
    project.diagnostics = sorted(set(project.diagnostics), key=lambda error: (error.location, error.message))
    return project


def replace_file(project: Project, file: str, text: str) -> tuple[list[ProjectObject], list[Diagnostic]]:
    """Replace the objects of `file` with those of `text`, an editor's buffer. Return them and its errors.

    If `text` does not parse, the old objects stay. `project.objects` and `project.diagnostics` never change.
    """
    environment, parsed = project.environment, Project(project.environment, project.feeds, project.pipelines)
    if file.startswith(f"sql/{DECLARATIONS}/") and file.count("/") == 4:
        with _collect_diagnostics(parsed):
            _add_object(parsed, _render_file(environment, file, text), None)
    else:
        _add_files(parsed, {file: text}, None)
    objects = [*parsed.relations.values(), *parsed.routines.values()]
    namespaces = (project.relations, parsed.relations), (project.routines, parsed.routines)
    changed_names = {
        name for namespace, _ in namespaces for name, old in namespace.items() if old.file == file
    }
    changed_names.update(parsed.relations, parsed.routines)
    for namespace, added in namespaces if objects else ():
        for name, project_object in list(namespace.items()):
            project_object.invalidate_references(changed_names)
            if project_object.file == file:
                del namespace[name]
        for name, project_object in added.items():
            project_object.project, project_object.origin = project, project.generated.origins.get(file)
            namespace.setdefault(name, project_object)
    return objects, list(dict.fromkeys(parsed.diagnostics))


@contextmanager
def _collect_diagnostics(project: Project) -> Iterator[None]:
    """Add a ConfigError's diagnostics to `project`, each with a location, instead of raising it."""
    try:
        yield
    except ConfigError as error:
        for diagnostic in error.diagnostics:
            project.diagnostics.append(
                diagnostic._replace(location=diagnostic.location or Location("config", 1, 1))
            )


def _read_config(project: Project) -> None:
    environment = project.environment
    for path in sorted((environment.root / "config/feeds").glob("[!.]*.toml")):
        with _collect_diagnostics(project):
            project.feeds[path.stem] = load_feed(path.stem, environment)
    if not project.diagnostics:  # Otherwise the pipelines would report each invalid feed again, as missing.
        with _collect_diagnostics(project):
            project.pipelines = load_pipelines(environment, project.feeds)


def _read_sql_files(project: Project) -> dict[str, str]:
    """Return the text of every SQL file by its path relative to the project root."""
    root, texts = project.environment.root, {}
    for path in sorted((root / "sql").rglob("[!.]*.[sS][qQ][lL]"), key=str):
        file = "/".join(path.parts[len(root.parts) :])
        if file.split("/")[1] in (DECLARATIONS, SCHEMAS):
            continue
        with _collect_diagnostics(project):
            texts[file] = _read_text(path, file)
    return texts


def _add_files(project: Project, texts: Mapping[str, str], cache: ParseCache | None) -> None:
    environment = project.environment
    common_domains = _list_common_domains(project)
    for file, text in texts.items():
        with _collect_diagnostics(project):
            file_domain = _parse_domain(file, environment)
            for domain in common_domains if file_domain == COMMON else [file_domain]:
                sql = environment.render(text, {"project": environment.projects[domain]}, file)
                _add_object(project, SqlFile(file, domain, sql, text, None), cache)


def _list_common_domains(project: Project) -> list[str]:
    """Return one domain for each Google Cloud project that has feeds or pipelines."""
    active = {feed.domain for feed in project.feeds.values()}
    active |= {pipeline.domain for pipeline in project.pipelines.values()}
    projects = project.environment.projects
    return list({projects[domain]: domain for domain in projects if domain in active}.values())


def _parse_domain(file: str, environment: Environment) -> str:
    """Return the domain in the path `file`. Raises ConfigError if the path does not follow the layout."""
    parts, location = file.split("/"), Location(file, 1, 1)
    if len(parts) != 5 or parts[1] not in DIRECTORY_BY_KIND.values():
        hint = "Move the file to sql/{tables,views,procedures,functions}/DOMAIN/DATASET/NAME.sql."
        raise ConfigError(Diagnostic("Invalid path for a SQL file.", location, hint))
    domain = parts[2]
    if domain != COMMON and domain not in environment.projects:
        hint = format_suggestion(domain, environment.projects) or "Add it under [domains]."
        raise ConfigError(Diagnostic(f"{ENVIRONMENTS_FILE} has no domain {domain}.", location, hint))
    return domain


def _add_declarations_and_schemas(project: Project, cache: ParseCache) -> None:
    environment = project.environment
    for directory, layout in (DECLARATIONS, "PROJECT/DATASET/NAME.sql"), (SCHEMAS, "DOMAIN/DATASET.sql"):
        for path in sorted((environment.root / "sql" / directory).rglob("[!.]*.[sS][qQ][lL]")):
            file = path.relative_to(environment.root).as_posix()
            domain = file.split("/")[2]
            with _collect_diagnostics(project):
                is_unknown_domain = directory == SCHEMAS and domain not in environment.projects
                if file.count("/") != layout.count("/") + 2 or is_unknown_domain:
                    hint = f"Move the file to sql/{directory}/{layout}."
                    raise ConfigError(Diagnostic("Invalid path for a SQL file.", Location(file, 1, 1), hint))
                source = _render_file(environment, file, _read_text(path, file))
                if directory == DECLARATIONS:
                    _add_object(project, source, cache)
                else:
                    _add_schema(project, source)
    project.diagnostics += validate_policies(project)


def _render_file(environment: Environment, file: str, text: str) -> SqlFile:
    """Render a declaration or schema file, whose third path segment is a domain or a project id."""
    domain = file.split("/")[2]
    sql = environment.render(text, {"project": get_declared_project(domain, environment)}, file)
    return SqlFile(file, domain, sql, text, None)


def _add_schema(project: Project, source: SqlFile) -> None:
    environment = project.environment
    schema = parse_schema_file(source, environment.projects[source.domain], environment.location)
    if (first := project.schemas.setdefault(schema.dataset, schema)) is not schema:
        message = f"{'.'.join(schema.dataset)} is also defined by {first.file}."
        raise ConfigError(Diagnostic(message, Location(source.file, 1, 1), "Remove one of the two files."))


def _read_text(path: Path, file: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        message = f"The file is not valid UTF-8 ({error})."
        raise ConfigError(Diagnostic(message, Location(file, 1, 1), "Save it as UTF-8.")) from None


def _add_object(project: Project, source: SqlFile, cache: ParseCache | None) -> None:
    parse = cache.parse if cache else parse_definition
    try:
        create, references = parse(source.sql, get_declared_project(source.domain, project.environment))
        if not isinstance(create, Create) or create.temporary:
            raise TokenStream(source.sql).make_error(
                "A file holds one CREATE TABLE, VIEW, FUNCTION or PROCEDURE."
            )
    except SqlError as error:
        project.diagnostics.append(source.build_diagnostic(error.line, error.column, error.message))
        return
    project_object = ProjectObject(
        source.file, source.domain, source.sql, source.text, source.origin, create, project, references
    )
    namespace = project.routines if isinstance(create.definition, Routine) else project.relations
    if diagnostic := validate_object(project_object, namespace.get(project_object.name)):
        project.diagnostics.append(diagnostic)
    if project_object.name.dataset:
        namespace.setdefault(project_object.name, project_object)


def sort_topologically(objects: Iterable[ProjectObject]) -> tuple[list[ProjectObject], list[Diagnostic]]:
    """Return `objects`, dependencies first, and an error for each cycle, which is broken at one edge."""
    graph = {node: node.dependencies for node in objects}
    errors: list[Diagnostic] = []
    while True:
        try:
            return list(TopologicalSorter(graph).static_order()), errors
        except CycleError as error:
            cycle: list[ProjectObject] = error.args[1][::-1]
            first, second = cycle[:2]
            names = " > ".join(f"{node.name.dataset}.{node.name.name}" for node in cycle)
            message, hint = f"Dependency cycle: {names}.", "Remove one of the references."
            errors.append(first.build_diagnostic_at(first.references[second.name], message, hint))
            graph[first] = [node for node in graph[first] if node is not second]
