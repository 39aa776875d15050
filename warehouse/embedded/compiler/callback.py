"""The DuckDB scalar function that evaluates a value with ZetaSQL, Python or JavaScript.

Requests and responses are JSON, with each scalar as the string that DuckDB casts it to and from.
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from importlib import import_module
from itertools import count
from typing import TYPE_CHECKING, Any

import duckdb

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import RANGE_BOUND_TYPES, STRING, Type, parse_type
from warehouse.embedded.compiler.contract import Binding
from warehouse.embedded.compiler.python_functions.zetasql_expressions import evaluate_expression
from warehouse.embedded.compiler.values import format_decimal, format_range, parse_range

if TYPE_CHECKING:
    from warehouse.embedded.compiler.javascript.functions import JavaScriptSession

_SCALAR_PARSERS: dict[str, Callable[[str], Any]] = {
    "BOOL": lambda text: text == "true",
    "INT64": int,
    "FLOAT64": float,
    "NUMERIC": Decimal,
    "BIGNUMERIC": Decimal,
    "BYTES": lambda escaped: escaped.encode().decode("unicode_escape").encode("latin-1"),
    "DATE": date.fromisoformat,
    "TIME": time.fromisoformat,
    "DATETIME": datetime.fromisoformat,
    "TIMESTAMP": lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
}

_lock = threading.Lock()  # DuckDB calls the function from several threads.
_function_ids = count()


class _RequestHandler:
    """Evaluates the requests of one statement, which `python_calls.build_callback` generates."""

    def __init__(self, get_value: Callable[[Binding], Any]) -> None:
        self._get_value = get_value
        self._javascript: JavaScriptSession | None = None

    def handle_request(self, handler: str, definition: str, signature: str, arguments: str) -> str:
        """Return a JSON object with the key `value`, `error` (which BigQuery raises too) or `unsupported`."""
        (_, argument_type), (_, result_type) = parse_type(signature).fields
        types = tuple(data_type for _, data_type in argument_type.fields)
        values = _deserialize_value(json.loads(arguments), argument_type)
        try:
            with _lock:
                if handler == "zetasql":
                    value = evaluate_expression(definition, types, values)
                elif handler == "python":
                    value = None if None in values else _import_function(definition)(*values)
                else:
                    value = self._get_javascript().call_function(definition, types, values, result_type)
        except UnsupportedError as error:
            return json.dumps({"unsupported": error.feature})
        except WarehouseError as error:
            return json.dumps({"error": str(error)})
        return json.dumps({"value": _serialize_value(value, result_type)})

    def close(self) -> None:
        if self._javascript:
            with _lock:
                self._javascript.close()

    def _get_javascript(self) -> "JavaScriptSession":
        if self._javascript is None:
            from warehouse.embedded.compiler.javascript.functions import JavaScriptSession

            self._javascript = JavaScriptSession(lambda uri: self._get_value(Binding("library", uri, STRING)))
        return self._javascript


@contextmanager
def register_callback(
    connection: duckdb.DuckDBPyConnection, get_value: Callable[[Binding], Any]
) -> Iterator[str]:
    """Register the function for one statement and yield its name. `get_value` reads JavaScript libraries.

    It is not registered permanently, because a rollback removes the functions created in its transaction.
    """
    name, handler, varchar = (
        f"callback_{next(_function_ids)}",
        _RequestHandler(get_value),
        duckdb.sqltype("VARCHAR"),
    )
    connection.create_function(name, handler.handle_request, [varchar] * 4, varchar)
    try:
        yield name
    finally:
        handler.close()
        with suppress(duckdb.Error):  # The transaction has failed, and its rollback removes the function.
            connection.remove_function(name)


@cache
def _import_function(name: str) -> Any:
    module, _, function = name.partition(".")
    return getattr(import_module(f"warehouse.embedded.compiler.python_functions.{module}"), function)


def _deserialize_value(value: Any, data_type: Type) -> Any:
    if value is None:
        return None
    if data_type.element:
        return [_deserialize_value(item, data_type.element) for item in value]
    if data_type.name == "STRUCT":
        return tuple(
            _deserialize_value(value[f"f{index}"], field_type)
            for index, (_, field_type) in enumerate(data_type.fields)
        )
    if data_type in RANGE_BOUND_TYPES:
        return parse_range(value, data_type)
    return _SCALAR_PARSERS.get(data_type.name, str)(value)


def _serialize_value(value: Any, data_type: Type) -> Any:
    if value is None:
        return None
    if data_type.element:
        return [_serialize_value(item, data_type.element) for item in value]
    match value:
        case tuple():
            return {
                f"f{index}": _serialize_value(value[index], field_type)
                for index, (_, field_type) in enumerate(data_type.fields)
            }
        case dict():
            return format_range(value)
        case bytes():
            return "".join(f"\\x{byte:02X}" for byte in value)
        case Decimal():
            return format_decimal(value)
        case datetime():
            return str(value.replace(tzinfo=None))
    return str(value)
