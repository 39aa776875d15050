"""Generates DDL from catalog definitions."""

import re
from collections.abc import Iterable, Mapping

from data_ocean.catalog import Column, Definition, ExternalSource, Materialization, Routine, Table, View
from data_ocean.googlesql.literals import quote_identifier, quote_string
from data_ocean.googlesql.tokens import quote_identifier_if_needed


def format_options(options: Mapping[str, str]) -> str:
    return f"OPTIONS ({', '.join(f'{name} = {value}' for name, value in options.items())})" if options else ""


def make_description_option(description: str) -> dict[str, str]:
    return {"description": quote_string(description)} if description else {}


def format_column(column: Column) -> str:
    """Return the definition of a column or STRUCT field, with all its attributes."""
    default = f"DEFAULT {column.default}" if column.default else ""
    required = "NOT NULL" if column.required else ""
    rounding = {"rounding_mode": quote_string(column.rounding_mode)} if column.rounding_mode else {}
    options = format_options(make_description_option(column.description) | rounding)
    return _join_non_empty(
        " ", quote_identifier_if_needed(column.name), format_column_type(column), default, required, options
    )


def format_column_type(column: Column) -> str:
    """Return the type of `column`, with its collation and the attributes of its nested fields."""
    sql = str(column.value_type)
    if column.fields:
        sql = f"STRUCT<{', '.join(map(format_column, column.subfields))}>"
    if column.collation is not None:
        sql += f" COLLATE {quote_string(column.collation)}"
    return f"ARRAY<{sql}>" if column.type.name == "ARRAY" else sql


def format_keys(table: Table) -> list[str]:
    """Return the PRIMARY KEY and FOREIGN KEY constraints of `table`."""
    keys = [f"PRIMARY KEY ({_join_names(table.primary_key)})"] if table.primary_key else []
    for key in table.foreign_keys:
        name = f"CONSTRAINT {quote_identifier_if_needed(key.name)} " if key.name else ""
        target = f"{key.referenced_table.sql} ({_join_names(key.referenced_columns)})"
        keys.append(f"{name}FOREIGN KEY ({_join_names(key.columns)}) REFERENCES {target}")
    return [f"{key} NOT ENFORCED" for key in keys]


def format_table_layout(table: Table | Materialization) -> str:
    """Return the PARTITION BY and CLUSTER BY clauses of `table`, or "" if it has neither."""
    partitioning = f"PARTITION BY {table.partition_by}" if table.partition_by else ""
    clustering = f"CLUSTER BY {_join_names(table.cluster_by)}" if table.cluster_by else ""
    return _join_non_empty("\n", partitioning, clustering)


def format_connection(connection: str) -> str:
    """Return the WITH CONNECTION clause, or "" if `connection` is empty."""
    name = connection if connection == "DEFAULT" else quote_identifier(connection)
    return f"WITH CONNECTION {name}" if connection else ""


def format_external_source(source: ExternalSource) -> str:
    """Return the WITH CONNECTION and WITH PARTITION COLUMNS clauses of an external table."""
    partitioning = "" if source.partition_columns is None else "WITH PARTITION COLUMNS"
    if source.partition_columns:
        partitioning += f" ({', '.join(map(format_column, source.partition_columns))})"
    return _join_non_empty("\n", format_connection(source.connection), partitioning)


def format_signature(routine: Routine) -> str:
    """Return the argument list and the RETURNS clause of `routine`."""
    arguments = (
        _join_non_empty(
            " ",
            argument.mode if argument.mode in ("OUT", "INOUT") else "",
            quote_identifier_if_needed(argument.name),
            str(argument.type or "ANY TYPE"),
            argument.mode if argument.mode == "NOT AGGREGATE" else "",
        )
        for argument in routine.arguments
    )
    returns = f"RETURNS {routine.returns}" if routine.returns else ""
    if routine.kind == "TABLE FUNCTION":
        returns = returns.replace("STRUCT", "TABLE", 1)
    return _join_non_empty(" ", f"({', '.join(arguments)})", returns)


def has_column_list(view: View) -> bool:
    """Return whether a deployed view has a column name that its query lacks, and so needs a column list."""
    query = view.query.lower()
    if "*" in query or re.search(r"\bselect\s+as\b", query):
        return False
    names = " ".join(column.name for column in view.columns).lower()
    return not set(re.findall(r"\w+", query)).issuperset(re.findall(r"\w+", names))


def format_create_statement(definition: Definition) -> str:
    """Return the CREATE statement for `definition`. Views and routines get OR REPLACE."""
    name, options = definition.name.sql, make_description_option(definition.description)
    match definition:
        case Table(external=ExternalSource() as source):
            columns = (
                _format_column_list(map(format_column, definition.columns)) if definition.columns else ""
            )
            parts = [
                _join_non_empty(" ", f"CREATE OR REPLACE EXTERNAL TABLE {name}", columns),
                format_external_source(source),
                format_options({**options, **definition.options}),
            ]
        case View(materialization=Materialization() as storage):
            parts = [
                f"CREATE OR REPLACE MATERIALIZED VIEW {name}",
                format_table_layout(storage),
                format_options({**options, **storage.options}),
                f"AS\n{definition.query}",
            ]
        case Table():
            elements = [*map(format_column, definition.columns), *format_keys(definition)]
            collation = definition.default_collation
            parts = [
                f"CREATE TABLE {name} {_format_column_list(elements)}",
                "" if collation is None else f"DEFAULT COLLATE {quote_string(collation)}",
                format_table_layout(definition),
                format_options({**options, **definition.options}),
            ]
        case View():
            header = f"CREATE OR REPLACE VIEW {name}"
            if has_column_list(definition) or any(column.description for column in definition.columns):
                header += " " + _format_column_list(
                    _join_non_empty(
                        " ",
                        quote_identifier_if_needed(column.name),
                        format_options(make_description_option(column.description)),
                    )
                    for column in definition.columns
                )
            parts = [f"{_join_non_empty(chr(10), header, format_options(options))} AS", definition.query]
        case Routine():
            kind = "AGGREGATE FUNCTION" if definition.is_aggregate else definition.kind
            header = f"CREATE OR REPLACE {kind} {name}{format_signature(definition)}"
            options |= make_library_option(definition) | dict(definition.options)
            parts = [
                header,
                format_language(definition),
                format_options(options),
                _format_routine_body(definition),
            ]
    return _join_non_empty("\n", *parts) + ";\n"


def format_language(routine: Routine) -> str:
    """Return the determinism specifier and the LANGUAGE and connection clauses, or "" for SQL."""
    if routine.language == "SQL":
        return ""
    language = "REMOTE" if routine.language == "REMOTE" else f"LANGUAGE {routine.language.lower()}"
    return _join_non_empty(" ", routine.determinism, language, format_connection(routine.connection))


def make_library_option(routine: Routine) -> dict[str, str]:
    return {"library": f"[{', '.join(map(quote_string, routine.libraries))}]"} if routine.libraries else {}


def _format_routine_body(routine: Routine) -> str:
    if routine.kind == "PROCEDURE" or routine.language == "REMOTE":
        return routine.body
    if routine.language == "SQL":
        return f"AS\n{routine.body}" if routine.kind == "TABLE FUNCTION" else f"AS (\n  {routine.body}\n)"
    fits_raw_string = not re.search(r'"""|\r|["\\]\Z', routine.body)
    return f'AS r"""{routine.body}"""' if fits_raw_string else f"AS {quote_string(routine.body)}"


def _format_column_list(items: Iterable[str]) -> str:
    return "(\n  " + ",\n  ".join(items) + "\n)"


def _join_names(names: Iterable[str]) -> str:
    return ", ".join(map(quote_identifier_if_needed, names))


def _join_non_empty(separator: str, *parts: str) -> str:
    return separator.join(filter(None, parts))
