"""Runs test cases on BigQuery, in temporary copies of the project's datasets."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from data_ocean.catalog import Catalog, QualifiedName, Table
from deployer.plan.executor import apply_project
from deployer.project import Project
from warehouse.interface import Bucket, Parameter, Result, StoredObject, Warehouse


class ScratchWarehouse(Warehouse):
    """A proxy that redirects each dataset of `project` to DATASET_test_ID. Closing it drops those.

    A declared dataset of another project is redirected to PROJECT_DATASET_test_ID in the first domain's.
    """

    def __init__(self, delegate: Warehouse, project: Project) -> None:
        self.environment, self._delegate, self._project = delegate.environment, delegate, project
        self._run_id = secrets.token_hex(4)
        self._suffix = f"_test_{self._run_id}"
        datasets = {obj.name[:2] for obj in project.objects} | project.schemas.keys()
        own_projects = list(self.environment.projects.values())
        self._temporary_datasets = {
            (project_id, dataset): (project_id, dataset + self._suffix)
            if project_id in own_projects
            else (own_projects[0], re.sub(r"\W", "_", f"{project_id}_{dataset}") + self._suffix)
            for project_id, dataset in sorted(datasets)
        }
        dataset_names = "|".join(re.escape(dataset) for _, dataset in datasets)
        project_ids = "|".join(map(re.escape, {*own_projects, *(project_id for project_id, _ in datasets)}))
        # A dataset name before a dot or a backtick, unless it is qualified by an unknown project.
        self._dataset_reference = re.compile(
            rf"(?:(?<![\w-])({project_ids})(`?\.`?)|(?<![\w.])(?<!\.`))({dataset_names})(?=[.`])"
        )
        self._own_dataset_names = {dataset for project_id, dataset in datasets if project_id in own_projects}
        self._is_deployed = False

    def execute(self, sql: str, project: str, parameters: Mapping[str, Parameter]) -> Result:
        self._delegate.observer = self.observer
        if project not in self.environment.projects.values():
            project = self.environment.get_project(None)
        return self._delegate.execute(
            self._dataset_reference.sub(self._redirect_reference, sql), project, parameters
        )

    def _redirect_reference(self, match: re.Match[str]) -> str:
        project_id, separator, dataset = match.groups()
        if temporary := self._temporary_datasets.get((project_id, dataset)):
            return str(separator.join(temporary))
        is_own_project = not project_id or project_id in self.environment.projects.values()
        return match[0] + self._suffix * (is_own_project and dataset in self._own_dataset_names)

    def read_catalog(self, project: str) -> Catalog:
        return Catalog()  # Only the apply that creates the temporary datasets reads the catalog.

    def read_table(self, name: QualifiedName) -> Table | None:
        return self._delegate.read_table(self._redirect_name(name))

    def set_clustering(self, name: QualifiedName, columns: Sequence[str]) -> None:
        self._delegate.set_clustering(self._redirect_name(name), columns)

    def get_bucket(self, domain: str) -> Bucket:
        return _PrefixedBucket(self._delegate.get_bucket(domain), f"tests/{self._run_id}/")

    @contextmanager
    def isolate_case(self, drop_afterwards: bool) -> Iterator[None]:
        """Deploy the temporary datasets, or empty them. Pass `drop_afterwards` for a case that runs DDL."""
        if self._is_deployed:
            self._reset_tables()
        else:
            # A local plan has no scheduled queries or grants.
            apply_project(replace(self._project, environment=replace(self.environment, is_local=True)), self)
            self._is_deployed = True
        yield
        if drop_afterwards:
            self.close()

    def close(self) -> None:
        self._is_deployed, self._delegate.observer = False, None
        for project, dataset in self._temporary_datasets.values():
            self._delegate.execute(f"DROP SCHEMA IF EXISTS `{project}.{dataset}` CASCADE", project, {})

    def _reset_tables(self) -> None:
        # A lock table is created with its only row, which no case depends on, so it is left as it is.
        all_tables = [
            name
            for name, table in self._project.tables.items()
            if table.queryable_columns and not self._project.relations[name].create.body
        ]
        for project in {name.project for name in all_tables}:
            tables = [name for name in all_tables if name.project == project]
            probes = (f"(SELECT {index} FROM {name.sql} LIMIT 1)" for index, name in enumerate(tables))
            if non_empty := self.execute(" UNION ALL ".join(probes), project, {}).rows:
                self.execute(
                    ";\n".join(_build_reset_statement(tables[index]) for (index,) in non_empty), project, {}
                )

    def _redirect_name(self, name: QualifiedName) -> QualifiedName:
        return QualifiedName(*self._temporary_datasets.get(name[:2], name[:2]), name.name)


def _build_reset_statement(table: QualifiedName) -> str:
    if (table.dataset, table.name) == ("STG", "incremental_loading"):  # An apply inserts its rows.
        return f"UPDATE {table.sql} SET meta_last_process_date = NULL, meta_batch_id = NULL WHERE TRUE"
    return f"TRUNCATE TABLE {table.sql}"


class _PrefixedBucket(Bucket):
    """A view of the objects of `delegate` whose names start with `prefix`."""

    def __init__(self, delegate: Bucket, prefix: str) -> None:
        self.name, self._delegate, self._prefix = delegate.name, delegate, prefix

    def get_uri(self, name: str) -> str:
        return self._delegate.get_uri(self._prefix + name)

    def exists(self) -> bool:
        return self._delegate.exists()

    def create(self) -> None:
        self._delegate.create()

    def list(self, prefix: str) -> Sequence[StoredObject]:
        objects = self._delegate.list(self._prefix + prefix)
        return [stored._replace(name=stored.name.removeprefix(self._prefix)) for stored in objects]

    def list_prefixes(self, prefix: str) -> Sequence[str]:
        return [
            name.removeprefix(self._prefix) for name in self._delegate.list_prefixes(self._prefix + prefix)
        ]

    def put(self, name: str, content: bytes | Path, *, replace: bool = False) -> None:
        self._delegate.put(self._prefix + name, content, replace=replace)

    def download(self, stored: StoredObject, target: Path) -> None:
        self._delegate.download(stored._replace(name=self._prefix + stored.name), target)

    def move(self, stored: StoredObject, new_name: str) -> bool:
        return self._delegate.move(stored._replace(name=self._prefix + stored.name), self._prefix + new_name)
