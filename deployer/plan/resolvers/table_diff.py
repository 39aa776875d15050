"""Classifies each difference between two table definitions as applied in place, noted, or refused."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from data_ocean.catalog import Column, ForeignKey, Table
from data_ocean.googlesql.conversion import match_columns
from data_ocean.googlesql.generator import format_column, format_column_type, format_keys, format_options
from data_ocean.googlesql.literals import quote_string
from data_ocean.googlesql.schema import get_partition_column, list_key_columns
from data_ocean.googlesql.tokens import quote_identifier_if_needed
from deployer.change import Step
from deployer.plan.resolvers.columns import (
    DEFAULT_ROUNDING_MODE,
    are_matching_structs,
    find_extra_columns,
    is_lossless_widening,
)
from deployer.plan.resolvers.diffs import diff_description, is_same_sql
from deployer.plan.resolvers.steps import build_sql_step
from deployer.plan.resolvers.table_options import (
    EXTERNALLY_MANAGED_OPTIONS,
    PARTITION_OPTIONS,
    expires_sooner,
    is_same_option,
)
from deployer.project import ProjectObject
from warehouse.interface import Warehouse

# Clauses of one kind share a statement, since BigQuery allows five updates of a table in ten seconds.
_CLAUSE_ORDER = (
    "SET DEFAULT COLLATE",
    "ADD COLUMN",
    "SET DATA TYPE",
    "DROP NOT NULL",
    "DROP DEFAULT",
    "SET DEFAULT",
    "SET OPTIONS",
    "SET TABLE OPTIONS",
)


class TableDiff:
    """The differences from `live` to `desired`, which `source` defines."""

    def __init__(self, source: ProjectObject, desired: Table, live: Table) -> None:
        self._source, self._desired, self._live = source, desired, live
        self.updates: list[str] = []  # Descriptions of what `build_steps` changes.
        self.notes: list[str] = []  # Harmless differences that only a rebuild removes.
        self.refusals: list[str] = []
        self.manual_statements: list[str] = []  # These resolve the refusals, unless `needs_rebuild`.
        self.needs_rebuild = False
        self.changes_schema = False
        self._renames: list[str] = []
        self._clauses: dict[str, list[str]] = defaultdict(list)
        self._nested_updates: list[Column] = []  # The columns whose nested fields change in place.
        self._alters_key_column = False

        matched = match_columns(desired.columns, live.columns)
        self._compare_names(matched)
        for column in desired.columns:
            self._compare_column(matched.get(column.name.lower()) or self._add_column(column), column)
        self._compare_layout()
        self._compare_default_collation()
        self._compare_keys()
        self._compare_options()

    def build_steps(self, warehouse: Warehouse) -> list[Step]:
        """Return the steps for `updates`. After an interruption, a new diff has the remaining ones."""
        name, desired = self._live.name, self._desired
        steps: list[Step] = []
        if self._alters_key_column:  # BigQuery cannot rename or retype a column while it is in a key.
            steps.append(partial(warehouse.set_keys, name, (), ()))
        groups = [*([rename] for rename in self._renames), *(self._clauses[kind] for kind in _CLAUSE_ORDER)]
        steps += (
            build_sql_step(warehouse, name.project, self._format_alter(*group)) for group in groups if group
        )
        if self._nested_updates:
            steps.append(partial(warehouse.update_nested_fields, name, self._nested_updates))
        if not self._has_same_clustering:
            steps.append(partial(warehouse.set_clustering, name, desired.cluster_by))
        if self._alters_key_column or not self._has_same_keys:
            steps.append(partial(warehouse.set_keys, name, desired.primary_key, desired.foreign_keys))
        return steps

    def _compare_names(self, matched: dict[str, Column]) -> None:
        names = {column.name.lower(): column.name for column in self._desired.columns}
        for key, old in matched.items():
            old_name = quote_identifier_if_needed(old.name)
            if key not in names:
                is_droppable = not (self._is_layout_column(old) or self._is_key_column(old))
                self._refuse_drop(old, old.name, f"DROP COLUMN {old_name}" if is_droppable else None)
            elif key != old.name.lower():
                self._renames.append(
                    f"RENAME COLUMN IF EXISTS {old_name} TO {quote_identifier_if_needed(names[key])}"
                )
                self._add_schema_update(f"~ column {old.name} is renamed to {names[key]}")
                self._alters_key_column |= self._is_key_column(old)
                if self._is_layout_column(old):
                    self._refuse(
                        f"column {old.name}: BigQuery cannot rename a partitioning or clustering column."
                    )

    def _add_column(self, column: Column) -> Column:
        """Plan ADD COLUMN, which allows neither NOT NULL nor DEFAULT, and return the resulting column."""
        added = replace(column, required=False, default=None)
        self._clauses["ADD COLUMN"].append(f"ADD COLUMN IF NOT EXISTS {format_column(added)}")
        self._add_schema_update(f"+ column {column.name} {column.type}")
        return added

    def _compare_column(self, old: Column, new: Column) -> None:
        def alter_column(kind: str, value: str = "") -> None:
            self._clauses[kind].append(
                f"ALTER COLUMN {quote_identifier_if_needed(new.name)} {kind} {value}".rstrip()
            )

        update_count = len(self.updates)
        if are_matching_structs(old, new):
            updated = self._compare_nested_fields(old, new, new.name)
            if len(self.updates) > update_count:
                self._nested_updates.append(updated)
        elif is_lossless_widening(old.type, new.type) and old.type != new.type:
            alter_column("SET DATA TYPE", format_column_type(replace(old, type=new.type)))
            self._add_schema_update(f"~ column {new.name}: {old.type} -> {new.type}")
            self._alters_key_column |= self._is_key_column(old)
            if old.type.name != new.type.name and self._is_layout_column(old):
                self._refuse(
                    f"column {new.name}: BigQuery cannot retype a partitioning or clustering column."
                )
        elif old.type != new.type:
            self._refuse_type_change(old, new, new.name)

        updated = self._compare_attributes(old, new, new.name)
        if old.required != updated.required:
            alter_column("DROP NOT NULL")
        if not is_same_sql(old.default or "", new.default or ""):
            self.updates.append(
                f"~ default of {new.name}: {old.default or 'none'} -> {new.default or 'none'}"
            )
            alter_column("SET DEFAULT" if new.default else "DROP DEFAULT", new.default or "")
        options = {
            name: _quote_or_null(getattr(updated, name))
            for name in ("description", "rounding_mode")
            if getattr(old, name) != getattr(updated, name)
        }
        if options:
            alter_column("SET OPTIONS", format_options(options).removeprefix("OPTIONS "))

    def _compare_attributes(self, old: Column, new: Column, path: str) -> Column:
        """Compare the attributes that fields have too. Return `old` after the in-place changes."""
        if old.required and not new.required:
            self.updates.append(f"~ column {path} may now be NULL")
        if new.required and not old.required:
            self.notes.append(f"column {path} allows NULL: BigQuery cannot add NOT NULL to a table.")
        self.updates += diff_description(old.description, new.description, f"description of {path}")
        rounding_mode, live_mode = old.rounding_mode, old.rounding_mode or DEFAULT_ROUNDING_MODE
        if new.rounding_mode and new.rounding_mode != live_mode:
            rounding_mode = new.rounding_mode
            self.updates.append(f"~ rounding_mode of {path}: {live_mode} -> {rounding_mode}")
        elif not new.rounding_mode and live_mode != DEFAULT_ROUNDING_MODE:  # It may be the dataset's default.
            self.notes.append(
                f"column {path} keeps the rounding_mode {live_mode}. Set one in the file to change it."
            )
        if (old.collation or "") != (new.collation or ""):
            self.notes.append(
                f"column {path} has COLLATE {quote_string(old.collation or '')}, not "
                f"{quote_string(new.collation or '')}: BigQuery cannot change that in place."
            )
        required = old.required and new.required
        return replace(
            old, name=new.name, required=required, description=new.description, rounding_mode=rounding_mode
        )

    def _compare_nested_fields(self, old: Column, new: Column, path: str) -> Column:
        """Compare the fields of two STRUCTs, recursively. Return `old` after the in-place changes.

        Writes assign STRUCT fields by position, so their order counts, and only appending is safe.
        """
        matched, fields = match_columns(new.subfields, old.subfields), []
        extra_fields = find_extra_columns(new.subfields, old.subfields)
        for field in extra_fields:
            self._refuse_drop(field, f"{path}.{field.name}", None)
        old_order = [field.name for field in old.subfields if field not in extra_fields]
        new_order = [matched.get(field.name.lower(), field).name for field in new.subfields]
        if new_order[: len(old_order)] != old_order:
            self._refuse(
                f"column {path}: the order of fields changes from ({', '.join(old_order)}) to "
                f"({', '.join(field.name for field in new.subfields)}). BigQuery can only append fields."
            )
        for field in new.subfields:
            field_path, live = f"{path}.{field.name}", matched.get(field.name.lower())
            if live is None:
                live = replace(field, required=False)
                self._add_schema_update(f"+ column {field_path} {field.type}")
            elif live.name.lower() != field.name.lower():
                self._refuse(
                    f"column {path}.{live.name}: BigQuery cannot rename a nested field to {field.name}."
                )
            if are_matching_structs(live, field):
                live = self._compare_nested_fields(live, field, field_path)
            elif live.type != field.type:
                self._refuse_type_change(live, field, field_path)
            fields.append(replace(self._compare_attributes(live, field, field_path), name=live.name))
        return replace(old, name=new.name).with_subfields(fields)

    def _compare_layout(self) -> None:
        if not self._has_same_partitioning:
            old, new = (table.partition_by or "nothing" for table in (self._live, self._desired))
            self.notes.append(f"partitioned by {old}, not by {new}: BigQuery cannot change that in place.")
        if not self._has_same_clustering:
            old, new = (", ".join(table.cluster_by) or "none" for table in (self._live, self._desired))
            self.updates.append(f"~ clustering: {old} -> {new}")

    def _compare_default_collation(self) -> None:
        old, new = self._live.default_collation or "", self._desired.default_collation
        if new is None and old:  # It may be the dataset's default.
            self.notes.append(
                f"DEFAULT COLLATE {quote_string(old)} is kept. Set one in the file to change it."
            )
        elif new is not None and new != old:
            self.updates.append(f"~ DEFAULT COLLATE: {quote_string(old)} -> {quote_string(new)}")
            self._clauses["SET DEFAULT COLLATE"].append(f"SET DEFAULT COLLATE {quote_string(new)}")

    def _compare_keys(self) -> None:
        if not self._has_same_keys:
            old, new = format_keys(self._live), format_keys(self._desired)
            self.updates += (f"- {key}" for key in old if key not in new)
            self.updates += (f"+ {key}" for key in new if key not in old)

    def _compare_options(self) -> None:
        live, desired, options = self._live, self._desired, {}
        if diff := diff_description(live.description, desired.description):
            options["description"] = _quote_or_null(desired.description)
            self.updates += diff
        for name in sorted({*live.options, *desired.options}):
            old, new = live.options.get(name, "NULL"), desired.options.get(name, "NULL")
            awaits_repartitioning = (
                name in PARTITION_OPTIONS and new != "NULL" and not self._has_same_partitioning
            )
            is_external = name in EXTERNALLY_MANAGED_OPTIONS and new == "NULL"
            if awaits_repartitioning or is_external or is_same_option(name, old, new):
                continue
            if expires_sooner(name, old, new):
                self._refuse(f"{name} = {new} would delete rows.", f"SET {format_options({name: new})}")
            else:
                options[name] = new
                self.updates.append(f"~ {name}: {old} -> {new}")
        if options:
            self._clauses["SET TABLE OPTIONS"].append(f"SET {format_options(options)}")

    @property
    def _has_same_partitioning(self) -> bool:
        return str(self._live.partition_by).lower() == str(self._desired.partition_by).lower()

    @property
    def _has_same_clustering(self) -> bool:
        return str(self._live.cluster_by).lower() == str(self._desired.cluster_by).lower()

    @property
    def _has_same_keys(self) -> bool:
        live, desired = (
            (str(table.primary_key).lower(), set(map(_normalize_foreign_key, table.foreign_keys)))
            for table in (self._live, self._desired)
        )
        return live == desired

    def _is_layout_column(self, column: Column) -> bool:
        return column.name in (get_partition_column(self._live.partition_by), *self._live.cluster_by)

    def _is_key_column(self, column: Column) -> bool:
        return column.name.lower() in list_key_columns(self._live)

    def _add_schema_update(self, detail: str) -> None:
        self.updates.append(detail)
        self.changes_schema = True

    def _refuse_drop(self, column: Column, path: str, clause: str | None) -> None:
        self._refuse(
            f"column {path} {column.type} is not in {self._source.file}; its values would be lost.", clause
        )
        adopt = f" or `deploy adopt {self._source.domain}.{self._live.name.dataset} --columns`"
        if not self._source.origin:
            self.refusals.append(
                f"  Keep it with --allow-extra-columns{adopt if path == column.name else ''}, "
                f"or write `-- renamed from {column.name}` on the line of its new name."
            )

    def _refuse_type_change(self, old: Column, new: Column, path: str) -> None:
        self._refuse(
            f"column {path}: {old.type} -> {new.type} cannot be applied in place without risking data loss."
        )

    def _refuse(self, reason: str, clause: str | None = None) -> None:
        """Record a refusal. `clause` is an ALTER TABLE clause that resolves it, if there is one."""
        self.refusals.append(reason)
        if clause:
            self.manual_statements.append(f"{self._format_alter(clause)};")
        else:
            self.needs_rebuild = True

    def _format_alter(self, *clauses: str) -> str:
        return f"ALTER TABLE {self._live.name.sql} {', '.join(clauses)}"


def _normalize_foreign_key(key: ForeignKey) -> tuple[object, ...]:
    return key.name, key.referenced_table, str((key.columns, key.referenced_columns)).lower()


def _quote_or_null(text: str | None) -> str:
    return quote_string(text) if text else "NULL"
