"""Plans the files under `sql/schemas/`. Rows are restricted before access to them is granted."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from data_ocean.access import Dataset, RowAccessPolicy
from data_ocean.catalog import Catalog, QualifiedName, Table
from deployer.change import Change
from deployer.plan.resolvers.containers import compare_dataset
from deployer.plan.resolvers.datasets import compare_dataset_options, compare_grants, compare_revocations
from deployer.plan.resolvers.policies import compare_policies
from deployer.plan.selection import Selection
from deployer.project import Project
from deployer.project.schemas import SchemaFile
from warehouse.interface import Warehouse

_MAX_THREADS = 8


class SchemaPlanner:
    """Compares the selected datasets. With `use_files` False, it only creates the missing ones."""

    def __init__(
        self,
        project: Project,
        warehouse: Warehouse,
        catalogs: Mapping[str, Catalog],
        selection: Selection,
        use_files: bool,
    ) -> None:
        self._warehouse, self._catalogs, self._selection = warehouse, catalogs, selection
        is_local = project.environment.is_local
        selected = (member for member in selection.objects if is_local or not member.is_declaration)
        self.datasets = sorted({member.name[:2] for member in selected} | selection.datasets)
        self._files = {
            key: project.schemas[key] for key in self.datasets if use_files and key in project.schemas
        }
        self._live = {
            key: warehouse.read_dataset(*key) for key in self._files if key[1] in catalogs[key[0]].datasets
        }

    def compare_dataset(self, key: tuple[str, str]) -> Iterable[Change]:
        """Return the changes that must precede the objects of the dataset `key`."""
        if schema := self._files.get(key):
            return _attach_file(compare_dataset_options(self._warehouse, schema, self._live.get(key)), schema)
        return compare_dataset(self._warehouse, *key, self._catalogs[key[0]])

    def compare_policies(self, prune: bool) -> Iterator[tuple[QualifiedName, Change]]:
        """Yield the policy changes of each selected table whose dataset has a file."""
        tables = sorted(
            member.name
            for member in self._selection.objects
            if member.kind == "table" and member.name[:2] in self._files and not member.is_declaration
        )
        for table, live in zip(tables, self._read_all_policies(tables), strict=True):
            schema = self._files[table[:2]]
            desired = [create.policy for create in schema.policies if create.policy.table == table]
            for change in _attach_file(
                compare_policies(self._warehouse, table, desired, live, prune), schema
            ):
                yield table, change

    def compare_revocations(self) -> Iterator[Change]:
        for schema, live in self._iter_fully_selected():
            yield from _attach_file(compare_revocations(self._warehouse, schema, live), schema)

    def compare_grants(self) -> Iterator[Change]:
        for schema, live in self._iter_fully_selected():
            yield from _attach_file(compare_grants(self._warehouse, schema, live), schema)

    def _iter_fully_selected(self) -> Iterator[tuple[SchemaFile, Dataset]]:
        """A grant covers every table of its dataset, so it is never deployed with only some of them."""
        for key, schema in self._files.items():
            if key in self._selection.datasets:
                yield schema, self._live.get(key) or Dataset()

    def _read_all_policies(self, tables: list[QualifiedName]) -> list[list[RowAccessPolicy]]:
        def read_policies(table: QualifiedName) -> list[RowAccessPolicy]:
            exists = isinstance(self._catalogs[table.project].relations.get(table), Table)
            return self._warehouse.read_row_access_policies(table) if exists else []

        if self._warehouse.environment.is_local or not tables:
            return list(map(read_policies, tables))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_MAX_THREADS) as pool:
            return list(pool.map(read_policies, tables))


def _attach_file(changes: Iterable[Change], schema: SchemaFile) -> Iterator[Change]:
    return (replace(change, file=schema.file) for change in changes)
