"""The errors that stop a compilation."""

from collections.abc import Iterable

from data_ocean.errors import UnsupportedError, append_hint, find_closest_match

make_unsupported_error = UnsupportedError.for_feature


class InvalidQueryError(Exception):
    """SQL that BigQuery rejects too. `offset` is the position of the error in the source text."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.message, self.offset = message, offset

    def set_default_offset(self, offset: int) -> None:
        """Locate the error at `offset`, unless a more deeply nested node has already located it."""
        if self.offset is None:
            self.offset = offset


class UnresolvedNameError(InvalidQueryError):
    """An unknown column, field, variable or function. `message` suggests the closest of `candidates`."""

    def __init__(
        self, summary: str, name: str, candidates: Iterable[str] = (), offset: int | None = None
    ) -> None:
        self.summary, self.name, self.suggestion = summary, name, find_closest_match(name, candidates)
        hint = f"Did you mean {self.suggestion}?" if self.suggestion else ""
        super().__init__(append_hint(summary, hint), offset)
