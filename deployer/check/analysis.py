"""The input and output of the analysis of one statement, in a form that can be cached by content."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

from data_ocean.catalog import Argument, Table
from data_ocean.googlesql.types import Type


@dataclass(frozen=True, eq=False)
class Symbol:
    """A table, view, variable or function, with the properties that affect the analysis of a reference."""

    kind: str  # table, view, variable, function or table function.
    name: str  # Unqualified.
    type: Type | None  # The row type of a relation is a STRUCT. None if it depends on an ANY TYPE argument.
    is_local: bool = False  # A variable or temporary object, which is referenced without a dataset.
    required_columns: tuple[str, ...] = ()  # NOT NULL columns without a default.
    arguments: tuple[Argument, ...] = ()
    is_aggregate: bool = False
    body: str = ""  # Set for a templated (ANY TYPE) function, which is analyzed at each call.
    dependencies: "tuple[Symbol, ...]" = ()  # The symbols that `body` references.

    @cached_property
    def key(self) -> str:
        """A content hash that replaces the project and dataset, so that equal objects share cache entries."""
        signature = (
            self.kind,
            self.name,
            str(self.type),
            self.is_local,
            self.required_columns,
            self.arguments,
            self.is_aggregate,
        )
        return f"#{hash_values(*signature, self.body)}"


class AnalysisRequest(NamedTuple):
    sql: str  # One statement.
    symbols: tuple[Symbol, ...]  # The symbols that `sql` references.
    expected_types: tuple[Type, ...] = ()  # The types to which its output columns must coerce.

    @property
    def cache_key(self) -> str:
        return hash_values(self.sql, [symbol.key for symbol in self.symbols], *map(str, self.expected_types))


class AnalysisResult(NamedTuple):
    type: str = ""  # The return type of a function, or the row type of a query or table.
    error: str = ""
    offset: int = 0  # Of the error, in the request's `sql`.
    is_internal_error: bool = False  # ZetaSQL crashed or lacks a feature. The SQL may be valid.
    is_unsupported: bool = False  # The compiler cannot analyze the statement. The SQL may be valid.
    unresolved_name: str = ""  # The column, field, variable or function that `error` reports as unknown.
    suggestion: str = ""  # The analyzer's guess at the intended name.
    missing_object: tuple[str, tuple[str, ...]] | None = None  # The kind and path of an unknown object.
    type_mismatch: tuple[str, str] | None = None  # The actual and the expected type of the first column.
    # The offset and name of each reference that names a variable or argument, but resolves to a column.
    hidden_variables: tuple[tuple[int, str], ...] = ()


def create_table_symbol(table: Table, is_local: bool = False) -> Symbol | None:
    """Return the symbol of `table`, or None if its definition has no column list."""
    if not table.queryable_columns:
        return None
    row_type = Type("STRUCT", fields=tuple((column.name, column.type) for column in table.queryable_columns))
    required_columns = tuple(
        column.name for column in table.columns if column.required and column.default is None
    )
    kind = "view" if table.external else "table"  # Both are read-only.
    return Symbol(kind, table.name.name, row_type, is_local, required_columns)


def describe_omitted_columns(table: Symbol, inserted_columns: Iterable[str]) -> str:
    """Return the error for an INSERT whose column list omits a required column of `table`, or ""."""
    inserted = {name.lower() for name in inserted_columns}
    omitted = [name for name in table.required_columns if name.lower() not in inserted]
    if inserted and omitted:
        return f"The INSERT leaves out {', '.join(omitted)}, which is NOT NULL in {table.name}"
    return ""


def hash_values(*values: object) -> str:
    return blake2b(repr(values).encode(), digest_size=10).hexdigest()
