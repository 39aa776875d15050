"""Plans authorized datasets and routines, so that querying a view needs no permission on its sources."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from google.api_core.exceptions import NotFound, PreconditionFailed
from google.cloud.bigquery import Client, DatasetReference

from data_ocean.catalog import QualifiedName
from deployer.change import Action, Change
from deployer.project import Project, ProjectObject
from warehouse.bigquery.backend import BigQueryWarehouse
from warehouse.bigquery.errors import REQUEST_TIMEOUT_SECONDS, RETRY, is_transient, translate_api_errors


class AuthorizedResource(NamedTuple):
    """An authorized dataset (all of its views), or an authorized routine if `routine` is set."""

    project: str
    dataset: str
    routine: str = ""

    def __str__(self) -> str:
        return (
            f"the function {'.'.join(self)}"
            if self.routine
            else f"the views of {self.project}.{self.dataset}"
        )

    def to_access_entry(self) -> dict[str, Any]:
        dataset = {"projectId": self.project, "datasetId": self.dataset}
        if self.routine:
            return {"routine": {**dataset, "routineId": self.routine}}
        return {"dataset": {"dataset": dataset, "targetTypes": ["VIEWS"]}}


def compare_access(
    project: Project, warehouse: BigQueryWarehouse, replaced: Collection[QualifiedName] = ()
) -> list[Change]:
    """Return the access changes that `project.objects` need.

    `replaced` names the routines that this apply replaces, which revokes their authorization.
    """
    required, client = find_required_authorizations(project), warehouse.client
    managed_projects = set(project.environment.projects.values())
    managed_datasets = {
        project_object.name[:2] for project_object in project.objects if not project_object.is_declaration
    }

    def compare_dataset(source: tuple[str, str]) -> Iterator[Change]:
        target, desired = ".".join(source), required.get(source, set())
        if source[0] not in managed_projects:
            details = [
                f"Unmanaged project. Its owner can authorize {resource}." for resource in sorted(desired)
            ]
            yield Change(Action.NOTE, "access to", target, details)
            return
        with translate_api_errors(f"read who has access to {target}"):
            try:
                live = _parse_authorizations(RETRY(_send_dataset_request)(client, "GET", source))
            except NotFound:
                live = set()
        revoked = {resource for resource in desired if QualifiedName(*resource) in replaced}
        if missing := sorted((desired - live) | revoked):
            step = partial(_add_authorizations, client, source, missing)
            yield Change(Action.UPDATE, "access to", target, [f"+ {added}" for added in missing], [step])
        # An entry does not record its creator, and an unmanaged view may rely on it, so none is removed.
        if unused := sorted(resource for resource in live - desired if resource[:2] in managed_datasets):
            details = [f"No file needs it for {resource}." for resource in unused]
            yield Change(Action.UNMANAGED, "access to", target, details)

    with ThreadPoolExecutor(8) as pool:
        results = pool.map(
            lambda source: list(compare_dataset(source)), sorted({*managed_datasets, *required})
        )
        return [change for changes in results for change in changes]


def find_required_authorizations(project: Project) -> dict[tuple[str, str], set[AuthorizedResource]]:
    """Map each (project, dataset) to the views and functions of other datasets that read it."""
    required = defaultdict(set)
    for reader in project.objects:
        if reader.kind == "view":
            resource, names = AuthorizedResource(*reader.name[:2]), _find_transitive_references(reader)
        elif reader.kind.endswith("function"):
            resource, names = AuthorizedResource(*reader.name), reader.references.keys() - project.routines
        else:
            continue
        for name in names:
            if name[:2] != reader.name[:2] and "INFORMATION_SCHEMA" not in str(name).upper():
                required[name[:2]].add(resource)
    return required


def _find_transitive_references(reader: ProjectObject) -> set[QualifiedName]:
    """Return the names that `reader` references, directly or through functions."""
    functions = (dependency for dependency in reader.dependencies if dependency.kind.endswith("function"))
    return set(reader.references).union(*map(_find_transitive_references, functions))


def _parse_authorizations(dataset: dict[str, Any]) -> set[AuthorizedResource]:
    references = (
        entry.get("routine") or entry.get("dataset", {}).get("dataset") for entry in dataset.get("access", ())
    )
    return {
        AuthorizedResource(reference["projectId"], reference["datasetId"], reference.get("routineId", ""))
        for reference in filter(None, references)
    }


def _add_authorizations(client: Client, source: tuple[str, str], resources: list[AuthorizedResource]) -> None:
    """Append missing entries. A PATCH replaces the list, so each attempt rereads it and sends its etag."""

    def add_missing_entries() -> None:
        dataset = _send_dataset_request(client, "GET", source)
        live = _parse_authorizations(dataset)
        if missing := [resource.to_access_entry() for resource in resources if resource not in live]:
            access = [*dataset.get("access", ()), *missing]
            _send_dataset_request(
                client, "PATCH", source, data={"access": access}, headers={"If-Match": dataset["etag"]}
            )

    retry = RETRY.with_predicate(lambda error: isinstance(error, PreconditionFailed) or is_transient(error))
    with translate_api_errors(f"change who has access to {'.'.join(source)}"):
        retry(add_missing_entries)()


def _send_dataset_request(
    client: Client, method: str, source: tuple[str, str], **options: Any
) -> dict[str, Any]:
    """Send a request with accessPolicyVersion=3, which conditional entries need and the client cannot set."""
    path, version = DatasetReference(*source).path, {"accessPolicyVersion": 3}
    return dict(
        client._connection.api_request(method, path, version, timeout=REQUEST_TIMEOUT_SECONDS, **options)
    )
