"""Errors raised while reading a source."""

from data_ocean.errors import Diagnostic, OceanError


class SourceError(OceanError):
    """A source, or a file from it, cannot be read. `Target.fail` prefixes the feed and the file name.

    Readers quote file content only in a diagnostic's `hint`, so that a masked feed can drop the hint.
    """


class TruncatedFileError(SourceError):
    """A text file ends inside a row."""

    def __init__(self, line_number: int, evidence: str) -> None:
        super().__init__(
            Diagnostic(
                f"is truncated: line {line_number} has no line break at its end, and {evidence}.",
                hint="Export or upload the file again. If that row is complete, add a line break after it.",
            )
        )


class UnreachableError(SourceError):
    """The source timed out or denied access. More requests would also time out, or lock the account."""


class CursorExpiredError(SourceError):
    """A query's server-side cursor expired between two pages. The query can be restarted."""
