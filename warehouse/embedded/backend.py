"""The embedded back end of the warehouse interface."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from data_ocean.access import Dataset, RowAccessPolicy
from data_ocean.catalog import Catalog, Column, ForeignKey, QualifiedName, Routine, SkippedObject, Table
from data_ocean.config.environment import Environment
from data_ocean.errors import WarehouseError
from data_ocean.googlesql.schema import validate_table
from warehouse.embedded.access import decode_dataset, decode_policies
from warehouse.embedded.bucket import DirectoryBucket
from warehouse.embedded.database import DATABASE_FILE_NAME, get_database
from warehouse.embedded.entries import (
    SKIPPED_NAMESPACES,
    CatalogEntry,
    CatalogKey,
    Namespace,
    build_entry,
    build_skipped_entry,
)
from warehouse.embedded.interpreter import Interpreter
from warehouse.embedded.session import Session
from warehouse.embedded.variables import build_system_variables
from warehouse.interface import Bucket, Parameter, Result, Warehouse

logger = logging.getLogger(__name__)


class EmbeddedWarehouse(Warehouse):
    """A warehouse stored in `environment.home`. Scripts from all threads and processes run serially."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._database = get_database(environment.home)

    def execute(self, sql: str, project: str, parameters: Mapping[str, Parameter]) -> Result:
        with self._database.acquire() as get_connection:
            session = Session(self._database, get_connection, project)
            session.system_variables = build_system_variables(project, self.environment.location)
            job_id = session.system_variables["script.job_id"].value
            logger.debug(
                "Running job %s in %s with parameters %s:\n%s", job_id, project, list(parameters), sql
            )
            if self.observer:
                from warehouse.embedded.tracing import TracingInterpreter

                return TracingInterpreter(session, sql, parameters, self.observer).run()
            return Interpreter(session, sql, parameters).run()

    def batch_creates(self) -> AbstractContextManager[None]:
        return self._database.batch_creates()

    def read_catalog(self, project: str) -> Catalog:
        catalog = Catalog()
        with self._database.acquire():
            for (namespace, name), entry in self._database.entries.items():
                if name.project != project:
                    continue
                if namespace == "dataset":
                    catalog.datasets.add(name.dataset)
                elif namespace in SKIPPED_NAMESPACES.values():
                    skipped = SkippedObject(entry.record["reason"], entry.record["fingerprint"])
                    catalog.skipped[name, namespace == "skipped routine"] = skipped
                elif namespace == "policies":
                    continue
                elif isinstance(definition := entry.definition, Routine):
                    catalog.routines[name] = definition
                else:
                    catalog.relations[name] = definition
        return catalog

    def read_table(self, name: QualifiedName) -> Table | None:
        with self._database.acquire():
            entry = self._database.entries.get(("relation", name))
        return entry.definition if entry and isinstance(entry.definition, Table) else None

    def read_dataset(self, project: str, dataset: str) -> Dataset | None:
        with self._database.acquire():
            entry = self._database.entries.get(("dataset", QualifiedName(project, dataset, "")))
        return decode_dataset(entry) if entry else None

    def read_row_access_policies(self, table: QualifiedName) -> list[RowAccessPolicy]:
        with self._database.acquire():
            return decode_policies(self._database.entries.get(("policies", table)), table)

    def set_skipped(self, name: QualifiedName, is_routine: bool, skipped: SkippedObject | None) -> None:
        """Record that the engine cannot create `name`, or remove the record if `skipped` is None.

        The previous definition is dropped, so that it gives no outdated results, unless it stores rows.
        """
        namespace: Namespace = "routine" if is_routine else "relation"
        changes: dict[CatalogKey, CatalogEntry | None] = {
            (SKIPPED_NAMESPACES[namespace], name): build_skipped_entry(skipped) if skipped else None
        }
        with self._database.acquire() as get_connection:
            previous = self._database.entries.get((namespace, name))
            if skipped and previous and previous.kind != "TABLE":
                changes[namespace, name] = None
            Session(self._database, get_connection, name.project).write([], changes)

    def set_clustering(self, name: QualifiedName, columns: Sequence[str]) -> None:
        self._update_metadata(name, cluster_by=tuple(columns))

    def set_keys(
        self, name: QualifiedName, primary_key: Sequence[str], foreign_keys: Sequence[ForeignKey]
    ) -> None:
        self._update_metadata(name, primary_key=tuple(primary_key), foreign_keys=tuple(foreign_keys))

    def update_nested_fields(self, name: QualifiedName, columns: Sequence[Column]) -> None:
        from warehouse.embedded.nested_fields import format_nested_field_update

        with self._database.acquire():
            self.execute(format_nested_field_update(self._require_table(name), columns), name.project, {})

    def _update_metadata(self, name: QualifiedName, **attributes: Any) -> None:
        with self._database.acquire() as get_connection:
            entry = build_entry(validate_table(replace(self._require_table(name), **attributes)))
            Session(self._database, get_connection, name.project).write([], {("relation", name): entry})

    def _require_table(self, name: QualifiedName) -> Table:
        if table := self.read_table(name):
            return table
        raise WarehouseError(f"Not found: Table {name}")

    def get_bucket(self, domain: str) -> Bucket:
        self.environment.get_project(domain)  # Raises an error for an unknown domain.
        return DirectoryBucket(self.environment.home, self.environment.buckets[domain])

    def clone(self, home: Path) -> "EmbeddedWarehouse":
        """Copy the database and buckets to the directory `home`, which must not contain a warehouse."""
        if (home / DATABASE_FILE_NAME).exists():
            raise WarehouseError(f"{home} holds a warehouse already.")
        home.mkdir(parents=True, exist_ok=True)
        self._database.copy_to(home / DATABASE_FILE_NAME)
        self.copy_buckets(home)
        return EmbeddedWarehouse(replace(self.environment, home=home))

    def copy_buckets(self, home: Path) -> None:
        """Copy every bucket's objects into the warehouse directory `home`."""
        if (buckets := self.environment.home / "buckets").is_dir():
            shutil.copytree(buckets, home / "buckets", dirs_exist_ok=True)

    def close(self) -> None:
        self._database.release()
