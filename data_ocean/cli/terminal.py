"""Formats text for the terminal: counts, and escaping that prevents control sequence injection."""

import re

# C0 and C1 controls, line separators, bidirectional overrides, and surrogates from non-UTF-8 file names.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str, *, lines: bool = False) -> str:
    """Replace control characters with escapes such as \\x1b. With `lines`, keep line feeds and tabs."""
    return _CONTROL_CHARACTER.sub(
        lambda match: match[0] if lines and match[0] in "\n\t" else repr(match[0])[1:-1], text
    )


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return, for example, `1 row` or `1,200 rows`. `plural` defaults to `singular` plus s."""
    return f"1 {singular}" if count == 1 else f"{count:,} {plural or singular + 's'}"
