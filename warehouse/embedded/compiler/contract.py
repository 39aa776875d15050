"""The compiler's inputs and outputs."""

from typing import Any, Literal, NamedTuple, Protocol

from data_ocean.catalog import QualifiedName, Routine, Table, View
from data_ocean.googlesql.types import Type


class StoredTable(NamedTuple):
    """A table whose DuckDB columns have the names in `definition` and the types of `get_storage_type`."""

    definition: Table
    sql: str  # The quoted DuckDB table name, or a parenthesized query for a read-only table.
    unknown_columns: tuple[str, ...] = ()  # Columns that exist in BigQuery but are not implemented.


class NameResolver(Protocol):
    """Resolves the names in a statement.

    `path` has one item per dotted part, regardless of quoting. `owner` is the view or function whose body
    contains the name, or None for the statement itself.
    """

    def resolve_relation(self, path: tuple[str, ...], owner: QualifiedName | None) -> StoredTable | View:
        """Return the table or view at `path`. Raises WarehouseError if there is none."""

    def resolve_function(self, path: tuple[str, ...], owner: QualifiedName | None) -> Routine | None:
        """Return the user-defined function or table function at `path`, or None."""

    def get_value_type(self, kind: Literal["variable", "parameter", "system"], name: str) -> Type | None:
        """Return the type of `name`, `@name` or `@@name`, or None. `name` is lowercase: `error.message`."""


class Binding(NamedTuple):
    """A value that is supplied at each execution.

    `now` is the TIMESTAMP of the CURRENT_ functions, and `library` is the JavaScript at the URI `name`.
    """

    kind: Literal["variable", "parameter", "system", "now", "library"]
    name: str
    type: Type


class ColumnReference(NamedTuple):
    """A dotted name that resolved to a column, an alias or a field of either."""

    offset: int
    names: tuple[str, ...]
    type: Type
    is_unqualified: bool  # `names[0]` is a column of the FROM clause, rather than a table or SELECT alias.


class CompiledStatement(NamedTuple):
    """DuckDB SQL with a placeholder for each of `bindings`. Run it with `execute_statement`."""

    kind: Literal["SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE"]
    sql: str
    columns: tuple[tuple[str, Type], ...] = ()  # The name of an anonymous column is "".
    bindings: tuple[Binding, ...] = ()
    # Queries that run before `sql`. Each raises an error that BigQuery would, or returns a number of rows
    # that DuckDB will count as modified and BigQuery would not.
    guards: tuple[str, ...] = ()
    target: QualifiedName | None = None  # The table that a DML statement modifies.
    is_volatile: bool = False  # Whether it calls RAND or GENERATE_UUID, so that two executions can differ.


class ExecutionResult(NamedTuple):
    rows: list[tuple[Any, ...]]  # Values as `from_duckdb` returns them.
    row_count: int | None = None  # The number of rows that a DML statement modified.
