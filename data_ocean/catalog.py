"""Definitions of tables, views and routines, shared by both back ends and by the files under `sql/`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from data_ocean.googlesql.literals import quote_identifier
from data_ocean.googlesql.types import Type


class QualifiedName(NamedTuple):
    """`project.dataset.name`. For a temporary object, `project` and `dataset` are empty."""

    project: str
    dataset: str
    name: str

    def __str__(self) -> str:
        return ".".join(self) if self.project or self.dataset else self.name

    @property
    def sql(self) -> str:
        return quote_identifier(str(self))


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    required: bool = False
    description: str = ""
    default: str | None = None  # The source text of an expression.
    renamed_from: str | None = field(default=None, compare=False)  # From a comment in the file.
    collation: str | None = None  # None inherits the table's default, and "" overrides it.
    rounding_mode: str | None = None  # In uppercase. None inherits the table's default.
    fields: "tuple[Column, ...]" = ()  # Empty unless a nested field has attributes. Read `subfields` instead.

    @property
    def value_type(self) -> Type:
        """The element type of an ARRAY, or else the type itself."""
        return self.type.element if self.type.name == "ARRAY" and self.type.element else self.type

    @property
    def subfields(self) -> "tuple[Column, ...]":
        """The fields of a STRUCT, or of an ARRAY's STRUCT elements."""
        return tuple(
            replace(self.fields[index], type=field_type) if self.fields else Column(name, field_type)
            for index, (name, field_type) in enumerate(self.value_type.fields)
        )

    def with_subfields(self, fields: "Sequence[Column]") -> "Column":
        """Return this column with `fields` as its nested fields. A column without any is unchanged."""
        if not self.value_type.fields:
            return self
        struct = self.value_type._replace(fields=tuple((nested.name, nested.type) for nested in fields))
        has_attributes = any(
            nested.renamed_from or nested != Column(nested.name, nested.type) for nested in fields
        )
        data_type = Type("ARRAY", struct) if self.type.name == "ARRAY" else struct
        return replace(self, type=data_type, fields=tuple(fields) if has_attributes else ())


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    referenced_table: QualifiedName
    referenced_columns: tuple[str, ...]
    name: str = ""
    offset: int = field(default=0, compare=False)  # Of the referenced table's name in the parsed SQL.


@dataclass(frozen=True)
class ExternalSource:
    """The clauses of an external table. Its format and URIs are among the table's options."""

    connection: str = ""
    partition_columns: tuple[Column, ...] | None = None  # Of Hive partitioning. Empty if they are inferred.


@dataclass(frozen=True)
class Materialization:
    """The storage of a materialized view. The fields are those of `Table`."""

    partition_by: str | None = None
    cluster_by: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    name: QualifiedName
    columns: tuple[Column, ...]
    description: str = ""
    partition_by: str | None = None  # Canonical SQL: `day`, `TIMESTAMP_TRUNC(at, DAY)`, ...
    cluster_by: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)  # The other OPTIONS, as SQL literals.
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    default_collation: str | None = None
    external: ExternalSource | None = None

    @property
    def queryable_columns(self) -> tuple[Column, ...]:
        """`columns`, followed by any Hive partition columns. Empty if BigQuery infers either list."""
        partition_columns = self.external.partition_columns if self.external else None
        if partition_columns == () or not self.columns:
            return ()
        return *self.columns, *(partition_columns or ())


@dataclass(frozen=True)
class View:
    name: QualifiedName
    query: str  # Source text, from its first token to its last.
    description: str = ""
    columns: tuple[Column, ...] = ()  # Set by the warehouse; empty for a view read from a file.
    materialization: Materialization | None = None


@dataclass(frozen=True)
class Argument:
    name: str
    type: Type | None  # None for ANY TYPE.
    mode: Literal["IN", "OUT", "INOUT", "NOT AGGREGATE"] = "IN"


@dataclass(frozen=True)
class Routine:
    name: QualifiedName
    kind: Literal["PROCEDURE", "FUNCTION", "TABLE FUNCTION"]
    arguments: tuple[Argument, ...]
    body: str  # Source text: a procedure's BEGIN ... END, or the expression in a function's AS (...).
    returns: Type | None = None
    description: str = ""
    language: str = "SQL"  # Or "JS" or "PYTHON", for which `body` is the value of the string literal.
    libraries: tuple[str, ...] = ()  # The gs:// URIs of the `library` option.
    determinism: str = ""  # "DETERMINISTIC" or "NOT DETERMINISTIC", if the function declares it.
    connection: str = ""  # Of a Python function, or of a remote one, whose `language` is "REMOTE".
    options: Mapping[str, str] = field(default_factory=dict)  # The other OPTIONS of those two kinds.
    is_aggregate: bool = False


Definition = Table | View | Routine


def get_ddl_kind(definition: Definition) -> str:
    """Return the keywords for the kind of `definition` in CREATE and DROP, such as MATERIALIZED VIEW."""
    if isinstance(definition, Routine):
        return definition.kind
    if isinstance(definition, View):
        return "MATERIALIZED VIEW" if definition.materialization else "VIEW"
    return "EXTERNAL TABLE" if definition.external else "TABLE"


class SkippedObject(NamedTuple):
    """An object that the embedded engine cannot create. Any use of it raises UnsupportedObjectError."""

    reason: str
    fingerprint: str  # Identifies the definitions and the engine version for which `reason` holds.


@dataclass
class Catalog:
    """The objects of one project. As in BigQuery, routines and relations have separate namespaces."""

    datasets: set[str] = field(default_factory=set)
    relations: dict[QualifiedName, Table | View] = field(default_factory=dict)
    routines: dict[QualifiedName, Routine] = field(default_factory=dict)
    # The kind, such as SNAPSHOT TABLE, of each object that the classes above cannot fully describe.
    unsupported_kinds: dict[QualifiedName, str] = field(default_factory=dict)
    skipped: dict[tuple[QualifiedName, bool], SkippedObject] = field(
        default_factory=dict
    )  # (name, is_routine)
