"""Datasets, their grants and row access policies, shared by both back ends and `sql/schemas/`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from data_ocean.catalog import QualifiedName


class RoleBinding(NamedTuple):
    role: str  # Such as roles/bigquery.dataViewer.
    member: str  # As `normalize_member` returns it.

    def __str__(self) -> str:
        return f"{self.role} to {self.member}"


@dataclass(frozen=True)
class Dataset:
    options: Mapping[str, str] = field(default_factory=dict)  # Canonical SQL literals by lowercase name.
    default_collation: str = ""
    bindings: frozenset[RoleBinding] = frozenset()


class RowAccessPolicy(NamedTuple):
    table: QualifiedName
    name: str
    predicate: str  # The source text of the FILTER USING expression.
    grantees: frozenset[str] = frozenset()  # As `normalize_member` returns them.


def normalize_member(member: str) -> str:
    """Return the IAM principal `member` with its email address or domain in lowercase, as IAM stores it."""
    prefix, _, address = member.partition(":")
    is_address = prefix in ("user", "group", "serviceAccount", "domain")
    return f"{prefix}:{address.lower()}" if is_address else member
