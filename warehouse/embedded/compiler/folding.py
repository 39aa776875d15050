"""Evaluates constant expressions at compile time, in the arguments and bodies of SQL functions.

DuckDB's planning time grows with the size of the inlined SQL, including branches that constant arguments rule
out. Folding removes those branches. DuckDB itself evaluates the expressions, so the results are the same.
"""

import threading
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from data_ocean.errors import WarehouseError
from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler.contract import CompiledStatement
from warehouse.embedded.compiler.runtime import (
    BINDING_DELIMITER,
    CALLBACK_PLACEHOLDER,
    DUCKDB_CONFIG,
    DUCKDB_SETTINGS,
    execute_statement,
)
from warehouse.embedded.compiler.scope import QueryScope
from warehouse.embedded.compiler.typed_sql import Value, make_constant
from warehouse.embedded.duck import duckdb

_MAX_ADDED_LENGTH = 10_000  # A result, such as that of GENERATE_ARRAY, can be much longer than its SQL.
_lock = threading.Lock()


def fold_call(call: Value, operands: Iterable[Value], scope: QueryScope) -> Value:
    """Return `call` as a constant if `scope` allows folding and all its `operands` are constants."""
    return _fold_value(call) if scope.folds_constants and all(map(_is_constant_operand, operands)) else call


def fold_subquery(subquery: Value, scope: QueryScope) -> Value:
    """Return `subquery`, which reads no table and no outer column, as a constant if it has no other input."""
    variables = [*scope.arguments.values()]
    variables += [value for ancestor in scope.iter_ancestors() for value in ancestor.with_variables.values()]
    # JavaScript can read the clock or a library, which can change while the compiled statement is cached.
    if scope.ctes or scope.statement.calls_javascript or _has_binding(subquery):
        return subquery
    return fold_call(subquery, variables, scope)


def evaluate_constant(value: Value) -> Value | None:
    """Return `value` as a constant, or None if it fails or is not the same in every execution."""
    if value.is_constant:
        return value
    return None if _has_binding(value) or value.is_volatile else _evaluate_sql(value.sql, value.type)


def _has_binding(value: Value) -> bool:
    return BINDING_DELIMITER in value.sql.replace(CALLBACK_PLACEHOLDER, "")


def _is_constant_operand(value: Value) -> bool:
    return value.is_constant or bool(value.parts and all(map(_is_constant_operand, value.parts)))


def _fold_value(value: Value) -> Value:
    if value.is_constant or value.is_untyped or value.parts or value.is_volatile:
        return value
    constant = _evaluate_sql(value.sql, value.type)
    return constant if constant and len(constant.sql) <= len(value.sql) + _MAX_ADDED_LENGTH else value


@lru_cache(maxsize=4096)
def _evaluate_sql(sql: str, data_type: Type) -> Value | None:
    """Return None if `sql` fails, which is an error only if a row evaluates it at run time."""
    statement = CompiledStatement("SELECT", f"SELECT {sql}", (("", data_type),))
    try:
        with _lock:
            result = execute_statement(_connect(), statement, lambda _: None).rows[0][0]
    except WarehouseError:
        return None
    return make_constant(_freeze_value(result), data_type)


def _freeze_value(value: Any) -> Any:
    return tuple(map(_freeze_value, value)) if isinstance(value, list | tuple) else value


@cache
def _connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={**DUCKDB_CONFIG, "threads": 1})
    # The optimizer would evaluate the expression once more, and the other passes have nothing to do.
    connection.execute(f"{DUCKDB_SETTINGS}; PRAGMA disable_optimizer")
    return connection
