"""Compares the row access policies of a table. No step leaves a protected table without a policy."""

from collections.abc import Iterator, Sequence

from data_ocean.access import RowAccessPolicy
from data_ocean.catalog import QualifiedName
from data_ocean.googlesql.literals import quote_identifier, quote_string
from data_ocean.googlesql.parser.columns import ColumnParser
from data_ocean.googlesql.token_stream import SourceSpan
from deployer.change import Action, Change
from deployer.plan.resolvers.diffs import diff_sql
from deployer.plan.resolvers.steps import build_sql_step
from warehouse.interface import Warehouse

# While BigQuery replaces a table's only policy, all rows can be readable. This one, which grants nothing,
# keeps the table protected meanwhile.
GUARD_POLICY = "data_ocean_guard"
_KIND = "row access policies on"


def compare_policies(
    warehouse: Warehouse,
    table: QualifiedName,
    desired: Sequence[RowAccessPolicy],
    live: Sequence[RowAccessPolicy],
    prune: bool,
) -> Iterator[Change]:
    """Yield one update for all policies of `table`, and report the live ones that are not in `desired`."""
    remaining = {policy.name: policy for policy in live}
    has_guard = remaining.pop(GUARD_POLICY, None) is not None if desired else False
    details, statements = list[str](), list[str]()
    for policy in desired:
        old = remaining.pop(policy.name, None)
        if old is None:
            details.append(f"+ {_describe_policy(policy)}")
        elif diff := _diff_policy(old, policy):
            details += [f"~ {policy.name}", *diff]
            if len(live) == 1 and not has_guard:
                statements.insert(0, format_create_policy(RowAccessPolicy(table, GUARD_POLICY, "FALSE")))
                has_guard = True
        else:
            continue
        statements.append(format_create_policy(policy))
    dropped = list(remaining.values()) if prune and desired else []
    details += (f"- {_describe_policy(policy)}" for policy in dropped)
    for name in [*(policy.name for policy in dropped), *[GUARD_POLICY] * has_guard]:
        statements.append(f"DROP ROW ACCESS POLICY IF EXISTS {quote_identifier(name)} ON {table.sql}")
    if statements:
        steps = [build_sql_step(warehouse, table.project, sql) for sql in statements]
        details = details or [f"- {GUARD_POLICY}, left by an interrupted apply"]
        yield Change(Action.UPDATE, _KIND, str(table), details, steps)
    if remaining and not dropped:
        hint = "These stay, unless you pass --prune."
        if not desired:
            drop = f"DROP ALL ROW ACCESS POLICIES ON {table.sql}"
            hint = f"Without them, all rows are readable. To allow that, run: {drop}"
        yield Change(Action.UNMANAGED, _KIND, str(table), [*map(_describe_policy, remaining.values()), hint])


def _diff_policy(live: RowAccessPolicy, desired: RowAccessPolicy) -> list[str]:
    return [
        *diff_sql(_normalize_predicate(live.predicate), _normalize_predicate(desired.predicate)),
        *(f"- {member}" for member in sorted(live.grantees - desired.grantees)),
        *(f"+ {member}" for member in sorted(desired.grantees - live.grantees)),
    ]


def _normalize_predicate(sql: str) -> str:
    return ColumnParser(sql, "").normalize_expression(SourceSpan(sql, 0, 1, 1))


def _describe_policy(policy: RowAccessPolicy) -> str:
    grantees = ", ".join(sorted(policy.grantees)) or "nobody"
    return f"{policy.name}: {_normalize_predicate(policy.predicate)} for {grantees}"


def format_create_policy(policy: RowAccessPolicy) -> str:
    grantees = (
        f" GRANT TO ({', '.join(map(quote_string, sorted(policy.grantees)))})" if policy.grantees else ""
    )
    return (
        f"CREATE OR REPLACE ROW ACCESS POLICY {quote_identifier(policy.name)} ON {policy.table.sql}"
        f"{grantees} FILTER USING ({policy.predicate})"
    )
