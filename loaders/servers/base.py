"""What the SFTP and FTPS clients share: reconnection, error reporting and verified downloads."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError, UnreachableError
from loaders.settings import Settings

MAX_CONSECUTIVE_TIMEOUTS = 3  # After these, the server counts as unreachable.

_logger = logging.getLogger(__name__)


class AccessError(SourceError):
    """A path does not exist or may not be read. The connection is still usable."""


class ServerAddress(NamedTuple):
    host: str
    port: int
    user: str
    root: PurePosixPath  # The URL's directory. An empty path is the account's home.


class RemoteFile(NamedTuple):
    name: str  # Relative to the root; in a Listing, to the listed directory.
    size: int
    modified: datetime


class RemoteDirectory(NamedTuple):
    name: str
    unique_id: str = ""  # Equal for two names of one directory, if the server provides it.


class Listing(NamedTuple):
    real_path: PurePosixPath  # With symbolic links resolved.
    entries: Sequence[RemoteFile | RemoteDirectory]


class FileServer(ABC):
    """One connection, opened on first use and reopened after a failed transfer."""

    connection_errors: tuple[type[BaseException], ...]
    access_errors: tuple[type[BaseException], ...]  # The subset that concerns only one path.

    def __init__(self, address: ServerAddress, settings: Settings) -> None:
        self.address, self.settings = address, settings
        self.timeout_seconds = settings.get("timeout_seconds", 30.0)
        self._is_connected, self._timeout_count = False, 0
        self._listings: dict[PurePosixPath, Listing | AccessError] = {}

    def __str__(self) -> str:
        return f"{self.address.host}:{self.address.port}"

    def list_directory(self, directory: PurePosixPath) -> Listing:
        """Return the entries of a directory under the root, or raise AccessError. The result is cached."""
        if directory not in self._listings:
            path = self.address.root / directory
            try:
                with self._translate_errors(f"list the directory {path}"):
                    self._listings[directory] = self._read_directory(path)
            except AccessError as error:
                self._listings[directory] = error
        if isinstance(listing := self._listings[directory], AccessError):
            raise listing
        return listing

    def download(self, file: RemoteFile, destination: BinaryIO) -> bool:
        """Write `file` to `destination`. Return False if its size or time has changed since the listing.

        Raises SourceError if the transfer fails or is shorter than the file.
        """
        path, received_size = self.address.root / file.name, 0

        def write_chunk(chunk: bytes) -> None:
            nonlocal received_size
            # One byte past the listed size is enough to detect a growing file.
            received_size += destination.write(chunk[: file.size + 1 - received_size])

        with self._translate_errors("send the file"):
            self._read_file(path, file.size, write_chunk)
            if self._read_metadata(path) != (file.size, file.modified):
                return False
        if received_size != file.size:
            message = f"{self} sent {received_size:,} of its {file.size:,} bytes."
            raise SourceError(Diagnostic(message, hint="Rerun this command."))
        return True

    def close(self) -> None:
        self._is_connected = False
        self._disconnect()

    def build_login_error(self, error: Exception, key: str) -> UnreachableError:
        """Return the error for a rejected login, with a hint to check the setting `key`."""
        message = f"{self} rejected the login of {self.address.user} ({str(error).rstrip('.')})."
        return UnreachableError(Diagnostic(message, hint=f"Check {self.settings.get_variable_name(key)}."))

    @contextmanager
    def _translate_errors(self, action: str) -> Iterator[None]:
        """Connect if necessary, and convert a library error in the block to a SourceError naming `action`."""
        started_at = time.monotonic()
        try:
            if not self._is_connected:
                _logger.debug("connecting to %s as %s", self, self.address.user)
                self._connect()
                self._is_connected = True
            yield
            self._timeout_count = 0
        except self.connection_errors as error:
            was_connected, reason = self._is_connected, str(error).rstrip(".") or "the connection was closed"
            action = action if was_connected else "connect"
            if was_connected and isinstance(error, self.access_errors):
                raise AccessError(f"{self} refused to {action}: {reason}.") from None
            self.close()
            # paramiko reports a handshake timeout as a protocol error.
            has_waited = not was_connected and time.monotonic() - started_at >= self.timeout_seconds
            if isinstance(error, TimeoutError) or has_waited:
                self._timeout_count += 1
                diagnostic = Diagnostic(
                    f"{self} timed out after {self.timeout_seconds:g} s on the request to {action}.",
                    hint=f"Rerun later, or increase {self.settings.get_variable_name('timeout_seconds')}.",
                )
            else:
                diagnostic = Diagnostic(f"{self} failed to {action}: {reason}.")
            is_recoverable = was_connected and self._timeout_count < MAX_CONSECUTIVE_TIMEOUTS
            raise (SourceError if is_recoverable else UnreachableError)(diagnostic) from None

    @abstractmethod
    def _connect(self) -> None:
        """Verify the server's identity, and then log in."""

    @abstractmethod
    def _read_directory(self, path: PurePosixPath) -> Listing:
        """Return the files and directories in `path`. Links are followed, and broken ones omitted."""

    @abstractmethod
    def _read_file(self, path: PurePosixPath, size: int, write_chunk: Callable[[bytes], None]) -> None: ...

    @abstractmethod
    def _read_metadata(self, path: PurePosixPath) -> tuple[int, datetime]:
        """Return the file's size and modification time."""

    @abstractmethod
    def _disconnect(self) -> None: ...
