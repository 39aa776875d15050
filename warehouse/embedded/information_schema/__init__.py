"""Builds the INFORMATION_SCHEMA views and the `__TABLES__` metatable as inline tables."""

from data_ocean.catalog import QualifiedName, Table
from data_ocean.errors import UnsupportedError, WarehouseError
from warehouse.embedded.compiler import StoredTable, quote_duckdb_identifier, to_duckdb
from warehouse.embedded.information_schema import constraints, routines, storage, tables
from warehouse.embedded.information_schema.view import DuckDbSql, MetadataView
from warehouse.embedded.session import Session

VIEWS = {**tables.VIEWS, **constraints.VIEWS, **routines.VIEWS, "PARTITIONS": storage.PARTITIONS}
_DATASET_LEVEL_VIEWS = ("PARTITIONS", *constraints.VIEWS)


def build_information_schema_view(session: Session, path: tuple[str, ...], project: str) -> StoredTable:
    """Return the view `path` as an inline table. `project` applies if `path` does not name one."""
    *qualifiers, _, name = path
    if name not in VIEWS:
        raise UnsupportedError.for_feature(f"INFORMATION_SCHEMA.{name}")
    is_regional = bool(qualifiers) and qualifiers[-1].lower().startswith("region-")
    qualifier = qualifiers.pop() if qualifiers and (is_regional or name != "SCHEMATA") else None
    project = ".".join(qualifiers) or project
    datasets = {other.dataset for _, other in session.database.entries if other.project == project}
    if is_regional:
        if name in _DATASET_LEVEL_VIEWS:
            raise WarehouseError(f"INFORMATION_SCHEMA.{name} must be qualified with a dataset, not a region")
        is_local = str(qualifier).lower() == f"region-{session.system_variables['location'].value.lower()}"
        datasets = {dataset for dataset in datasets if is_local and not dataset.startswith("_")}
    elif name != "SCHEMATA":
        if not (dataset := qualifier or session.system_variables["dataset_id"].value):
            raise WarehouseError(f"INFORMATION_SCHEMA.{name} must be qualified with a dataset or region")
        session.require_dataset(QualifiedName(project, dataset, ""))
        datasets = {dataset}
    return _build_inline_table(
        session, QualifiedName(project, "INFORMATION_SCHEMA", name), VIEWS[name], datasets
    )


def build_legacy_metatable(session: Session, name: QualifiedName) -> StoredTable:
    """Return `name`, a dataset's `__TABLES__` or `__TABLES_SUMMARY__`, as an inline table."""
    session.require_dataset(name)
    return _build_inline_table(session, name, storage.LEGACY_METATABLES[name.name], {name.dataset})


def _build_inline_table(
    session: Session, name: QualifiedName, view: MetadataView, datasets: set[str]
) -> StoredTable:
    """Return the rows of `view` for the objects in the `datasets` of the project of `name`."""
    entries = session.database.entries
    keys = sorted(
        key
        for key in entries
        if key[0] == view.namespace and key[1].project == name.project and key[1].dataset in datasets
    )
    columns = view.parse_columns()
    constant_rows, queries = [], []
    for row in (row for key in keys for row in view.iter_rows(session, key[1], entries[key])):
        values = ((row.get(column.name), column.type) for column in columns)
        cells = ", ".join(
            value.text if isinstance(value, DuckDbSql) else to_duckdb(value, data_type)
            for value, data_type in values
        )
        if "FROM" in row:
            queries.append(f" UNION ALL SELECT {cells} FROM {row['FROM']}")
        else:
            constant_rows.append(f"({cells})")
    null_row = f"({', '.join(to_duckdb(None, column.type) for column in columns)})"
    header = ", ".join(quote_duckdb_identifier(column.name) for column in columns)
    constants = f"(VALUES {', '.join(constant_rows) or null_row}) AS listed({header})"
    sql = f"(SELECT * FROM {constants} WHERE {bool(constant_rows)}{''.join(queries)})"
    return StoredTable(Table(name, columns), sql, view.unsupported_columns)
