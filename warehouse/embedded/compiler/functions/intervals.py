"""INTERVAL values, which are stored as canonical text such as `1-2 3 4:5:6` and evaluated by ZetaSQL."""

from data_ocean.googlesql.types import INT64, INTERVAL, STRING
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.signatures import (
    KEYWORD,
    ZETASQL,
    FunctionTable,
    Overloads,
)
from warehouse.embedded.compiler.typed_sql import Value, fill_template
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.compiler.zetasql_fallback import build_zetasql_fallback

_FIELDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_PARTS = (*_FIELDS, "QUARTER", "WEEK", "MILLISECOND", "MICROSECOND")


def make_interval_value(count: Value, part: str, to_part: str | None = None) -> Value:
    """Compile `INTERVAL count part [TO to_part]`.

    A single-part interval keeps its count and date part in `parts`, for STEP parameters.
    """
    if part not in _PARTS:
        raise InvalidQueryError(f"Unsupported date part {part} in INTERVAL")
    is_string_literal = count.is_literal and isinstance(count.constant, str)
    if to_part and not (
        is_string_literal and part in _FIELDS and to_part in _FIELDS[_FIELDS.index(part) + 1 :]
    ):
        raise InvalidQueryError(f"Invalid INTERVAL literal for {part} TO {to_part}")
    if to_part or (is_string_literal and part == "SECOND" and "." in count.constant):
        if set(count.constant) - set("0123456789+-:. "):
            raise InvalidQueryError(f"Invalid INTERVAL value {count.constant!r}")
        literal = (
            f"INTERVAL {quote_duckdb_string(count.constant)} {part}{f' TO {to_part}' if to_part else ''}"
        )
        return Value(build_zetasql_fallback(literal, INTERVAL), INTERVAL)
    count = cast_value(count, INT64) if count.is_literal and count.type == STRING else count
    count = coerce_value(count, INT64, "Interval value must be coercible to INT64 type")
    sql = fill_template(build_zetasql_fallback(f"INTERVAL $1 {part}", INTERVAL, INT64), count.sql)
    return Value(sql, INTERVAL, parts=(count, Value("", KEYWORD, part)))


def _make_zetasql_overloads(*signatures: str) -> Overloads:
    return dict.fromkeys(signatures, ZETASQL)


_ADDITIVE_SIGNATURES = (
    "INTERVAL, INTERVAL -> INTERVAL",
    "DATE|DATETIME, INTERVAL -> DATETIME",
    "TIMESTAMP, INTERVAL -> TIMESTAMP",
)
ADD = _make_zetasql_overloads(
    *_ADDITIVE_SIGNATURES, "INTERVAL, DATE|DATETIME -> DATETIME", "INTERVAL, TIMESTAMP -> TIMESTAMP"
)
SUBTRACT = _make_zetasql_overloads(
    *_ADDITIVE_SIGNATURES,
    "INTERVAL -> INTERVAL",
    *(f"{type_name}, {type_name} -> INTERVAL" for type_name in ("DATE", "DATETIME", "TIMESTAMP", "TIME")),
)
MULTIPLY = _make_zetasql_overloads("INTERVAL, INT64 -> INTERVAL", "INT64, INTERVAL -> INTERVAL")
DIVIDE = _make_zetasql_overloads("INTERVAL, INT64 -> INTERVAL")

_NAMED_FIELDS = ", ".join(f"{field.lower()} => INT64" for field in _FIELDS)
FUNCTIONS: FunctionTable = {
    "MAKE_INTERVAL": _make_zetasql_overloads(
        f"{_NAMED_FIELDS} -> INTERVAL", f"INT64..., {_NAMED_FIELDS} -> INTERVAL"
    ),
    **{
        f"JUSTIFY_{unit}": _make_zetasql_overloads("INTERVAL -> INTERVAL")
        for unit in ("DAYS", "HOURS", "INTERVAL")
    },
    "EXTRACT": _make_zetasql_overloads("INTERVAL, KEYWORD -> INT64"),
}
