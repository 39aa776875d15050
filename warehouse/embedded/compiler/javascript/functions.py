"""Loads and calls the JavaScript functions of one statement."""

import json
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler.javascript.conversion import convert_result, describe_type, format_argument
from warehouse.embedded.compiler.javascript.definition import JavaScriptDefinition
from warehouse.embedded.compiler.javascript.modules import rewrite_module
from warehouse.embedded.compiler.javascript.process import LimitExceededError, close_context, run_script

MAX_OUTPUT_BYTES = 5 << 20  # BigQuery's limit for one row.
_BODY_MODULE = "<body>"
_context_ids = count()


class JavaScriptSession:
    """Gives each function a global scope of its own, until `close`. For one thread at a time."""

    def __init__(self, read_library: Callable[[str], str]) -> None:
        self._read_library = read_library
        self._functions: dict[str, tuple[JavaScriptDefinition, int]] = {}
        # DuckDB calls a function for a whole batch of rows before it raises the error of the first.
        self._fatal_error: WarehouseError | None = None

    def call_function(
        self, serialized: str, types: Sequence[Type], values: Sequence[Any], result_type: Type
    ) -> Any:
        """Call the function whose serialized JavaScriptDefinition is `serialized`, and convert its result.

        The first value of an aggregate function is the list of its rows, and the others are its constants.
        """
        if self._fatal_error:
            raise self._fatal_error
        definition, context = self._functions.get(serialized) or self._load_function(serialized)
        call = (
            _format_aggregate_call(types, values) if definition.is_aggregate else _format_call(types, values)
        )
        try:
            output = run_script(
                context, f"__udf.respond(() => {call}, {json.dumps(describe_type(result_type))})"
            )
        except LimitExceededError as error:
            self._fatal_error = WarehouseError(f"{error} in {definition.name}")
            raise self._fatal_error from None
        response = json.loads(output or "")
        if "error" in response:
            raise WarehouseError(f"{response['error']} at {definition.name}")
        result = convert_result(response["result"], result_type)
        if _measure_size(result) > MAX_OUTPUT_BYTES:
            raise WarehouseError(
                f"The result of {definition.name} exceeds {MAX_OUTPUT_BYTES >> 20} MB for one row"
            )
        return result

    def close(self) -> None:
        for _, context in self._functions.values():
            close_context(context)

    def _load_function(self, serialized: str) -> tuple[JavaScriptDefinition, int]:
        definition, context = JavaScriptDefinition.deserialize(serialized), next(_context_ids)
        self._functions[serialized] = definition, context
        source_name = definition.name
        try:
            run_script(context, Path(__file__).with_name("runtime.js").read_text("utf-8"))
            for uri in definition.libraries:
                source_name = f"{definition.name}, library {uri}"
                source = self._read_library(uri)
                run_script(
                    context, rewrite_module(uri, source) if definition.is_aggregate else f"{source}\n;null"
                )
            source_name = definition.name
            run_script(context, _build_body_script(definition))
        except WarehouseError as error:
            is_unsupported = isinstance(error, UnsupportedError)
            self._fatal_error = error if is_unsupported else WarehouseError(f"In {source_name}: {error}")
            raise self._fatal_error from None
        return definition, context


def _build_body_script(definition: JavaScriptDefinition) -> str:
    if definition.is_aggregate:
        return rewrite_module(_BODY_MODULE, definition.body)
    return f"__udf.body = function ({', '.join(definition.parameters)}) {{{definition.body}\n}}; null"


def _format_arguments(types: Sequence[Type], values: Sequence[Any], *, is_aggregate: bool) -> str:
    pairs = zip(values, types, strict=True)
    return ",".join(
        format_argument(value, data_type, is_aggregate=is_aggregate) for value, data_type in pairs
    )


def _format_call(types: Sequence[Type], values: Sequence[Any]) -> str:
    return f"__udf.body.call(globalThis, {_format_arguments(types, values, is_aggregate=False)})"


def _format_aggregate_call(types: Sequence[Type], values: Sequence[Any]) -> str:
    assert types[0].element
    column_types = [column_type for _, column_type in types[0].element.fields]
    rows = ",".join(f"[{_format_arguments(column_types, row, is_aggregate=True)}]" for row in values[0] or ())
    constants = _format_arguments(types[1:], values[1:], is_aggregate=True)
    return f"__udf.aggregateRows(__udf.importModule({json.dumps(_BODY_MODULE)}), [{rows}], [{constants}])"


def _measure_size(value: Any) -> int:
    if isinstance(value, list | tuple):
        return sum(map(_measure_size, value))
    return len(value) if isinstance(value, str | bytes) else 8
