"""Regular expression functions.

BigQuery and DuckDB both use RE2, but differ for missing and empty matches.
"""

import re

from data_ocean.googlesql.types import INT64, SCALARS, STRING, Type, make_array_type
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.signatures import (
    FunctionTable,
    InvalidArgumentError,
    Overloads,
    Template,
    get_constant_or_fall_back,
)
from warehouse.embedded.compiler.functions.strings import add_bytes_overloads
from warehouse.embedded.compiler.typed_sql import Value, build_error_sql, build_guarded_sql
from warehouse.embedded.compiler.values import build_struct_sql, quote_duckdb_string
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError, build_zetasql_fallback

# Removing all matches of this from a pattern leaves one parenthesis per capturing group.
_NON_GROUP_SYNTAX = r"(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?[^P<]|[^(]"
_GROUP_TOKEN = re.compile(rf"{_NON_GROUP_SYNTAX}|(?P<group>\((?:\?P?<(?P<name>[^>]*)>)?)")
_TOO_MANY_GROUPS = (
    "Regular expressions passed into extraction functions must not have more than 1 capturing group"
)


def _count_capturing_groups(pattern: str) -> int:
    return len(re.sub(_NON_GROUP_SYNTAX, "", pattern))


def _select_by_group_count(pattern: Value, match_template: str, group_template: str) -> str:
    """Select `match_template` if `pattern` has no capturing group, or `group_template` if it has one."""
    if not isinstance(pattern.constant, str):
        count = f"length(regexp_replace($2, '{_NON_GROUP_SYNTAX}', '', 'g'))"
        return (
            f"CASE WHEN {count} = 1 THEN {group_template} WHEN {count} > "
            f"1 THEN {build_error_sql(_TOO_MANY_GROUPS)} ELSE {match_template} END"
        )
    group_count = _count_capturing_groups(pattern.constant)
    if group_count > 1:
        raise InvalidArgumentError(_TOO_MANY_GROUPS)
    return group_template if group_count else match_template


def _compile_extract(_: Value, pattern: Value) -> str:
    match_template = "CASE WHEN regexp_matches($1, $2) THEN regexp_extract($1, $2) END"
    return _select_by_group_count(pattern, match_template, "list_extract(regexp_extract_all($1, $2, 1), 1)")


def _guard_empty_matches(template: str, fallback: str) -> str:
    """Use `fallback` in place of `template` if a match is empty, since DuckDB counts those differently."""
    return build_guarded_sql(template, unless="list_contains(regexp_extract_all($1, $2), '')", then=fallback)


def _compile_extract_all(_: Value, pattern: Value) -> str:
    groups = "list_transform(regexp_extract_all($1, $2, 1), lambda found: coalesce(found, ''))"
    fallback = build_zetasql_fallback("REGEXP_EXTRACT_ALL($1, $2)", make_array_type(STRING), STRING, STRING)
    return _guard_empty_matches(
        _select_by_group_count(pattern, "regexp_extract_all($1, $2)", groups), fallback
    )


def _compile_extract_occurrence(_: Value, pattern: Value, position: Value, occurrence: Value) -> str:
    if not (position.is_between(1, 1) and occurrence.is_between(1, 1 << 30)):
        raise NoTemplateError
    match_template, group_template = (
        f"list_extract(regexp_extract_all($1, $2, {group_index}), $4)" for group_index in (0, 1)
    )
    fallback = build_zetasql_fallback("REGEXP_EXTRACT($1, $2, $3, $4)", STRING, STRING, STRING, INT64, INT64)
    return _guard_empty_matches(_select_by_group_count(pattern, match_template, group_template), fallback)


def _parse_group_name(name: str) -> tuple[str, Type]:
    """Split the name of a capturing group into its field name and the type of its `__TYPE` suffix."""
    field_name, separator, type_name = name.rpartition("__")
    if not separator:
        field_name, type_name = name, "STRING"
    if type_name.upper() not in SCALARS:
        raise InvalidQueryError(f"Expected a type name as the suffix of the capturing group {name}")
    if field_name and not re.fullmatch(r"[A-Za-z_]\w*", field_name, re.ASCII):
        raise InvalidQueryError(f"The capturing group name {name} is not a valid STRUCT field name")
    return field_name, SCALARS[type_name.upper()]


def _compile_extract_groups(_: Value, pattern: Value) -> Template:
    if not isinstance(pattern.constant, str):
        raise InvalidQueryError("The regular expression of REGEXP_EXTRACT_GROUPS must be a string literal")
    groups = [match for match in _GROUP_TOKEN.finditer(pattern.constant) if match["group"]]
    fields = tuple(_parse_group_name(match["name"] or "") for match in groups)
    names = [name.lower() for name, _ in fields if name]
    if not fields or len(set(names)) < len(names):
        raise InvalidQueryError(
            "REGEXP_EXTRACT_GROUPS needs at least one capturing group, and distinct names"
        )
    unnamed = quote_duckdb_string(
        _GROUP_TOKEN.sub(lambda match: "(" if match["group"] else match[0], pattern.constant)
    )
    values = [
        cast_value(
            Value(f"list_extract(regexp_extract_all($1, {unnamed}, {index}), 1)", STRING), field_type
        ).sql
        for index, (_, field_type) in enumerate(fields, 1)
    ]
    sql = f"CASE WHEN regexp_matches($1, {unnamed}) THEN {build_struct_sql(values)} END"
    return Template(sql, Type("STRUCT", fields=fields))


def _compile_instr(subject: Value, pattern: Value, *options: Value) -> str:
    """Compute the position of the first match from the length of the text before it."""
    is_default = [value.constant for value in options] == [1, 1, 0]
    if not is_default or not get_constant_or_fall_back(pattern) or _count_capturing_groups(pattern.constant):
        raise NoTemplateError
    prefix_length = "length(regexp_replace($1, '(?:' || $2 || ')(?s:.*)', ''))"
    has_match = "$1 <> '' AND regexp_matches($1, $2)"
    return f"CASE WHEN {has_match} THEN {prefix_length} + 1 WHEN $1 IS NOT NULL THEN 0 END"


def _compile_replace(_: Value, __: Value, replacement: Value) -> str:
    template = "regexp_replace($1, $2, $3, 'g')"
    valid_replacement = r"(?s)([^\\]|\\[\d\\])*"
    if isinstance(replacement.constant, str) and re.fullmatch(valid_replacement, replacement.constant):
        return template
    return build_guarded_sql(
        template,
        unless=f"NOT regexp_full_match($3, '{valid_replacement}') AND $1 || $2 IS NOT NULL",
        then=build_error_sql("Invalid REGEXP_REPLACE pattern"),
    )


_EXTRACT: Overloads = add_bytes_overloads(
    {
        "STRING, STRING -> STRING": _compile_extract,
        "STRING, STRING, INT64, INT64=1 -> STRING": _compile_extract_occurrence,
    }
)

FUNCTIONS: FunctionTable = {
    "REGEXP_CONTAINS": add_bytes_overloads({"STRING, STRING -> BOOL": "regexp_matches($1, $2)"}),
    "REGEXP_EXTRACT": _EXTRACT,
    "REGEXP_SUBSTR": _EXTRACT,
    "REGEXP_EXTRACT_ALL": add_bytes_overloads({"STRING, STRING -> ARRAY<STRING>": _compile_extract_all}),
    "REGEXP_EXTRACT_GROUPS": {"STRING, STRING -> ANY": _compile_extract_groups, "BYTES, BYTES -> ANY": None},
    "REGEXP_INSTR": add_bytes_overloads(
        {"STRING, STRING, INT64=1, INT64=1, INT64=0 -> INT64": _compile_instr}
    ),
    "REGEXP_REPLACE": add_bytes_overloads({"STRING, STRING, STRING -> STRING": _compile_replace}),
}
