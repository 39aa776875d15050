"""Runs one query in several projects concurrently."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from data_ocean.config.environment import Environment
from data_ocean.config.pipelines import Pipeline
from data_ocean.errors import Diagnostic, OceanError, UnsupportedError, WarehouseError
from warehouse.interface import Parameter, Warehouse

Record = dict[str, Any]


class NotDeployedError(WarehouseError):
    """A project lacks a metadata table or view that the query reads."""


class PartialResult(NamedTuple):
    rows: list[Record]
    failures: dict[str, OceanError]  # By project.


def format_env_option(environment: Environment) -> str:
    """Return the suffix that makes a suggested command act on `environment`."""
    return "" if environment.name == "local" else f" --env {environment.name}"


def query_projects(
    warehouse: Warehouse,
    pipelines: Iterable[Pipeline],
    sql: str,
    parameters: Mapping[str, Parameter] | None = None,
) -> list[Record]:
    """Run `sql` once in each project of `pipelines`, and return all rows. Raises the first failure."""
    rows, failures = try_query_projects(warehouse, pipelines, sql, parameters)
    for error in failures.values():
        raise error
    return rows


def try_query_projects(
    warehouse: Warehouse,
    pipelines: Iterable[Pipeline],
    sql: str,
    parameters: Mapping[str, Parameter] | None = None,
) -> PartialResult:
    """Like `query_projects`, but return the failures together with the rows of the other projects."""
    projects = dict.fromkeys(pipeline.procedure.project for pipeline in pipelines)
    with ThreadPoolExecutor(len(projects) or 1) as pool:
        futures = {
            project: pool.submit(query_project, warehouse, project, sql, parameters or {})
            for project in projects
        }
    result = PartialResult([], {})
    for project, future in futures.items():
        try:
            result.rows.extend(future.result())
        except OceanError as error:
            result.failures[project] = error
    return result


def query_project(
    warehouse: Warehouse, project: str, sql: str, parameters: Mapping[str, Parameter]
) -> list[Record]:
    """Return the rows of `sql` in `project`. Raises NotDeployedError if an object is missing."""
    try:
        return warehouse.execute(sql, project, parameters).to_records()
    except OceanError as error:
        # BigQuery reports a missing object in a script as an invalid query, so only the text identifies it.
        if isinstance(error, UnsupportedError) or "not found" not in str(error).lower():
            raise
        message = f"{project} is not fully deployed ({error})."
        hint = f"Run `deploy apply{format_env_option(warehouse.environment)}`."
        raise NotDeployedError(Diagnostic(message, hint=hint)) from error
