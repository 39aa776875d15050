"""Quotes strings and identifiers, so that no value can be interpreted as SQL."""

import re
from collections.abc import Iterable

# `${` is escaped too, so that a value is never substituted as a placeholder.
_SPECIAL_CHARACTER = re.compile(r"[\\'`\x00-\x1f\x7f]|\$(?=\{)")


def _escape_text(text: str) -> str:
    return _SPECIAL_CHARACTER.sub(
        lambda match: f"\\{match[0]}" if match[0] in "\\'`" else f"\\x{ord(match[0]):02x}", text
    )


def quote_string(text: str) -> str:
    """Return a single-line string literal whose value is `text`."""
    return f"'{_escape_text(text)}'"


def format_string_array(texts: Iterable[str]) -> str:
    """Return an ARRAY<STRING> literal, which is typed even if `texts` is empty."""
    return f"ARRAY<STRING>[{', '.join(map(quote_string, texts))}]"


def quote_identifier(name: str) -> str:
    """Return `name` in backticks."""
    return f"`{_escape_text(name)}`"
