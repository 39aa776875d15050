"""Collects the diagnostics of SQL objects, located in the file that the user would edit."""

from collections.abc import Iterable

from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import Diagnostic, Location, SqlError
from data_ocean.googlesql.tokens import get_offset
from deployer.project import ProjectObject


class DiagnosticCollector:
    """Diagnostics, with the object to which each belongs. `add` is thread-safe."""

    def __init__(self) -> None:
        self._entries: list[tuple[ProjectObject, Diagnostic]] = []

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, owner: ProjectObject, offset: int, message: str, hint: str = "") -> None:
        """Record a diagnostic at `offset` in `owner.sql`."""
        self._entries.append((owner, Diagnostic(message, locate_in_source(owner, offset), hint)))

    def add_sql_error(self, owner: ProjectObject, error: SqlError) -> None:
        """Record an error whose line and column refer to `owner.sql`."""
        self.add(owner, get_offset(owner.sql, error.line, error.column), error.message)

    def deduplicate(self) -> list[Diagnostic]:
        """Return, for each location, the diagnostics of the first object by name.

        A `common` file produces several objects, which would each report the same error.
        """
        by_location: dict[Location | None, dict[ProjectObject, list[Diagnostic]]] = {}
        for owner, diagnostic in sorted(self._entries, key=lambda entry: entry[0].name):
            by_location.setdefault(diagnostic.location, {}).setdefault(owner, []).append(diagnostic)
        return sort_diagnostics(
            diagnostic for by_owner in by_location.values() for diagnostic in next(iter(by_owner.values()))
        )


def sort_diagnostics(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return the distinct `diagnostics`, ordered by location."""
    return sorted(
        set(diagnostics), key=lambda diagnostic: (diagnostic.location or Location(""), diagnostic.text)
    )


def locate_in_source(owner: ProjectObject, offset: int) -> Location:
    """Map `offset` in `owner.sql` to its source: the SQL file, or a feed's `[checks]` entry."""
    if feed := owner.project.feeds.get(owner.origin or ""):
        for condition in feed.checks.values():
            start = owner.sql.rfind(f"({condition})", 0, offset + len(condition) + 2) + 1
            if start and offset <= start + len(condition):
                file, line, column = locate_setting(owner.project.environment.root, feed.file, condition)
                return Location(file, line, column + offset - start)
    return owner.locate_offset(offset)
