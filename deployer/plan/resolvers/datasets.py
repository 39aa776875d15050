"""Compares the options and grants in a dataset's file with the live dataset."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from data_ocean.access import Dataset, RoleBinding
from data_ocean.googlesql.generator import format_options
from data_ocean.googlesql.literals import quote_identifier, quote_string
from deployer.change import Action, Change, Step
from deployer.plan.resolvers.options import diff_options, format_option_changes
from deployer.plan.resolvers.steps import build_sql_step
from deployer.plan.resolvers.table_options import expires_sooner
from deployer.project.schemas import SchemaFile
from warehouse.interface import Warehouse

# Often set by administrators, so they are compared only if the file has them.
_KEPT_OPTIONS = (
    *("labels", "tags", "default_kms_key_name", "default_rounding_mode", "is_case_insensitive"),
    *("max_time_travel_hours", "storage_billing_model"),
)
_BIGQUERY_ONLY_OPTIONS = (("is_case_insensitive", "TRUE"), ("default_rounding_mode", "'ROUND_HALF_EVEN'"))


def compare_dataset_options(
    warehouse: Warehouse, schema: SchemaFile, live: Dataset | None
) -> Iterator[Change]:
    """Yield the creation of the dataset, or the update or refusal of its options."""
    project_id, target = schema.create.project, ".".join(schema.dataset)
    options = {name: sql for name, sql in schema.create.options.items() if name != "location"}
    collation = schema.create.default_collation
    if warehouse.environment.is_local:
        skipped = [name for name, sql in options.items() if (name, sql.upper()) in _BIGQUERY_ONLY_OPTIONS]
        if names := ", ".join([*skipped, *["DEFAULT COLLATE"] * bool(collation)]):
            yield Change(
                Action.SKIP, "options of", target, [f"The embedded engine does not support {names}."]
            )
        options, collation = {name: sql for name, sql in options.items() if name not in skipped}, ""
    collate_clause = f"DEFAULT COLLATE {quote_string(collation)}"
    if live is None:
        all_options = format_options({"location": quote_string(warehouse.environment.location), **options})
        clauses = f"{collate_clause} {all_options}" if collation else all_options
        sql = f"CREATE SCHEMA IF NOT EXISTS {quote_identifier(target)} {clauses}"
        details = [f"+ {name}: {sql}" for name, sql in options.items()]
        yield Change(Action.CREATE, "dataset", target, details, [build_sql_step(warehouse, project_id, sql)])
        return
    differences = diff_options(live.options, options, (*_KEPT_OPTIONS, "location"))
    details, alter = format_option_changes(differences), f"ALTER SCHEMA {quote_identifier(target)} SET"
    if destructive := {
        name: new for name, (old, new) in differences.items() if _deletes_sooner(name, old, new)
    }:
        details.append(f"With the new {' and '.join(destructive)}, BigQuery would delete data earlier.")
        yield Change(
            Action.REFUSE, "dataset", target, details, manual_sql=f"{alter} {format_options(destructive)};"
        )
        return
    values = {name: new for name, (_, new) in differences.items()}
    statements = [f"{alter} {format_options(values)}"] if values else []
    if collation and collation != live.default_collation:
        details.append(f"+ {collate_clause}")
        statements.append(f"{alter} {collate_clause}")
    if statements:
        steps = [build_sql_step(warehouse, project_id, sql) for sql in statements]
        yield Change(Action.UPDATE, "dataset", target, details, steps)


def compare_revocations(warehouse: Warehouse, schema: SchemaFile, live: Dataset) -> Iterator[Change]:
    """Yield the change that removes the live grants that the file revokes."""
    if revoked := sorted(schema.revoked & live.bindings):
        details, steps = (
            [f"- {binding}" for binding in revoked],
            _build_steps(warehouse, schema, "REVOKE", revoked),
        )
        yield Change(Action.UPDATE, "grants on", ".".join(schema.dataset), details, steps)


def compare_grants(warehouse: Warehouse, schema: SchemaFile, live: Dataset) -> Iterator[Change]:
    """Yield the missing grants. A grant does not record its creator, so any other is only reported."""
    target = ".".join(schema.dataset)
    if missing := sorted(schema.granted - live.bindings):
        details, steps = (
            [f"+ {binding}" for binding in missing],
            _build_steps(warehouse, schema, "GRANT", missing),
        )
        yield Change(Action.UPDATE, "grants on", target, details, steps)
    if unmanaged := sorted(live.bindings - schema.granted - schema.revoked):
        details = [*map(str, unmanaged), f"These stay. To remove one, add a REVOKE to {schema.file}."]
        yield Change(Action.UNMANAGED, "grants on", target, details)


def _deletes_sooner(name: str, live: str, desired: str) -> bool:
    if name == "max_time_travel_hours":
        return not desired.isdecimal() or int(desired) < int(live)
    return expires_sooner(name, live, desired)


def _build_steps(
    warehouse: Warehouse, schema: SchemaFile, verb: str, bindings: Iterable[RoleBinding]
) -> list[Step]:
    """Return a GRANT or REVOKE (`verb`) for each role of the sorted `bindings`."""
    steps, dataset = [], quote_identifier(".".join(schema.dataset))
    for role, group in groupby(bindings, lambda binding: binding.role):
        members = ", ".join(quote_string(binding.member) for binding in group)
        preposition = "TO" if verb == "GRANT" else "FROM"
        sql = f"{verb} {quote_identifier(role)} ON SCHEMA {dataset} {preposition} {members}"
        steps.append(build_sql_step(warehouse, schema.create.project, sql))
    return steps
