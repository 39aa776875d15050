"""Reads an external table from its CSV or JSON files in a local bucket.

The table resolves to a view that converts the text of a second relation, `NAME$files`, which scans the files.
"""

import re
from pathlib import Path
from typing import Any

from data_ocean.catalog import Column, Table, View
from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.literals import quote_identifier, quote_string
from data_ocean.googlesql.tokens import tokenize, unquote_literal
from data_ocean.googlesql.types import BOOL, INT64, STRING, Type
from warehouse.embedded.bucket import DirectoryBucket
from warehouse.embedded.compiler import StoredTable
from warehouse.embedded.csv_files import CsvFiles
from warehouse.embedded.entries import EXTERNAL_FILES_SUFFIX, compute_digest
from warehouse.embedded.json_files import build_json_scan, format_json_conversion
from warehouse.embedded.load_options import (
    OPTION_TYPES_AND_DEFAULTS,
    format_csv_conversion,
    normalize_options,
    validate_option_value,
)

_METADATA_OPTIONS = ("expiration_timestamp", "friendly_name", "labels", "tags")
_URI = re.compile("gs://([^/]+)/(.+)")


def parse_external_options(table: Table) -> dict[str, Any]:
    """Return the file options of `table`, with defaults. Raises UnsupportedError if it cannot be read."""
    if not table.columns:
        raise UnsupportedError.for_feature("schema autodetection: list the external table's columns")
    if "format" not in table.options or "uris" not in table.options:
        raise WarehouseError("An external table needs the options format and uris")
    options = {name: default for name, (_, default) in OPTION_TYPES_AND_DEFAULTS.items()}
    is_json = table.options["format"].strip("'").upper() in ("JSON", "NEWLINE_DELIMITED_JSON")
    for name, sql in table.options.items():
        if name in _METADATA_OPTIONS:
            continue
        if name not in options:
            raise UnsupportedError.for_feature(f"the external table option {name}")
        options[name] = _parse_literal(name, sql, OPTION_TYPES_AND_DEFAULTS[name][0])
        if not (is_json and name in ("format", "ignore_unknown_values")):
            validate_option_value(name, options[name], "an external table")
    if not all(map(_URI.fullmatch, options["uris"])):
        raise UnsupportedError.for_feature("an external table outside Cloud Storage")
    return normalize_options(options) | {"format": "JSON" if is_json else "CSV"}


def build_external_view(table: Table) -> View:
    """Return the view that converts the text in the files of `table` to its column types."""
    options = parse_external_options(table)
    files = quote_identifier(f"{table.name}{EXTERNAL_FILES_SUFFIX}")
    items = []
    for index, column in enumerate(table.columns):
        is_json = options["format"] == "JSON"
        value = (
            format_json_conversion(f"c{index}", column)
            if is_json
            else format_csv_conversion(index, column, options)
        )
        if column.required:
            value = f"COALESCE({value}, ERROR({quote_string(f'Missing required field: {column.name}')}))"
        items.append(f"{value} AS {quote_identifier(column.name)}")
    return View(table.name, f"SELECT {', '.join(items)} FROM {files}")


def build_file_scan(table: Table, home: Path, *, is_executed: bool) -> StoredTable:
    """Return the current files of `table` as STRING columns c0, c1, ... Only an executed query reads them."""
    options = parse_external_options(table)
    names = [f"c{index}" for index in range(len(table.columns))]
    files = _match_files(home, options["uris"]) if is_executed else []
    if not files:
        sql = f"SELECT {', '.join(f'NULL::VARCHAR AS {name}' for name in names)} LIMIT 0"
    elif options["format"] == "JSON":
        target = home / "external" / f"{compute_digest(str(table.name))}.json"
        sql = f"FROM {build_json_scan(files, table.columns, options, target)}"
    else:
        sql = f"FROM {CsvFiles(files, len(names), options).build_validated_scan()}"
    return StoredTable(Table(table.name, tuple(Column(name, STRING) for name in names)), f"({sql})")


def _match_files(home: Path, uris: list[str]) -> list[Path]:
    files: list[Path] = []
    for uri in uris:
        bucket, _, pattern = uri.removeprefix("gs://").partition("/")
        matching = DirectoryBucket(home, bucket).match_files(pattern)
        if not matching and "*" not in pattern:
            raise WarehouseError(f"Not found: URI {uri}")
        files += matching
    return files


def _parse_literal(name: str, sql: str, data_type: Type) -> Any:
    """Return the value of the canonical SQL of the option `name`, which must be a literal of `data_type`."""
    tokens = list(tokenize(sql))
    strings = [unquote_literal(token.text) for token in tokens if token.kind == "string"]
    shape = "".join("s" if token.kind == "string" else token.text for token in tokens)
    if data_type == BOOL and sql in ("TRUE", "FALSE"):
        return sql == "TRUE"
    if data_type == INT64 and sql.isdecimal():
        return int(sql)
    if data_type == STRING and shape == "s":
        return strings[0]
    if data_type.element and re.fullmatch(r"\[s(,s)*\]", shape):
        return strings
    raise UnsupportedError.for_feature(f"the external table option {name} = {sql}")
