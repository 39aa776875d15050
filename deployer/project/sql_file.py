"""A rendered SQL file, and the mapping from positions in the rendered SQL back to the source text."""

import re
from dataclasses import dataclass

from data_ocean.errors import Diagnostic, Location
from data_ocean.googlesql.placeholders import PLACEHOLDER
from data_ocean.googlesql.tokens import get_line_and_column


@dataclass(eq=False, repr=False)
class SqlFile:
    """One file, rendered for one domain. A `common` file yields one instance per project."""

    file: str
    domain: str
    sql: str  # With placeholders substituted.
    text: str  # The source text, with placeholders intact.
    origin: str | None  # The feed, job or pipeline that the file is generated for, even if taken over.

    def locate(self, line: int, column: int) -> Location:
        """Convert a position in `sql` to its location in the source file."""
        source, rendered = (text.split("\n")[line - 1 : line] for text in (self.text, self.sql))
        if source != rendered:
            column = _map_column_to_source(source[0], rendered[0], column)
        return Location(self.file, line, column)

    def locate_offset(self, offset: int) -> Location:
        """Convert a character offset in `sql` to its location in the source file."""
        return self.locate(*get_line_and_column(self.sql, offset))

    def build_diagnostic(self, line: int, column: int, message: str, hint: str = "") -> Diagnostic:
        """Return a diagnostic for a position in `sql`."""
        return Diagnostic(message, self.locate(line, column), hint)

    def build_diagnostic_at(self, offset: int, message: str, hint: str = "") -> Diagnostic:
        """Return a diagnostic for a character offset in `sql`."""
        return self.build_diagnostic(*get_line_and_column(self.sql, offset), message, hint)


def _map_column_to_source(source_line: str, rendered_line: str, column: int) -> int:
    """Map `column` of `rendered_line` to `source_line`. A substituted value maps to its placeholder."""
    placeholders = list(PLACEHOLDER.finditer(source_line))
    match = re.fullmatch("(.*?)".join(map(re.escape, PLACEHOLDER.split(source_line)[::2])), rendered_line)
    for group, placeholder in reversed(list(enumerate(placeholders, 1))):
        if match and column > match.start(group):
            distance = column - match.end(group)
            return placeholder.end() + distance if distance > 0 else placeholder.start() + 1
    return column
