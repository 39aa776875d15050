"""Copies PostgreSQL tables from one consistent snapshot."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from data_ocean.config.feeds import Feed
from data_ocean.errors import Diagnostic
from loaders import limits
from loaders.errors import SourceError, UnreachableError
from loaders.extract import Extract, Target
from loaders.landing import Source
from loaders.readers.table import read_file
from loaders.settings import Settings
from loaders.sources.schemas import validate_options, validate_settings
from loaders.temporary_file import create_temporary_file

if TYPE_CHECKING:
    from psycopg import Connection
    from psycopg.sql import Identifier

_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")
# Makes the text and the order of the rows independent of the server's defaults.
_SESSION_SETTINGS = """
SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET extra_float_digits = 1;
SET synchronize_seqscans = off; SET max_parallel_workers_per_gather = 0;
"""


@contextmanager
def open_snapshot(settings: Settings, feeds: Sequence[Feed]) -> Iterator[Source]:
    """Yield a source that reads the tables of `feeds` in one read-only, repeatable-read transaction."""
    try:
        import psycopg
    except ImportError:
        hint = "Run: pip install 'psycopg[binary]'"
        raise SourceError(Diagnostic("this loader requires psycopg.", hint=hint)) from None
    try:
        connection = psycopg.connect(**build_connection_options(settings), autocommit=True)
    except psycopg.Error as error:
        raise _build_connection_error(settings, error) from None
    with connection:
        lock_timeout_seconds = settings.get("timeout_seconds", 60.0)
        connection.execute(f"{_SESSION_SETTINGS} SET lock_timeout = '{lock_timeout_seconds:f}s'")
        connection.isolation_level, connection.read_only = psycopg.IsolationLevel.REPEATABLE_READ, True
        with connection.transaction():
            # TRUNCATE is visible even to an older snapshot, so lock it out. COPY reports any error later.
            for feed in feeds:
                with suppress(psycopg.Error), connection.transaction():
                    statement = psycopg.sql.SQL("LOCK {} IN ACCESS SHARE MODE")
                    connection.execute(statement.format(_build_table_identifier(feed)))
            yield partial(_iter_extracts, connection, datetime.now(UTC))


def build_connection_options(settings: Settings) -> dict[str, Any]:
    """Return libpq's connection parameters. A remote host defaults to `sslmode=verify-full`."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    validate_settings(settings, "postgres")
    try:
        options: dict[str, Any] = conninfo_to_dict(settings.require("url"))
    except ProgrammingError:  # Its message can contain a password.
        raise settings.build_error("url", "must look like postgresql://user@host:5432/database.") from None
    if "password" in options and not settings.is_overridden("url"):
        hint = f"Set {settings.get_variable_name('password')}."
        raise settings.build_error("url", "must not contain a password.", hint)
    if password := settings.get_optional_secret("password") or options.get("password"):
        options["password"] = settings.register_secret(password)
    if ca_file := settings.get_path("ca_file"):
        options["sslrootcert"] = str(ca_file)
    hosts = (options.get(name) or os.environ.get(f"PG{name.upper()}", "") for name in ("host", "hostaddr"))
    is_local = all(host in _LOCAL_HOSTS or host.startswith("/") for host in hosts)
    return {
        "sslmode": "prefer" if is_local else "verify-full",
        "connect_timeout": 10,
        "keepalives_idle": 60,
        "application_name": "data-ocean",
        **options,
        "client_encoding": "UTF8",
    }


def _build_connection_error(settings: Settings, error: Exception) -> UnreachableError:
    reason = _summarize_error(error)
    if "certificate" in reason:  # libpq has no error codes for connection failures.
        hint = (
            f"Set {settings.get_variable_name('ca_file')} to the root certificate of the server's CA (PEM), "
            "or add ?sslrootcert=system to url for a public CA. The host in url must match the certificate."
        )
    else:
        hint = f"Check {settings.get_variable_name('url')} and {settings.get_variable_name('password')}."
    return UnreachableError(Diagnostic(f"cannot connect to PostgreSQL: {reason}.", hint=hint))


def _iter_extracts(
    connection: "Connection[Any]", snapshot_time: datetime, target: Target
) -> Iterator[Extract]:
    from psycopg import Error, sql

    table = _build_table_identifier(target.feed)
    table_name = target.feed.options.require("table", str)
    statement = sql.SQL("COPY (SELECT * FROM {}) TO STDOUT (FORMAT csv, HEADER)").format(table)
    with target.attempt(table_name), create_temporary_file() as path:
        try:
            # The savepoint keeps the snapshot usable for the other tables if this one fails.
            with (
                connection.transaction(),
                connection.cursor().copy(statement) as rows,
                path.open("wb") as file,
            ):
                size = 0
                for row in rows:
                    if (size := size + file.write(row)) > limits.MAX_FILE_BYTES:
                        limits.check_size(size, limits.MAX_FILE_BYTES, "the table")
        except Error as error:
            hint = f"Check the table, and options.table in {target.feed.file}."
            raise SourceError(
                Diagnostic(f"{_summarize_error(error)}. No row was landed.", hint=hint)
            ) from None
        yield Extract(
            table_name,
            path,
            partial(read_file, target, path, is_verbatim=True),
            extracted_at=snapshot_time,
            suffix=".csv",
        )


def _build_table_identifier(feed: Feed) -> "Identifier":
    from psycopg.sql import Identifier

    return Identifier(*validate_options(feed, "postgres").require("table", str).split(".", 1))


def _summarize_error(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
