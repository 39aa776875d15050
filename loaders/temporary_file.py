"""Temporary files for content that is too large to keep in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def create_temporary_file() -> Iterator[Path]:
    """Yield an unused path in a directory that only this user can read. The directory is deleted on exit."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="data-ocean-") as directory:
        yield Path(directory, "spool")
