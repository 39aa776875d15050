"""Templates that parse a STRING as another type, with the syntax that BigQuery's CAST accepts."""

from warehouse.embedded.compiler import zones
from warehouse.embedded.compiler.typed_sql import fill_template
from warehouse.embedded.compiler.values import NUMERIC_STORAGE_TYPE

_WHITESPACE = r"[ \t-\r]*"
DECIMAL_PATTERN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_DATE = r"(\d{4})-(\d\d?)-(\d\d?)"
_TIME = r"(\d\d?):(\d\d?):(\d\d?)(?:\.(\d{1,6}))?"
_TIME_GROUPS = ("($1).h", "($1).n", "($1).s", "($1).f")
_CANONICAL_TIMESTAMP = r"[1-8]\d{3}-\d\d-\d\d[ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"


def _build_time_interval(
    hour: str, minute: str, second: str, fraction: str, *, keeps_fraction: bool = False
) -> str:
    """Return SQL for the interval since midnight, or NULL. Second 60 is the start of the next minute."""
    h, m, s = (f"('0' || {part})::BIGINT" for part in (hour, minute, second))
    micros = f"rpad({fraction}, 6, '0')::BIGINT"
    micros = micros if keeps_fraction else f"CASE WHEN {s} = 60 THEN 0 ELSE {micros} END"
    total = f"to_microseconds((({h} * 60 + {m}) * 60 + {s}) * 1000000 + {micros})"
    return f"CASE WHEN {h} < 24 AND {m} < 60 AND {s} <= 60 THEN {total} END"


def build_timestamp_parser(type_name: str, *, zoned: bool) -> str:
    """Return a template that parses a DATETIME or TIMESTAMP, with an optional time zone if `zoned`."""
    # DuckDB parses the canonical formats as BigQuery does, and much faster than the general parser.
    is_canonical = "$1 GLOB '[1-9]???-??-?[0-9] [0-2]?:[0-5][0-9]:[0-5][0-9]' AND NOT contains($1, ' 24')"
    fast_path = f"WHEN {is_canonical} THEN TRY_CAST($1 AS TIMESTAMP)"
    if zoned:
        offset = r"(Z| UTC|[+-](0\d|1[0-3])(:?[0-5]\d)?)?"
        instant = zones.convert_timestamptz_to_utc("TRY_CAST($1 AS TIMESTAMPTZ)")
        fast_path += f" WHEN regexp_full_match($1, '{_CANONICAL_TIMESTAMP}{offset}') THEN {instant}"
    else:
        fast_path += f" WHEN regexp_full_match($1, '{_CANONICAL_TIMESTAMP}') THEN TRY_CAST($1 AS TIMESTAMP)"
    general_parser = _build_general_timestamp_parser(is_timestamp=type_name == "TIMESTAMP", zoned=zoned)
    return f"coalesce(CASE {fast_path} END, CASE WHEN $1 >= '0' THEN {general_parser} END)"


def _build_general_timestamp_parser(*, is_timestamp: bool, zoned: bool) -> str:
    """A TIMESTAMP, unlike a DATETIME, can have a five-digit year and keeps the fraction of a leap second."""
    day = _DATE.replace("4", "4,5") if is_timestamp else _DATE
    zone = r"(?:([Zz]|[+-][\d:]+)| ([^\s+-]\S+))?" if zoned else "()()"
    pattern = f"^{day}(?:[ Tt]{_TIME}{zone})?$"
    groups = f"regexp_extract($1, '{pattern}', ['y', 'm', 'd', 'h', 'n', 's', 'f', 'o', 'z'])"
    time_of_day = _build_time_interval(*_TIME_GROUPS, keeps_fraction=is_timestamp)
    local = f"TRY_CAST(concat_ws('-', ($1).y, ($1).m, ($1).d) AS DATE) + {time_of_day}"
    local_and_zone = fill_template(
        f"{{local: {local}, zone: coalesce(nullif(upper(($1).o) || ($1).z, ''), 'Z')}}", groups
    )
    instant = fill_template(
        zones.convert_parsed_zone_to_utc("($1).local", "($1).zone") if zoned else "($1).local", local_and_zone
    )
    # The caller's conversion to UTC can move a local time in year 10000 back into range.
    max_year = 10000 if is_timestamp and not zoned else 9999
    return fill_template(f"CASE WHEN year($1) BETWEEN 1 AND {max_year} THEN $1 END", instant)


_PARSE_HEX_INTEGER = rf"""CASE WHEN regexp_full_match($1, '{_WHITESPACE}[+-]?0[xX][0-9a-fA-F]+{_WHITESPACE}')
    THEN TRY_CAST(TRY_CAST('0x' || regexp_extract($1, '[xX]0*(\w+)', 1) AS UBIGINT)::HUGEINT
    * CASE WHEN contains($1, '-') THEN -1 ELSE 1 END AS BIGINT) END"""
_HEX_DIGITS = r"(?i:[\da-f]+\.?[\da-f]*(p[+-]?\d+)?)"
_PARSE_HEX_FLOAT = rf"""CASE WHEN regexp_full_match($1, '{_WHITESPACE}[+-]?0[xX]{_HEX_DIGITS}{_WHITESPACE}')
    THEN TRY_CAST(regexp_replace($1, '[\s.+-]|[pP].*', '', 'g') AS UBIGINT)::DOUBLE
    * CASE WHEN contains($1, '-0x') OR contains($1, '-0X') THEN -1 ELSE 1 END * pow(2::DOUBLE,
    coalesce(TRY_CAST(regexp_extract($1, '[pP](.*)', 1) AS DOUBLE), 0)
    - 4 * length(regexp_extract($1, '\.([[:xdigit:]]*)', 1))) END"""
# DuckDB parses some exponents incorrectly, so the decimal point is shifted in the string instead.
_PADDED_DIGITS, _POINT_INDEX = "repeat('0', 11) || ($1).w || ($1).f", "11 + length(($1).w) + ($1).e::INTEGER"
_PARSE_SCIENTIFIC_NUMERIC = fill_template(
    f"""TRY_CAST(($1).s || CASE WHEN ltrim(($1).w || ($1).f, '0') = '' THEN '0'
    WHEN length(($1).w) + TRY_CAST(($1).e AS INTEGER) <= -9 AND TRY_CAST(($1).e AS INTEGER) < -9 THEN '0'
    WHEN TRY_CAST(($1).e AS INTEGER) < 1000
    THEN rpad({_PADDED_DIGITS}, ({_POINT_INDEX})::INTEGER, '0') || '.'
    || substr({_PADDED_DIGITS}, {_POINT_INDEX} + 1)
    END AS {NUMERIC_STORAGE_TYPE})""",
    r"regexp_extract($1, '([+-]?)(\d*)\.?(\d*)[eE]([+-]?\d+)', ['s', 'w', 'f', 'e'])",
)

# Templates by target type. Each returns NULL for a string that BigQuery cannot parse.
STRING_PARSERS = {
    "BOOL": "CASE lower($1) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END",
    "INT64": f"""CASE WHEN TRY_CAST($1 AS BIGINT)::VARCHAR = $1
        OR regexp_full_match($1, '{_WHITESPACE}[+-]?\\d+{_WHITESPACE}')
        THEN TRY_CAST($1 AS BIGINT) ELSE {_PARSE_HEX_INTEGER} END""",
    "FLOAT64": f"""CASE WHEN NOT (contains($1, '_') OR contains($1, '+-'))
        THEN coalesce(TRY_CAST($1 AS DOUBLE), {_PARSE_HEX_FLOAT}) END""",
    "NUMERIC": f"""CASE WHEN NOT (contains($1, '_') OR contains($1, 'e') OR contains($1, 'E'))
        THEN TRY_CAST($1 AS {NUMERIC_STORAGE_TYPE})
        WHEN regexp_full_match($1, '{_WHITESPACE}{DECIMAL_PATTERN}{_WHITESPACE}')
        THEN {_PARSE_SCIENTIFIC_NUMERIC} END""",
    "DATE": """CASE WHEN $1 LIKE '____-__-__' AND $1 >= '1' AND ($1)[-1] >= '0' AND ($1)[-2] >= '0'
        OR regexp_full_match($1, '\\d{4}-\\d\\d?-\\d\\d?') AND NOT regexp_matches($1, '^0+-')
        THEN TRY_CAST($1 AS DATE) END""",
    "TIME": fill_template(
        f"""CASE WHEN ($1).h <> '' THEN TIME '00:00:00' + {_build_time_interval(*_TIME_GROUPS)} END""",
        f"regexp_extract($1, '^{_TIME}$', ['h', 'n', 's', 'f'])",
    ),
    "DATETIME": build_timestamp_parser("DATETIME", zoned=False),
    "TIMESTAMP": build_timestamp_parser("TIMESTAMP", zoned=True),
}
