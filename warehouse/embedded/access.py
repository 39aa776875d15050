"""Stores dataset options, grants and row access policies. The engine has no users, and enforces none."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from data_ocean.access import Dataset, RoleBinding, RowAccessPolicy
from data_ocean.catalog import QualifiedName, Table
from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.ddl import CreatePolicy, DropPolicy, Grant, Options
from data_ocean.googlesql.token_stream import SourceSpan
from warehouse.embedded import compilation_cache
from warehouse.embedded.entries import CatalogEntry, build_dataset_entry, intern_entry
from warehouse.embedded.errors import NotFoundError
from warehouse.embedded.scope import ExecutionScope


def decode_dataset(entry: CatalogEntry) -> Dataset:
    bindings = frozenset(RoleBinding(*binding) for binding in entry.record.get("bindings", ()))
    return Dataset(entry.record.get("options", {}), bindings=bindings)


def decode_policies(entry: CatalogEntry | None, table: QualifiedName) -> list[RowAccessPolicy]:
    return [
        RowAccessPolicy(table, name, predicate, frozenset(grantees))
        for name, predicate, grantees in (entry.record["policies"] if entry else ())
    ]


def set_dataset_options(scope: ExecutionScope, name: QualifiedName, options: Options) -> None:
    """Run ALTER SCHEMA SET OPTIONS. NULL removes an option."""
    dataset = decode_dataset(scope.require_entry("dataset", name, "Dataset"))
    merged = {key: value for key, value in {**dataset.options, **options}.items() if value != "NULL"}
    scope.session.write([], {("dataset", name): build_dataset_entry(name, merged, dataset.bindings)})


def change_grants(scope: ExecutionScope, statement: Grant) -> None:
    """Run GRANT or REVOKE on a dataset."""
    name = statement.dataset
    dataset = decode_dataset(scope.require_entry("dataset", name, "Dataset"))
    bindings = dataset.bindings - statement.bindings
    bindings |= frozenset() if statement.is_revoke else statement.bindings
    scope.session.write([], {("dataset", name): build_dataset_entry(name, dataset.options, bindings)})


def create_policy(scope: ExecutionScope, statement: CreatePolicy) -> None:
    """Run CREATE ROW ACCESS POLICY, which type-checks the predicate against the table."""
    policy = statement.policy
    table, policies = _read_policies(scope, policy.table)
    if policy.name in policies and not statement.replace:
        if statement.if_not_exists:
            return
        raise WarehouseError(f"Already Exists: Row access policy {policy.name} on {table}")
    query = SourceSpan(f"SELECT 1 FROM {table.sql} WHERE ({policy.predicate})", 0, 1, 1)
    with suppress(UnsupportedError):  # The predicate is never evaluated.
        compilation_cache.compile_statement(query, replace(scope, variables={}, is_executed=False))
    _write_policies(scope, table, (policies | {policy.name: policy}).values())


def drop_policy(scope: ExecutionScope, statement: DropPolicy) -> None:
    """Run DROP ROW ACCESS POLICY or DROP ALL ROW ACCESS POLICIES."""
    table, policies = _read_policies(scope, statement.table)
    if statement.name is None:
        policies.clear()
    elif not policies.pop(statement.name, None):
        if not statement.if_exists:
            raise NotFoundError(f"Not found: Row access policy {statement.name} on {table}")
    elif not policies:
        raise WarehouseError(
            f"Dropping the last row access policy would make all rows of {table} readable. "
            "Use DROP ALL ROW ACCESS POLICIES"
        )
    _write_policies(scope, table, policies.values())


def _read_policies(
    scope: ExecutionScope, name: QualifiedName
) -> tuple[QualifiedName, dict[str, RowAccessPolicy]]:
    """Return the full name of the table `name`, and its policies by name."""
    table = scope.apply_default_dataset(name)
    if not isinstance(scope.require_entry("relation", table).definition, Table):
        raise WarehouseError(f"{table} is a view, and only a table has row access policies")
    policies = decode_policies(scope.session.find_entry(("policies", table)), table)
    return table, {policy.name: policy for policy in policies}


def _write_policies(scope: ExecutionScope, table: QualifiedName, policies: Iterable[RowAccessPolicy]) -> None:
    records = sorted((policy.name, policy.predicate, sorted(policy.grantees)) for policy in policies)
    entry = intern_entry(json.dumps({"kind": "ROW ACCESS POLICIES", "policies": records}))
    scope.session.write([], {("policies", table): entry if records else None})
