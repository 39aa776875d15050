"""Implicit type conversions and common supertypes."""

from collections.abc import Sequence

from data_ocean.googlesql.types import Type, strip_type_parameters
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.typed_sql import Value, get_struct_fields

_IMPLICIT_COERCIONS = {
    "INT64": ("NUMERIC", "BIGNUMERIC", "FLOAT64"),
    "NUMERIC": ("BIGNUMERIC", "FLOAT64"),
    "BIGNUMERIC": ("FLOAT64",),
    "DATE": ("DATETIME",),
}
_LITERAL_COERCIONS = {
    "FLOAT64": ("NUMERIC", "BIGNUMERIC"),
    "STRING": ("DATE", "DATETIME", "TIME", "TIMESTAMP"),
}


def contains_type(data_type: Type, *names: str) -> bool:
    """Return whether `data_type`, or a type nested in it, has one of `names`."""
    child_types = [data_type.element] if data_type.element else [field for _, field in data_type.fields]
    return data_type.name in names or any(contains_type(part, *names) for part in child_types)


def can_coerce(value: Value, target: Type) -> bool:
    """Return whether `value` converts to `target` without a CAST."""
    source = value.type
    if value.is_untyped or strip_type_parameters(source, names=False) == strip_type_parameters(
        target, names=False
    ):
        return True
    if source.name == target.name == "STRUCT":
        parts = value.parts or [field.value for field in get_struct_fields(value)]
        target_types = [data_type for _, data_type in target.fields]
        return len(parts) == len(target_types) and all(map(can_coerce, parts, target_types))
    if source.element and target.element:
        return value.is_untyped_array
    literal_targets = _LITERAL_COERCIONS.get(source.name, ()) if value.is_literal else ()
    return target.name in _IMPLICIT_COERCIONS.get(source.name, ()) + literal_targets


def coerce_value(
    value: Value, target: Type, message: str = "Expected type {target}; found {source}"
) -> Value:
    """Convert `value` to `target` implicitly, or raise `message` with {source} and {target} filled in."""
    if not can_coerce(value, target):
        raise InvalidQueryError(message.replace("{source}", str(value.type)).replace("{target}", str(target)))
    return cast_value(value, strip_type_parameters(target))


def find_supertype(values: Sequence[Value]) -> Type | None:
    """Return the type that all `values` coerce to, or None. The types of non-literals take priority."""
    typed_values = [value for value in values if not value.is_untyped] or values
    if (
        all(value.type.name == "STRUCT" for value in typed_values)
        and len({len(value.type.fields) for value in typed_values}) == 1
    ):
        rows = [value.parts or [field.value for field in get_struct_fields(value)] for value in typed_values]
        field_types = [_find_field_supertype(column) for column in zip(*rows, strict=True)]
        fields = tuple(
            (name, data_type)
            for (name, _), data_type in zip(typed_values[0].type.fields, field_types, strict=True)
            if data_type
        )
        return Type("STRUCT", fields=fields) if all(field_types) else None
    by_priority = sorted(typed_values, key=lambda value: (value.is_literal, value.is_untyped_array))
    candidates = dict.fromkeys(value.type for value in by_priority)
    return next(
        (
            data_type
            for data_type in candidates
            if all(can_coerce(value, data_type) for value in typed_values)
        ),
        None,
    )


def _find_field_supertype(values: Sequence[Value]) -> Type | None:
    """Among literals, a leading NULL has type INT64, so `[(1, NULL), (2, 'x')]` has no supertype."""
    first, *rest = values
    if first.is_untyped and all(value.is_literal for value in rest):
        first = first._replace(constant=0)
    return find_supertype([first, *rest])


def coerce_to_supertype(values: Sequence[Value], operation: str) -> list[Value]:
    """Convert `values` to their supertype. If there is none, the error names `operation`."""
    data_type = find_supertype(values)
    if data_type is None:
        types = ", ".join(dict.fromkeys(str(value.type) for value in values if not value.is_untyped))
        raise InvalidQueryError(f"No matching signature for {operation} for argument types: {types}")
    return [cast_value(value, data_type) for value in values]


def require_groupable(data_type: Type, clause: str) -> None:
    """Raise if values of `data_type` cannot be grouped. The error names `clause`."""
    if contains_type(data_type, "INTERVAL"):  # Equal intervals can be stored differently.
        raise make_unsupported_error(f"{data_type} in {clause}")
    if contains_type(data_type, "JSON"):
        raise InvalidQueryError(f"Expressions of type {data_type} cannot be used in {clause}")


def require_orderable(data_type: Type, clause: str) -> None:
    """Raise if values of `data_type` cannot be sorted. The error names `clause`."""
    if data_type.name in ("BIGNUMERIC", "INTERVAL"):
        raise make_unsupported_error(f"{data_type} in {clause}")
    if data_type.name in ("ARRAY", "STRUCT", "JSON"):
        raise InvalidQueryError(f"{clause} does not support expressions of type {data_type}")
