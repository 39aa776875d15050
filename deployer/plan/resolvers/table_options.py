"""Compares the OPTIONS of a table. Values are SQL literals, and NULL stands for an option that is not set."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from data_ocean.googlesql.literals import quote_string
from data_ocean.googlesql.tokens import tokenize, unquote_literal

# Often set by administrators or their tools, so they are compared only if the file has them.
EXTERNALLY_MANAGED_OPTIONS = ("labels", "tags", "kms_key_name")
PARTITION_OPTIONS = ("partition_expiration_days", "require_partition_filter")


def is_same_option(name: str, live: str, desired: str) -> bool:
    """Compare by value: BigQuery returns 30 as 30.0, omits FALSE, and reorders labels."""
    if name == "expiration_timestamp" and "NULL" not in (live, desired):
        timestamps = _parse_timestamp(live), _parse_timestamp(desired)
        # An expression, such as a week from now, was evaluated at creation and cannot be compared.
        return None in timestamps or timestamps[0] == timestamps[1]
    if name in ("labels", "tags"):
        return parse_labels(live) == parse_labels(desired)
    return _normalize_value(live) == _normalize_value(desired)


def expires_sooner(name: str, live: str, desired: str) -> bool:
    """Return whether changing the option `name` would make BigQuery delete rows earlier."""
    if "expiration" not in name or desired == "NULL":
        return False
    if (old_time := _parse_timestamp(live)) and (new_time := _parse_timestamp(desired)):
        return new_time < old_time
    old_days, new_days = _normalize_value(live), _normalize_value(desired)
    return not (isinstance(old_days, float) and isinstance(new_days, float)) or new_days < old_days


def parse_labels(value: str) -> dict[str, str]:
    """Return the pairs of an array literal such as `[('team', 'shop')]`."""
    strings = [unquote_literal(token.text) for token in tokenize(value) if token.kind == "string"]
    return dict(zip(strings[::2], strings[1::2], strict=False))


def format_labels(labels: Mapping[str, str]) -> str:
    return f"[{', '.join(f'({quote_string(key)}, {quote_string(value)})' for key, value in labels.items())}]"


def _normalize_value(value: str) -> float | str:
    try:
        return float(value)
    except ValueError:
        return "NULL" if value in ("FALSE", "[]", "''") else value


def _parse_timestamp(value: str) -> datetime | None:
    if match := re.fullmatch(r"(?i)(?:TIMESTAMP ?)?'([^']*?)(?: UTC)?'", value):
        with suppress(ValueError):
            timestamp = datetime.fromisoformat(match[1])
            return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
    return None
