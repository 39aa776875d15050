"""Converts columns and key constraints to and from the REST API's table resource."""

from collections.abc import Sequence
from typing import Any

from google.cloud.bigquery import SchemaField

from data_ocean.catalog import Column, ForeignKey, QualifiedName
from warehouse.bigquery.values import to_data_type

Resource = dict[str, Any]


def to_column(field: SchemaField) -> Column:
    """Convert a schema field, with its nested fields."""
    resource = field.to_api_repr()
    column = Column(
        field.name,
        to_data_type(field),
        field.mode == "REQUIRED",
        field.description or "",
        field.default_value_expression,
        collation=resource.get("collation") or None,
        rounding_mode=resource.get("roundingMode"),
    )
    return column.with_subfields([to_column(subfield) for subfield in field.fields])


def merge_nested_fields(resource: Resource, column: Column) -> Resource:
    """Return the field `resource` with the nested fields of `column`. Policy tags and the like stay."""
    desired = {field.name.lower(): field for field in column.subfields}
    fields = []
    for live in resource.get("fields", ()):
        if field := desired.pop(live["name"].lower(), None):
            live = merge_nested_fields(live, field) | _to_attributes(field)
        fields.append(live)
    fields += map(_to_field_resource, desired.values())
    return resource | ({"fields": fields} if fields else {})


def _to_attributes(column: Column) -> Resource:
    mode = "REPEATED" if column.type.name == "ARRAY" else "REQUIRED" if column.required else "NULLABLE"
    rounding = {"roundingMode": column.rounding_mode} if column.rounding_mode else {}
    return {"mode": mode, "description": column.description, **rounding}


def _to_field_resource(column: Column) -> Resource:
    data_type = column.value_type
    resource: Resource = {"name": column.name, "type": data_type.name, **_to_attributes(column)}
    keys = ("maxLength",) if data_type.name in ("STRING", "BYTES") else ("precision", "scale")
    resource |= zip(keys, map(str, data_type.parameters), strict=False)
    if data_type.name.startswith("RANGE"):
        resource |= {"type": "RANGE", "rangeElementType": {"type": str(data_type)[len("RANGE<") : -1]}}
    if column.collation is not None:
        resource["collation"] = column.collation
    if data_type.name == "STRUCT":
        resource |= {"type": "RECORD", "fields": list(map(_to_field_resource, column.subfields))}
    return resource


def to_keys(constraints: Resource) -> tuple[tuple[str, ...], tuple[ForeignKey, ...]]:
    """Return the primary key and the foreign keys of a TableConstraints resource."""
    foreign_keys = tuple(
        ForeignKey(
            tuple(reference["referencingColumn"] for reference in key["columnReferences"]),
            QualifiedName(*(key["referencedTable"][part] for part in ("projectId", "datasetId", "tableId"))),
            tuple(reference["referencedColumn"] for reference in key["columnReferences"]),
            key.get("name", ""),
        )
        for key in constraints.get("foreignKeys") or ()
    )
    return tuple((constraints.get("primaryKey") or {}).get("columns", ())), foreign_keys


def to_constraints_resource(
    primary_key: Sequence[str], foreign_keys: Sequence[ForeignKey]
) -> Resource | None:
    """Return the TableConstraints for a PATCH, in which null removes a property and omission keeps it."""
    if not (primary_key or foreign_keys):
        return None
    return {
        "primaryKey": {"columns": list(primary_key)} if primary_key else None,
        "foreignKeys": [_to_foreign_key_resource(key) for key in foreign_keys] or None,
    }


def _to_foreign_key_resource(key: ForeignKey) -> Resource:
    pairs = zip(key.columns, key.referenced_columns, strict=True)
    return ({"name": key.name} if key.name else {}) | {
        "referencedTable": dict(
            zip(("projectId", "datasetId", "tableId"), key.referenced_table, strict=True)
        ),
        "columnReferences": [
            {"referencingColumn": source, "referencedColumn": target} for source, target in pairs
        ],
    }
