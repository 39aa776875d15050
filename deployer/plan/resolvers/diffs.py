"""Compares SQL and descriptions, and formats their differences as diff lines."""

from itertools import takewhile
from operator import eq

from data_ocean.errors import SqlError
from data_ocean.googlesql.literals import quote_string
from data_ocean.googlesql.tokens import tokenize

_MAX_LINE_LENGTH = 125
_CONTEXT_CHARACTERS = 30  # Shown on each side of the difference in a longer line.
_CONTEXT_LINES = 2


def is_same_sql(live: str, desired: str) -> bool:
    """Compare token by token. BigQuery does not guarantee to preserve comments and whitespace."""
    if live == desired:
        return True
    try:
        return [token.text for token in tokenize(live)] == [token.text for token in tokenize(desired)]
    except SqlError:
        return False


def diff_sql(live: str, desired: str) -> list[str]:
    """Return the lines of a diff from `live` to `desired`; none if their tokens are equal."""
    return [] if is_same_sql(live, desired) else diff_text(live, desired)


def diff_text(live: str, desired: str) -> list[str]:
    """Return the lines of a diff from `live` to `desired`; none if their lines are equal."""
    from difflib import SequenceMatcher

    old, new, lines = live.splitlines(), desired.splitlines(), list[str]()
    for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        lines += ["  ..."] if lines else []
        for tag, old_start, old_end, new_start, new_end in hunk:
            removed, added = old[old_start:old_end], new[new_start:new_end]
            if tag == "equal":
                lines += (
                    f"  {line[:_MAX_LINE_LENGTH]}{'...' if line[_MAX_LINE_LENGTH:] else ''}"
                    for line in removed
                )
                continue
            if len(removed) == len(added):
                pairs = list(map(_elide_common_text, removed, added))
                removed, added = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
            lines += (*(f"- {line}" for line in removed), *(f"+ {line}" for line in added))
    return lines


def diff_description(live: str, desired: str, label: str = "description") -> list[str]:
    """Return a `-` line for `live` and a `+` line for `desired`, if they differ. Empty text has no line."""
    if live == desired:
        return []
    return [f"{sign} {label}: {quote_string(text)}" for sign, text in (("-", live), ("+", desired)) if text]


def _elide_common_text(old: str, new: str) -> tuple[str, str]:
    """Shorten two long lines by replacing most of their common prefix and suffix with an ellipsis."""
    if max(len(old), len(new)) <= _MAX_LINE_LENGTH:
        return old, new
    prefix_length = _measure_common_prefix(old, new)
    suffix_length = _measure_common_prefix(old[prefix_length:][::-1], new[prefix_length:][::-1])
    head, tail = max(prefix_length - _CONTEXT_CHARACTERS, 0), max(suffix_length - _CONTEXT_CHARACTERS, 0)

    def elide_line(line: str) -> str:
        return f"{'...' if head else ''}{line[head : len(line) - tail]}{'...' if tail else ''}"

    return elide_line(old), elide_line(new)


def _measure_common_prefix(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, first, second)))
