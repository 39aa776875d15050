"""The FORMAT_ and PARSE_ functions of dates and times.

A constant format is compiled one element at a time.
"""

import re
from collections.abc import Callable, Container

from data_ocean.googlesql.types import DATE, DATETIME, STRING, TIME, TIMESTAMP, Type
from warehouse.embedded.compiler.functions.signatures import FunctionTable, make_placeholders
from warehouse.embedded.compiler.functions.times import build_utc_offset_text, guard_datetime_range
from warehouse.embedded.compiler.typed_sql import (
    Value,
    build_error_sql,
    build_guarded_sql,
    build_unsupported_sql,
    fill_template,
    make_constant,
)
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.compiler.zetasql_fallback import build_zetasql_fallback
from warehouse.embedded.compiler.zones import (
    convert_parsed_zone_to_utc,
    convert_to_display_local,
    convert_to_utc,
)

_UTC = make_constant("UTC", STRING)
_ELEMENT = re.compile(r"%E(?:\*|\d+)[SY]|%Ez|%[EO]?.|.", re.DOTALL)
_SHORTHANDS = {
    "%F": "%Y-%m-%d",
    "%D": "%m/%d/%y",
    "%x": "%m/%d/%y",
    "%T": "%H:%M:%S",
    "%X": "%H:%M:%S",
    "%R": "%H:%M",
    "%r": "%I:%M:%S %p",
    "%c": "%a %b %e %H:%M:%S %Y",
    "%h": "%b",
    "%n": "\n",
    "%t": "\t",
}
_TIME_ELEMENTS, _ZONE_ELEMENTS = "HIklMSpP", "zZs"


def _split_format_elements(format_string: str) -> list[str]:
    """Split `format_string` into format elements and single characters, with shorthands expanded."""
    return [
        element
        for token in _ELEMENT.findall(format_string)
        for element in _ELEMENT.findall(_SHORTHANDS.get(token, token))
    ]


def _applies_to_type(element: str, data_type: Type) -> bool:
    if element == "%%" or data_type == TIMESTAMP:
        return True
    return element[-1] not in _ZONE_ELEMENTS and (
        data_type == DATETIME or (element[-1] in _TIME_ELEMENTS) == (data_type == TIME)
    )


# In these templates, $1 is the local time and $2 is the same instant in UTC.
_OFFSET = "(epoch_us($1) - epoch_us($2)) // 1000000"
_COMPACT_OFFSET = build_utc_offset_text(_OFFSET, "")
_ELEMENT_FORMATTERS = {
    **{
        element: f"strftime($1, '{element}')"
        for element in re.findall("..", "%A%a%B%b%d%H%I%j%M%m%p%S%U%u%V%W%w%y")
    },
    "%Y": "year($1)::VARCHAR",
    "%E4Y": "printf('%04d', year($1))",
    "%C": "(year($1) // 100)::VARCHAR",
    "%G": "isoyear($1)::VARCHAR",
    "%g": "printf('%02d', isoyear($1) % 100)",
    "%Q": "quarter($1)::VARCHAR",
    "%e": "printf('%2d', day($1))",
    "%k": "printf('%2d', hour($1))",
    "%l": "printf('%2d', (hour($1) + 11) % 12 + 1)",
    "%P": "lower(strftime($1, '%p'))",
    "%s": "(epoch_us(date_trunc('second', $2)) // 1000000)::VARCHAR",
    "%E*S": r"regexp_replace(strftime($1, '%S.%f'), '\.?0*$', '')",
    "%E0S": "strftime($1, '%S')",
    **{f"%E{count}S": f"rpad(strftime($1, '%S.%f'), {3 + count}, '0')" for count in range(1, 13)},
    "%z": _COMPACT_OFFSET,
    "%Ez": build_utc_offset_text(_OFFSET),
    "%Z": rf"'UTC' || regexp_replace({_COMPACT_OFFSET}, '^\+0000$|^(.)0?(\d+)00$', '\1\2')",
    "%%": "'%'",
}


def _build_zetasql_format_call(
    function: str, result_type: Type, format_string: Value, *arguments: Value
) -> str:
    """Return a template that has ZetaSQL evaluate the call.

    Format elements that the C library of its WebAssembly build lacks raise UnsupportedError.
    """
    fallback = build_zetasql_fallback(
        f"{function}({', '.join(make_placeholders([format_string, *arguments]))})",
        result_type,
        STRING,
        *(argument.type for argument in arguments),
    )
    unsupported_elements = "%[-_0]?[klP]|%[#^]" if result_type == STRING else "%[Fnt]"
    expanded_format = "CASE WHEN contains($1, '%%') THEN $1 ELSE replace($1, '%F', '%Y-%m-%d') END"
    sql = build_guarded_sql(
        fallback,
        unless=f"regexp_matches($1, '{unsupported_elements}')",
        then=build_unsupported_sql(f"{function} with the format ", "$1"),
    )
    is_time = function.endswith("_TIME")  # For a TIME, %F is not a format element.
    return fill_template(sql, "$1" if is_time else expanded_format, *make_placeholders(arguments, 2))


def _has_template(format_string: Value, data_type: Type, known_elements: Container[str]) -> bool:
    return isinstance(format_string.constant, str) and all(
        element in known_elements and _applies_to_type(element, data_type)
        for element in _split_format_elements(format_string.constant)
        if element[0] == "%"
    )


def _compile_format(format_string: Value, value: Value, zone: Value = _UTC) -> str:
    if not _has_template(format_string, value.type, _ELEMENT_FORMATTERS):
        return _build_zetasql_format_call(
            f"FORMAT_{value.type}", STRING, format_string, value, *[zone] * (zone is not _UTC)
        )
    fragments = [
        _ELEMENT_FORMATTERS.get(element, quote_duckdb_string(element))
        for element in _split_format_elements(format_string.constant)
    ]
    if not any("$1" in fragment for fragment in fragments):
        fragments.append("left($1::VARCHAR, 0)")  # Propagates a NULL argument.
    local = "(DATE '1970-01-01' + $2)" if value.type == TIME else convert_to_display_local("$2", zone, "$3")
    return fill_template(" || ".join(fragments), local, "$2")


_MONTH_NAMES = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DAY_NAMES = "mon(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?"
_NUMBER = "TRY_CAST($1 AS BIGINT)"
_MONTH_NUMBER = "(strpos('  janfebmaraprmayjunjulaugsepoctnovdec', lower(left($1, 3))) // 3)"
_HOUR_OF_12 = f"CASE WHEN {_NUMBER} BETWEEN 1 AND 12 THEN {_NUMBER} % 12 END"
_MICROSECONDS = "trunc(TRY_CAST($1 AS DECIMAL(38,20)) * 1000000)::BIGINT"
# For each element: the field that it sets, its regular expression, and a template that converts the match.
_ELEMENT_PARSERS = {
    "%Y": ("year", r"\d{1,5}", _NUMBER),
    "%E4Y": ("year", r"\d{4}", _NUMBER),
    "%y": ("year", r"\d\d?", f"(({_NUMBER} + 31) % 100 + 1969)"),
    "%m": ("month", r"\d\d?", _NUMBER),
    **dict.fromkeys(("%b", "%B"), ("month", f"(?i:{_MONTH_NAMES})", _MONTH_NUMBER)),
    "%d": ("day", r"\d\d?", _NUMBER),
    "%e": ("day", r" ?\d\d?", _NUMBER),
    "%j": ("day_of_year", r"\d{1,3}", _NUMBER),
    **dict.fromkeys(("%a", "%A"), ("weekday", f"(?i:{_DAY_NAMES})", "0")),
    "%H": ("hour", r"\d\d?", _NUMBER),
    "%k": ("hour", r" ?\d\d?", _NUMBER),
    "%I": ("hour", r"\d\d?", _HOUR_OF_12),
    "%l": ("hour", r" ?\d\d?", _HOUR_OF_12),
    **dict.fromkeys(
        ("%p", "%P"), ("afternoon", "(?i:[ap]m)", "CASE WHEN lower($1) = 'pm' THEN 12 ELSE 0 END")
    ),
    "%M": ("minute", r"\d\d?", _NUMBER),
    **dict.fromkeys(("%S", "%E0S"), ("second", r"\d\d?", f"{_NUMBER} * 1000000")),
    "%E*S": ("second", r"\d\d?(?:\.\d+)?", _MICROSECONDS),
    **{f"%E{count}S": ("second", rf"\d\d?(?:\.\d{{1,{count}}})?", _MICROSECONDS) for count in range(1, 7)},
    "%s": ("epoch", r"-?\d+", _NUMBER),
    "%z": ("zone", r"[+-]\d\d?(?:\d\d)?", "$1"),
    "%Ez": ("zone", r"[Zz]|[+-]\d\d?(?::?\d\d)?", "upper($1)"),
    "%Z": ("zone", r"[^\s\x01]+", "$1"),
}
_FIELD_DEFAULTS = {
    "year": "1970",
    "month": "1",
    "day": "1",
    "hour": "0",
    "minute": "0",
    "second": "0",
    "afternoon": "0",
}


def _build_parse_regex(elements: list[str]) -> tuple[str, dict[str, str]]:
    """Return SQL that matches `$2` against `elements`, and for each field a template that reads that match.

    Every step of the expression is optional, so RE2 never backtracks to fewer digits. The last group, `done`,
    is not empty only if all of the input was consumed.
    """
    steps: list[str] = []
    fields: dict[str, str] = {}
    group_count = 0
    for element, next_element in zip(elements, [*elements[1:], ""], strict=False):
        if len(element) == 1 or element == "%%":
            steps.append(r"\s*" if element.isspace() else f"\\x{{{ord(element[-1]):x}}}")
            continue
        name, regex, value = _ELEMENT_PARSERS[element]
        steps.append(f"({regex.replace('5', '4') if element == '%Y' and len(next_element) > 1 else regex})")
        fields[name] = fill_template(value, f"($1).f{group_count}")
        group_count += 1
    if not {"%I", "%l"} & set(elements):
        fields.pop("afternoon", None)
    pattern = r"^\s*" + "".join(f"(?:{step}" for step in steps) + r"(?:\s*(\x01)$)?" + ")?" * len(steps)
    names = ", ".join([*(f"'f{group}'" for group in range(group_count)), "'done'"])
    return f"regexp_extract($2 || chr(1), '{pattern}', [{names}])", fields


def _build_local_datetime(fields: dict[str, str], data_type: Type) -> tuple[str, str]:
    """Return templates for the local time that `fields` describe, and for whether they are in range."""
    field = _FIELD_DEFAULTS | fields
    day = f"TRY_CAST(printf('%04d-%d-%d', {field['year']}, {field['month']}, {field['day']}) AS DATE)"
    is_valid = f"{field['year']} BETWEEN 1 AND {9999 + (data_type == TIMESTAMP)} AND {field['hour']} < 24"
    is_valid += f" AND {field['minute']} < 60 AND {field['second']} < 61000000"
    if "day_of_year" in fields:
        day = f"({day} + ({fields['day_of_year']} - 1)::INTEGER)"
        is_valid += f" AND year({day}) = {field['year']}"
    minutes = f"({field['hour']} + {field['afternoon']}) * 60 + {field['minute']}"
    microseconds = f"({minutes})::BIGINT * 60000000 + least({field['second']}, 60000000)"
    return f"{day} + to_microseconds({microseconds})", is_valid


def _make_parse_compiler(data_type: Type) -> Callable[..., str]:
    def compile_parse(format_string: Value, text: Value, zone: Value = _UTC) -> str:
        has_template = _has_template(format_string, data_type, {*_ELEMENT_PARSERS, "%%"})
        elements = _split_format_elements(format_string.constant) if has_template else []
        match, fields = _build_parse_regex(elements)
        if not has_template or ("day_of_year" in fields and fields.keys() & {"month", "day"}):
            arguments = [text] if zone is _UTC else [text, zone]
            return _build_zetasql_format_call(f"PARSE_{data_type}", data_type, format_string, *arguments)
        local, is_valid = _build_local_datetime(fields, data_type)
        if "epoch" in fields:
            local, zone = f"make_timestamp({fields['epoch']} * 1000000)", _UTC
        elif "zone" in fields:
            local, zone = fill_template(convert_parsed_zone_to_utc("$1", "$2"), local, fields["zone"]), _UTC
        local = fill_template(f"CASE WHEN ($1).done <> '' AND {is_valid} THEN {local} END", match)
        parsed = convert_to_utc(local, zone, "$3")
        parsed = guard_datetime_range(parsed) if data_type == TIMESTAMP else parsed
        inputs = "$2" if zone is _UTC else "$2 || $3"
        error = build_error_sql('Failed to parse input string "', "$2", "'\"'")
        cast_suffix = f"::{data_type}" if data_type in (DATE, TIME) else ""
        return f"coalesce({parsed}, CASE WHEN {inputs} IS NOT NULL THEN {error} END){cast_suffix}"

    return compile_parse


FUNCTIONS: FunctionTable = {
    "FORMAT_DATE": {"STRING, DATE|DATETIME|TIMESTAMP -> STRING": _compile_format},
    "FORMAT_DATETIME": {"STRING, DATETIME|TIMESTAMP -> STRING": _compile_format},
    "FORMAT_TIME": {"STRING, TIME -> STRING": _compile_format},
    "FORMAT_TIMESTAMP": {
        "STRING, TIMESTAMP, STRING='UTC' -> STRING": _compile_format,
        "STRING, DATETIME -> STRING": _compile_format,
    },
    **{
        f"PARSE_{data_type}": {f"STRING, STRING -> {data_type}": _make_parse_compiler(data_type)}
        for data_type in (DATE, DATETIME, TIME)
    },
    "PARSE_TIMESTAMP": {"STRING, STRING, STRING='UTC' -> TIMESTAMP": _make_parse_compiler(TIMESTAMP)},
}
