"""The abstract interface that both back ends implement: a warehouse and its buckets."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from data_ocean.access import Dataset, RowAccessPolicy
from data_ocean.catalog import Catalog, Column, ForeignKey, QualifiedName, SkippedObject, Table, View
from data_ocean.config.environment import Environment
from data_ocean.errors import UnsupportedError
from data_ocean.googlesql.types import Type
from warehouse.tracing import ScriptObserver


class Parameter(NamedTuple):
    """A value for `@name`. An ARRAY is a list; a STRUCT is a tuple in the order of its fields."""

    type: Type
    value: Any


@dataclass(frozen=True)
class Result:
    """The rows of a script's last statement, with the Python types of google-cloud-bigquery."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    types: list[Type]

    def to_records(self) -> list[dict[str, Any]]:
        """Return each row as a dictionary keyed by column name."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class StoredObject(NamedTuple):
    """The metadata of one version of an object in a bucket."""

    name: str
    size: int
    updated: datetime
    generation: int  # Changes whenever the object is overwritten.


class Bucket(ABC):
    """An object store with atomic writes. Thread-safe."""

    name: str

    def get_uri(self, name: str) -> str:
        """Return the gs:// URI of the object `name`."""
        return f"gs://{self.name}/{name}"

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def create(self) -> None:
        """Create the bucket in the environment's location."""

    @abstractmethod
    def list(self, prefix: str) -> Sequence[StoredObject]:
        """Return the objects directly under `prefix` (not recursively), sorted by name."""

    @abstractmethod
    def list_prefixes(self, prefix: str) -> Sequence[str]:
        """Return the prefixes (subdirectories) directly under `prefix`, sorted, without a trailing slash."""

    @abstractmethod
    def put(self, name: str, content: bytes | Path, *, replace: bool = False) -> None:
        """Store `content`, bytes or a file, as the object `name`.

        Without `replace`, an existing object with equal content is left as it is, and one with different
        content raises ObjectExistsError.
        """

    @abstractmethod
    def download(self, stored_object: StoredObject, target: Path) -> None:
        """Write the raw bytes to `target`. Raises WarehouseError if this generation no longer exists."""

    @abstractmethod
    def move(self, stored_object: StoredObject, new_name: str) -> bool:
        """Rename this generation of the object, and return False if it no longer exists.

        Raises WarehouseError if `new_name` already exists.
        """


class Warehouse(ABC):
    """Runs GoogleSQL in one environment. As a context manager, it closes itself on exit."""

    environment: Environment
    observer: ScriptObserver | None = None  # Receives the statements of every script.

    def query(
        self, sql: str, *, domain: str | None = None, parameters: Mapping[str, Parameter] | None = None
    ) -> Result:
        """Render the placeholders in the script `sql` and run it in the project of `domain`."""
        return self.execute(
            self.environment.render(sql), self.environment.get_project(domain), parameters or {}
        )

    @abstractmethod
    def execute(self, sql: str, project: str, parameters: Mapping[str, Parameter]) -> Result:
        """Run the rendered script `sql` in `project`, at most once and in a new scope. Thread-safe."""

    def batch_creates(self) -> AbstractContextManager[None]:
        """Return a context in which the back end may commit new objects in batches."""
        return nullcontext()

    @abstractmethod
    def read_catalog(self, project: str) -> Catalog:
        """Read all datasets and definitions of `project`, without a request per object."""

    @abstractmethod
    def read_table(self, name: QualifiedName) -> Table | None:
        """Read a table's definition without a query. Returns None for a missing table or a view."""

    def read_relation_schema(self, name: QualifiedName) -> Table | None:
        """Read the columns of a table or view of any project. Returns None if it does not exist."""
        relation = self.read_catalog(name.project).relations.get(name)
        return Table(name, relation.columns) if isinstance(relation, View) else relation

    def read_dataset(self, project: str, dataset: str) -> Dataset | None:
        """Read the options and unconditional grants of a dataset. Returns None if it does not exist."""
        raise UnsupportedError(f"This warehouse cannot read the dataset {project}.{dataset}.")

    def read_row_access_policies(self, table: QualifiedName) -> list[RowAccessPolicy]:
        """Read the row access policies of an existing table, with their grantees."""
        raise UnsupportedError(f"This warehouse cannot read the row access policies of {table}.")

    def set_skipped(self, name: QualifiedName, is_routine: bool, skipped: SkippedObject | None) -> None:
        """Record in `Catalog.skipped` that `name` cannot be created, or remove the record with None."""
        raise UnsupportedError(f"This warehouse cannot skip {name}.")

    @abstractmethod
    def set_clustering(self, name: QualifiedName, columns: Sequence[str]) -> None:
        """Change a table's clustering, for which GoogleSQL has no statement."""

    def set_keys(
        self, name: QualifiedName, primary_key: Sequence[str], foreign_keys: Sequence[ForeignKey]
    ) -> None:
        """Replace all key constraints of a table in one request."""
        raise UnsupportedError(f"This warehouse cannot change the keys of {name}.")

    def update_nested_fields(self, name: QualifiedName, columns: Sequence[Column]) -> None:
        """Give the STRUCT `columns` of a table their nested fields, for which GoogleSQL has no statement.

        The caller may only append fields, remove NOT NULL, and change descriptions and rounding modes.
        """
        raise UnsupportedError(f"This warehouse cannot change the nested fields of {name}.")

    @abstractmethod
    def get_bucket(self, domain: str) -> Bucket:
        """Return a domain's staging bucket."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
