"""JSON functions. A JSON value is stored as compact text with sorted keys."""

import json
import re
from collections.abc import Callable

from data_ocean.googlesql.types import FLOAT64, JSON, RANGE_BOUND_TYPES, STRING, Type, parse_type
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.json_paths import (
    STRING_PATTERN,
    build_fragment_text,
    build_scalar_text,
    compile_json_path,
    lowercase_unicode_escapes,
    quote_json_numbers,
)
from warehouse.embedded.compiler.functions.signatures import (
    ZETASQL,
    FunctionTable,
    Overloads,
    get_constant_or_fall_back,
)
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    build_list_transform,
    build_unsupported_sql,
    fill_template,
    get_struct_fields,
)
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError, build_zetasql_fallback

_WITHOUT_STRINGS = f"regexp_replace($1, '{STRING_PATTERN}', '\"\"', 'g')"
# DuckDB also accepts trailing commas, NaN and Infinity.
_IS_VALID = rf"(json_valid($1) AND NOT regexp_matches({_WITHOUT_STRINGS}, '(?i),\s*[\]}}]|na|in'))"
# Matches the numbers that DuckDB formats differently from BigQuery, or rounds.
_HAS_INEXACT_NUMBER = rf"regexp_matches({_WITHOUT_STRINGS}, '\d[eE]|[\d.]{{16}}|\.0000|-0[^.]|-0$')"
_NUMBER_TYPES = "('BIGINT', 'UBIGINT', 'DOUBLE')"


def _compile_parse_json(_: Value) -> str:
    """Parse with DuckDB unless the text has a duplicate key, a Unicode escape or an inexact number."""
    keys = f"regexp_extract_all($1, '({STRING_PATTERN})\\s*:|{STRING_PATTERN}', 1)"
    has_duplicate_key = fill_template("list_unique($1) < list_count($1)", keys)
    needs_zetasql = f"{_HAS_INEXACT_NUMBER} OR {has_duplicate_key} OR contains($1, '\\u')"
    return f"""CASE WHEN {_IS_VALID} AND NOT ({needs_zetasql})
        THEN json_normalize($1)::VARCHAR WHEN $1 IS NOT NULL
        THEN {build_zetasql_fallback("PARSE_JSON($1)", JSON, STRING)} END"""


def _build_scalar_json_text(sql: str, data_type: Type) -> str:
    if data_type.name == "INTERVAL" or data_type in RANGE_BOUND_TYPES:
        raise NoTemplateError
    text = f"to_base64({sql})" if data_type.name == "BYTES" else cast_value(Value(sql, data_type), STRING).sql
    if data_type.name in ("TIMESTAMP", "DATETIME"):
        text = f"replace(replace({text}, ' ', 'T'), '+00', 'Z')"
    if data_type == FLOAT64:
        quoted_if_not_finite = rf"""regexp_replace({text}, '.*n.*', '"\0"')"""
        return f"replace(replace({quoted_if_not_finite}, 'inf', 'Infinity'), 'nan', 'NaN')"
    if data_type.name in ("INT64", "NUMERIC", "BIGNUMERIC"):
        is_safe_integer = f"NOT contains($1, '.') AND abs(TRY_CAST($1 AS HUGEINT)) <= {2**53}"
        return fill_template(f"""CASE WHEN {is_safe_integer} THEN $1 ELSE '"' || $1 || '"' END""", text)
    if data_type == STRING:  # BigQuery escapes the line and paragraph separators, except inside a JSON value.
        return rf"replace(replace(to_json({text})::VARCHAR, chr(8232), '\u2028'), chr(8233), '\u2029')"
    return text if data_type.name == "BOOL" else f"to_json({text})::VARCHAR"


def _build_json_text(sql: str, data_type: Type) -> str:
    """Return SQL that serializes `sql`, of `data_type`, with BigQuery's JSON encodings."""
    if element_type := data_type.element:
        elements = build_list_transform(sql, lambda element: _build_json_text(element, element_type))
        return f"coalesce('[' || array_to_string({elements}, ',') || ']', 'null')"
    if data_type.name == "STRUCT":
        members = [
            f"{quote_duckdb_string(json.dumps(name, ensure_ascii=False) + ':')} "
            f"|| {_build_json_text(field.sql, field.type)}"
            for name, field in get_struct_fields(Value(sql, data_type))
        ]
        # One call rather than a chain of ||, whose depth DuckDB limits to 1,000.
        body = f"concat_ws(',', {', '.join(members)})" if members else "''"
        return f"CASE WHEN {sql} IS NULL THEN 'null' ELSE '{{' || {body} || '}}' END"
    return f"coalesce({sql if data_type == JSON else _build_scalar_json_text(sql, data_type)}, 'null')"


def _compile_to_json_string(value: Value, pretty: Value) -> str:
    if get_constant_or_fall_back(pretty) is not False:
        raise NoTemplateError
    return lowercase_unicode_escapes(_build_json_text("$1", value.type))


def _compile_json_object(*values: Value) -> str:
    key_types = [key.type.element or key.type for key in values[::2] if not key.is_untyped]
    if len(values) % 2 or any(key_type != STRING for key_type in key_types):
        raise InvalidQueryError("JSON_OBJECT expects pairs of a STRING key and a value, or an array of each")
    raise NoTemplateError


def _compile_json_mutator(_: Value, *pairs: Value) -> str:
    if len(pairs) % 2 or any(path.type != STRING and not path.is_untyped for path in pairs[::2]):
        raise InvalidQueryError("Expected pairs of a STRING path and a value after the JSON argument")
    raise NoTemplateError


def _returns_scalars(function_name: str) -> bool:
    return any(word in function_name for word in ("VALUE", "SCALAR", "STRING"))


def _build_extractor_result(function_name: str, document_type: Type) -> str:
    """Return a template that converts the extracted fragment `$1` to the result of `function_name`."""
    is_scalar = _returns_scalars(function_name)
    convert = build_scalar_text if is_scalar else build_fragment_text
    if "ARRAY" not in function_name:
        return (
            f"nullif({convert('$1')}, 'null')" if document_type == STRING and not is_scalar else convert("$1")
        )
    elements = build_list_transform(
        "json_extract($1, '$[*]')", lambda element: convert(f"coalesce({element}, 'null')")
    )
    has_only_scalars = " AND NOT list_has_any(json_type($1, '$[*]'), ['OBJECT', 'ARRAY'])" * is_scalar
    return f"CASE WHEN json_type($1) = 'ARRAY'{has_only_scalars} THEN {elements} END"


def _make_extractor_compiler(function_name: str, result_type: str) -> Callable[[Value, Value], str]:
    is_scalar = _returns_scalars(function_name)

    def compile_extractor(document: Value, path: Value) -> str:
        duckdb_path = compile_json_path(path, legacy="EXTRACT" in function_name)
        fragment = f"json_extract({quote_json_numbers('$1')}, {duckdb_path})"
        sql = fill_template(_build_extractor_result(function_name, document.type), fragment)
        if document.type != STRING:
            return sql
        # BigQuery stops parsing a STRING at the match, so it also finds values in malformed JSON.
        fallback = build_zetasql_fallback(f"{function_name}($1, $2)", parse_type(result_type), STRING, STRING)
        if is_scalar and not document.is_constant and (key := re.search(r"\.(\w+)$", str(path.constant))):
            # The pipelines use this form, and registering the ZetaSQL callback would slow each statement.
            may_contain_key = f"regexp_matches($1, '(?s)^\\s*[\\[{{].*{key[1]}')"
            unsupported = build_unsupported_sql(f"{function_name} of a column with malformed JSON")
            fallback = f"CASE WHEN {may_contain_key} THEN {unsupported} END"
        condition = _IS_VALID
        if not is_scalar:  # BigQuery escapes these characters differently in an extracted fragment.
            condition += r" AND NOT regexp_matches($1, '\\u|[\x{7f}-\x{9f}\p{Cf}\p{Zl}\p{Zp}]')"
        return f"CASE WHEN {condition} THEN {sql} WHEN $1 <> '' THEN {fallback} END"

    return compile_extractor


def _make_extractor_entry(name: str, result: str, path_parameter: str = "STRING='$'") -> FunctionTable:
    """Return the table entry of the extractor `name`. In `result`, `{}` stands for the document's type."""
    overloads: Overloads = {}
    for document_type in ("STRING", "JSON"):
        result_type = result.format(document_type)
        signature = f"{document_type}, {path_parameter} -> {result_type}"
        overloads[signature] = _make_extractor_compiler(name, result_type)
    return {name: overloads}


def _build_strict_conversion(type_name: str, json_types: str, template: str) -> str:
    """Return `template` with an error for a JSON value whose DuckDB JSON type is not among `json_types`."""
    error = build_error_sql(f"The provided JSON input is not of type {type_name}")
    return build_guarded_sql(template, unless=f"json_type($1) NOT IN {json_types}", then=error)


_SCALAR = "json_extract_string($1, '$')"
_TO_INT64 = build_guarded_sql(
    "coalesce(TRY_CAST($1 AS BIGINT), $1::DOUBLE::BIGINT)",
    unless="$1::DOUBLE % 1 <> 0",
    then=build_error_sql("The provided JSON number is not an integer"),
)
_JSON_TYPE = f"""CASE WHEN json_type($1) IN {_NUMBER_TYPES} THEN 'number'
    ELSE replace(lower(json_type($1)), 'varchar', 'string') END"""

FUNCTIONS: FunctionTable = {
    "PARSE_JSON": {"STRING, wide_number_mode => STRING -> JSON": _compile_parse_json},
    "TO_JSON": {"ANY, stringify_wide_numbers => BOOL -> JSON": ZETASQL},
    "TO_JSON_STRING": {"ANY, BOOL=False -> STRING": _compile_to_json_string},
    "JSON_ARRAY": {"-> JSON": "'[]'", "ANY... -> JSON": ZETASQL},
    "JSON_OBJECT": {"-> JSON": "'{}'", "ANY... -> JSON": _compile_json_object},
    **_make_extractor_entry("JSON_QUERY", "{}", "STRING"),
    **_make_extractor_entry("JSON_VALUE", "STRING"),
    **_make_extractor_entry("JSON_QUERY_ARRAY", "ARRAY<{}>"),
    **_make_extractor_entry("JSON_VALUE_ARRAY", "ARRAY<STRING>"),
    **_make_extractor_entry("JSON_EXTRACT", "{}", "STRING"),
    **_make_extractor_entry("JSON_EXTRACT_SCALAR", "STRING"),
    **_make_extractor_entry("JSON_EXTRACT_ARRAY", "ARRAY<{}>"),
    **_make_extractor_entry("JSON_EXTRACT_STRING_ARRAY", "ARRAY<STRING>"),
    "JSON_TYPE": {"JSON -> STRING": _JSON_TYPE},
    "JSON_KEYS": {"JSON, INT64=None, max_depth => INT64, mode => STRING -> ARRAY<STRING>": ZETASQL},
    "JSON_FLATTEN": {"JSON -> ARRAY<JSON>": ZETASQL},
    "JSON_REMOVE": {"JSON, STRING... -> JSON": ZETASQL},
    "JSON_SET": {"JSON, ANY..., create_if_missing => BOOL -> JSON": _compile_json_mutator},
    "JSON_ARRAY_APPEND": {"JSON, ANY..., append_each_element => BOOL -> JSON": _compile_json_mutator},
    "JSON_ARRAY_INSERT": {"JSON, ANY..., insert_each_element => BOOL -> JSON": _compile_json_mutator},
    "JSON_STRIP_NULLS": {"JSON, STRING='$', include_arrays => BOOL, remove_empty => BOOL -> JSON": ZETASQL},
    "STRING": {"JSON -> STRING": _build_strict_conversion("STRING", "('VARCHAR')", _SCALAR)},
    "BOOL": {"JSON -> BOOL": _build_strict_conversion("BOOL", "('BOOLEAN')", "$1 = 'true'")},
    "INT64": {"JSON -> INT64": _build_strict_conversion("INT64", _NUMBER_TYPES, _TO_INT64)},
    "FLOAT64": {
        "JSON, wide_number_mode => STRING -> FLOAT64": _build_strict_conversion(
            "FLOAT64", _NUMBER_TYPES, "$1::DOUBLE"
        )
    },
    **{
        f"LAX_{type_name}": {f"JSON -> {type_name}": ZETASQL}
        for type_name in ("STRING", "BOOL", "INT64", "FLOAT64")
    },
}
