"""Compiles one GoogleSQL query, DML statement or expression to DuckDB SQL with BigQuery's semantics.

Compilation raises SqlError, located in the source text, for SQL that BigQuery rejects, and UnsupportedError
for SQL that DuckDB cannot evaluate exactly. The result can be pickled, and executing it does not import the
compiler's other modules.
"""

from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler.contract import (
    Binding,
    CompiledStatement,
    ExecutionResult,
    NameResolver,
    StoredTable,
)
from warehouse.embedded.compiler.runtime import DUCKDB_CONFIG, DUCKDB_SETTINGS, execute_statement
from warehouse.embedded.compiler.values import (
    from_duckdb,
    get_storage_type,
    quote_duckdb_identifier,
    to_duckdb,
)

__all__ = [
    "DUCKDB_CONFIG",
    "DUCKDB_SETTINGS",
    "Binding",
    "CompiledStatement",
    "ExecutionResult",
    "NameResolver",
    "StoredTable",
    "compile_expression",
    "compile_statement",
    "execute_statement",
    "from_duckdb",
    "get_storage_type",
    "quote_duckdb_identifier",
    "to_duckdb",
]


def compile_statement(
    sql: str, resolver: NameResolver, *, into: StoredTable | None = None, runs: bool = True
) -> CompiledStatement:
    """Compile a query or DML statement. With `into`, the query's rows are appended to that table.

    With `runs=False` the statement is only validated and typed: functions that declare their return type are
    not inlined, and the result must not be executed.
    """
    from warehouse.embedded.compiler import statements

    return statements.compile_statement(sql, resolver, into, runs)


def compile_expression(
    sql: str, resolver: NameResolver, expected: Type | None = None, *, runs: bool = True
) -> CompiledStatement:
    """Compile an expression to a query of one row and one column, coerced as by assignment to `expected`."""
    from warehouse.embedded.compiler import statements

    return statements.compile_expression(sql, resolver, expected, runs)
