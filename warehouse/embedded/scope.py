"""Resolves the table, routine and variable names in a statement. Implements the compiler's NameResolver."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from data_ocean.catalog import Column, QualifiedName, Routine, Table, View
from data_ocean.errors import (
    UnsupportedError,
    UnsupportedObjectError,
    WarehouseError,
    append_hint,
    format_suggestion,
)
from data_ocean.googlesql.ddl import qualify_name
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.tokens import RESERVED_KEYWORDS
from data_ocean.googlesql.types import STRING, Type
from warehouse.embedded.bucket import read_library
from warehouse.embedded.compiler import Binding, StoredTable, to_duckdb
from warehouse.embedded.compiler.pseudocolumns import TABLE_SUFFIX_COLUMN
from warehouse.embedded.entries import (
    EXTERNAL_FILES_SUFFIX,
    SKIPPED_NAMESPACES,
    CatalogEntry,
    Namespace,
    format_name,
    to_stored_table,
)
from warehouse.embedded.errors import NotFoundError
from warehouse.embedded.session import Session
from warehouse.interface import Parameter

NamePath = tuple[str, ...]
_LEGACY_METATABLES = ("__TABLES__", "__TABLES_SUMMARY__")


@dataclass
class ExecutionScope:
    """The names visible to a script, a procedure call, dynamic SQL or a stored definition.

    In the methods, `owner` is the view or function whose body contains the name, if any.
    """

    session: Session
    project: str  # Qualifies `dataset.table`: the running procedure's project, otherwise the script's.
    variables: dict[str, Parameter] = field(default_factory=dict)  # By lowercase name.
    parameters: dict[str, Parameter] = field(default_factory=dict)
    defined_object: QualifiedName | None = None  # The view or function whose body is being validated.
    is_dynamic: bool = False  # True inside EXECUTE IMMEDIATE.
    is_executed: bool = True  # False if statements are only validated.

    def get_default_project(self) -> str:
        return self.session.system_variables["dataset_project_id"].value or self.project

    def apply_default_dataset(self, name: QualifiedName, object_kind: str = "Table") -> QualifiedName:
        """Qualify a one-part `name` with @@dataset_id. Raises WarehouseError if that is not set."""
        if name.project:
            return name
        if dataset := self.session.system_variables["dataset_id"].value:
            return QualifiedName(self.get_default_project(), dataset, name.name)
        raise WarehouseError(
            f'{object_kind} "{name.name}" must be qualified with a dataset (e.g. dataset.name)'
        )

    def resolve_name(
        self, namespace: Namespace, name: QualifiedName, object_kind: str = "Table"
    ) -> QualifiedName:
        """Return the fully qualified form of `name`, unless a temporary object has that name."""
        return (
            name
            if (namespace, name) in self.session.temporary
            else self.apply_default_dataset(name, object_kind)
        )

    def require_entry(
        self, namespace: Namespace, name: QualifiedName, object_kind: str = "Table"
    ) -> CatalogEntry:
        """Return the catalog entry of `name`, or raise NotFoundError with a spelling suggestion."""
        if entry := self.session.find_entry((namespace, name)):
            return entry
        self._reject_skipped_object(namespace, name)
        self.session.require_dataset(name)
        candidates = (key[1] for key in self.session.database.entries if key[0] == namespace)
        hint = format_suggestion(name.name, (other.name for other in candidates if other[:2] == name[:2]))
        raise NotFoundError(append_hint(f"Not found: {object_kind} {format_name(name)}", hint))

    def require_relation_entry(self, path: NamePath, owner: QualifiedName | None) -> CatalogEntry:
        """Return the entry of the table or view `path`. Raises if it is missing or not visible here."""
        name = self._qualify_path(path, owner)
        if "$" in name.name:
            raise UnsupportedError.for_feature(f"the table decorator in {name}")
        if len(path) == 2 and name.project and not owner and self.project != self.session.project:
            if self.defined_object:
                raise WarehouseError(
                    f"{'.'.join(path)} needs its project, because {self.defined_object} is in another project"
                )
            if self.is_dynamic:
                raise UnsupportedError(
                    f"The embedded engine does not support {'.'.join(path)} in dynamic SQL of another "
                    "project's procedure: its default project is undocumented. Qualify it with a project."
                )
        if not name.project and self._is_permanent(owner):
            self._reject_temporary_object("relation", name)
            raise WarehouseError(
                f'Table "{name.name}" must be qualified with a dataset in a view or function'
            )
        if name == self.defined_object:
            raise WarehouseError(f"{name} cannot refer to itself")
        name = self.resolve_name("relation", name)
        self._reject_skipped_object("relation", name)  # A skipped table keeps its previous definition.
        return self.require_entry("relation", name)

    def find_function_entry(self, path: NamePath, owner: QualifiedName | None) -> CatalogEntry | None:
        """Return the entry of the user-defined function or table function `path`, or None."""
        name = self._qualify_path(path, owner)
        if name == self.defined_object:
            return None
        if not name.project and self._is_permanent(owner):
            if not owner:
                self._reject_temporary_object("routine", name)
            return None
        entry = self.session.find_entry(("routine", name))
        if not entry and not name.project and self.session.system_variables["dataset_id"].value:
            entry = self.session.find_entry(("routine", self.apply_default_dataset(name)))
        if not entry:
            self._reject_skipped_object("routine", name)
        return entry if entry and entry.kind != "PROCEDURE" else None

    def _reject_skipped_object(self, namespace: Namespace, name: QualifiedName) -> None:
        skipped_namespace = SKIPPED_NAMESPACES.get(namespace)
        if skipped_namespace and (entry := self.session.find_entry((skipped_namespace, name))):
            raise UnsupportedObjectError(f"{name} is skipped locally. {entry.record['reason']}")

    def _reject_temporary_object(self, namespace: Namespace, name: QualifiedName) -> None:
        if (namespace, name) in self.session.temporary:
            raise WarehouseError(Restriction.TEMPORARY_OBJECT_IN_DEFINITION.format_message(name=name))

    def _qualify_path(self, path: NamePath, owner: QualifiedName | None) -> QualifiedName:
        return qualify_name(path, owner.project if owner and owner.project else self.get_default_project())

    def _is_permanent(self, owner: QualifiedName | None) -> bool:
        enclosing_object = owner or self.defined_object
        return bool(enclosing_object and enclosing_object.project)

    def resolve_relation(self, path: NamePath, owner: QualifiedName | None) -> StoredTable | View:
        if is_information_schema(path):
            from warehouse.embedded.information_schema import build_information_schema_view

            return build_information_schema_view(
                self.session, path, owner.project if owner else self.get_default_project()
            )
        if path[-1] in _LEGACY_METATABLES:
            from warehouse.embedded.information_schema import build_legacy_metatable

            return build_legacy_metatable(
                self.session, self.apply_default_dataset(self._qualify_path(path, owner))
            )
        if path[-1].endswith("*"):
            return self._build_wildcard_table(self.apply_default_dataset(self._qualify_path(path, owner)))
        table_name = path[-1].removesuffix(EXTERNAL_FILES_SUFFIX) if owner else path[-1]
        entry = self.require_relation_entry((*path[:-1], table_name), owner)
        definition = entry.definition
        if isinstance(definition, Table) and definition.external:
            from warehouse.embedded.external_tables import build_external_view, build_file_scan

            if table_name == path[-1]:
                return build_external_view(definition)
            return build_file_scan(
                definition, self.session.database.path.parent, is_executed=self.is_executed
            )
        if isinstance(definition, Table):
            return to_stored_table(definition)
        assert isinstance(definition, View)
        return definition if entry.record["names_columns"] else replace(definition, columns=())

    def _build_wildcard_table(self, name: QualifiedName) -> StoredTable:
        self.session.require_dataset(name)
        prefix = name.name[:-1]
        matches = [
            entry.definition
            for (namespace, other), entry in self.session.database.entries.items()
            if namespace == "relation" and other[:2] == name[:2] and other.name.startswith(prefix)
        ]
        tables = sorted(
            (
                to_stored_table(definition)
                for definition in matches
                if isinstance(definition, Table) and not definition.external
            ),
            key=lambda table: table.definition.name,
        )
        if not matches:
            raise WarehouseError(f"{name} does not match any table")
        if len(tables) < len(matches):
            raise WarehouseError(f"Views cannot be queried through prefix, and {name} matches one")
        definitions = [table.definition for table in tables]
        if len({tuple((column.name, column.type) for column in table.columns) for table in definitions}) > 1:
            raise UnsupportedError(
                f"The embedded engine does not support {name}, whose tables' columns differ."
            )
        suffixes = (to_duckdb(table.name.name[len(prefix) :], STRING) for table in definitions)
        parts = (
            f"SELECT *, {suffix} AS {TABLE_SUFFIX_COLUMN} FROM {table.sql}"
            for suffix, table in zip(suffixes, tables, strict=True)
        )
        columns = (*definitions[0].columns, Column(TABLE_SUFFIX_COLUMN, STRING))
        sql = f"({' UNION ALL BY NAME '.join(parts)})"
        return StoredTable(replace(definitions[0], name=name, columns=columns), sql)

    def resolve_function(self, path: NamePath, owner: QualifiedName | None) -> Routine | None:
        entry = self.find_function_entry(path, owner)
        return entry.definition if entry and isinstance(entry.definition, Routine) else None

    def find_referenced_value(self, expression: str) -> Parameter | None:
        """Return the value of `expression` if it is only a variable, a parameter or a field of either."""
        name, *field_names = expression.lower().split(".")
        value = self.parameters.get(name[1:]) if name.startswith("@") else self.variables.get(name)
        if value is None or name.upper() in RESERVED_KEYWORDS:
            return None
        for field_name in field_names:
            names = [declared_name.lower() for declared_name, _ in value.type.fields]
            if not field_name.isidentifier() or names.count(field_name) != 1:
                return None
            index = names.index(field_name)
            value = Parameter(
                value.type.fields[index][1], None if value.value is None else value.value[index]
            )
        return value

    def get_value_type(self, kind: Literal["variable", "parameter", "system"], name: str) -> Type | None:
        parameter = self._get_values(kind).get(name)
        return parameter.type if parameter else None

    def get_binding_value(self, binding: Binding) -> Any:
        if binding.kind == "library":
            return read_library(self.session.database.path.parent, binding.name)
        return (
            self.session.get_current_time()
            if binding.kind == "now"
            else self._get_values(binding.kind)[binding.name].value
        )

    def _get_values(self, kind: str) -> dict[str, Parameter]:
        if kind == "system":
            return {} if self._is_permanent(None) else self.session.system_variables
        return self.variables if kind == "variable" else self.parameters


def is_information_schema(path: NamePath) -> bool:
    return len(path) > 1 and path[-2].upper() == "INFORMATION_SCHEMA"


def is_virtual_relation(path: NamePath) -> bool:
    """Return whether `path` is a metadata view, a wildcard table or a file scan, which have no entry."""
    return (
        is_information_schema(path)
        or path[-1] in _LEGACY_METATABLES
        or path[-1].endswith(("*", EXTERNAL_FILES_SUFFIX))
    )
