"""Builds the steps of a change: callables that send SQL to the warehouse."""

from functools import partial

from data_ocean.errors import Diagnostic, Location, SqlError, UnsupportedError, WarehouseError
from deployer.change import Step
from deployer.project import ProjectObject
from deployer.project.layout import DECLARATIONS
from warehouse.interface import Warehouse


def build_sql_step(warehouse: Warehouse, project: str, sql: str) -> Step:
    """Return a step that executes `sql` as a job of `project`."""
    return partial(warehouse.execute, sql, project, {})


def build_create_step(warehouse: Warehouse, desired: ProjectObject) -> Step:
    """Return a step that executes the CREATE statement of `desired`. Its errors are located in the file."""

    def create_object() -> None:
        try:
            warehouse.execute(desired.build_create_statement(), desired.name.project, {})
        except SqlError as error:
            hint = _suggest_declaration(desired, error) if warehouse.environment.is_local else ""
            raise WarehouseError(
                desired.build_diagnostic(error.line, error.column, error.message, hint)
            ) from error
        except UnsupportedError as error:
            raise UnsupportedError(Diagnostic(str(error), Location(desired.file))) from error
        except WarehouseError as error:
            location = Location(desired.file)
            raise WarehouseError(*(item._replace(location=location) for item in error.diagnostics)) from error

    return create_object


def _suggest_declaration(desired: ProjectObject, error: SqlError) -> str:
    """Return a hint if the embedded engine's `error` is a missing table that has no file, or else ""."""
    from warehouse.embedded.errors import NotFoundError, ScriptError

    names = sorted(desired.list_undefined_relations(), key=desired.references.__getitem__)
    if not (names and isinstance(error, ScriptError) and isinstance(error.cause, NotFoundError)):
        return ""
    domains = {project_id: domain for domain, project_id in desired.project.environment.projects.items()}
    project_id, dataset, name = names[0]
    file = f"sql/{DECLARATIONS}/{domains.get(project_id, project_id)}/{dataset}/{name}.sql"
    return f"(If {dataset}.{name} is not yours, declare it in {file}.)"
