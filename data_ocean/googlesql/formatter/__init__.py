"""The SQL formatter. It keeps line breaks, and normalizes keyword case, spacing and indentation."""

import re
from collections.abc import Iterator

from data_ocean.googlesql.formatter.nesting import NestingTracker
from data_ocean.googlesql.placeholders import PLACEHOLDER
from data_ocean.googlesql.tokens import COMMENT_PATTERN, Token, tokenize

WIDTH = 120
_UNBREAKABLE_TOKEN_LENGTH = 100  # A line with a longer token is exempt from WIDTH.


def format_sql(text: str) -> str:
    """Return `text` formatted. Raises SqlError if it cannot be tokenized, as with an unclosed quote."""
    text = text.replace("\r\n", "\n")
    tokens = _tokenize_with_placeholders(text)
    nesting, chunks, offset = NestingTracker(tokens), [], 0
    for index, token in enumerate(tokens):
        gap = text[offset : token.start]
        if index == 0 or "\n" in gap:
            line_prefix = text[text.rfind("\n", 0, token.start) + 1 : token.start].expandtabs(4)
            indent, comment_indent = nesting.start_line(index, len(line_prefix) - len(line_prefix.lstrip()))
            chunks.append(_format_multiline_gap(gap, indent, comment_indent, is_first=index == 0))
        else:
            chunks.append(_format_inline_gap(tokens[index - 1], gap, token))
        chunks.append(token.text.upper() if nesting.advance(index) else token.text)
        offset = token.end
    chunks.append(_format_multiline_gap(f"{text[offset:]}\n", 0, 0, is_first=not tokens).rstrip())
    return "".join(chunks) + "\n"


def find_long_lines(text: str) -> Iterator[int]:
    """Yield the number of each line that is longer than WIDTH and has no unbreakable token."""
    exempt_lines = set[int]()
    for token in _tokenize_with_placeholders(text):
        if len(token.text) > _UNBREAKABLE_TOKEN_LENGTH:
            first_line = text.count("\n", 0, token.start) + 1
            exempt_lines.update(range(first_line, first_line + token.text.count("\n") + 1))
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > WIDTH and number not in exempt_lines:
            yield number


def _tokenize_with_placeholders(text: str) -> list[Token]:
    """Tokenize `text`, treating each `${placeholder}` as identifier characters."""
    masked = PLACEHOLDER.sub(lambda match: "_" * len(match[0]), text)
    return [token._replace(text=text[token.start : token.end]) for token in tokenize(masked)]


def _format_inline_gap(previous_token: Token, gap: str, token: Token) -> str:
    if gap.strip():
        return gap
    if token.key in (",", ";", ")", "]") or previous_token.key in ("(", "["):
        return ""
    return " " if gap or previous_token.key == "," else ""


def _format_multiline_gap(gap: str, indent: int, comment_indent: int, *, is_first: bool) -> str:
    """Format the comments and line breaks before a token, keeping at most one consecutive blank line."""
    parts, formatted = re.split(f"({COMMENT_PATTERN})", gap), ""
    for space, comment in zip(parts[::2], [*parts[1::2], ""], strict=True):
        if is_first and not formatted:
            formatted = comment.rstrip()
        elif newline_count := min(space.count("\n"), 2):
            formatted += (
                "\n" * newline_count + " " * (comment_indent if comment else indent) + comment.rstrip()
            )
        else:
            formatted += f"{'  ' if comment[:1] in ('-', '#') else ' '}{comment.rstrip()}"
    return formatted
