"""The file options and CSV conversions that LOAD DATA and external tables share."""

from collections.abc import Mapping
from typing import Any

from data_ocean.catalog import Column
from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.types import BOOL, INT64, STRING, Type, make_array_type

OPTION_TYPES_AND_DEFAULTS: dict[str, tuple[Type, Any]] = {
    "format": (STRING, "CSV"),
    "uris": (make_array_type(STRING), []),
    "skip_leading_rows": (INT64, 0),
    "field_delimiter": (STRING, ","),
    "quote": (STRING, '"'),
    "null_marker": (STRING, ""),
    "encoding": (STRING, "UTF-8"),
    "compression": (STRING, "auto"),
    "allow_quoted_newlines": (BOOL, False),
    "allow_jagged_rows": (BOOL, False),
    "preserve_ascii_control_characters": (BOOL, False),
    "ignore_unknown_values": (BOOL, False),
    "max_bad_records": (INT64, 0),
    "source_column_match": (STRING, "POSITION"),
}
# Options that the engine supports only with these values.
_SUPPORTED_OPTION_VALUES: dict[str, tuple[str, ...]] = {
    "format": ("CSV",),
    "encoding": ("UTF-8", "UTF8", "ISO-8859-1", "ISO_8859_1"),
    "compression": ("AUTO", "GZIP"),
    "ignore_unknown_values": ("FALSE",),
    "max_bad_records": ("0",),
    "source_column_match": ("POSITION",),
}
# The expression that converts a CSV field, for each type that a load does not parse like CAST.
_CONVERSION_TEMPLATES = {
    "STRING": "{}",
    "BYTES": "FROM_BASE64({})",
    "JSON": "PARSE_JSON({})",
    "BOOL": "CASE WHEN LOWER({0}) IN ('t', 'yes', 'y', '1') THEN TRUE "
    "WHEN LOWER({0}) IN ('f', 'no', 'n', '0') THEN FALSE ELSE CAST({0} AS BOOL) END",
    "TIMESTAMP": r"CAST(REGEXP_REPLACE(REGEXP_REPLACE({}, r'^(\d{{4}})/(\d\d?)/', r'\1-\2-'), "
    r"r'^([\d-]+[ T]\d\d?:\d\d)($|[ Z+-])', r'\1:00\2') AS TIMESTAMP)",
}


def validate_option_value(name: str, value: Any, statement_kind: str) -> None:
    """Raise UnsupportedError if the engine cannot read files with this `value` of the option `name`."""
    if name in _SUPPORTED_OPTION_VALUES and str(value).upper() not in _SUPPORTED_OPTION_VALUES[name]:
        raise UnsupportedError.for_feature(f"{statement_kind} with {name} = {value}")


def normalize_options(options: dict[str, Any]) -> dict[str, Any]:
    """Resolve the aliases of the tab delimiter. Raises WarehouseError for an invalid CSV dialect."""
    if options["field_delimiter"] in ("\\t", "tab"):
        options["field_delimiter"] = "\t"
    if len(options["field_delimiter"]) != 1 or len(options["quote"]) > 1 or options["skip_leading_rows"] < 0:
        raise WarehouseError(
            "field_delimiter and quote must be one character, and skip_leading_rows must not be negative"
        )
    return options


def format_csv_conversion(index: int, column: Column, options: Mapping[str, Any]) -> str:
    """Return the GoogleSQL expression that converts the CSV field `c<index>` to the type of `column`."""
    type_name = column.type.name
    if type_name in ("ARRAY", "STRUCT"):
        raise WarehouseError(f"CSV cannot be loaded into the nested or repeated column {column.name}")
    cell = f"c{index}" if type_name == "STRING" or options["null_marker"] else f"NULLIF(c{index}, '')"
    return format_text_conversion(cell, type_name)


def format_text_conversion(text: str, type_name: str) -> str:
    """Return the GoogleSQL expression that parses the STRING expression `text` as a load does."""
    return _CONVERSION_TEMPLATES.get(type_name, f"CAST({{}} AS {type_name})").format(text)
