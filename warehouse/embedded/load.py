"""Runs LOAD DATA."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from data_ocean.catalog import Column, QualifiedName, Table
from data_ocean.errors import Diagnostic, UnsupportedError, WarehouseError, format_suggestion
from data_ocean.googlesql.ddl import Load
from data_ocean.googlesql.literals import quote_identifier
from data_ocean.googlesql.schema import find_column, validate_table
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import STRING, Type
from warehouse.embedded import compilation_cache, create
from warehouse.embedded.bucket import DirectoryBucket
from warehouse.embedded.compiler import StoredTable
from warehouse.embedded.csv_files import CsvFiles, summarize_csv_error
from warehouse.embedded.database import StorageError
from warehouse.embedded.entries import CatalogEntry, build_entry, format_name, to_stored_table
from warehouse.embedded.load_options import (
    OPTION_TYPES_AND_DEFAULTS,
    format_csv_conversion,
    normalize_options,
    validate_option_value,
)
from warehouse.embedded.scope import ExecutionScope
from warehouse.embedded.session import BoundStatement

MAX_URIS = 10_000
_JSON_COMPATIBLE_URIS = re.compile(r'\["[\w /:.-]+"(?:,"[\w /:.-]+")*\]')
_PLACEHOLDER_TABLE = QualifiedName("", "", "files to load")


def load_data(scope: ExecutionScope, statement: Load, evaluate: Callable[[SourceSpan, Type], Any]) -> None:
    """Load CSV files into a table atomically. `evaluate` returns the value of an option's expression."""
    session = scope.session
    options = _evaluate_options(statement, evaluate)
    name = statement.table.name
    if ("relation", name) not in session.temporary:
        name = create.resolve_target_name(scope, "relation", name, statement.temporary)
    existing_entry = session.find_entry(("relation", name))
    table, columns = _resolve_schema(replace(statement.table, name=name), existing_entry, statement.overwrite)
    home = session.database.path.parent
    files = CsvFiles(_resolve_uris(home, options["uris"]), len(columns), options)

    def insert_rows(scan: str) -> None:
        def build_insert(into: StoredTable) -> BoundStatement:
            return _compile_insert(scope, columns, into, scan, options)

        is_appending = existing_entry and not statement.overwrite
        operations = (
            [build_insert(to_stored_table(table))]
            if is_appending
            else create.build_table_operations(table, existing_entry, build_insert)
        )
        with session.disable_insertion_order():
            removal = {} if is_appending else create.build_policy_removal(scope, "relation", name)
            session.write(operations, {("relation", name): build_entry(table), **removal})

    concatenated_path = home / "loading.csv"  # Protected by the database file's lock.
    try:
        return _insert_first_readable_scan(files.iter_scans(concatenated_path), insert_rows)
    except (StorageError, UnsupportedError):
        raise
    except WarehouseError as error:
        message = summarize_csv_error(str(error)).replace(f"{home / 'buckets'}/", "gs://")
        if "Invalid unicode" in message:  # BigQuery converts such bytes in a way that it does not document.
            raise UnsupportedError.for_feature(f"loading bytes that are not UTF-8 ({message})") from None
        raise WarehouseError(f"Error while reading data for {format_name(name)}: {message}") from None
    finally:
        concatenated_path.unlink(missing_ok=True)


def _insert_first_readable_scan(
    scans: Iterable[tuple[str, bool]], insert_rows: Callable[[str], None]
) -> None:
    """Try `scans` in order. If all fail, raise the error of the one that reads the original files."""
    errors = []
    for scan, reads_originals in scans:
        try:
            return insert_rows(scan)
        except WarehouseError as error:
            if reads_originals and isinstance(error, StorageError | UnsupportedError):
                raise
            errors += [error] if reads_originals else []
    raise errors[0]


def _evaluate_options(statement: Load, evaluate: Callable[[SourceSpan, Type], Any]) -> dict[str, Any]:
    options = {name: default for name, (_, default) in OPTION_TYPES_AND_DEFAULTS.items()}
    for name, source in statement.files.items():
        if name not in OPTION_TYPES_AND_DEFAULTS:
            hint = format_suggestion(name, OPTION_TYPES_AND_DEFAULTS)
            raise UnsupportedError(
                Diagnostic(f"The embedded engine does not support the load option {name}.", hint=hint)
            )
        # The URIs differ in every load, and compiling them would take longer than a small load.
        is_json_compatible = name == "uris" and _JSON_COMPATIBLE_URIS.fullmatch(source.text)
        value = (
            json.loads(source.text)
            if is_json_compatible
            else evaluate(source, OPTION_TYPES_AND_DEFAULTS[name][0])
        )
        if value is None:
            raise source.make_error(f"The option {name} cannot be NULL")
        validate_option_value(name, value, "LOAD DATA")
        options[name] = value
    if "format" not in statement.files or not 0 < len(options["uris"]) <= MAX_URIS:
        raise WarehouseError(f"FROM FILES needs a format, and 1 to {MAX_URIS:,} uris")
    return normalize_options(options)


def _resolve_schema(
    declared_table: Table, existing_entry: CatalogEntry | None, overwrite: bool
) -> tuple[Table, Sequence[Column]]:
    """Return the table's definition after the load, and the columns of the files."""
    if existing_entry:
        create.validate_object_kind(existing_entry, "TABLE")
    if not declared_table.columns and (overwrite or not existing_entry):
        raise UnsupportedError.for_feature("schema autodetection in LOAD DATA: list the columns")
    if not existing_entry:
        return declared_table, declared_table.columns
    table = existing_entry.definition
    assert isinstance(table, Table)
    for attribute in ("description", "options", "partition_by", "cluster_by"):
        if getattr(declared_table, attribute) and getattr(declared_table, attribute) != getattr(
            table, attribute
        ):
            raise WarehouseError(
                f"The {attribute} in LOAD DATA must equal that of the table {format_name(table.name)}"
            )
    if overwrite:
        return validate_table(replace(table, columns=declared_table.columns)), declared_table.columns
    for column in declared_table.columns:
        existing = find_column(table.columns, column.name)
        if column.type != existing.type or (existing.required and not column.required):
            raise WarehouseError(f"Provided Schema does not match Table {table.name} in field {column.name}")
    return table, declared_table.columns or table.columns


def _resolve_uris(home: Path, uris: Sequence[str | None]) -> list[Path]:
    files: list[Path] = []
    get_bucket = cache(lambda name: DirectoryBucket(home, name))
    for uri in uris:
        match = re.fullmatch("gs://([^/]+)/(.+)", uri or "")
        if not match:
            raise WarehouseError(f"A source URI must be gs://bucket/name, not {uri}")
        matching = get_bucket(match[1]).match_files(match[2])
        if not matching:
            raise WarehouseError(f"Not found: URI {uri}")
        files += matching
    return files


def _compile_insert(
    scope: ExecutionScope, columns: Sequence[Column], into: StoredTable, scan: str, options: dict[str, Any]
) -> BoundStatement:
    """Return the INSERT of the rows of `scan` into `into`.

    It is compiled against a placeholder table of strings, so that one cache entry serves any files.
    """
    values = {
        column.name.lower(): format_csv_conversion(index, column, options)
        for index, column in enumerate(columns)
    }
    cells = (
        values.get(column.name.lower()) or column.default or "NULL" for column in into.definition.columns
    )
    query = f"SELECT {', '.join(cells)} FROM {quote_identifier(_PLACEHOLDER_TABLE.name)}"
    files = Table(_PLACEHOLDER_TABLE, tuple(Column(f"c{index}", STRING) for index in range(len(columns))))
    scope.session.temporary["relation", _PLACEHOLDER_TABLE] = build_entry(files)
    try:
        bound = compilation_cache.compile_statement(
            SourceSpan(query, 0, 1, 1), ExecutionScope(scope.session, scope.project), into
        )
    finally:
        del scope.session.temporary["relation", _PLACEHOLDER_TABLE]
    compiled, placeholder_sql = bound.compiled, to_stored_table(files).sql
    guards = tuple(guard.replace(placeholder_sql, scan) for guard in compiled.guards)
    return bound._replace(
        compiled=compiled._replace(sql=compiled.sql.replace(placeholder_sql, scan), guards=guards)
    )
