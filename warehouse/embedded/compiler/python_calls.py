"""Templates that call back into Python, through `callback`, for values that DuckDB cannot compute."""

import re
from typing import Literal

from data_ocean.googlesql.types import Type
from warehouse.embedded.compiler.runtime import CALLBACK_PLACEHOLDER
from warehouse.embedded.compiler.typed_sql import build_error_sql, build_unsupported_sql, fill_template
from warehouse.embedded.compiler.values import build_struct_sql, get_storage_type, quote_duckdb_string


def _get_text_storage_type(data_type: Type) -> str:
    """Return the DuckDB type of `data_type` with each scalar type replaced by VARCHAR."""
    return re.sub(r"DECIMAL\(38,9\)|\b(?!STRUCT)[A-Z]+", "VARCHAR", get_storage_type(data_type))


def build_callback(
    handler: Literal["zetasql", "python", "javascript"],
    definition: str,
    result_type: Type,
    *types: Type,
    is_volatile: bool = False,
) -> str:
    """Return a template that has `handler` evaluate `definition` on placeholders that have `types`."""
    argument_type = Type("STRUCT", fields=tuple(("", data_type) for data_type in types))
    signature = Type("STRUCT", fields=(("", argument_type), ("", result_type)))
    arguments = build_struct_sql([f"${number}" for number in range(1, len(types) + 1)])
    arguments = f"to_json({arguments}::{_get_text_storage_type(argument_type)})::VARCHAR"
    if is_volatile:  # Stops DuckDB from evaluating a call on constants only once.
        arguments += " || left(random()::VARCHAR, 0)"
    request = ", ".join(map(quote_duckdb_string, (handler, definition, str(signature))))
    schema = (
        f'{{"error": "VARCHAR", "unsupported": "VARCHAR", "value": "{_get_text_storage_type(result_type)}"}}'
    )
    return fill_template(
        f"""CASE WHEN ($1).unsupported IS NOT NULL THEN {build_unsupported_sql("", "($1).unsupported")}
        WHEN ($1).error IS NOT NULL THEN {build_error_sql("", "($1).error")}
        ELSE ($1).value::{get_storage_type(result_type)} END""",
        f"json_transform({CALLBACK_PLACEHOLDER}({request}, {arguments}), '{schema}')",
    )


def build_python_call(function: str, result_type: Type, *types: Type, is_volatile: bool = False) -> str:
    """Return a template that calls `function`, a `module.name` in the package `python_functions`.

    The result is NULL if an argument is NULL.
    """
    return build_callback("python", function, result_type, *types, is_volatile=is_volatile)
