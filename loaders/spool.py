"""Buffers an API's records on disk, as the CSV file that is archived, so that memory use stays constant."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from zlib import crc32

from loaders.extract import Extract, Target
from loaders.readers.table import read_file
from loaders.temporary_file import create_temporary_file


class Spool:
    """A CSV file that is being written. `row_count` excludes the header."""

    def __init__(self, path: Path, file: BinaryIO, header: Sequence[str]) -> None:
        self._path, self._file, self._writer = path, file, csv.writer(self)
        self._byte_count = self._crc = 0
        self.row_count = -1
        self._writer.writerow(header)

    def write(self, line: str) -> None:
        """Write one formatted row. Called by `csv.writer`."""
        data = line.encode(errors="replace")
        self._byte_count += self._file.write(data)
        self._crc = crc32(data, self._crc)
        self.row_count += 1

    def append_rows(
        self, rows: Iterable[Sequence[Any]], *, initial_crc: int = 0, discard_if_crc: int | None = None
    ) -> int:
        """Append `rows` and return their CRC-32, seeded with `initial_crc`.

        The rows are discarded if the result equals `discard_if_crc`.
        """
        byte_count, row_count, self._crc = self._byte_count, self.row_count, initial_crc
        self._writer.writerows(rows)
        if self._crc == discard_if_crc:
            self._file.truncate(self._file.seek(byte_count))
            self._byte_count, self.row_count = byte_count, row_count
        return self._crc

    def build_extract(self, target: Target, name: str, **extract_fields: Any) -> Extract:
        """Return the rows written so far as an extract, which is valid while the spool is open."""
        self._file.flush()
        read = partial(read_file, target, self._path, is_verbatim=True)
        return Extract(name, self._path, read, suffix=".csv", **extract_fields)


@contextmanager
def open_spool(header: Sequence[str]) -> Iterator[Spool]:
    """Yield a spool in a temporary file whose first row is `header`."""
    with create_temporary_file() as path, path.open("wb") as file:
        yield Spool(path, file, header)


def get_source_fields(target: Target) -> list[str]:
    """Return the source's field name for each of `target.columns`, from the feed's `[headers]`."""
    field_by_column = {column: field for field, column in target.feed.headers.items()}
    return [field_by_column.get(column.name, column.name) for column in target.columns]
