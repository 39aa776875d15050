"""The stored catalog format: one JSON document for each dataset, table, view and routine.

Users' database files contain these documents, so every later release must read them. Add keys with
defaults, or increment FORMAT_VERSION.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, Literal

from data_ocean.catalog import (
    Argument,
    Column,
    Definition,
    ExternalSource,
    ForeignKey,
    Materialization,
    QualifiedName,
    Routine,
    SkippedObject,
    Table,
    View,
    get_ddl_kind,
)
from data_ocean.googlesql.parser import parse_script
from data_ocean.googlesql.script import Body
from data_ocean.googlesql.types import Type, parse_type
from warehouse.embedded.compiler import StoredTable, quote_duckdb_identifier
from warehouse.embedded.compiler.pseudocolumns import add_stored_pseudocolumns

FORMAT_VERSION = 1
EXTERNAL_FILES_SUFFIX = "$files"  # Names the scan of an external table's files.
# "policies" has the row access policies of a table, and "skipped ..." the objects that could not be created.
Namespace = Literal["dataset", "relation", "routine", "policies", "skipped relation", "skipped routine"]
SKIPPED_NAMESPACES: dict[Namespace, Namespace] = {
    "relation": "skipped relation",
    "routine": "skipped routine",
}
# A dataset's name has an empty last part. A temporary object's name has only the last part.
CatalogKey = tuple[Namespace, QualifiedName]


def compute_digest(text: str, size: int = 12) -> str:
    """Return a hexadecimal BLAKE2 digest of `size` bytes."""
    return blake2b(text.encode(errors="surrogatepass"), digest_size=size).hexdigest()


def build_dataset_key(name: QualifiedName) -> CatalogKey:
    """Return the key of the dataset that contains `name`."""
    return "dataset", name._replace(name="")


def format_name(name: QualifiedName) -> str:
    """Join the non-empty parts of `name` with dots."""
    return ".".join(filter(None, name))


def build_physical_name(name: QualifiedName) -> str:
    """Return a table's quoted DuckDB name. The digest distinguishes `t` from `T`, which DuckDB does not."""
    return quote_duckdb_identifier(f"{format_name(name)}~{compute_digest(str(name), 4)}")


def to_stored_table(table: Table) -> StoredTable:
    return StoredTable(add_stored_pseudocolumns(table), build_physical_name(table.name))


class CatalogEntry:
    """The JSON document of one catalog object, decoded lazily."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def digest(self) -> str:
        return compute_digest(self.text)

    @cached_property
    def record(self) -> Mapping[str, Any]:
        return dict(json.loads(self.text))

    @property
    def kind(self) -> str:
        return str(self.record["kind"])

    @cached_property
    def definition(self) -> Definition:
        record = self.record
        name, description = QualifiedName(*record["name"]), record["description"]
        columns = tuple(
            Column(column, parse_type(type_text), required, comment, default)
            for column, type_text, required, comment, default in record.get("columns", ())
        )
        if self.kind in ("TABLE", "EXTERNAL TABLE"):
            layout = record["partition_by"], tuple(record["cluster_by"])
            if nested := record.get("field_attributes"):
                columns = tuple(
                    _decode_field_attributes(column, nested.get(column.name, [])) for column in columns
                )
            foreign_keys = tuple(
                ForeignKey(tuple(sources), QualifiedName(*table), tuple(targets), key_name)
                for sources, table, targets, key_name in record.get("foreign_keys", ())
            )
            keys = tuple(record.get("primary_key", ())), foreign_keys
            external = None if self.kind == "TABLE" else ExternalSource()
            return Table(name, columns, description, *layout, record["options"], *keys, external=external)
        if self.kind == "VIEW":
            return View(name, record["query"], description, columns)
        if self.kind == "MATERIALIZED VIEW":
            storage = Materialization(record["partition_by"], tuple(record["cluster_by"]), record["options"])
            return View(name, record["query"], description, columns, storage)
        arguments = tuple(
            Argument(name, _parse_optional_type(type_text), mode)
            for name, type_text, mode in record["arguments"]
        )
        return Routine(
            name,
            record["kind"],
            arguments,
            record["body"],
            _parse_optional_type(record["returns"]),
            description,
            record.get("language", "SQL"),
            tuple(record.get("libraries", ())),
            record.get("determinism", ""),
            is_aggregate=record.get("is_aggregate", False),
        )

    @cached_property
    def script(self) -> tuple[str, Body]:
        """The result of `parse_procedure_body` for a procedure."""
        line, column = self.record["position"]
        argument_names = tuple(name for name, *_ in self.record["arguments"])
        return parse_procedure_body(self.record["body"], line, column, argument_names)


@lru_cache(maxsize=64)
def parse_procedure_body(
    body: str, line: int, column: int, argument_names: tuple[str, ...]
) -> tuple[str, Body]:
    """Return `body`, padded to start at `line` and `column` of its CREATE statement, and its statements."""
    text = "\n" * (line - 1) + " " * (column - 1) + body
    return text, parse_script(text, variables=argument_names)


@lru_cache(maxsize=4096)
def intern_entry(text: str) -> CatalogEntry:
    """Return the shared entry for the document `text`, so that reopening a file does not decode it again."""
    return CatalogEntry(text)


def _parse_optional_type(type_text: str | None) -> Type | None:
    return parse_type(type_text) if type_text else None


def build_dataset_entry(
    name: QualifiedName, options: Mapping[str, str], bindings: Iterable[tuple[str, str]] = ()
) -> CatalogEntry:
    record = {"kind": "SCHEMA", "name": name, "options": dict(options), "bindings": sorted(bindings)}
    return intern_entry(json.dumps(record))


def build_skipped_entry(skipped: SkippedObject) -> CatalogEntry:
    return intern_entry(json.dumps({"kind": "SKIPPED", **skipped._asdict()}))


def build_entry(definition: Definition, **extra_fields: object) -> CatalogEntry:
    """Serialize `definition`, with `extra_fields` as additional keys of the document."""
    record = {"name": definition.name, "description": definition.description, **extra_fields}
    if isinstance(definition, Routine):
        record |= {
            "kind": definition.kind,
            "arguments": [
                (argument.name, argument.type and str(argument.type), argument.mode)
                for argument in definition.arguments
            ],
            "body": definition.body,
            "returns": definition.returns and str(definition.returns),
        }
        if definition.is_aggregate:
            record["is_aggregate"] = True
        if definition.language != "SQL":
            record |= {
                "language": definition.language,
                "libraries": definition.libraries,
                "determinism": definition.determinism,
            }
    else:
        record["columns"] = [
            (column.name, str(column.type), column.required, column.description, column.default)
            for column in definition.columns
        ]
        if isinstance(definition, View):
            record |= {"kind": get_ddl_kind(definition), "query": definition.query}
            record |= vars(definition.materialization) if definition.materialization else {}
        else:
            record |= {
                "kind": get_ddl_kind(definition),
                "partition_by": definition.partition_by,
                "cluster_by": definition.cluster_by,
                "options": dict(definition.options),
                **_encode_optional_keys(definition),
            }
    return intern_entry(json.dumps(record, sort_keys=True))


def _encode_optional_keys(table: Table) -> dict[str, Any]:
    """Return the document keys that most tables do not need, and that are omitted if empty."""
    keys = {
        "field_attributes": {
            column.name: _encode_field_attributes(column) for column in table.columns if column.fields
        },
        "primary_key": table.primary_key,
        "foreign_keys": [
            (key.columns, key.referenced_table, key.referenced_columns, key.name)
            for key in table.foreign_keys
        ],
    }
    return {name: value for name, value in keys.items() if value}


def _encode_field_attributes(column: Column) -> list[Any]:
    """Return `[description, required, attributes of its fields]` for each nested field of `column`."""
    return [[field.description, field.required, _encode_field_attributes(field)] for field in column.fields]


def _decode_field_attributes(column: Column, attributes: list[Any]) -> Column:
    if not attributes:
        return column
    fields = [
        _decode_field_attributes(replace(field, description=description, required=required), nested)
        for field, (description, required, nested) in zip(column.subfields, attributes, strict=True)
    ]
    return column.with_subfields(fields)
