"""The compiler's limits on the size of a statement after its views and functions are inlined."""

from data_ocean.errors import UnsupportedError

MAX_INLINED_TERMS = 50_000  # In addition to one term per character of the statement itself.
MAX_SQL_LENGTH = 32 * 1024 * 1024


def make_size_error() -> UnsupportedError:
    """Return the error for a statement that exceeds MAX_INLINED_TERMS or MAX_SQL_LENGTH."""
    return UnsupportedError.for_feature(
        f"a statement whose views and functions expand to more than {MAX_INLINED_TERMS:,} terms "
        f"or {MAX_SQL_LENGTH >> 20} MB of SQL. Keep a part of the result in a temporary table"
    )
