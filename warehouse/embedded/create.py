"""Runs CREATE and DROP."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from data_ocean.catalog import Column, QualifiedName, Routine, Table, View, get_ddl_kind
from data_ocean.errors import SqlError, UnsupportedError, WarehouseError, append_hint, format_suggestion
from data_ocean.googlesql.ddl import RELATION_KINDS, Create, CreateSchema, Drop, Options
from data_ocean.googlesql.literals import quote_identifier
from data_ocean.googlesql.schema import check_columns, find_column, parse_string_option, validate_table
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.tokens import tokenize
from data_ocean.googlesql.types import Type
from warehouse.embedded import compilation_cache
from warehouse.embedded.compiler import StoredTable, get_storage_type, quote_duckdb_identifier
from warehouse.embedded.compiler.pseudocolumns import find_partition_time_column
from warehouse.embedded.entries import (
    CatalogEntry,
    CatalogKey,
    Namespace,
    build_dataset_entry,
    build_dataset_key,
    build_entry,
    build_physical_name,
    format_name,
    to_stored_table,
)
from warehouse.embedded.scope import ExecutionScope
from warehouse.embedded.session import WriteOperation
from warehouse.embedded.strict_mode import validate_procedure
from warehouse.embedded.syntax import check_fragment, check_script
from warehouse.interface import Parameter

_COMMON_OPTIONS = ("description", "friendly_name", "labels", "tags", "expiration_timestamp")
_OPTIONS_BY_KIND = {
    "TABLE": (
        *_COMMON_OPTIONS,
        *("partition_expiration_days", "require_partition_filter", "kms_key_name", "default_rounding_mode"),
        *("enable_change_history", "max_staleness", "enable_fine_grained_mutations"),
    ),
    "VIEW": (*_COMMON_OPTIONS, "privacy_policy"),
    "MATERIALIZED VIEW": (
        *_COMMON_OPTIONS,
        *("enable_refresh", "refresh_interval_minutes", "max_staleness", "allow_non_incremental_definition"),
        "kms_key_name",
    ),
    "PROCEDURE": ("description", "strict_mode"),
}
_NAME_PATTERNS = {"dataset": r"(?a:\w{1,1024})", "relation": r"[\w\- ]{1,1024}", "routine": r"(?a:\w{1,256})"}


def get_namespace(kind: str) -> Namespace:
    """Return the namespace of objects of `kind`, such as "VIEW". Names are unique within a namespace."""
    return "dataset" if kind == "SCHEMA" else "relation" if kind in RELATION_KINDS else "routine"


def validate_name(namespace: Namespace, name: str) -> None:
    if not re.fullmatch(_NAME_PATTERNS[namespace], name):
        raise WarehouseError(f"Invalid name {name!r}: use letters, digits and underscores")


def validate_object_kind(entry: CatalogEntry, kind: str) -> None:
    """Raise WarehouseError unless `entry` is an object of `kind`, such as "TABLE"."""
    if entry.kind != kind:
        name = format_name(QualifiedName(*entry.record["name"]))
        raise WarehouseError(f"{name} is a {entry.kind.lower()}, not a {kind.lower()}")


def validate_options(kind: str, options: Options) -> None:
    """Reject options that are unknown for objects of `kind`, or that the engine cannot emulate."""
    for name, value in options.items():
        if kind in _OPTIONS_BY_KIND and name not in _OPTIONS_BY_KIND[kind]:
            raise WarehouseError(
                append_hint(f"Unknown option: {name}", format_suggestion(name, _OPTIONS_BY_KIND[kind]))
            )
        if (name, value.upper()) in (
            ("default_rounding_mode", "'ROUND_HALF_EVEN'"),
            ("is_case_insensitive", "TRUE"),
        ):
            raise UnsupportedError.for_feature(f"the option {name} = {value}")


def validate_column_default(scope: ExecutionScope, column: Column) -> None:
    """Raise WarehouseError if the DEFAULT of `column` has the wrong type or contains a subquery."""
    if column.default:
        try:
            compilation_cache.compile_expression(
                SourceSpan(column.default, 0, 1, 1), _build_definition_scope(scope), column.type
            )
        except SqlError as error:
            raise WarehouseError(f"Invalid DEFAULT of column {column.name}: {error.message}") from None
        if any(token.key == "SELECT" for token in tokenize(column.default)):
            raise WarehouseError(f"The DEFAULT of column {column.name} cannot contain a subquery")


def _build_definition_scope(scope: ExecutionScope, name: QualifiedName | None = None) -> ExecutionScope:
    """Return the scope for validating the stored definition `name`: no variables or parameters."""
    project = name.project if name and name.project else scope.project
    return ExecutionScope(scope.session, project, defined_object=name, is_executed=False)


def create_schema(scope: ExecutionScope, statement: CreateSchema) -> None:
    """Run CREATE SCHEMA."""
    name = QualifiedName(statement.project or scope.get_default_project(), statement.dataset, "")
    validate_name("dataset", name.dataset)
    validate_options("SCHEMA", statement.options)
    if statement.default_collation:
        raise UnsupportedError.for_feature("DEFAULT COLLATE")
    if scope.session.find_entry(build_dataset_key(name)):
        if statement.if_not_exists:
            return
        raise WarehouseError(f"Already Exists: Dataset {format_name(name)}")
    location, environment_location = (
        parse_string_option(statement.options.get("location")),
        scope.session.system_variables["location"].value,
    )
    if location and location.lower() != environment_location.lower():
        raise UnsupportedError.for_feature(
            f"a dataset in {location}, as the environment's location is {environment_location}"
        )
    scope.session.write([], {build_dataset_key(name): build_dataset_entry(name, statement.options)})
    scope.session.database.object_times.record_creation(build_dataset_key(name))


def resolve_target_name(
    scope: ExecutionScope, namespace: Namespace, name: QualifiedName, is_temporary: bool
) -> QualifiedName:
    """Return the validated full name of a new object. Its dataset must exist."""
    validate_name(namespace, name.name)
    if is_temporary and name.project:
        raise WarehouseError(f"The name of a temporary object cannot be qualified: {name}")
    name = (
        name
        if is_temporary
        else scope.apply_default_dataset(name, "Table" if namespace == "relation" else "Routine")
    )
    scope.session.require_dataset(name)
    return name


def create_object(scope: ExecutionScope, statement: Create) -> CatalogEntry:
    """Create a table, view or routine, and return its entry (the existing one with IF NOT EXISTS)."""
    definition = statement.definition
    kind = get_ddl_kind(definition)
    namespace = get_namespace(kind)
    if statement.unsupported_features:
        raise UnsupportedError.for_feature(statement.unsupported_features[0])
    validate_options(kind, statement.options)
    definition = replace(
        definition, name=resolve_target_name(scope, namespace, definition.name, statement.temporary)
    )
    if existing_entry := scope.session.find_entry((namespace, definition.name)):
        if statement.if_not_exists:
            return existing_entry
        if not statement.replace:
            raise WarehouseError(
                f"Already Exists: {existing_entry.kind.capitalize()} {format_name(definition.name)}"
            )
        validate_object_kind(existing_entry, kind)
    operations: list[WriteOperation] = []
    if isinstance(definition, Table) and definition.external:
        from warehouse.embedded.external_tables import build_external_view

        build_external_view(definition)  # Raises if the engine cannot read the files.
        entry = build_entry(validate_table(definition))
    elif isinstance(definition, Table):
        table, operations = _plan_table_creation(scope, statement, definition, existing_entry)
        entry = build_entry(table)
    elif isinstance(definition, View):
        entry = _build_view_entry(scope, statement, definition)
    else:
        entry = _build_routine_entry(scope, statement, definition)
    dropped_policies = build_policy_removal(scope, namespace, definition.name)
    scope.session.write(operations, {(namespace, definition.name): entry, **dropped_policies})
    scope.session.database.object_times.record_creation((namespace, definition.name))
    return entry


def build_policy_removal(
    scope: ExecutionScope, namespace: Namespace, name: QualifiedName
) -> dict[CatalogKey, CatalogEntry | None]:
    """Return the catalog change that removes the row access policies of a replaced or dropped table."""
    key: CatalogKey = "policies", name
    return {key: None} if namespace == "relation" and scope.session.find_entry(key) else {}


def _plan_table_creation(
    scope: ExecutionScope, statement: Create, table: Table, existing_entry: CatalogEntry | None
) -> tuple[Table, list[WriteOperation]]:
    """Return the complete definition of `table`, and the operations that create and populate it."""
    query = statement.body
    if statement.like:
        source_entry = scope.require_entry("relation", scope.resolve_name("relation", statement.like))
        validate_object_kind(source_entry, "TABLE")
        source_table = source_entry.definition
        assert isinstance(source_table, Table)
        table = Table(
            table.name,
            source_table.columns,
            table.description or source_table.description,
            table.partition_by or source_table.partition_by,
            table.cluster_by or source_table.cluster_by,
            {**source_table.options, **table.options},
            source_table.primary_key,
            source_table.foreign_keys,
        )
        if statement.copy:
            columns = "*, _PARTITIONTIME" if find_partition_time_column(source_table) else "*"
            query = SourceSpan(f"SELECT {columns} FROM `{format_name(source_table.name)}`", 0, 1, 1)
    elif query and not table.columns:
        table = replace(table, columns=_infer_columns(replace(scope, is_executed=False), query))
    table = validate_table(table)
    for column in table.columns:
        validate_column_default(scope, column)
    if not query:
        return table, build_table_operations(table, existing_entry)
    source_query = query
    return table, build_table_operations(
        table, existing_entry, lambda into: compilation_cache.compile_statement(source_query, scope, into)
    )


def build_table_operations(
    table: Table,
    existing_entry: CatalogEntry | None,
    build_insert: Callable[[StoredTable], WriteOperation] | None = None,
) -> list[WriteOperation]:
    """Return the operations that create `table`, replacing `existing_entry` if there is one.

    `build_insert` returns the statement that populates the new table, and may read the existing one.
    """
    target = to_stored_table(table)
    if existing_entry and isinstance(existing_table := existing_entry.definition, Table):
        if (existing_table.partition_by, existing_table.cluster_by) != (table.partition_by, table.cluster_by):
            raise WarehouseError(
                f"Cannot replace {format_name(table.name)} with a different partitioning or clustering spec. "
                "DROP the table, and then create it again"
            )
        target = target._replace(sql=build_physical_name(table.name._replace(name=f"{table.name.name}, new")))
    columns = ", ".join(map(format_column_definition, target.definition.columns))
    operations: list[WriteOperation] = [
        f"CREATE {'' if table.name.project else 'TEMP '}TABLE {target.sql} ({columns})"
    ]
    if build_insert:
        operations.append(build_insert(target))
    if existing_entry:
        final_name = build_physical_name(table.name)
        operations += [f"DROP TABLE {final_name}", f"ALTER TABLE {target.sql} RENAME TO {final_name}"]
    return operations


def format_column_definition(column: Column) -> str:
    return (
        f"{quote_duckdb_identifier(column.name)} {get_storage_type(column.type)}"
        f"{' NOT NULL' if column.required else ''}"
    )


def _infer_columns(
    scope: ExecutionScope, query: SourceSpan, names: Iterable[tuple[str, str]] = ()
) -> tuple[Column, ...]:
    """Return the result columns of `query`. `names` overrides their names and descriptions."""
    compiled = compilation_cache.compile_statement(query, scope).compiled
    if compiled.kind != "SELECT":
        raise query.make_syntax_error("Expected a query")
    names = list(names) or [(name, "") for name, _ in compiled.columns]
    if len(names) != len(compiled.columns):
        raise query.make_error(f"{len(names)} columns are listed, but the query has {len(compiled.columns)}")
    for position, (name, _) in enumerate(names, 1):
        if not name:
            raise query.make_error(f"Every column must have a name, but column {position} has none")
    pairs = zip(names, compiled.columns, strict=True)
    return tuple(
        Column(name, _name_anonymous_fields(data_type), description=description)
        for (name, description), (_, data_type) in pairs
    )


def _name_anonymous_fields(data_type: Type) -> Type:
    """Return `data_type` as it is stored, with anonymous STRUCT fields named _field_1 and so on."""
    if data_type.name == "SKETCH":
        raise UnsupportedError.for_feature("storing an HLL_COUNT sketch")
    fields = tuple(
        (name or f"_field_{position}", _name_anonymous_fields(field_type))
        for position, (name, field_type) in enumerate(data_type.fields, 1)
    )
    return data_type._replace(
        element=data_type.element and _name_anonymous_fields(data_type.element), fields=fields
    )


def _build_view_entry(scope: ExecutionScope, statement: Create, view: View) -> CatalogEntry:
    assert statement.body
    columns = _infer_columns(
        _build_definition_scope(scope, view.name), statement.body, statement.view_columns
    )
    check_columns(columns)
    return build_entry(replace(view, columns=columns), names_columns=bool(statement.view_columns))


def _build_routine_entry(scope: ExecutionScope, statement: Create, routine: Routine) -> CatalogEntry:
    if routine.language != "SQL":
        return build_entry(routine)
    body = statement.body
    assert body
    body_scope = _build_definition_scope(scope, routine.name)
    argument_types = {
        argument.name.lower(): argument.type
        for argument in routine.arguments
        if argument.type and argument.type.name != "TABLE"
    }
    body_scope.variables = {name: Parameter(data_type, None) for name, data_type in argument_types.items()}
    # A body with an ANY TYPE or TABLE argument can be type-checked only at a call.
    is_typed = len(argument_types) == len(routine.arguments)
    if routine.kind == "PROCEDURE":
        entry = build_entry(routine, position=(body.line, body.column))
        text, statements = entry.script
        if len(statements) > 1:
            raise statements[1].source.make_syntax_error("Unexpected statement after the procedure's END")
        check_script(text, statements, scope)
        if is_typed and statement.options.get("strict_mode") != "FALSE":
            validate_procedure(replace(body_scope, defined_object=None), statements)
        return entry
    if not is_typed:
        check_fragment(body, is_expression=routine.kind == "FUNCTION")
    elif routine.is_aggregate:
        _validate_aggregate_body(body_scope, body, routine)
    elif routine.kind == "FUNCTION":
        compilation_cache.compile_expression(body, body_scope, routine.returns)
    else:
        columns = _infer_columns(body_scope, body)
        for name, _ in routine.returns.fields if routine.returns else ():
            find_column(columns, name)
    return build_entry(routine)


def _validate_aggregate_body(scope: ExecutionScope, body: SourceSpan, routine: Routine) -> None:
    """Compile `body` as the item of an aggregating query whose columns are the aggregate arguments."""
    columns = [
        f"CAST(NULL AS {argument.type}) AS {quote_identifier(argument.name)}"
        for argument in routine.arguments
        if argument.mode != "NOT AGGREGATE"
    ]
    prefix = "(SELECT "
    text = f"{prefix}{body.text}\nFROM (SELECT {', '.join(columns) or 'NULL'}) GROUP BY ())"
    query = SourceSpan(text, body.offset - len(prefix), body.line, body.column - len(prefix))
    compilation_cache.compile_expression(query, scope, routine.returns)


def drop_object(scope: ExecutionScope, statement: Drop) -> None:
    """Run DROP. With CASCADE, dropping a dataset also drops its objects."""
    session, namespace, object_kind = (
        scope.session,
        get_namespace(statement.kind),
        statement.kind.capitalize(),
    )
    name = statement.name
    if not statement.if_exists or session.system_variables["dataset_id"].value:
        name = scope.resolve_name(namespace, name, object_kind)
    if name.project:  # An unqualified name is permanent if it resolves in the default dataset.
        session.forbid_in_transaction(f"DROP {statement.kind} of a permanent object")
    if statement.if_exists and not session.find_entry((namespace, name)):
        return
    entry = scope.require_entry(namespace, name, object_kind)
    validate_object_kind(entry, statement.kind)
    dropped_entries: dict[CatalogKey, CatalogEntry] = {(namespace, name): entry}
    if namespace == "dataset":
        dropped_entries = {
            key: dropped_entry
            for key, dropped_entry in session.database.entries.items()
            if key[1][:2] == name[:2]
        }
        if len(dropped_entries) > 1 and not statement.cascade:
            raise WarehouseError(
                f"Dataset {format_name(name)} is still in use. Add CASCADE to drop its contents"
            )
    operations = [
        f"DROP TABLE {build_physical_name(key[1])}"
        for key, dropped_entry in dropped_entries.items()
        if dropped_entry.kind == "TABLE"
    ]
    session.write(operations, dict.fromkeys(dropped_entries) | build_policy_removal(scope, namespace, name))
