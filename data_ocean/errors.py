"""Errors that are shown to the user without a traceback. Any other exception is a bug."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class Location(NamedTuple):
    """A position in a file. `line` and `column` start at 1; 0 means that they are unknown."""

    file: str
    line: int = 0
    column: int = 0

    @classmethod
    def from_offset(cls, file: str, text: str, offset: int) -> "Location":
        """Return the location of the character at `offset` in `text`, the content of `file`."""
        return cls(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


class Diagnostic(NamedTuple):
    """One problem: what is wrong (`message`), where (`location`) and how to fix it (`hint`)."""

    message: str
    location: Location | None = None
    hint: str = ""

    @property
    def file(self) -> str:
        """The file of `location`, or an empty string."""
        return self.location.file if self.location else ""

    @property
    def text(self) -> str:
        """The message followed by the hint, without the location."""
        return f"{self.message} {self.hint.strip()}" if self.hint else self.message

    def __str__(self) -> str:
        return f"{self.location}: {self.text}" if self.location else self.text


class OceanError(Exception):
    """Base class of user-facing errors. Code reads `diagnostics`, and never parses the error's text."""

    exit_code = 1

    def __init__(self, *diagnostics: Diagnostic | str) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = [Diagnostic(item) if isinstance(item, str) else item for item in diagnostics]

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class UsageError(OceanError):
    """Invalid command-line arguments."""

    exit_code = 2


class ConfigError(OceanError):
    """A file under `config/` or `sql/`, or a setting, is invalid."""


class WarehouseError(OceanError):
    """The warehouse or a bucket rejected a request."""


class ObjectExistsError(WarehouseError):
    """The bucket already has an object with that name and different content."""


class UnsupportedError(WarehouseError):
    """Valid GoogleSQL that the embedded engine cannot evaluate exactly. No SQL handler catches it."""

    PREFIX = "The embedded engine does not support "
    feature = ""  # Set by `for_feature`.

    @classmethod
    def for_feature(cls, feature: str) -> Self:
        """Return the error that names `feature`, a noun phrase such as "TABLESAMPLE"."""
        error = cls(f"{cls.PREFIX}{feature}.")
        error.feature = feature
        return error


class UnsupportedObjectError(UnsupportedError):
    """The unsupported feature is in a stored table, view or routine, and not in the script that uses it."""


class SqlError(WarehouseError):
    """An error at `line` and `column` of a SQL text. Both start at 1."""

    def __init__(self, message: str, line: int, column: int) -> None:
        super().__init__(f"{message} at [{line}:{column}]")
        self.message, self.line, self.column = message, line, column

    def move_to(self, line: int, column: int) -> Self:
        """Return an error of the same class and message at another position."""
        return type(self)(self.message, line, column)


class SqlSyntaxError(SqlError):
    """SQL that violates the grammar. BigQuery rejects the whole script, and no handler catches the error."""


def find_closest_match(name: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that is most similar to `name`, ignoring case, or None if none is similar."""
    from difflib import get_close_matches

    by_lowercase = {candidate.lower(): candidate for candidate in candidates}
    matches = get_close_matches(name.lower(), by_lowercase, n=1)
    return by_lowercase[matches[0]] if matches else None


def format_suggestion(name: str, known: Iterable[str]) -> str:
    """Return the hint `Did you mean X?`, or an empty string if no name of `known` is close to `name`."""
    match = find_closest_match(name, known)
    return f"Did you mean {match}?" if match else ""


def append_hint(message: str, hint: str) -> str:
    """Append `hint` to a message in BigQuery's style, which has no final period, if there is a hint."""
    return f"{message}. {hint}" if hint else message
