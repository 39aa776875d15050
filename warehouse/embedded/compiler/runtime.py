"""Executes a compiled statement and translates DuckDB's errors."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import RANGE_BOUND_TYPES
from warehouse.embedded.compiler.contract import Binding, CompiledStatement, ExecutionResult
from warehouse.embedded.compiler.values import from_duckdb, to_duckdb
from warehouse.embedded.duck import duckdb

DUCKDB_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
# Must be executed on a database before any compiled statement. DuckDB's join elimination raises an internal
# error for a correlated COUNT whose value is not used.
DUCKDB_SETTINGS = "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL disabled_optimizers = 'join_elimination'"

# Encloses the index of a binding. Compiled SQL contains no other NUL: see `quote_duckdb_string`.
BINDING_DELIMITER = "\0"
# Replaced with the function name that `register_callback` returns.
CALLBACK_PLACEHOLDER = f"{BINDING_DELIMITER}callback{BINDING_DELIMITER}"
# Enclose the message of `build_error_sql` inside DuckDB's cast error.
ERROR_MESSAGE_START, ERROR_MESSAGE_END = "<<<", ">>>"

_CONVERTED_TYPES = {"ARRAY", "STRUCT", "NUMERIC", "BIGNUMERIC", "TIMESTAMP", *map(str, RANGE_BOUND_TYPES)}


def execute_statement(
    connection: duckdb.DuckDBPyConnection, compiled: CompiledStatement, get_value: Callable[[Binding], Any]
) -> ExecutionResult:
    """Execute `compiled`, with the values that `get_value` returns for its bindings.

    Raises WarehouseError where BigQuery fails, and UnsupportedError where DuckDB cannot reproduce its result.
    """
    # Literals rather than parameters: DuckDB folds them during planning, and parses long arrays faster.
    literals = {
        str(number): to_duckdb(get_value(binding), binding.type)
        for number, binding in enumerate(compiled.bindings)
    }
    results = []
    try:
        with _register_callback_if_used(connection, compiled, get_value) as literals["callback"]:
            for sql in (*compiled.guards, compiled.sql):
                fragments = sql.split(BINDING_DELIMITER)
                fragments[1::2] = (literals[key] for key in fragments[1::2])
                results.append(connection.execute("".join(fragments)).fetchall())
    except (duckdb.ParserException, duckdb.BinderException, duckdb.NotImplementedException) as error:
        feature = f"this statement. DuckDB says: {_extract_error_message(error)}"
        if "Unknown TimeZone " in feature:
            feature = (
                f"a column with the unknown time zone {feature.partition('TimeZone ')[2].partition('!')[0]}."
            )
        raise UnsupportedError(UnsupportedError.PREFIX + feature) from error
    except (duckdb.DataError, duckdb.InvalidInputException, duckdb.ConstraintException) as error:
        message = _extract_error_message(error)
        raise (UnsupportedError if message.startswith(UnsupportedError.PREFIX) else WarehouseError)(
            message
        ) from error
    except UnicodeDecodeError as error:  # DuckDB's message quotes bytes that are not UTF-8.
        raise WarehouseError(error.object.decode(errors="replace")) from error
    *guard_results, rows = results
    if compiled.kind != "SELECT":
        return ExecutionResult([], rows[0][0] - sum(row[0] for result in guard_results for row in result))
    types = [data_type for _, data_type in compiled.columns]
    if any(data_type.name in _CONVERTED_TYPES for data_type in types):
        rows = [tuple(map(from_duckdb, row, types)) for row in rows]
    return ExecutionResult(rows)


def _register_callback_if_used(
    connection: duckdb.DuckDBPyConnection, compiled: CompiledStatement, get_value: Callable[[Binding], Any]
) -> AbstractContextManager[str]:
    if not any(CALLBACK_PLACEHOLDER in sql for sql in (*compiled.guards, compiled.sql)):
        return nullcontext("")
    from warehouse.embedded.compiler.callback import register_callback

    return register_callback(connection, get_value)


def _extract_error_message(error: Exception) -> str:
    """Return BigQuery's message for a DuckDB error, or DuckDB's own without its prefix and SQL excerpt."""
    message = str(error).partition(" Error: ")[2].partition("\n\nLINE ")[0]
    if ERROR_MESSAGE_START in message:
        return message.partition(ERROR_MESSAGE_START)[2].rpartition(ERROR_MESSAGE_END)[0]
    if message.startswith("NOT NULL constraint failed"):
        return f"Required field {message.rpartition('.')[2]} cannot be null"
    if message.startswith("Overflow in SUM of DECIMAL"):  # BigQuery's accumulator has more precision.
        return f"{UnsupportedError.PREFIX}a SUM or AVG of NUMERICs whose running total passes 1e29."
    if message.startswith("More than one row returned by a subquery"):
        return "Scalar subquery produced more than one element"
    return message.partition(" Use TRY(")[0]
