"""Runs EXPORT DATA, which writes a query's rows to one CSV or JSON file in a local bucket."""

import base64
import gzip
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from data_ocean.errors import UnsupportedError, WarehouseError, append_hint, format_suggestion
from data_ocean.googlesql.parser.export import Export
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import BOOL, STRING, Type
from warehouse.embedded import compilation_cache
from warehouse.embedded.bucket import DirectoryBucket
from warehouse.embedded.results import build_client_result
from warehouse.embedded.scope import ExecutionScope
from warehouse.interface import Result

_OPTION_TYPES_AND_DEFAULTS: dict[str, tuple[Type, Any]] = {
    "uri": (STRING, ""),
    "format": (STRING, ""),
    "compression": (STRING, "NONE"),
    "field_delimiter": (STRING, ","),
    "header": (BOOL, False),
    "overwrite": (BOOL, False),
    "use_avro_logical_types": (BOOL, False),
}
_UNSUPPORTED_FORMATS = ("AVRO", "PARQUET", "CLOUD_BIGTABLE", "CLOUD_PUBSUB", "CLOUD_SPANNER", "ALLOYDB")
_FIRST_SHARD = "000000000000"
_HTML_ESCAPES = str.maketrans({character: f"\\u{ord(character):04x}" for character in "<>&"})


def export_data(
    scope: ExecutionScope, statement: Export, evaluate: Callable[[SourceSpan, Type], Any]
) -> None:
    """Run `statement`. `evaluate` returns the value of an option's expression."""
    options = _evaluate_options(statement, evaluate)
    uri = re.fullmatch(r"gs://([^/*]+)/([^*]*)\*([^*]*)", options["uri"])
    if not uri:
        raise WarehouseError(
            f"The uri must have one wildcard, as in gs://bucket/name-*.csv, but is {options['uri']!r}"
        )
    bound = compilation_cache.compile_statement(statement.query, scope)
    if bound.compiled.kind != "SELECT":
        raise statement.query.make_syntax_error("Expected a query")
    if bound.reads_virtual_table:
        raise statement.query.make_error(
            "EXPORT DATA cannot read a metatable: an INFORMATION_SCHEMA view, __TABLES__ or a wildcard table"
        )
    result = build_client_result(bound.compiled.columns, scope.session.query(bound))
    lines = _iter_csv_lines(result, options) if options["format"] == "CSV" else _iter_json_lines(result)
    content = "".join(f"{line}\n" for line in lines).encode()
    bucket, prefix, suffix = DirectoryBucket(scope.session.database.path.parent, uri[1]), uri[2], uri[3]
    if not options["overwrite"] and _has_objects(bucket, prefix):
        raise WarehouseError(f"The destination {bucket.get_uri(prefix)} is not empty. Set overwrite = TRUE")
    content = gzip.compress(content, mtime=0) if options["compression"] == "GZIP" else content
    bucket.put(f"{prefix}{_FIRST_SHARD}{suffix}", content, replace=True)


def _has_objects(bucket: DirectoryBucket, prefix: str) -> bool:
    directory = prefix.rpartition("/")[0]
    return any(stored.name.startswith(prefix) for stored in bucket.list(directory)) or any(
        _has_objects(bucket, f"{name}/")
        for name in bucket.list_prefixes(directory)
        if name.startswith(prefix)
    )


def _evaluate_options(statement: Export, evaluate: Callable[[SourceSpan, Type], Any]) -> dict[str, Any]:
    options = {name: default for name, (_, default) in _OPTION_TYPES_AND_DEFAULTS.items()}
    for name, source in statement.options.items():
        if name in options and (value := evaluate(source, _OPTION_TYPES_AND_DEFAULTS[name][0])) is not None:
            options[name] = value.upper() if name in ("format", "compression") else value
    if options["format"] in _UNSUPPORTED_FORMATS:
        raise UnsupportedError.for_feature(f"EXPORT DATA with format = {options['format']}")
    for name in statement.options.keys() - options.keys():
        raise WarehouseError(append_hint(f"Unknown option: {name}", format_suggestion(name, options)))
    if options["format"] not in ("CSV", "JSON"):
        raise WarehouseError("EXPORT DATA needs the option format: AVRO, CSV, JSON or PARQUET")
    if options["compression"] not in ("NONE", "GZIP"):
        raise WarehouseError(f"The format {options['format']} supports only the compression GZIP")
    if options["field_delimiter"] in ("\\t", "tab"):
        options["field_delimiter"] = "\t"
    if len(options["field_delimiter"]) != 1:
        raise WarehouseError("field_delimiter must be one character")
    return options


def _iter_csv_lines(result: Result, options: dict[str, Any]) -> Iterator[str]:
    delimiter: str = options["field_delimiter"]
    special_characters = re.compile(f'[{re.escape(delimiter)}"\\r\\n]|\\A\\Z')

    def format_field(value: Any, data_type: Type) -> str:
        if value is None:
            return ""
        text = _format_scalar(value, data_type)
        return '"' + text.replace('"', '""') + '"' if special_characters.search(text) else text

    for name, data_type in zip(result.columns, result.types, strict=True):
        if data_type.name in ("ARRAY", "STRUCT"):
            raise WarehouseError(f"The nested or repeated column {name} cannot be exported as CSV")
    if options["header"]:
        yield delimiter.join(format_field(name, STRING) for name in result.columns)
    for row in result.rows:
        yield delimiter.join(map(format_field, row, result.types))


def _iter_json_lines(result: Result) -> Iterator[str]:
    for row in result.rows:
        yield _format_json(_to_json_object(result.columns, row, result.types)).translate(_HTML_ESCAPES)


def _to_json_object(names: Sequence[str], values: Sequence[Any], types: Sequence[Type]) -> dict[str, Any]:
    """Return the fields that are not NULL, since an export omits the others."""
    fields = zip(names, values, types, strict=True)
    return {name: _to_json_value(value, data_type) for name, value, data_type in fields if value is not None}


def _to_json_value(value: Any, data_type: Type) -> Any:
    if data_type.element:
        return [_to_json_value(element, data_type.element) for element in value]
    if data_type.name == "STRUCT":
        return _to_json_object(list(value), list(value.values()), [field for _, field in data_type.fields])
    if data_type.name == "FLOAT64" and math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return value if data_type.name in ("BOOL", "JSON") else _format_scalar(value, data_type)


def _format_scalar(value: Any, data_type: Type) -> str:
    if data_type.name in ("BOOL", "JSON", "FLOAT64"):
        return _format_json(value).removesuffix(".0")
    if data_type.name == "TIMESTAMP":
        return f"{value.replace(tzinfo=None).isoformat(' ', 'microseconds').rstrip('0').rstrip('.')} UTC"
    if isinstance(value, Decimal):
        text = f"{value:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, int | str):
        return str(value)
    raise UnsupportedError.for_feature(f"EXPORT DATA of the type {data_type.name}")


def _format_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
