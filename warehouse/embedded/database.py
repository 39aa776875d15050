"""The DuckDB file of a local warehouse: its lock, its connection and its stored catalog.

Only one process can have the file open. A process releases it when idle or when another process requests it.
"""

import atexit
import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

from data_ocean.catalog import QualifiedName, Table
from data_ocean.errors import WarehouseError
from warehouse.embedded.bucket import rename_without_replacing
from warehouse.embedded.compiler import DUCKDB_CONFIG, DUCKDB_SETTINGS, get_storage_type
from warehouse.embedded.compiler.pseudocolumns import PARTITION_TIME_COLUMN, find_partition_time_column
from warehouse.embedded.compiler.values import quote_duckdb_string
from warehouse.embedded.duck import duckdb
from warehouse.embedded.entries import (
    FORMAT_VERSION,
    CatalogEntry,
    CatalogKey,
    build_physical_name,
    intern_entry,
)
from warehouse.embedded.object_times import ObjectTimes

logger = logging.getLogger(__name__)

DATABASE_FILE_NAME = "warehouse.duckdb"
IDLE_TIMEOUT_SECONDS = 3.0
POLL_INTERVAL_SECONDS = 0.05
LOCK_WARNING_SECONDS = 1.5
_MAX_COPY_ATTEMPTS = 100
_INITIALIZE_SQL = f"""
    CREATE TABLE new_file.ocean_format AS SELECT {FORMAT_VERSION} AS version;
    CREATE TABLE new_file.ocean_catalog (
        space VARCHAR, project VARCHAR, dataset VARCHAR, name VARCHAR, entry VARCHAR
    );
    CHECKPOINT new_file;
    DETACH new_file
"""
_ROW_GROUP_SIZE = 32_768  # A quarter of DuckDB's default, so that small tables are scanned in parallel too.
# An ephemeral database needs no durability, and uses one thread because several run concurrently.
_EPHEMERAL_SETTINGS = "SET fsync_mode = 'NONE'; PRAGMA disable_checkpoint_on_shutdown; SET threads = 1"
_USE_SQL = "USE warehouse"
# Substrings of DuckDB's and the operating system's error messages.
_FILE_LOCKED_MARKERS = ("Could not set lock", "already open in", "being used by another process")
_DISK_FULL_MARKERS = ("No space left", "not enough space", "quota exceeded", "File too large")

GetConnection = Callable[[], duckdb.DuckDBPyConnection]
CatalogChanges = Mapping[CatalogKey, CatalogEntry | None]  # None removes the entry.


class StorageError(WarehouseError):
    """A failure of the local disk, memory or database file. No SQL exception handler catches it."""


class Database:
    """One DuckDB file, shared under a lock by all warehouses of this process that have the same home."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[CatalogKey, CatalogEntry] = {}
        self.modified_tables: set[QualifiedName] = set()  # Includes the targets of failed writes.
        self.successful_signatures: set[str] = set()  # Of constant CREATE TABLE AS statements: see Session.
        self.object_times = ObjectTimes(path)
        self.is_ephemeral = False
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._lock = threading.RLock()
        self._acquire_depth = 0  # Above 1 only if a script runs inside a step of another script.
        self._last_used_at = 0.0
        self._closed = threading.Event()
        self._idle_monitor: threading.Thread | None = None
        self.is_batching = False
        self._pending_entries: dict[CatalogKey, CatalogEntry] = {}
        self._pending_ddl: list[str] = []
        # A process that is waiting for the database file creates this file.
        self._release_request_path = path.with_name(f"{DATABASE_FILE_NAME}.wanted")

    @contextmanager
    def acquire(self) -> Iterator[GetConnection]:
        """Lock and open the file, with `entries` up to date, and yield a function that returns a connection.

        The connection is opened on first use, since most DDL needs only the catalog. It is closed on exit,
        which drops its temporary tables. After a storage error the file is closed too.
        """
        with self._lock:
            self._acquire_depth += 1
            has_failed = False
            try:
                shared_connection = self._connection or self._open()
                with ExitStack() as stack:
                    yield cache(lambda: stack.enter_context(shared_connection.cursor()).execute(_USE_SQL))
            except (duckdb.Error, OSError) as error:
                has_failed = True
                raise self.translate_error(error) from error
            except StorageError:
                has_failed = True
                raise
            finally:
                self._acquire_depth -= 1
                self._last_used_at = time.monotonic()
                if has_failed:
                    self.release()

    def release(self) -> None:
        """Close the file, unless a script is running, and discard any pending creates."""
        with self._lock:
            if self._connection and not self._acquire_depth:
                connection, self._connection = self._connection, None
                self._pending_entries, self._pending_ddl = {}, []
                self._closed.set()
                self.object_times.save()
                connection.close()

    def shut_down(self) -> None:
        """Release the file and join the idle monitor. A thread inside DuckDB at exit aborts the process."""
        self.release()
        if self._idle_monitor and self._closed.is_set():
            self._idle_monitor.join()

    def copy_to(self, target: Path) -> None:
        """Write a consistent snapshot of the file to `target`, retrying while other processes modify it."""
        wal_path = self.path.with_name(f"{DATABASE_FILE_NAME}.wal")
        with self._lock:
            for _ in range(_MAX_COPY_ATTEMPTS):
                if not self._connection and (wal_path.exists() or not self.path.exists()):
                    with self.acquire():  # Creates the file, or replays its write-ahead log.
                        pass
                self.release()
                modified_at = self.path.stat().st_mtime_ns
                shutil.copyfile(self.path, target)
                if not wal_path.exists() and self.path.stat().st_mtime_ns == modified_at:
                    return
        raise StorageError(
            f"{self.path} changed during each of {_MAX_COPY_ATTEMPTS} attempts to copy it. "
            "Retry when no other command is running."
        )

    def translate_error(self, error: Exception, table: QualifiedName | None = None) -> WarehouseError:
        """Convert a DuckDB or operating system error, raised while writing `table`, to a user-facing one."""
        message = str(error).partition("\n\n")[0]
        if any(marker in message for marker in _DISK_FULL_MARKERS):
            return StorageError(
                f"The disk that holds {self.path} is full. Free some space and rerun the command."
            )
        if isinstance(error, duckdb.TransactionException) and "conflict" in message.lower():
            suffix = f" against table {table.project}:{table.dataset}.{table.name}" if table else ""
            return WarehouseError(f"Transaction is aborted due to concurrent update{suffix}")
        if isinstance(error, duckdb.OutOfMemoryException):
            return StorageError(f"The embedded engine ran out of memory: {message}")
        return StorageError(f"Cannot use the local warehouse {self.path}: {message}")

    def build_catalog_statements(self, changes: CatalogChanges) -> Iterator[str]:
        """Yield the DuckDB statements that store `changes` in the catalog table."""
        changed = {key: entry for key, entry in changes.items() if entry is not self.entries.get(key)}
        if stored_keys := ", ".join(f"({_format_key(key)})" for key in changed if key in self.entries):
            yield f"DELETE FROM ocean_catalog WHERE (space, project, dataset, name) IN ({stored_keys})"
        if added := {key: entry for key, entry in changed.items() if entry}:
            yield _build_catalog_insert(added)

    @contextmanager
    def batch_creates(self) -> Iterator[None]:
        """Enable `defer_create` until exit. A crash loses only pending objects, and never a part of one."""
        self.is_batching = True
        try:
            yield
        finally:
            self.is_batching = False
            self.successful_signatures.clear()
            with self.acquire():
                self.flush_creates()

    def defer_create(self, statements: Sequence[str], changes: CatalogChanges) -> bool:
        """Add new objects to `entries` now, and queue their storage and DuckDB `statements` for a flush.

        Returns False, and does nothing, outside `batch_creates` or if `changes` affects an existing object.
        """
        added = {key: entry for key, entry in changes.items() if entry and key not in self.entries}
        if not (self.is_batching and added and added == changes):
            return False
        self._pending_ddl += statements
        self._pending_entries |= added
        self.entries |= added
        return True

    def flush_creates(self) -> None:
        """Store the objects that `defer_create` has queued, in one transaction."""
        if self._pending_entries and self._connection:
            statements = ["BEGIN", *self._pending_ddl, _build_catalog_insert(self._pending_entries), "COMMIT"]
            self._pending_entries, self._pending_ddl = {}, []
            self._connection.execute(";".join(statements))

    def _open(self) -> duckdb.DuckDBPyConnection:
        connection = duckdb.connect(config={**DUCKDB_CONFIG, "temp_directory": f"{self.path}.tmp"})
        try:
            if not self.path.exists():
                self._create_file(connection)
            self._attach_file(connection)
            self._release_request_path.unlink(missing_ok=True)
            connection.execute(DUCKDB_SETTINGS)
            if self.is_ephemeral:
                connection.execute(_EPHEMERAL_SETTINGS)
            self.entries = self._read_catalog(connection)
            self._add_missing_pseudocolumns(connection)
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        self._closed = threading.Event()
        self._idle_monitor = threading.Thread(
            target=self._release_when_idle, args=[self._closed], daemon=True
        )
        self._idle_monitor.start()
        return connection

    def _create_file(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Initialize the file under a temporary name, so that a crash never leaves a partial database."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = self.path.with_name(f"new-{os.urandom(6).hex()}.duckdb")
        try:
            connection.execute(
                f"ATTACH {quote_duckdb_string(str(temporary_path))} AS new_file; {_INITIALIZE_SQL}"
            )
            rename_without_replacing(temporary_path, self.path)
        except FileExistsError:
            pass  # A concurrent process created it first.
        finally:
            temporary_path.unlink(missing_ok=True)

    def _attach_file(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Attach the file. While another process has it locked, request its release and poll."""
        started_at, has_warned = time.monotonic(), False
        path_literal = quote_duckdb_string(str(self.path))
        while True:
            try:
                connection.execute(f"ATTACH {path_literal} AS warehouse (ROW_GROUP_SIZE {_ROW_GROUP_SIZE})")
                break
            except duckdb.IOException as error:
                if not any(marker in str(error) for marker in _FILE_LOCKED_MARKERS):
                    raise
            with suppress(OSError):
                self._release_request_path.touch()
            if not has_warned and time.monotonic() - started_at > LOCK_WARNING_SECONDS:
                print(f"Waiting for another process to finish with {self.path}", file=sys.stderr)
                has_warned = True
            time.sleep(POLL_INTERVAL_SECONDS)
        connection.execute(_USE_SQL)
        logger.debug("Opened %s after %.3f s", self.path, time.monotonic() - started_at)

    def _read_catalog(self, connection: duckdb.DuckDBPyConnection) -> dict[CatalogKey, CatalogEntry]:
        [(version,)] = connection.execute("SELECT version FROM ocean_format").fetchall()
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{self.path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade Data Ocean, or set OCEAN_HOME to another directory."
            )
        rows = connection.execute("SELECT space, project, dataset, name, entry FROM ocean_catalog").fetchall()
        return {(namespace, QualifiedName(*name)): intern_entry(text) for namespace, *name, text in rows}

    def _add_missing_pseudocolumns(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Upgrade the tables of release 0.1.0, which did not store _PARTITIONTIME. Their rows get NULL."""
        for entry in self.entries.values():
            table = entry.definition if PARTITION_TIME_COLUMN in entry.text else None
            if isinstance(table, Table) and (column := find_partition_time_column(table)):
                connection.execute(
                    f"ALTER TABLE {build_physical_name(table.name)} "
                    f"ADD COLUMN IF NOT EXISTS {column.name} {get_storage_type(column.type)}"
                )

    def _release_when_idle(self, closed: threading.Event) -> None:
        while not closed.wait(POLL_INTERVAL_SECONDS):
            with self._lock:
                is_requested = self._release_request_path.exists()
                idle_timeout = POLL_INTERVAL_SECONDS if is_requested else IDLE_TIMEOUT_SECONDS
                is_idle = time.monotonic() - self._last_used_at > idle_timeout and not self._pending_entries
                if is_idle and not closed.is_set():
                    self.release()


def _format_key(key: CatalogKey) -> str:
    namespace, name = key
    return ", ".join(map(quote_duckdb_string, (namespace, *name)))


def _build_catalog_insert(entries: Mapping[CatalogKey, CatalogEntry]) -> str:
    rows = (f"({_format_key(key)}, {quote_duckdb_string(entry.text)})" for key, entry in entries.items())
    return f"INSERT INTO ocean_catalog VALUES {', '.join(rows)}"


_databases: WeakValueDictionary[Path, Database] = WeakValueDictionary()
_databases_lock = threading.Lock()


def get_database(home: Path) -> Database:
    """Return this process's Database for the directory `home`. The file is opened on first use."""
    path = home.resolve() / DATABASE_FILE_NAME
    with _databases_lock:
        return _databases.setdefault(path, Database(path))


@atexit.register
def _shut_down_databases() -> None:
    for database in list(_databases.values()):
        database.shut_down()
