"""Reads newline-delimited JSON files as BigQuery does: by column name, ignoring case."""

import glob
import gzip
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from data_ocean.catalog import Column
from data_ocean.errors import WarehouseError
from data_ocean.googlesql.literals import quote_identifier
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.load_options import format_text_conversion


class _Number(str):
    """A JSON number with its original digits, which a float would round."""


def build_json_scan(
    files: Sequence[Path], columns: Sequence[Column], options: Mapping[str, Any], target: Path
) -> str:
    """Write the rows of `files` to `target`, and return a scan of it with STRING columns c0, c1, ...

    A scalar becomes its text. An ARRAY or STRUCT becomes the text of a JSON array of such strings.
    """
    target.parent.mkdir(exist_ok=True)
    with target.open("w", encoding="utf-8") as output:
        for file in files:
            for cells in _read_rows(file, columns, options):
                output.write(json.dumps({f"c{index}": cell for index, cell in enumerate(cells)}) + "\n")
    types = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(columns)))
    path = quote_duckdb_string(glob.escape(str(target)))
    return f"read_ndjson({path}, columns = {{{types}}}, hive_partitioning = false)"


def format_json_conversion(text: str, column: Column) -> str:
    """Return the GoogleSQL expression that converts `text`, a cell of `build_json_scan`, to `column`."""
    if column.type.name == "ARRAY":
        element = format_json_conversion("element", Column(column.name, column.value_type))
        source = f"UNNEST(JSON_VALUE_ARRAY({text})) AS element WITH OFFSET AS n"
        return f"ARRAY(SELECT {element} FROM {source} ORDER BY n)"
    if column.type.name != "STRUCT":
        return format_text_conversion(text, column.type.name)
    fields = (
        format_json_conversion(f"JSON_VALUE({text}, '$[{index}]')", field)
        + f" AS {quote_identifier(field.name)}"
        for index, field in enumerate(column.subfields)
    )
    return f"IF({text} IS NULL, NULL, STRUCT({', '.join(fields)}))"


def _read_rows(
    file: Path, columns: Sequence[Column], options: Mapping[str, Any]
) -> Iterator[list[str | None]]:
    is_compressed, line_number = file.suffix == ".gz" or options["compression"].upper() == "GZIP", 0
    try:
        with gzip.open(file) if is_compressed else file.open("rb") as stream:
            for line in stream:
                line_number += 1
                if line.strip():
                    record = json.loads(line, parse_int=_Number, parse_float=_Number, parse_constant=_Number)
                    yield _encode_record(record, columns, options["ignore_unknown_values"])
    except (OSError, EOFError, ValueError, RecursionError, zlib.error) as error:
        raise WarehouseError(f"{file}, line {line_number}: {error}") from None


def _encode_record(record: Any, columns: Sequence[Column], ignore_unknown: bool) -> list[str | None]:
    if not isinstance(record, dict):
        raise ValueError("A row or STRUCT must be a JSON object")
    values = {name.lower(): value for name, value in record.items()}
    cells = [
        _encode_value(values.pop(column.name.lower(), None), column, ignore_unknown) for column in columns
    ]
    if values and not ignore_unknown:
        raise ValueError(f"No such field: {next(iter(values))}")
    return cells


def _encode_value(value: Any, column: Column, ignore_unknown: bool) -> str | None:
    if column.type.name == "ARRAY":
        if not isinstance(value, list | None) or None in (value or ()):
            raise ValueError(f"The field {column.name} must be an array without nulls")
        element = Column(column.name, column.value_type)
        return json.dumps([_encode_value(item, element, ignore_unknown) for item in value or ()])
    if value is None:
        return None
    if column.type.name == "STRUCT":
        return json.dumps(_encode_record(value, column.subfields, ignore_unknown))
    if column.type.name == "JSON":
        return _format_json(value)
    if isinstance(value, dict | list):
        raise ValueError(f"The field {column.name} must be a scalar")
    return value if isinstance(value, str) else json.dumps(value)


def _format_json(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{" + ",".join(f"{json.dumps(name)}:{_format_json(item)}" for name, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return f"[{','.join(map(_format_json, value))}]"
    return value if isinstance(value, _Number) else json.dumps(value)
