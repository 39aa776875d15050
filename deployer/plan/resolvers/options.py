"""Compares the OPTIONS of materialized views, external tables and datasets, allowing for defaults."""

import re
from collections.abc import Collection, Mapping

from deployer.plan.resolvers.table_options import EXTERNALLY_MANAGED_OPTIONS, is_same_option

DEFAULT_VALUES = {
    "enable_refresh": "TRUE",
    "refresh_interval_minutes": "30",
    "field_delimiter": "','",
    "quote": "'\"'",
    "encoding": "'UTF8'",
    "skip_leading_rows": "0",
    "max_bad_records": "0",
    "max_time_travel_hours": "168",
    "storage_billing_model": "'LOGICAL'",
    "default_rounding_mode": "'ROUND_HALF_AWAY_FROM_ZERO'",
}
_ENUM_OPTIONS = ("format", "compression", "encoding", "storage_billing_model", "default_rounding_mode")
_ENUM_ALIASES = {
    "'JSON'": "'NEWLINE_DELIMITED_JSON'",
    "'SHEETS'": "'GOOGLE_SHEETS'",
    "'UTF-8'": "'UTF8'",
    "'ISO-8859-1'": "'ISO_8859_1'",
}
_SECONDS_BY_UNIT = {"DAY": 86_400, "HOUR": 3_600, "MINUTE": 60, "SECOND": 1}
_INTERVAL = re.compile(
    r"INTERVAL '?(?:0-0 )?([\d: ]+?)'? (?:\w+ TO )?(DAY|HOUR|MINUTE|SECOND)", re.IGNORECASE
)


def diff_options(
    live: Mapping[str, str], desired: Mapping[str, str], kept: Collection[str] = EXTERNALLY_MANAGED_OPTIONS
) -> dict[str, tuple[str, str]]:
    """Return the live and desired SQL of each differing option. One in `kept` is compared only if desired."""
    differences = {}
    for name in sorted(desired.keys() | (live.keys() - set(kept))):
        old, new = (options.get(name, DEFAULT_VALUES.get(name, "NULL")) for options in (live, desired))
        if not is_same_option(name, _normalize_value(name, old), _normalize_value(name, new)):
            differences[name] = old, new
    return differences


def format_option_changes(differences: Mapping[str, tuple[str, str]]) -> list[str]:
    return [f"~ {name}: {old} -> {new}" for name, (old, new) in differences.items()]


def is_same_connection(live: str, desired: str) -> bool:
    """Compare the location and id of two connections. BigQuery can print the project as its number."""
    if desired == "DEFAULT":
        return bool(live)
    live_parts, desired_parts = (
        re.split(r"[./]", name.lower().replace("/connections/", "/")) for name in (live, desired)
    )
    return live_parts[-2:] == desired_parts[-2:]


def _normalize_value(name: str, sql: str) -> str:
    if name in _ENUM_OPTIONS:
        return _ENUM_ALIASES.get(sql.upper(), sql.upper())
    if name == "max_staleness" and (match := _INTERVAL.fullmatch(sql)):
        units = list(_SECONDS_BY_UNIT)[: list(_SECONDS_BY_UNIT).index(match[2].upper()) + 1]
        amounts = zip(reversed(re.findall(r"\d+", match[1])), reversed(units), strict=False)
        return str(sum(int(amount) * _SECONDS_BY_UNIT[unit] for amount, unit in amounts))
    return sql
