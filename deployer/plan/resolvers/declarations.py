"""Compares the declaration of a table that the project reads and does not own."""

from collections.abc import Iterator, Sequence

from data_ocean.catalog import Catalog, Column, Table
from data_ocean.errors import WarehouseError
from data_ocean.googlesql.types import strip_type_parameters
from deployer.change import Action, Change
from deployer.plan.resolvers.steps import build_create_step, build_sql_step
from deployer.plan.resolvers.tables import compare_table
from deployer.project import ProjectObject
from warehouse.interface import Warehouse


def compare_declaration(warehouse: Warehouse, source: ProjectObject) -> Iterator[Change]:
    """Report how the live table or view differs from its declaration. No change has steps."""
    declared, target = source.definition, str(source.name)
    assert isinstance(declared, Table)
    try:
        live = warehouse.read_relation_schema(source.name)
    except WarehouseError as error:
        yield Change(Action.NOTE, "declaration", target, [f"could not be checked: {error}"])
        return
    if live is None:
        yield Change(Action.MISMATCH, "declaration", target, ["the table does not exist."])
        return
    mismatches = list(_find_mismatches(declared.columns, live.columns))
    option = "require_partition_filter"
    if live.options.get(option) == "TRUE" != declared.options.get(option):
        mismatches.append(f"the table has {option} = TRUE, and the declaration does not.")
    if mismatches:
        yield Change(Action.MISMATCH, "declaration", target, mismatches)
    if undeclared := list(_find_undeclared_columns(declared.columns, live.columns)):
        yield Change(Action.NOTE, "declaration", target, [f"undeclared columns: {', '.join(undeclared)}."])


def compare_local_table(warehouse: Warehouse, source: ProjectObject, catalog: Catalog) -> list[Change]:
    """Return the changes of the table that substitutes for a declaration locally.

    It follows the rules of any table, except that it is recreated while it has no rows.
    """
    changes, name = list(compare_table(warehouse, source, catalog, allow_extra_columns=False)), source.name
    if all(change.steps for change in changes):
        return changes
    live = catalog.relations[name]
    can_be_probed = isinstance(live, Table) and live.options.get("require_partition_filter") != "TRUE"
    probe = f"SELECT 1 FROM {name.sql} LIMIT 1"
    if (
        not can_be_probed
        or (name, False) in catalog.skipped
        or warehouse.execute(probe, name.project, {}).rows
    ):
        return changes
    steps = [
        build_sql_step(warehouse, name.project, f"DROP TABLE {name.sql}"),
        build_create_step(warehouse, source),
    ]
    details = ["recreated, as it is declared and has no rows"]
    return [Change(Action.UPDATE, "table", str(name), details, steps, changes_schema=True)]


def _find_mismatches(declared: Sequence[Column], live: Sequence[Column], prefix: str = "") -> Iterator[str]:
    live_by_name = {column.name.lower(): column for column in live}
    for column in declared:
        path, live_column = prefix + column.name, live_by_name.get(column.name.lower())
        if live_column is None:
            yield f"column {path} does not exist."
        elif column.subfields and live_column.subfields and column.type.name == live_column.type.name:
            yield from _find_mismatches(column.subfields, live_column.subfields, f"{path}.")
        elif strip_type_parameters(column.type) != strip_type_parameters(live_column.type):
            yield f"column {path} is {live_column.type}, and is declared as {column.type}."


def _find_undeclared_columns(
    declared: Sequence[Column], live: Sequence[Column], prefix: str = ""
) -> Iterator[str]:
    declared_by_name = {column.name.lower(): column for column in declared}
    for column in live:
        if (match := declared_by_name.get(column.name.lower())) is None:
            yield prefix + column.name
        elif match.subfields:
            yield from _find_undeclared_columns(match.subfields, column.subfields, f"{prefix}{column.name}.")
