"""The warehouse interface on BigQuery and Cloud Storage."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from google.api_core.exceptions import NotFound, PreconditionFailed
from google.cloud import bigquery

from data_ocean.access import Dataset, RowAccessPolicy
from data_ocean.catalog import Catalog, Column, ForeignKey, QualifiedName, Table
from data_ocean.config.environment import Environment
from warehouse.bigquery import access
from warehouse.bigquery.catalog import build_catalog, build_catalog_query, to_table_definition
from warehouse.bigquery.credentials import load_credentials
from warehouse.bigquery.errors import REQUEST_OPTIONS, RETRY, translate_api_errors
from warehouse.bigquery.jobs import JobRunner, Session
from warehouse.bigquery.schemas import merge_nested_fields, to_constraints_resource
from warehouse.bigquery.settings import Settings
from warehouse.interface import Bucket, Parameter, Result, Warehouse

if TYPE_CHECKING:
    from google.cloud.bigquery_datatransfer_v1 import DataTransferServiceClient
    from google.cloud.storage import Client as StorageClient


class BigQueryWarehouse(Warehouse):
    """The Cloud Storage and Data Transfer clients are imported and created on first use."""

    def __init__(self, environment: Environment) -> None:
        self.environment, self.settings = environment, Settings(environment)
        self.client = bigquery.Client(
            environment.get_project(None),
            location=environment.location,
            **self._build_client_arguments("endpoint"),
        )

    def execute(self, sql: str, project: str, parameters: Mapping[str, Parameter]) -> Result:
        return JobRunner(self.client, self.settings, project, self.observer).execute(sql, parameters)

    def open_session(self, project: str) -> Session:
        """Return a BigQuery session in `project`, for use as a context manager."""
        return Session(self.client, self.settings, project)

    def read_catalog(self, project: str) -> Catalog:
        with translate_api_errors(f"list the datasets of {project}"):
            datasets = {item.dataset_id for item in self.client.list_datasets(project, **REQUEST_OPTIONS)}
        if not datasets:
            return Catalog()
        rows = self.execute(build_catalog_query(project, self.environment.location), project, {}).rows
        return build_catalog(project, datasets, rows, self.read_table)

    def read_table(self, name: QualifiedName) -> Table | None:
        table = self._fetch_table(name)
        return to_table_definition(name, table) if table and table.table_type != "VIEW" else None

    def read_relation_schema(self, name: QualifiedName) -> Table | None:
        table = self._fetch_table(name)
        return to_table_definition(name, table) if table else None

    def _fetch_table(self, name: QualifiedName) -> bigquery.Table | None:
        with translate_api_errors(f"read the definition of {name}"):
            try:
                return self.client.get_table(_to_table_reference(name), **REQUEST_OPTIONS)
            except NotFound:
                return None

    def read_dataset(self, project: str, dataset: str) -> Dataset | None:
        return access.read_dataset(self.client, project, dataset)

    def read_row_access_policies(self, table: QualifiedName) -> list[RowAccessPolicy]:
        return access.read_row_access_policies(self.client, table)

    def set_clustering(self, name: QualifiedName, columns: Sequence[str]) -> None:
        table = bigquery.Table(_to_table_reference(name))
        table.clustering_fields = list(columns) or None
        with translate_api_errors(f"change the clustering of {name}"):
            self.client.update_table(table, ["clustering_fields"], **REQUEST_OPTIONS)

    def set_keys(
        self, name: QualifiedName, primary_key: Sequence[str], foreign_keys: Sequence[ForeignKey]
    ) -> None:
        reference = _to_table_reference(name).to_api_repr()
        constraints = to_constraints_resource(primary_key, foreign_keys)
        table = bigquery.Table.from_api_repr({"tableReference": reference, "tableConstraints": constraints})
        with translate_api_errors(f"change the keys of {name}"):
            self.client.update_table(table, ["table_constraints"], **REQUEST_OPTIONS)

    def update_nested_fields(self, name: QualifiedName, columns: Sequence[Column]) -> None:
        columns_by_name = {column.name.lower(): column for column in columns}

        def patch_schema() -> None:
            """A PATCH replaces the whole schema, so each attempt rereads it and sends its etag."""
            resource = self.client.get_table(_to_table_reference(name), **REQUEST_OPTIONS).to_api_repr()
            fields = resource["schema"]["fields"]
            for index, field in enumerate(fields):
                if column := columns_by_name.get(field["name"].lower()):
                    fields[index] = merge_nested_fields(field, column)
            self.client.update_table(bigquery.Table.from_api_repr(resource), ["schema"], **REQUEST_OPTIONS)

        with translate_api_errors(f"change the nested fields of {name}"):
            RETRY.with_predicate(lambda error: isinstance(error, PreconditionFailed))(patch_schema)()

    def get_bucket(self, domain: str) -> Bucket:
        from warehouse.bigquery.bucket import CloudBucket

        project = self.environment.get_project(domain)
        return CloudBucket(self.storage, self.environment.buckets[domain], project, self.environment.location)

    @cached_property
    def storage(self) -> "StorageClient":
        from google.cloud.storage import Client

        # Otherwise a background thread fetches each bucket's metadata for OpenTelemetry, which is unused.
        os.environ.setdefault("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")
        return Client(self.environment.get_project(None), **self._build_client_arguments("storage_endpoint"))

    @cached_property
    def transfers(self) -> "DataTransferServiceClient":
        from google.cloud.bigquery_datatransfer_v1 import DataTransferServiceClient

        return DataTransferServiceClient(
            transport="rest", **self._build_client_arguments("transfer_endpoint")
        )

    def close(self) -> None:
        self.client.close()
        if "storage" in vars(self):
            self.storage.close()
        if "transfers" in vars(self):
            self.transfers.transport.close()

    def _build_client_arguments(self, setting: str) -> dict[str, Any]:
        endpoint = self.settings.get_endpoint(setting)
        return {"credentials": load_credentials(endpoint), "client_options": {"api_endpoint": endpoint}}


def _to_table_reference(name: QualifiedName) -> bigquery.TableReference:
    return bigquery.DatasetReference(name.project, name.dataset).table(name.name)
