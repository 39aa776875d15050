"""Dates and times: construction, arithmetic, truncation and extraction."""

from collections.abc import Callable

from data_ocean.googlesql.types import DATE, DATETIME, INT64, STRING, TIME, TIMESTAMP, Type
from warehouse.embedded.compiler.casts import (
    build_time_of_day_text,
    cast_value,
)
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.signatures import (
    REJECTED,
    FunctionTable,
    Implementation,
    Overloads,
    Template,
    make_placeholders,
)
from warehouse.embedded.compiler.string_parsers import STRING_PARSERS, build_timestamp_parser
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    build_not_null_test,
    fill_template,
    make_constant,
)
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError
from warehouse.embedded.compiler.zones import convert_to_display_local, convert_to_local, convert_to_utc

MICROSECONDS_PER_PART = {
    "MICROSECOND": 1,
    "MILLISECOND": 1000,
    "SECOND": 10**6,
    "MINUTE": 60 * 10**6,
    "HOUR": 3600 * 10**6,
    "DAY": 86400 * 10**6,
}
_MONTHS_PER_PART = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}
_WEEKDAYS = ("SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY")
_WEEK_START_DAYS = {
    "WEEK": 0,
    "ISOWEEK": 1,
    **{f"WEEK({day})": number for number, day in enumerate(_WEEKDAYS)},
}
_TIME_PARTS = tuple(MICROSECONDS_PER_PART)[:-1]
_DATE_PARTS = ("DAY", *_WEEK_START_DAYS, *_MONTHS_PER_PART, "ISOYEAR")
_UTC = make_constant("UTC", STRING)


def _validate_date_part(keyword: Value, data_type: Type, date_parts: tuple[str, ...] = _DATE_PARTS) -> str:
    """Return the date part that `keyword` names, or raise InvalidQueryError if `data_type` lacks it."""
    allowed = _TIME_PARTS * (data_type != DATE) + date_parts * (data_type != TIME)
    if keyword.constant not in allowed:
        raise InvalidQueryError(
            f"The date part {keyword.constant} is not supported for {data_type} in this function"
        )
    return str(keyword.constant)


def guard_datetime_range(sql: str) -> str:
    """Return `sql` with an overflow error for a value outside the years 1 to 9999."""
    is_out_of_range = "$1 NOT BETWEEN '0001-01-01' AND '9999-12-31 23:59:59.999999'"
    return fill_template(
        build_guarded_sql(
            "$1", unless=is_out_of_range, then=build_error_sql("Date or time overflow: ", "$1")
        ),
        sql,
    )


def build_duckdb_interval(count: str, part: str) -> str:
    """Return SQL for a DuckDB interval of `count` units of the date part `part`."""
    if part in _MONTHS_PER_PART:
        return f"to_months(({count} * {_MONTHS_PER_PART[part]})::INTEGER)"
    if part in ("DAY", "WEEK"):
        return f"to_days(({count} * {7 if part == 'WEEK' else 1})::INTEGER)"
    return f"to_microseconds({count} * {MICROSECONDS_PER_PART[part]})"


def _make_shift_compiler(sign: str, *, as_operator: bool = False) -> Callable[[Value, Value], str]:
    """Return the implementation of adding (`sign` "+") or subtracting ("-") a STEP."""

    def compile_shift(value: Value, step: Value) -> str:
        data_type = DATETIME if as_operator and value.type == DATE else value.type
        if as_operator and data_type == TIMESTAMP and step.constant not in MICROSECONDS_PER_PART:
            raise NoTemplateError
        part = _validate_date_part(
            step, data_type, ("DAY",) if data_type == TIMESTAMP else ("DAY", "WEEK", *_MONTHS_PER_PART)
        )
        if data_type == TIME:
            within_day = f"$2 % {MICROSECONDS_PER_PART['DAY'] // MICROSECONDS_PER_PART[part]}"
            return f"$1 {sign} {build_duckdb_interval(within_day, part)}"
        return guard_datetime_range(f"$1 {sign} {build_duckdb_interval('$2', part)}") + "::DATE" * (
            data_type == DATE
        )

    return compile_shift


def _build_truncation(sql: str, part: str) -> str:
    """Return SQL that truncates the date or timestamp `sql` to `part`, as a timestamp."""
    if part in _WEEK_START_DAYS:
        return fill_template(
            f"($1::DATE - ((dayofweek($1) + {7 - _WEEK_START_DAYS[part]}) % 7)::INTEGER)::TIMESTAMP", sql
        )
    return f"date_trunc('{part}', {sql}::TIMESTAMP)"


def _compile_trunc(value: Value, keyword: Value, zone: Value = _UTC) -> str:
    part = _validate_date_part(keyword, value.type)
    if value.type == TIME:
        return _build_truncation("(DATE '1970-01-01' + $1)", part) + "::TIME"
    local = convert_to_local("$1", zone, "$3")
    if part in _TIME_PARTS and local != "$1":  # Keeps the UTC offset, for the hour that DST repeats.
        return guard_datetime_range("$1 - " + fill_template(f"$1 - {_build_truncation('$1', part)}", local))
    sql = convert_to_utc(_build_truncation(local, part), zone, "$3")
    return (guard_datetime_range(sql) if part in _WEEK_START_DAYS or local != "$1" else sql) + "::DATE" * (
        value.type == DATE
    )


def _compile_diff(end: Value, _: Value, keyword: Value) -> str:
    """Count complete elapsed units for TIMESTAMP, and unit boundaries for the other types."""
    part = _validate_date_part(keyword, end.type, ("DAY",) if end.type == TIMESTAMP else _DATE_PARTS)
    if end.type == TIMESTAMP:
        return f"(epoch_us($1) - epoch_us($2)) // {MICROSECONDS_PER_PART[part]}"
    if end.type == TIME:
        return (
            f"epoch_us($1) // {MICROSECONDS_PER_PART[part]} - epoch_us($2) // {MICROSECONDS_PER_PART[part]}"
        )
    if part in _MONTHS_PER_PART or part == "ISOYEAR":
        per_year = {"MONTH": 12, "QUARTER": 4}.get(part)
        return f"{part}($1) - {part}($2)" + (f" + (year($1) - year($2)) * {per_year}" if per_year else "")
    unit_microseconds = MICROSECONDS_PER_PART.get(part, 7 * MICROSECONDS_PER_PART["DAY"])
    end_floor, start_floor = _build_truncation("$1", part), _build_truncation("$2", part)
    return f"(epoch_us({end_floor}) - epoch_us({start_floor})) // {unit_microseconds}"


_EXTRACT_TEMPLATES = {
    "MICROSECOND": "microsecond($1) % 1000000",
    "MILLISECOND": "millisecond($1) % 1000",
    "DAYOFWEEK": "dayofweek($1) + 1",
    "ISOWEEK": "weekofyear($1)",
}


def _compile_extract(value: Value, keyword: Value, zone: Value = _UTC) -> Template:
    local = convert_to_local("$1", zone, "$3")
    component_types = {TIMESTAMP: (DATE, TIME, DATETIME), DATETIME: (DATE, TIME)}.get(value.type, ())
    if component_type := next(
        (data_type for data_type in component_types if data_type.name == keyword.constant), None
    ):
        local = local if local == "$1" or component_type == TIME else guard_datetime_range(local)
        return Template(cast_value(Value(local, DATETIME), component_type).sql, component_type)
    part = _validate_date_part(keyword, value.type, (*_DATE_PARTS, "DAYOFWEEK", "DAYOFYEAR"))
    week = f"(dayofyear($1) + 6 - (dayofweek($1) + {7 - _WEEK_START_DAYS.get(part, 0)}) % 7) // 7"
    return Template(
        fill_template(
            _EXTRACT_TEMPLATES.get(part, week if part in _WEEK_START_DAYS else f"{part}($1)"), local
        ),
        INT64,
    )


def _compile_last_day(_: Value, keyword: Value) -> str:
    part = _validate_date_part(keyword, DATE, _DATE_PARTS[1:])
    start = _build_truncation("$1", part)
    if part == "ISOYEAR":
        return guard_datetime_range(_build_truncation(f"({start} + INTERVAL 53 WEEK)", part)) + "::DATE - 1"
    length = build_duckdb_interval("1", "WEEK" if part in _WEEK_START_DAYS else part)
    return guard_datetime_range(f"{start} + {length} - INTERVAL 1 DAY") + "::DATE"


def _compile_bucket(value: Value, step: Value, origin: Value | None = None) -> str:
    part = step.constant
    has_fixed_width = part == "DAY" or (part in _TIME_PARTS and value.type != DATE)
    if not (has_fixed_width and step.parts and step.parts[0].is_between(1, 100_000)):
        raise NoTemplateError
    start = "$3::TIMESTAMP" if origin else "TIMESTAMP '1950-01-01'"
    width = f"($2 * {MICROSECONDS_PER_PART[part]})"
    elapsed = f"(epoch_us($1::TIMESTAMP) - epoch_us({start}))"
    bucket = guard_datetime_range(
        f"$1::TIMESTAMP - to_microseconds(({elapsed} % {width} + {width}) % {width})"
    )
    return bucket + "::DATE" * (value.type == DATE)


def _make_local_time_compiler(cast_suffix: str) -> Callable[[Value, Value], str]:
    def compile_local_time(_: Value, zone: Value) -> str:
        sql = convert_to_local("$1", zone, "$2")
        return (sql if sql == "$1" or "TIME" in cast_suffix else guard_datetime_range(sql)) + cast_suffix

    return compile_local_time


def _compile_timestamp_from_datetime(_: Value, zone: Value) -> str:
    sql = convert_to_utc("$1::TIMESTAMP", zone, "$2")
    return sql if zone.constant == "UTC" else guard_datetime_range(sql)


def _compile_timestamp_from_string(_: Value, zone: Value) -> str:
    local = fill_template(build_timestamp_parser("TIMESTAMP", zoned=False), "$1")
    error = build_error_sql("Invalid timestamp: ", "$1")
    return (
        f"coalesce({guard_datetime_range(convert_to_utc(local, zone, '$2'))}"
        f", CASE WHEN $1 || $2 IS NOT NULL THEN {error} END)"
    )


def _compile_date_from_string(text: Value) -> Value | str:
    if text.is_literal:
        return cast_value(cast_value(text, TIMESTAMP), DATE)
    return f"coalesce({STRING_PARSERS['DATE']}, {cast_value(Value('$1', STRING), TIMESTAMP).sql}::DATE)"


def _make_string_cast_compiler(data_type: Type) -> Callable[[Value], str]:
    return lambda _: cast_value(Value("$1", STRING), data_type).sql


def build_utc_offset_text(seconds: str, separator: str = ":") -> str:
    """Return SQL that formats an offset of `seconds` as `+HH:MM`, with `separator` in place of the colon."""
    sign = "CASE WHEN $1 < 0 THEN '-' ELSE '+' END"
    return fill_template(
        f"printf('%s%02d{separator}%02d', {sign}, abs($1) // 3600, abs($1) // 60 % 60)", seconds
    )


def _compile_timestamp_to_string(_: Value, zone: Value) -> str:
    offset = build_utc_offset_text("(epoch_us($1) - epoch_us($2)) // 1000000")
    sql = f"$1::DATE::VARCHAR || ' ' || {build_time_of_day_text('$1')} || replace({offset}, ':00', '')"
    return fill_template(sql, convert_to_display_local("$1", zone, "$2"), "$1")


def _guard_constructor(template: str, argument_count: int, *conditions: str) -> str:
    """Return `template` with NULL for a NULL argument and an error unless all `conditions` are true."""
    error = build_error_sql("Input calculates to an invalid date or time")
    guarded = build_guarded_sql(template, unless=f"NOT ({' AND '.join(conditions)})", then=error)
    return f"CASE WHEN {build_not_null_test(*make_placeholders(range(argument_count)))} THEN {guarded} END"


def _build_valid_time_test(hour: str, minute: str, second: str) -> str:
    return f"{hour} BETWEEN 0 AND 23 AND {minute} BETWEEN 0 AND 59 AND {second} BETWEEN 0 AND 59"


def _make_temporal_overloads(
    primary_type: str, parameters: str, result: str | None, implementation: Implementation
) -> Overloads:
    """Return overloads with `{}` in `parameters` replaced by each type that the function accepts.

    DATE_ADD also accepts DATETIME and TIMESTAMP. `primary_type` is first, so a string literal coerces to it.
    """
    type_names = (
        ["TIME"] if primary_type == "TIME" else dict.fromkeys((primary_type, "DATETIME", "TIMESTAMP"))
    )
    return {f"{parameters.format(name)} -> {result or name}": implementation for name in type_names}


def _compile_date_trunc_to_datetime(value: Value, keyword: Value) -> str:
    return f"{_compile_trunc(value, keyword)}::TIMESTAMP"


def _make_trunc_overloads(primary_type: str) -> Overloads:
    overloads = _make_temporal_overloads(primary_type, "{}, KEYWORD", None, _compile_trunc)
    if primary_type in ("DATETIME", "TIMESTAMP"):  # A DATE is converted, but accepts no time part.
        overloads["DATE, KEYWORD -> DATETIME"] = _compile_date_trunc_to_datetime
    if primary_type != "TIME":
        overloads["TIMESTAMP, KEYWORD, STRING -> TIMESTAMP"] = _compile_trunc
    return overloads


def _make_bucket_overloads(primary_type: str) -> Overloads:
    return {
        f"{parameters.format(type_name)} -> {type_name}": _compile_bucket
        for parameters in ("{0}, STEP", "{0}, STEP, {0}")
        for type_name in (primary_type, "DATE", "DATETIME", "TIMESTAMP")
    }


def _build_unix_time(unit: str) -> str:
    return f"epoch_us(date_trunc('{unit}', $1)) // {MICROSECONDS_PER_PART[unit]}"


_IS_YEAR = "$1 BETWEEN 1 AND 9999"
_MAKE_DATE = _guard_constructor("make_date($1, $2, $3)", 3, _IS_YEAR)
_MAKE_TIME = _guard_constructor("make_time($1, $2, $3)", 3, _build_valid_time_test("$1", "$2", "$3"))
_MAKE_DATETIME = _guard_constructor(
    "make_date($1, $2, $3) + make_time($4, $5, $6)", 6, _IS_YEAR, _build_valid_time_test("$4", "$5", "$6")
)
_TEMPORAL_TYPES = ("DATE", "DATETIME", "TIMESTAMP", "TIME")
_UNIX_UNITS = {"SECONDS": "SECOND", "MILLIS": "MILLISECOND", "MICROS": "MICROSECOND"}


def _make_operator_overloads(sign: str) -> Overloads:
    return {
        "DATE, INT64 -> DATE": guard_datetime_range(f"$1 {sign} $2::INTEGER"),
        "DATE|DATETIME, STEP -> DATETIME": _make_shift_compiler(sign, as_operator=True),
        "TIMESTAMP, STEP -> TIMESTAMP": _make_shift_compiler(sign, as_operator=True),
    }


ADD = _make_operator_overloads("+") | {"INT64, DATE -> DATE": guard_datetime_range("$2 + $1::INTEGER")}
SUBTRACT = _make_operator_overloads("-")

FUNCTIONS: FunctionTable = {
    "CURRENT_TIMESTAMP": {"NOW -> TIMESTAMP": "$1"},
    "CURRENT_DATE": {"NOW, STRING='UTC' -> DATE": _make_local_time_compiler("::DATE")},
    "CURRENT_DATETIME": {"NOW, STRING='UTC' -> DATETIME": _make_local_time_compiler("")},
    "CURRENT_TIME": {"NOW, STRING='UTC' -> TIME": _make_local_time_compiler("::TIME")},
    "DATE": {
        "INT64, INT64, INT64 -> DATE": _MAKE_DATE,
        "TIMESTAMP, STRING='UTC' -> DATE": _make_local_time_compiler("::DATE"),
        "DATE|DATETIME -> DATE": "$1::DATE",
        "STRING -> DATE": _compile_date_from_string,
    },
    "DATETIME": {
        "INT64, INT64, INT64, INT64, INT64, INT64 -> DATETIME": _MAKE_DATETIME,
        "DATE, TIME -> DATETIME": "$1 + $2",
        "TIMESTAMP, STRING='UTC' -> DATETIME": _make_local_time_compiler(""),
        "DATE|DATETIME -> DATETIME": "$1::TIMESTAMP",
        "STRING -> DATETIME": _make_string_cast_compiler(DATETIME),
    },
    "TIME": {
        "INT64, INT64, INT64 -> TIME": _MAKE_TIME,
        "TIMESTAMP, STRING='UTC' -> TIME": _make_local_time_compiler("::TIME"),
        "TIME|DATETIME -> TIME": "$1::TIME",
    },
    "TIMESTAMP": {
        "STRING -> TIMESTAMP": _make_string_cast_compiler(TIMESTAMP),
        "STRING, STRING -> TIMESTAMP": _compile_timestamp_from_string,
        "DATE|DATETIME, STRING='UTC' -> TIMESTAMP": _compile_timestamp_from_datetime,
        "TIMESTAMP -> TIMESTAMP": "$1",
    },
    "STRING": {"TIMESTAMP, STRING='UTC' -> STRING": _compile_timestamp_to_string},
    "EXTRACT": {
        "DATE|DATETIME|TIME|TIMESTAMP, KEYWORD -> INT64": _compile_extract,
        "TIMESTAMP, KEYWORD, STRING -> INT64": _compile_extract,
        "STRING, KEYWORD -> INT64": REJECTED,  # EXTRACT does not coerce a string literal to a date.
        "STRING, KEYWORD, STRING -> INT64": REJECTED,
    },
    "LAST_DAY": {"DATE|DATETIME, KEYWORD=MONTH -> DATE": _compile_last_day},
    **{
        f"{type_name}_ADD": _make_temporal_overloads(type_name, "{}, STEP", None, _make_shift_compiler("+"))
        for type_name in _TEMPORAL_TYPES
    },
    **{
        f"{type_name}_SUB": _make_temporal_overloads(type_name, "{}, STEP", None, _make_shift_compiler("-"))
        for type_name in _TEMPORAL_TYPES
    },
    **{
        f"{type_name}_DIFF": _make_temporal_overloads(type_name, "{0}, {0}, KEYWORD", "INT64", _compile_diff)
        for type_name in _TEMPORAL_TYPES
    },
    **{f"{name}_TRUNC": _make_trunc_overloads(name) for name in _TEMPORAL_TYPES},
    **{f"{name}_BUCKET": _make_bucket_overloads(name) for name in _TEMPORAL_TYPES[:3]},
    "UNIX_DATE": {"DATE -> INT64": "$1 - DATE '1970-01-01'"},
    "DATE_FROM_UNIX_DATE": {"INT64 -> DATE": guard_datetime_range("DATE '1970-01-01' + $1::INTEGER")},
    **{f"UNIX_{name}": {"TIMESTAMP -> INT64": _build_unix_time(unit)} for name, unit in _UNIX_UNITS.items()},
    **{
        f"TIMESTAMP_{name}": {
            "INT64 -> TIMESTAMP": guard_datetime_range(f"make_timestamp($1 * {MICROSECONDS_PER_PART[unit]})")
        }
        for name, unit in _UNIX_UNITS.items()
    },
}
