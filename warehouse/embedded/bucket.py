"""A bucket stored as a local directory. Files that users copy into it are objects too."""

# Writes use string paths, because pathlib would take most of the time of a small write.
# ruff: noqa: PTH104, PTH108, PTH110, PTH123

import filecmp
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from data_ocean.errors import ObjectExistsError, UnsupportedError, WarehouseError
from warehouse.interface import Bucket, StoredObject

_STALE_UPLOAD_SECONDS = 24 * 3600


def rename_without_replacing(source: str | Path, target: str | Path) -> None:
    """Rename a file, raising FileExistsError rather than replacing another."""
    try:
        os.link(source, target)
    except (FileExistsError, FileNotFoundError):
        raise
    except OSError:  # A file system without hard links.
        if os.path.exists(target):
            raise FileExistsError(target) from None
        os.rename(source, target)
    else:
        os.unlink(source)


def _compute_generation(file_stat: os.stat_result) -> int:
    """Return a number that changes whenever a file is replaced or modified."""
    return abs(hash((file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns)))


class DirectoryBucket(Bucket):
    """The bucket `name` of the local warehouse in the directory `home`."""

    def __init__(self, home: Path, name: str) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name):
            raise WarehouseError(f"Invalid bucket name {name!r}: use lower-case letters, digits, - _ and .")
        self.name = name
        self.directory = home / "buckets" / name
        self._upload_directory = home / "incoming"  # Outside the bucket, to hide partial uploads.
        self._has_removed_stale_uploads = False

    def get_path(self, name: str) -> Path:
        """Return the file of the object `name`. Raises WarehouseError if `name` is invalid."""
        return Path(self._build_path_string(name))

    def _build_path_string(self, name: str) -> str:
        if "\0" in name or (os.sep != "/" and os.sep in name) or {"", ".", ".."} & set(name.split("/")):
            raise WarehouseError(f"Invalid object name {self.get_uri(name)!r}: no part may be empty, . or ..")
        return f"{self.directory}/{name}"

    def exists(self) -> bool:
        return self.directory.is_dir()

    def create(self) -> None:
        with self._translate_os_errors("create", ""):
            self.directory.mkdir(parents=True, exist_ok=True)

    def list(self, prefix: str) -> Sequence[StoredObject]:
        prefix = prefix.rstrip("/")
        path = self.get_path(prefix) if prefix else self.directory
        self._require_bucket()
        objects = []
        with self._translate_os_errors("list", prefix):
            for file in os.scandir(path) if path.is_dir() else ():
                try:
                    file_stat = file.stat()
                except FileNotFoundError:  # Moved by a concurrent process.
                    continue
                if file.is_file():
                    name = f"{prefix}/{file.name}" if prefix else file.name
                    updated = datetime.fromtimestamp(file_stat.st_mtime, UTC)
                    objects.append(
                        StoredObject(name, file_stat.st_size, updated, _compute_generation(file_stat))
                    )
        return sorted(objects)

    def match_files(self, pattern: str) -> Sequence[Path]:
        """Return the files that match `pattern`. As in a load's URI, its single `*` also matches slashes."""
        if "*" not in pattern:
            path = self.get_path(pattern)
            return [path] if path.is_file() else []
        prefix, _, suffix = pattern.partition("*")
        if "*" in suffix:
            raise WarehouseError(f"Only one wildcard is allowed in a URI: {self.get_uri(pattern)}")
        files = (path for path in self.get_path(prefix + "*").parent.rglob("*") if path.is_file())
        names = sorted(path.relative_to(self.directory).as_posix() for path in files)
        return [
            self.directory / name
            for name in names
            if name.startswith(prefix) and name[len(prefix) :].endswith(suffix)
        ]

    def list_prefixes(self, prefix: str) -> Sequence[str]:
        path = self.get_path(prefix) if (prefix := prefix.rstrip("/")) else self.directory
        self._require_bucket()
        with self._translate_os_errors("list", prefix):
            entries = os.scandir(path) if path.is_dir() else ()
            return sorted(f"{prefix}/{entry.name}".lstrip("/") for entry in entries if entry.is_dir())

    def put(self, name: str, content: bytes | Path, *, replace: bool = False) -> None:
        target = self._build_path_string(name)
        with self._translate_os_errors("write", name):
            temporary_path = self._allocate_temporary_path()
            try:
                if isinstance(content, bytes):
                    with open(temporary_path, "wb") as file:
                        file.write(content)
                else:
                    shutil.copyfile(content, temporary_path)
                os.utime(temporary_path, ns=(time.time_ns(),) * 2)  # The kernel's mtime is too coarse.
                self._publish(temporary_path, target, os.replace if replace else rename_without_replacing)
            except BaseException:
                Path(temporary_path).unlink(missing_ok=True)
                raise

    def download(self, stored_object: StoredObject, target: Path) -> None:
        with self._translate_os_errors("read", stored_object.name):
            if self._is_current(stored_object):
                shutil.copyfile(self.get_path(stored_object.name), target)
            if not self._is_current(stored_object):
                raise WarehouseError(
                    f"{self.get_uri(stored_object.name)} was changed or removed. Run this again."
                )

    def move(self, stored_object: StoredObject, new_name: str) -> bool:
        source, target = self.get_path(stored_object.name), self.get_path(new_name)
        with self._translate_os_errors("move", stored_object.name):
            if not self._is_current(stored_object):
                return False
            self._create_directory(target.parent)
            if target.exists():
                raise ObjectExistsError(f"{self.get_uri(new_name)} exists already.")
            try:
                source.rename(target)  # With link and unlink, a concurrent overwrite could be deleted.
            except FileNotFoundError:
                return False
            if _compute_generation(target.stat()) == stored_object.generation:
                return True
            with suppress(FileExistsError):  # A newer generation was moved, so move it back.
                rename_without_replacing(target, source)
        return False

    def _publish(self, temporary_path: str, target: str, rename: Callable[[str, str], None]) -> None:
        try:
            try:
                rename(temporary_path, target)
            except FileNotFoundError:
                self._create_directory(Path(target).parent)
                rename(temporary_path, target)
        except FileExistsError:
            if not filecmp.cmp(temporary_path, target, shallow=False):
                name = Path(target).relative_to(self.directory).as_posix()
                raise ObjectExistsError(f"{self.get_uri(name)} exists already, with other content.") from None
            os.unlink(temporary_path)

    def _allocate_temporary_path(self) -> str:
        """Return an unused path outside the bucket. The first call deletes uploads of killed processes."""
        if not self._has_removed_stale_uploads:
            self._require_bucket()
            self._upload_directory.mkdir(exist_ok=True)
            for upload in self._upload_directory.iterdir():
                with suppress(OSError):
                    if upload.stat().st_mtime < time.time() - _STALE_UPLOAD_SECONDS:
                        upload.unlink()
            self._has_removed_stale_uploads = True
        return f"{self._upload_directory}/{os.urandom(12).hex()}"

    def _is_current(self, stored_object: StoredObject) -> bool:
        try:
            return _compute_generation(self.get_path(stored_object.name).stat()) == stored_object.generation
        except FileNotFoundError:
            return False

    def _require_bucket(self) -> None:
        if not self.exists():
            raise WarehouseError(f"Not found: bucket {self.get_uri('')}. Run `deploy apply` to create it.")

    def _create_directory(self, prefix: Path) -> None:
        if not prefix.is_dir():
            self._require_bucket()
            prefix.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def _translate_os_errors(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            reason = error.strerror or error
            raise WarehouseError(
                f"Cannot {verb} {self.get_uri(name)} in {self.directory}: {reason}."
            ) from error


def read_library(home: Path, uri: str) -> str:
    """Return the source of the JavaScript library at the gs:// `uri` in the local warehouse at `home`.

    A missing file raises UnsupportedError: the library can exist in Cloud Storage, which is never contacted.
    """
    match = re.fullmatch("gs://([^/]+)/(.+)", uri)
    if not match:
        raise WarehouseError(f"A library URI must be gs://bucket/name, not {uri}")
    path = DirectoryBucket(home, match[1]).get_path(match[2])
    if not path.is_file():
        raise UnsupportedError.for_feature(f"the library {uri} without a local copy. Copy it to {path}")
    return path.read_text("utf-8", errors="replace")
