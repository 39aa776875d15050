"""Validates one parsed object against its path and the objects that were read before it."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from data_ocean.catalog import Column, Table, get_ddl_kind
from data_ocean.errors import Diagnostic
from data_ocean.googlesql.token_stream import TokenStream
from deployer.project.layout import COMMON, DIRECTORY_BY_KIND, get_declared_project, get_object_path
from deployer.project.model import Project, ProjectObject


def validate_object(project_object: ProjectObject, duplicate: ProjectObject | None) -> Diagnostic | None:
    """Return the first error in `project_object`. `duplicate` is an earlier object with the same name."""
    validate_path = _validate_declaration if project_object.is_declaration else _validate_path
    error = _validate_columns(project_object) or validate_path(project_object)
    if duplicate and not error:
        message = f"{project_object.name} is also defined by {duplicate.file}."
        error = Diagnostic(message, hint="Remove one of the two definitions.")
    if not error:
        return None
    offset = TokenStream(project_object.sql).token.start
    return project_object.build_diagnostic_at(offset, error.message, error.hint)


def _validate_columns(project_object: ProjectObject) -> Diagnostic | None:
    table = project_object.definition
    if not isinstance(table, Table):
        return None
    if not (table.columns or table.external):
        hint = "Add a column list, so that `deploy plan` can compare it with the live table."
        return Diagnostic(f"Table {table.name.dataset}.{table.name.name} declares no columns.", hint=hint)
    if columns := _find_circular_renames(table.columns):
        return Diagnostic(
            f"Circular `renamed from` between columns {' and '.join(columns)}.",
            hint="Rename one to a temporary name and apply, then rename it again.",
        )
    return None


def _find_circular_renames(columns: Sequence[Column]) -> list[str]:
    """Return the names of the columns or nested fields whose `renamed from` comments form a cycle."""
    renames = {column.name.lower(): column.renamed_from.lower() for column in columns if column.renamed_from}
    while acyclic := [new for new, old in renames.items() if old not in renames or old == new]:
        renames = {new: old for new, old in renames.items() if new not in acyclic}
    nested = (name for column in columns if column.fields for name in _find_circular_renames(column.fields))
    return list(dict.fromkeys([*renames, *nested]))


def validate_policies(project: Project) -> Iterator[Diagnostic]:
    """Yield an error for each row access policy whose table is not defined by a hand-written file."""
    for schema in project.schemas.values():
        for create in schema.policies:
            name, table = create.policy.table, project.relations.get(create.policy.table)
            if not table or table.kind != "table" or table.origin or table.is_declaration:
                message = f"A row access policy needs a hand-written file for its table, {name.name}."
                hint = f"Add sql/tables/{schema.domain}/{name.dataset}/{name.name}.sql."
                yield schema.build_diagnostic_at(create.predicate.offset, message, hint)


def _validate_declaration(declaration: ProjectObject) -> Diagnostic | None:
    path, environment = PurePosixPath(declaration.file), declaration.project.environment
    if get_ddl_kind(declaration.definition) != "TABLE" or declaration.create.body:
        hint = "Write CREATE TABLE with the column list, for a view too, and no query."
        return Diagnostic("Invalid declaration.", hint=hint)
    directory, dataset = path.parts[2:4]
    if declaration.name != (get_declared_project(directory, environment), dataset, path.stem):
        project = f"${{{directory}}}" if directory in environment.projects else directory
        message = f"The name {str(declaration.name).lstrip('.')} does not match the path."
        return Diagnostic(message, hint=f"Write `{project}.{dataset}.{path.stem}`, or move the file.")
    return None


def _validate_path(project_object: ProjectObject) -> Diagnostic | None:
    _, directory, domain, dataset, file_name = project_object.file.split("/")
    name, stem = project_object.name, file_name.rpartition(".")[0]
    if name != (project_object.project.environment.projects[project_object.domain], dataset, stem):
        expected = f"${{{'project' if domain == COMMON else domain}}}.{dataset}.{stem}"
        message = f"The name {str(name).lstrip('.')} does not match the path."
        return Diagnostic(message, hint=f"Write `{expected}`, or move the file.")
    if directory != DIRECTORY_BY_KIND[project_object.kind]:
        hint = f"Move the file to {get_object_path(project_object.definition, domain)}."
        return Diagnostic(f"This is a {project_object.kind}.", hint=hint)
    return None
