"""SQL that converts between UTC and the local time of a time zone."""

import re
from functools import cache

from warehouse.embedded.compiler.typed_sql import Value, build_error_sql, build_guarded_sql, fill_template

_OFFSET = r"(?:UTC)?([+-])(\d\d?)(?::(\d\d?)|(\d\d))?"
_UTC_ZONE_NAMES = ("UTC", "Etc/UTC", "GMT")
# ICU also accepts PST, IST and other abbreviations, which BigQuery rejects.
_SHORT_NAMES = r"UTC|UCT|GMT([+-]?0)?|[CEMW]ET|[EMH]ST|PRC|RO[CK]|GB(-Eire)?|NZ(-CHAT)?|W-SU"


def _build_offset_interval(zone: str) -> str:
    """Return SQL for the interval of a UTC offset such as `+05:30`, or NULL if `zone` is not an offset."""
    valid = r"(UTC)?[+-]((0?\d|1[0-3])(:[0-5]?\d|[0-5]\d)?|14(:?00?)?)"
    hours = f"regexp_extract({zone}, '{_OFFSET}', 2)::BIGINT"
    minutes = rf"regexp_replace({zone}, '{_OFFSET}', '0\3\4')::BIGINT"
    sign = f"CASE WHEN contains({zone}, '-') THEN -1 ELSE 1 END"
    length = f"to_minutes(({hours} * 60 + {minutes}) * {sign})"
    return f"CASE WHEN regexp_full_match({zone}, '{valid}') THEN {length} END"


def _build_zone_name_test(zone: str) -> str:
    return rf"regexp_full_match({zone}, '[A-Z][A-Za-z_]+(/.+|\d[A-Z]+)|[A-Z][a-z]+|{_SHORT_NAMES}')"


# Converting through epoch microseconds avoids the calendar lookup of a cast from or to TIMESTAMPTZ.
def _convert_named_zone_to_local(instant: str, zone: str) -> str:
    return f"timezone({zone}, make_timestamptz(epoch_us({instant})))"


def convert_timestamptz_to_utc(timestamptz: str) -> str:
    return f"make_timestamp(epoch_us({timestamptz}))"


def _convert_named_zone_to_utc(local: str, zone: str) -> str:
    """Choose the earlier instant for an ambiguous local time, as BigQuery does.

    DuckDB chooses the later one, so the UTC offset of the previous day is tried first.
    """
    day_before = (
        convert_timestamptz_to_utc(f"timezone({zone}, {local} - INTERVAL 1 DAY)") + " + INTERVAL 1 DAY"
    )
    earlier_instant = fill_template(
        f"CASE WHEN {_convert_named_zone_to_local('$1', '$2')} = $3 THEN $1 END", day_before, zone, local
    )
    return f"coalesce({earlier_instant}, {convert_timestamptz_to_utc(f'timezone({zone}, {local})')})"


def convert_parsed_zone_to_utc(local: str, zone: str) -> str:
    """Convert `local` to UTC, where `zone` is SQL for a parsed time zone. An unknown zone yields NULL."""
    is_known = f"TRY_CAST('2000-01-01 00:00:00 ' || {zone} AS TIMESTAMPTZ) IS NOT NULL"
    is_name = _build_zone_name_test(zone)
    from_name = f"CASE WHEN {is_name} AND {is_known} THEN {_convert_named_zone_to_utc(local, zone)} END"
    from_offset = f"{local} - {_build_offset_interval(zone)}"
    return f"CASE WHEN {zone} IN ('Z', 'UTC') THEN {local} ELSE coalesce({from_offset}, {from_name}) END"


@cache
def _is_known_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        return bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False


def _convert_zone(sql: str, zone: Value, placeholder: str, *, to_local: bool) -> str:
    sign, convert_named = (
        ("+", _convert_named_zone_to_local) if to_local else ("-", _convert_named_zone_to_utc)
    )
    if zone.constant in _UTC_ZONE_NAMES:
        return sql
    if isinstance(zone.constant, str) and not re.fullmatch(_OFFSET, zone.constant):
        if _is_known_zone(zone.constant):
            return fill_template(convert_named("$1", "$2"), sql, placeholder)
        return (
            f"CASE WHEN {sql} IS NOT NULL THEN "
            f"{build_error_sql('Invalid time zone: ', placeholder)} ELSE {sql} END"
        )
    named_zone_sql = build_guarded_sql(
        f"CASE WHEN $1 IS NOT NULL THEN {convert_named('$1', '$2')} END",
        unless=f"NOT {_build_zone_name_test('$2')} AND $1 IS NOT NULL",
        then=build_error_sql("Invalid time zone: ", "$2"),
    )
    if zone.is_constant:
        named_zone_sql = build_guarded_sql(
            "NULL",
            unless="$1 IS NOT NULL AND $2 IS NOT NULL",
            then=build_error_sql("Invalid time zone: ", "$2"),
        )
    return fill_template(
        f"coalesce($1 {sign} {_build_offset_interval('$2')}, {named_zone_sql})", sql, placeholder
    )


def convert_to_local(instant: str, zone: Value, placeholder: str) -> str:
    """Convert `instant` to the local time of `zone`, which is `placeholder` in the caller's template."""
    return _convert_zone(instant, zone, placeholder, to_local=True)


def convert_to_display_local(instant: str, zone: Value, placeholder: str) -> str:
    """Like `convert_to_local`, with the offset truncated to minutes, as in formatted historical times."""
    local = convert_to_local(instant, zone, placeholder)
    offset = f"(epoch_us({local}) - epoch_us({instant})) // 60000000"
    return local if local == instant else f"({instant} + to_minutes({offset}))"


def convert_to_utc(local: str, zone: Value, placeholder: str) -> str:
    """Convert `local` to UTC from `zone`, which is `placeholder` in the caller's template."""
    return _convert_zone(local, zone, placeholder, to_local=False)
