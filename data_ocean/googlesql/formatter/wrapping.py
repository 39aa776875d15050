"""Breaks the lines of generated SQL that exceed a width. `format_sql` then corrects their indentation."""

import re
import textwrap
from itertools import pairwise
from typing import NamedTuple

from data_ocean.googlesql.tokens import COMMENT_PATTERN, QUOTED_NAME_PATTERN, STRING_PATTERN

_LEXEME = re.compile(
    rf"{COMMENT_PATTERN}|{STRING_PATTERN}|{QUOTED_NAME_PATTERN}|STRUCT<[^<>]*>|[(\[]|[)\]]|, (?=\S)"
    r"| (?:OR|AND|WHEN|THEN|ORDER BY|FROM|WHERE|IN|AS)(?= )"
)
# Breaks are tried in this order. Those after the bracket are used only if no bracket can be opened up.
_BREAKS = (" FROM", " WHERE", " ORDER BY", ", ", " OR", " WHEN", " THEN", " AND", "(", " IN", " AS")
_MIN_BRACKET_LENGTH = 40


class _Break(NamedTuple):
    kind: str
    start: int
    end: int  # For a bracket, the offset of the closing one.


def wrap_long_lines(sql: str, width: int) -> str:
    """Return `sql` with each line over `width` broken, as far as possible at its outermost nesting level."""
    return "\n".join(part for line in sql.split("\n") for part in _wrap_line(line, width))


def _wrap_line(line: str, width: int) -> list[str]:
    indent = line[: len(line) - len(line.lstrip())]
    if len(line) <= width:
        return [line]
    if line.lstrip().startswith("--"):
        return textwrap.wrap(line, width, subsequent_indent=f"{indent}--    ", break_on_hyphens=False)
    breaks = _find_breaks(line)
    for kind in _BREAKS:
        candidates = [candidate for candidate in breaks if candidate.kind == kind]
        if kind == "(" and candidates:
            _, start, end = max(candidates, key=lambda bracket: bracket.end - bracket.start)
            parts = [line[: start + 1], f"{indent}  {line[start + 1 : end]}", indent + line[end:]]
            return [wrapped for part in parts for wrapped in _wrap_line(part, width)]
        if candidates:
            return _split_line(line, indent, candidates, width)
    return [line]


def _split_line(line: str, indent: str, breaks: list[_Break], width: int) -> list[str]:
    """Fill lines with the segments between `breaks`, which are all of one kind."""
    is_list = breaks[0].kind == ", "
    offsets = [0, *(position.end if is_list else position.start for position in breaks), len(line)]
    starts_with_keyword = re.match(
        r"\s*(SELECT|UPDATE|SET|GROUP|WHERE|ON|WHEN|HAVING|QUALIFY|INNER|LEFT)\b", line
    )
    continuation = indent + "  " * bool(starts_with_keyword and breaks[0].kind not in _BREAKS[:3])
    lines = [line[: offsets[1]]]
    for start, end in pairwise(offsets[1:]):
        if len((lines[-1] + line[start:end]).rstrip()) <= width:
            lines[-1] += line[start:end]
        else:
            lines.append(continuation + line[start:end].lstrip())
    return [wrapped for part in lines for wrapped in _wrap_line(part.rstrip(), width)]


def _find_breaks(line: str) -> list[_Break]:
    """Return the separators and long bracket pairs of `line` that are not inside a pair on the same line."""
    breaks: list[_Break] = []
    open_offsets = []
    first_offset = len(line) - len(line.lstrip())
    for match in _LEXEME.finditer(line):
        if match[0] in ("(", "["):
            open_offsets.append(match.start())
        elif match[0] in (")", "]") and open_offsets:
            start = open_offsets.pop()
            while breaks and breaks[-1].start > start:
                breaks.pop()
            if match.start() - start > _MIN_BRACKET_LENGTH:
                breaks.append(_Break("(", start, match.start()))
        elif match[0] in _BREAKS and match.start() > first_offset:
            breaks.append(_Break(match[0], *match.span()))
    return breaks
