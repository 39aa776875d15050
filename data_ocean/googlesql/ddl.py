"""AST nodes of DDL, GRANT, REVOKE and LOAD DATA statements, built from the types in `data_ocean.catalog`."""

from collections.abc import Mapping
from typing import NamedTuple

from data_ocean.access import RoleBinding, RowAccessPolicy
from data_ocean.catalog import Column, Definition, QualifiedName, Table
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import Type

Options = Mapping[str, str]  # Canonical SQL by lowercase name. See `schema.parse_string_option`.

RELATION_KINDS = ("TABLE", "VIEW", "MATERIALIZED VIEW", "EXTERNAL TABLE")
POLICY_KINDS = ("ROW ACCESS POLICY", "ALL ROW ACCESS POLICIES")
OBJECT_KINDS = ("TABLE FUNCTION", *RELATION_KINDS, "FUNCTION", "PROCEDURE", "SCHEMA", *POLICY_KINDS)
UNSUPPORTED_OBJECT_KINDS = (
    *("EXTERNAL SCHEMA", "SNAPSHOT TABLE", "SEARCH INDEX", "VECTOR INDEX", "MODEL", "CAPACITY"),
    *("RESERVATION", "ASSIGNMENT", "PROJECT", "ORGANIZATION", "BI_CAPACITY", "DATA_POLICY", "CONNECTION"),
)


class StatementHeader(NamedTuple):
    """The keywords of a DML or DDL statement that precede the name of its target."""

    verb: str  # Such as INSERT, CREATE or LOAD DATA.
    object_kind: str
    replace: bool = False  # OR REPLACE or OVERWRITE.
    temporary: bool = False
    is_conditional: bool = False  # IF [NOT] EXISTS
    is_aggregate: bool = False  # CREATE AGGREGATE FUNCTION, whose `object_kind` is FUNCTION.


class StatementTarget(NamedTuple):
    """The object that a DML or DDL statement writes, and the offsets of its name."""

    name: QualifiedName  # For a temporary object, the project and dataset are empty.
    start: int
    end: int


class Create(NamedTuple):
    definition: Definition
    replace: bool
    if_not_exists: bool
    temporary: bool
    body: SourceSpan | None  # A table's AS query, a view's query or a routine's body.
    options: Options
    like: QualifiedName | None = None  # The source table of LIKE, COPY or CLONE.
    copy: bool = False  # True for COPY and CLONE, which also copy the rows.
    view_columns: tuple[tuple[str, str], ...] = ()  # Names and descriptions.
    # Clauses that affect behaviour but have no field in `definition`, such as COLLATE.
    unsupported_features: tuple[str, ...] = ()


class CreateSchema(NamedTuple):
    project: str
    dataset: str
    if_not_exists: bool
    options: Options
    default_collation: str = ""


class Grant(NamedTuple):
    """GRANT or REVOKE on a dataset."""

    dataset: QualifiedName  # The last part is empty.
    bindings: frozenset[RoleBinding]
    is_revoke: bool


class CreatePolicy(NamedTuple):
    policy: RowAccessPolicy
    replace: bool
    if_not_exists: bool
    predicate: SourceSpan


class DropPolicy(NamedTuple):
    table: QualifiedName
    name: str | None  # None for DROP ALL ROW ACCESS POLICIES.
    if_exists: bool


class AlterAction(NamedTuple):
    """One clause of an ALTER. `kind` is its keywords, such as ADD COLUMN, RENAME TO or SET DATA TYPE."""

    kind: str
    column: str | None = None
    is_conditional: bool = False  # IF [NOT] EXISTS
    value: Column | Type | Options | str | None = None  # The column, type, options, new name or default.


class Alter(NamedTuple):
    kind: str  # One of OBJECT_KINDS.
    name: QualifiedName  # For a schema, the last part is empty.
    if_exists: bool
    actions: tuple[AlterAction, ...]


class Drop(NamedTuple):
    kind: str  # One of OBJECT_KINDS.
    name: QualifiedName
    if_exists: bool
    cascade: bool


class Load(NamedTuple):
    table: Table  # Has no columns if the statement has no column list.
    overwrite: bool
    temporary: bool
    files: Mapping[str, SourceSpan]  # The option expressions of FROM FILES, by lowercase name.


class UnsupportedDdl(NamedTuple):
    """Valid BigQuery DDL that the parser does not implement, such as CREATE MODEL."""

    feature: str


Ddl = Create | CreateSchema | Alter | Drop | Load | Grant | CreatePolicy | DropPolicy | UnsupportedDdl


def qualify_name(path: tuple[str, ...], project: str) -> QualifiedName:
    """Convert `path` to a name. Two parts get `project`; a temporary object gets no project or dataset."""
    if len(path) == 1 or (len(path) == 2 and path[0].upper() == "_SESSION"):
        return QualifiedName("", "", path[-1])
    return QualifiedName(".".join(path[:-2]) or project, path[-2], path[-1])
