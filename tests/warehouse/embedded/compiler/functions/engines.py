"""Evaluates an expression in the embedded engine or in ZetaSQL."""

import math
from functools import cache
from typing import Any, NamedTuple

import duckdb

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import Type, make_array_type
from data_ocean.zetasql.evaluator import Evaluator, is_internal_error
from data_ocean.zetasql.service import ZetaSqlError
from warehouse.embedded.compiler import DUCKDB_SETTINGS, compile_expression, execute_statement


class Result(NamedTuple):
    status: str  # "value", "error" or "unsupported"
    value: Any = None  # The message, unless the status is "value".
    type: Type | None = None


class RowsParameterResolver(NamedTuple):
    """A NameResolver that defines only the query parameter @rows."""

    rows_type: Type | None

    def resolve_function(self, path, owner):
        return None

    def get_value_type(self, kind, name):
        return self.rows_type if (kind, name) == ("parameter", "rows") else None


@cache
def _get_connection():
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(DUCKDB_SETTINGS)
    return connection


@cache
def _compile_cached(sql, rows_type):
    return compile_expression(sql, RowsParameterResolver(rows_type))


def evaluate_embedded(sql, rows_type=None, rows=None):
    try:
        compiled = _compile_cached(sql, rows_type)
        [(value,)] = execute_statement(_get_connection(), compiled, lambda _: rows).rows
    except UnsupportedError as error:
        return Result("unsupported", str(error))
    except WarehouseError as error:
        return Result("error", str(error))
    return Result("value", value, compiled.columns[0][1])


def evaluate_embedded_on_columns(sql, types, rows):
    """Return a Result with the value of `sql` for each of `rows`, with columns p1, p2 and so on."""
    row_type = Type(
        "STRUCT", fields=tuple((f"p{position}", column) for position, column in enumerate(types, 1))
    )
    query = f"ARRAY(SELECT AS STRUCT {sql} AS v FROM UNNEST(@rows) WITH OFFSET AS pos ORDER BY pos)"
    result = evaluate_embedded(query, make_array_type(row_type), rows)
    if result.status != "value":
        return result
    return Result("value", [value for (value,) in result.value], result.type.element.fields[0][1])


def evaluate_zetasql(evaluator: Evaluator, sql, types=(), values=()):
    try:
        return Result("value", evaluator.evaluate(sql, types, values), evaluator.prepare(sql, types).type)
    except ZetaSqlError as error:
        return Result("unsupported" if is_internal_error(error) else "error", str(error))


def are_equal(actual, expected, tolerance=0.0):
    """Compare recursively, with the relative `tolerance` for floats, and NaN equal to NaN."""
    if isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        return len(actual) == len(expected) and all(
            are_equal(*pair, tolerance) for pair in zip(actual, expected, strict=True)
        )
    if isinstance(actual, float) and isinstance(expected, float):
        return math.isclose(actual, expected, rel_tol=tolerance) or (
            math.isnan(actual) and math.isnan(expected)
        )
    return actual == expected
