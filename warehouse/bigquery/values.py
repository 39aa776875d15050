"""Converts types and query parameters between our representation and BigQuery's REST API."""

from typing import Any

from google.cloud.bigquery import ScalarQueryParameter, SchemaField

from data_ocean.googlesql.types import FLOAT64, RANGE_BOUND_TYPES, RANGE_TYPES, SCALARS, Type, make_array_type
from warehouse.interface import Parameter


def to_data_type(field: SchemaField) -> Type:
    """Return the type of a schema field. A REPEATED field is an ARRAY."""
    if field.field_type in ("RECORD", "STRUCT"):
        data_type = Type(
            "STRUCT", fields=tuple((subfield.name, to_data_type(subfield)) for subfield in field.fields)
        )
    elif field.field_type == "RANGE":
        data_type = RANGE_TYPES[SCALARS[field.range_element_type.element_type]]
    else:
        sizes = tuple(size for size in (field.max_length, field.precision, field.scale) if size)
        data_type = (FLOAT64 if field.field_type == "FLOAT" else SCALARS[field.field_type])._replace(
            parameters=sizes
        )
    return make_array_type(data_type) if field.mode == "REPEATED" else data_type


def build_parameter_resource(name: str, parameter: Parameter) -> dict[str, Any]:
    """Return the QueryParameter resource for `@name`.

    The client's classes infer a STRUCT's type from its values, which fails for an empty ARRAY.
    """
    return {
        "name": name,
        "parameterType": _build_type_resource(parameter.type),
        "parameterValue": _build_value_resource(*parameter),
    }


def _build_type_resource(data_type: Type) -> dict[str, Any]:
    if data_type.element:
        return {"type": "ARRAY", "arrayType": _build_type_resource(data_type.element)}
    if data_type.name == "STRUCT":
        fields = [
            {"name": name, "type": _build_type_resource(subfield)} for name, subfield in data_type.fields
        ]
        return {"type": "STRUCT", "structTypes": fields}
    if bound_type := RANGE_BOUND_TYPES.get(data_type):
        return {"type": "RANGE", "rangeElementType": _build_type_resource(bound_type)}
    return {"type": data_type.name}


def _build_value_resource(data_type: Type, value: Any) -> dict[str, Any]:
    if value is None:
        return {"value": None}
    if data_type.element:
        return {"arrayValues": [_build_value_resource(data_type.element, item) for item in value]}
    if data_type.name == "STRUCT":
        fields = zip(data_type.fields, value, strict=True)
        return {
            "structValues": {name: _build_value_resource(subfield, item) for (name, subfield), item in fields}
        }
    if bound_type := RANGE_BOUND_TYPES.get(data_type):
        return {"rangeValue": {key: _build_value_resource(bound_type, bound) for key, bound in value.items()}}
    return dict(ScalarQueryParameter(None, data_type.name, value).to_api_repr()["parameterValue"])
