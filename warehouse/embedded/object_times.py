"""The creation and modification times of catalog objects.

They are not part of the catalog entries, whose digests key the compilation cache. They are saved to a JSON
file when the database is released, so that a statement costs no additional write.
"""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from data_ocean.cache import write_atomically
from warehouse.embedded.entries import CatalogKey


class Times(NamedTuple):
    created: datetime
    modified: datetime


class ObjectTimes:
    """Every method requires the lock of the database file `database_path`."""

    def __init__(self, database_path: Path) -> None:
        self._database_path, self._path = database_path, database_path.with_name("object_times.json")
        self._created: dict[CatalogKey, float] = {}  # Unsaved, in seconds since the epoch.
        self._modified: dict[CatalogKey, float] = {}
        self._saved: dict[str, list[float]] | None = None

    def record_creation(self, key: CatalogKey) -> None:
        self._created[key] = self._modified[key] = time.time()

    def record_modification(self, keys: Iterable[CatalogKey]) -> None:
        self._modified |= dict.fromkeys(keys, time.time())

    def read_times(self, key: CatalogKey) -> Times:
        """Return the times of `key`. An object without any, as in a copied file, gets the file's time."""
        seconds = self._merge_times(key) or [self._database_path.stat().st_mtime] * 2
        return Times(*(datetime.fromtimestamp(round(value, 3), UTC) for value in seconds))

    def save(self) -> None:
        """Write the recorded times, and forget the saved ones, which another process may now change."""
        changes = {_format_key(key): self._merge_times(key) for key in self._modified if key[1].project}
        if changes:
            with suppress(OSError):  # The times are not worth failing a command whose writes are committed.
                write_atomically(self._path, json.dumps(self._load_saved() | changes).encode())
        self._created, self._modified, self._saved = {}, {}, None

    def _merge_times(self, key: CatalogKey) -> list[float] | None:
        saved = self._load_saved().get(_format_key(key))
        if modified := self._modified.get(key):
            return [self._created.get(key) or (saved[0] if saved else modified), modified]
        return saved

    def _load_saved(self) -> dict[str, list[float]]:
        if self._saved is None:
            self._saved = {}
            with suppress(OSError, ValueError):
                self._saved = json.loads(self._path.read_bytes())
        return self._saved


def _format_key(key: CatalogKey) -> str:
    return f"{key[0]} {key[1]}"
