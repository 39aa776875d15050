"""The file cache under `$XDG_CACHE_HOME/data-ocean`. Every entry can be recomputed, so any can be deleted."""

import os
import pickle
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from glob import glob
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
MAX_ARTIFACTS = 8


class FileCache:
    """A size-bounded cache in one directory, which concurrent processes can share.

    Values (`get`, `put`) are pickled into a fixed number of slot files, selected by the hash of `version`
    and the key. A slot retains its newest value and at most `slot_bytes` of older ones, so no sweep is
    needed. A corrupt or unreadable slot is a cache miss, and a failed write is ignored.

    Artifacts (`load_artifact`) are files or directories that are slow to build and are used in place.
    """

    def __init__(self, directory: Path, version: str = "", *, slot_count: int = 64, slot_bytes: int = 0):
        self.directory = directory
        self._version, self._slot_count, self._slot_bytes = version, slot_count, slot_bytes

    def get(self, key: str) -> Any:
        """Return the newest value stored under `key`, or None."""
        return next(self.iter_values(key), None)

    def iter_values(self, key: str) -> Iterator[Any]:
        """Yield every retained value stored under `key`, newest first."""
        digest, slot = self._locate_slot(key)
        return (pickle.loads(data) for entry_digest, data in _read_slot(slot) if entry_digest == digest)

    def put(self, key: str, value: object) -> None:
        """Store `value` as the newest one under `key`, and evict the oldest entries of its slot."""
        digest, slot = self._locate_slot(key)
        older_entries = _read_slot(slot) if self._slot_bytes else []
        while sum(len(data) for _, data in older_entries) > self._slot_bytes:
            older_entries.pop()
        content = pickle.dumps([(digest, pickle.dumps(value)), *older_entries])
        with suppress(OSError):
            write_atomically(slot, _compute_checksum(content) + content)

    def load_artifact(
        self, name: str, load: Callable[[Path], T | None], build: Callable[[Path], object]
    ) -> T:
        """Return `load(path)` for the artifact `name`, building it first if `load` returns None.

        `build` creates the artifact at a temporary path, which is then renamed. One process builds at a
        time, and evicts all but the MAX_ARTIFACTS most recently used artifacts. Raises OSError if the
        directory is not writable.
        """
        path = self.directory / name
        artifact = load(path) if path.exists() else None
        if artifact is None:
            from filelock import FileLock

            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.directory.with_suffix(".lock")):
                artifact = load(path) if path.exists() else None  # Another process may have built it.
                if artifact is None:
                    self._build_artifact(path, build)
                    artifact = load(path)
        if artifact is None:
            raise OSError(f"The cache entry {path} cannot be loaded. Delete it and rerun the command.")
        with suppress(OSError):
            os.utime(path)
        return artifact

    def _build_artifact(self, path: Path, build: Callable[[Path], object]) -> None:
        newest_first = sorted(self.directory.iterdir(), key=lambda entry: -entry.stat().st_mtime)
        temporary_path = path.with_name(f"{path.name}.tmp")
        for obsolete_path in (*newest_first[MAX_ARTIFACTS:], temporary_path, path):
            shutil.rmtree(obsolete_path, ignore_errors=True)
            with suppress(OSError):
                obsolete_path.unlink()
        build(temporary_path)
        temporary_path.rename(path)

    def _locate_slot(self, key: str) -> tuple[bytes, str]:
        """Return the digest of `key` and the path of its slot file."""
        digest = blake2b(f"{self._version} {key}".encode(errors="surrogatepass"), digest_size=16).digest()
        return digest, f"{self.directory}/{int.from_bytes(digest) % self._slot_count:04}.slot"


def _read_slot(slot: str) -> list[tuple[bytes, bytes]]:
    """Return a slot's (key digest, pickled value) pairs, or an empty list if it is missing or corrupt."""
    try:
        with open(slot, "rb") as file:  # noqa: PTH123 (pathlib would double the time of a lookup)
            checksum, content = file.read(4), file.read()
    except OSError:
        return []
    return pickle.loads(content) if content and checksum == _compute_checksum(content) else []


def _compute_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def get_cache_directory(name: str) -> Path:
    """Return the path of the cache subdirectory `name`, which may not exist yet."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    return Path(base, "data-ocean", name)


def write_atomically(path: str | Path, content: bytes) -> None:
    """Write `content` to a temporary file and rename it to `path`, so readers never see a partial file."""
    temporary_path = Path(f"{path}.{os.urandom(6).hex()}")
    try:
        try:
            temporary_path.write_bytes(content)
        except FileNotFoundError:
            temporary_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            temporary_path.write_bytes(content)
        temporary_path.replace(path)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise


@cache
def hash_source_files(*patterns: str) -> str:
    """Return a digest of the Data Ocean source files that match `patterns`, for use as a cache version.

    Raises FileNotFoundError if a pattern matches no file, since the cache would never be invalidated.
    """
    root, digest = Path(__file__).parent.parent, blake2b(digest_size=12)
    for pattern in patterns:
        # Every command runs this at start-up, and pathlib would double its time.
        if not (matches := sorted(glob(pattern, root_dir=root, recursive=True))):  # noqa: PTH207
            raise FileNotFoundError(f"The source pattern {pattern} matches no file under {root}.")
        for match in matches:
            with open(f"{root}/{match}", "rb", buffering=0) as file:  # noqa: PTH123
                digest.update(file.read())
    return digest.hexdigest()
