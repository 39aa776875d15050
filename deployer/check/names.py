"""Rewrites the object names in a SQL fragment to their names in the analyzers' catalog.

Unlike BigQuery, ZetaSQL's catalog is case-insensitive, and reads `project.dataset.table` as one identifier.
This is a scanner rather than a use of the parser, because its output is the key of the analysis cache, so it
runs on every statement of every check, and because it must also read the syntax that only ZetaSQL parses.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from data_ocean.googlesql.tokens import COMMENT_PATTERN, QUOTED_NAME_PATTERN, STRING_PATTERN, TRIVIA_PATTERN
from deployer.check.analysis import Symbol

# The rest of an unquoted project id with dashes, followed by its dataset.
_DASHED = r"(?>(?:-\w++)+)\.\w++\."
# Skips comments, strings and single identifiers, then captures the next dotted or quoted path.
_PATH = re.compile(
    rf"""(?>(?:{COMMENT_PATTERN}|{STRING_PATTERN}|\w++(?!\s*+\.|{_DASHED})|`\w++`(?!\s*+\.)|\.\s*+\w++|[^\w`])*)
    (?:(?P<path>(?:{QUOTED_NAME_PATTERN}|\w++(?:(?={_DASHED})(?>(?:-\w++)+))?)(?>(?:\s*+\.\s*+(?:{QUOTED_NAME_PATTERN}|\w++))*))
    (?P<call>(?={TRIVIA_PATTERN}\())?|.|\Z)""",
    re.VERBOSE,
)

SymbolResolver = Callable[[tuple[str, ...], bool], Symbol | None]  # Takes a path, and whether it is a call.


class _Segment(NamedTuple):
    """An entry of the source map."""

    offset: int  # In the rewritten SQL.
    source_offset: int
    source_length: int  # 0 for inserted text.


@dataclass
class RewrittenSql:
    """Rewritten SQL, with a source map back to the original text."""

    sql: str = ""
    source_names: dict[Symbol, str] = field(default_factory=dict)  # The referenced symbols, as written.
    _segments: list[_Segment] = field(default_factory=list)

    def append_text(self, text: str, source_start: int, source_end: int) -> None:
        self._segments.append(_Segment(len(self.sql), source_start, source_end - source_start))
        self.sql += text

    def replace_name(self, offset: int, old_name: str, new_name: str) -> bool:
        """Replace `old_name` at `offset` and update the source map. Return False if it is not there."""
        end = offset + len(old_name)
        if self.sql[offset:end] != old_name:
            return False
        remainder = _Segment(end, self.map_to_source(end), len(self.sql))
        following = [remainder, *(segment for segment in self._segments if segment.offset >= end)]
        shift = len(new_name) - len(old_name)
        self._segments = [segment for segment in self._segments if segment.offset < end]
        self._segments += [segment._replace(offset=segment.offset + shift) for segment in following]
        self.sql = self.sql[:offset] + new_name + self.sql[end:]
        return True

    def map_to_source(self, offset: int) -> int:
        """Return the offset in the original text that corresponds to `offset` in `sql`."""
        segment = next(segment for segment in reversed(self._segments) if segment.offset <= offset)
        return segment.source_offset + min(offset - segment.offset, segment.source_length)


def rewrite_names(
    text: str, start: int, end: int, resolve_symbol: SymbolResolver, prefix: str = "", suffix: str = ""
) -> RewrittenSql:
    """Return `prefix + text[start:end] + suffix`, with each path that resolves to a symbol renamed."""
    rewritten, copied_end = RewrittenSql(), start
    rewritten.append_text(prefix, start, start)
    for match in _PATH.finditer(text, start, end):
        if not match["path"]:
            continue
        path = tuple(part.strip() for part in match["path"].replace("`", "").split("."))
        if symbol := resolve_symbol(path, match["call"] is not None):
            path_start = match.start("path")
            rewritten.append_text(text[copied_end:path_start], copied_end, path_start)
            catalog_name = f"`{symbol.name}`" if symbol.is_local else f"`{symbol.key}`.`{symbol.name}`"
            rewritten.append_text(catalog_name, path_start, path_start)
            rewritten.source_names[symbol] = ".".join(path[-2:])
            copied_end = match.end("path")
    rewritten.append_text(text[copied_end:end], copied_end, end)
    rewritten.append_text(suffix, end, end)
    return rewritten
