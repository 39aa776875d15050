"""Compares datasets and buckets, which have no files: they are implied by the objects and the feeds."""

from collections.abc import Iterator

from data_ocean.catalog import Catalog
from data_ocean.errors import WarehouseError
from data_ocean.googlesql.literals import quote_identifier, quote_string
from deployer.change import Action, Change
from deployer.plan.resolvers.steps import build_sql_step
from warehouse.interface import Warehouse


def compare_dataset(warehouse: Warehouse, project: str, dataset: str, live: Catalog) -> Iterator[Change]:
    if dataset not in live.datasets:
        target, location = f"{project}.{dataset}", quote_string(warehouse.environment.location)
        sql = f"CREATE SCHEMA IF NOT EXISTS {quote_identifier(target)} OPTIONS (location = {location})"
        yield Change(Action.CREATE, "dataset", target, steps=[build_sql_step(warehouse, project, sql)])


def compare_bucket(warehouse: Warehouse, domain: str) -> Iterator[Change]:
    bucket, environment = warehouse.get_bucket(domain), warehouse.environment

    def create_bucket() -> None:
        try:
            bucket.create()
        except WarehouseError as error:
            raise WarehouseError(
                f"{error}\nAsk a project owner to run: gcloud storage buckets create gs://{bucket.name} "
                f"--project {environment.projects[domain]} --location {environment.location} "
                "--uniform-bucket-level-access --public-access-prevention"
            ) from error

    try:
        if not bucket.exists():
            yield Change(Action.CREATE, "bucket", bucket.name, steps=[create_bucket])
    except WarehouseError as error:  # A deployer needs no permissions on an existing bucket.
        yield Change(Action.NOTE, "bucket", bucket.name, [f"could not be checked: {error}"])
