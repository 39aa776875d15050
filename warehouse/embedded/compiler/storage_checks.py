"""The conversions and checks that BigQuery applies to a value that it stores or returns."""

from dataclasses import replace

from data_ocean.catalog import Column
from data_ocean.googlesql.types import BIGNUMERIC, Type
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    build_list_transform,
    fill_template,
    substitute_placeholders,
)
from warehouse.embedded.compiler.values import NUMERIC_STORAGE_TYPE, build_struct_sql, get_storage_type
from warehouse.embedded.compiler.zetasql_fallback import build_zetasql_fallback


def apply_storage_rules(value: Value, column: Column, *, is_variable: bool = False) -> Value:
    """Enforce the type parameters of `column` on `value`, and NOT NULL on its nested fields.

    Unless `is_variable`, a NULL array also becomes empty, and a NULL array element is an error.
    """
    template = _build_checked_sql("$1", column, None if is_variable else column.name)
    if template == "$1":
        return value
    return Value(fill_template(template, value.sql), value.type, traits=value.traits)


def require_partition_boundary(value: Value, unit: str) -> Value:
    """Return `value`, for _PARTITIONTIME, which fails unless it is NULL or the start of a `unit` in UTC."""
    error = build_error_sql(f"_PARTITIONTIME must be a partition boundary: truncate it to the {unit} in UTC")
    template = build_guarded_sql("$1", unless=f"$1 <> date_trunc('{unit}', $1)", then=error)
    return Value(fill_template(template, value.sql), value.type, traits=value.traits)


def _build_checked_sql(sql: str, column: Column, path: str | None) -> str:
    """Return `sql` itself if no rule applies to `column`. `path` is its name, or None in a variable."""
    if column.type.element:
        return _build_checked_array(sql, replace(column, type=column.type.element), path)
    if column.type.fields:
        return _build_checked_struct(sql, column, path)
    return _build_checked_scalar(sql, column.type, path) if column.type.parameters else sql


def _build_checked_array(sql: str, element: Column, path: str | None) -> str:
    elements = sql
    if _build_checked_sql("$1", element, path) != "$1":
        elements = build_list_transform(sql, lambda variable: _build_checked_sql(variable, element, path))
    if path is None:
        return elements
    return build_guarded_sql(
        f"coalesce({elements}, []::{get_storage_type(element.type)}[])",
        unless=f"list_count({sql}) < len({sql})",
        then=build_error_sql(f"Array cannot have a null element; error in writing field {path}"),
    )


def _build_checked_struct(sql: str, column: Column, path: str | None) -> str:
    fields, checked_fields = [], []
    for index, field in enumerate(column.subfields):
        field_sql, field_path = f"({sql}).f{index}", None if path is None else f"{path}.{field.name}"
        checked_sql = _build_checked_sql(field_sql, field, field_path)
        if field.required:
            error = build_error_sql(f"Required field {field_path} cannot be null")
            checked_sql = build_guarded_sql(checked_sql, unless=f"{field_sql} IS NULL", then=error)
        fields.append(field_sql)
        checked_fields.append(checked_sql)
    if checked_fields == fields:
        return sql
    return f"CASE WHEN {sql} IS NOT NULL THEN {build_struct_sql(checked_fields)} END"


def _build_checked_scalar(sql: str, data_type: Type, path: str | None) -> str:
    target = f"Field {path}" if path else "The variable"
    error = build_error_sql(f"{target} has type {data_type}, which cannot hold this value")
    size, scale = (*data_type.parameters, 0)[:2]
    if data_type.name == "NUMERIC":
        rounded = f"round({sql}, {scale})"
        overflows = f"abs({rounded}) >= {10 ** (size - scale)}"
        return build_guarded_sql(f"{rounded}::{NUMERIC_STORAGE_TYPE}", unless=overflows, then=error)
    if data_type.name == "BIGNUMERIC":  # Stored as text. Only a value with too many decimals needs ZetaSQL.
        round_call = build_zetasql_fallback(f"ROUND($1, {scale})", BIGNUMERIC, BIGNUMERIC)
        rounded = build_guarded_sql("$1", unless=f"length(split_part($1, '.', 2)) > {scale}", then=round_call)
        overflows = f"length(ltrim(split_part($1, '.', 1), '-0')) > {size - scale}"
        return fill_template(
            build_guarded_sql("$1", unless=overflows, then=error), substitute_placeholders(rounded, sql)
        )
    length_function = "length" if data_type.name == "STRING" else "octet_length"
    return build_guarded_sql(sql, unless=f"{length_function}({sql}) > {size}", then=error)
