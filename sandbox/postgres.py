"""A real PostgreSQL server on loopback, in a temporary directory."""

import secrets
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sandbox.certificates import generate_tls_identity
from sandbox.processes import (
    build_process_options,
    create_server_directory,
    find_free_port,
    run_server,
    write_private_file,
)

if TYPE_CHECKING:
    from psycopg import Connection

INSTALL_HINT = "Install PostgreSQL (apt-get install postgresql, or brew install postgresql) and psycopg."
_USER = "vendohm"


@dataclass(frozen=True)
class Postgres:
    url: str
    password: str
    ca_file: Path  # The server's self-signed certificate.

    def connect(self) -> "Connection[Any]":
        import psycopg

        return psycopg.connect(self.url, password=self.password, autocommit=True)

    def is_ready(self) -> bool:
        from psycopg import OperationalError

        try:
            self.connect().close()
        except OperationalError:
            return False
        return True

    def get_variables(self) -> dict[str, str]:
        return {"OCEAN_POSTGRES_URL": self.url, "OCEAN_POSTGRES_PASSWORD": self.password}


def find_postgres() -> Path | None:
    """Return the directory of the server's programs, which is not on Debian's PATH, or None."""
    initdb = shutil.which("initdb")
    programs = (
        [Path(initdb).resolve()] if initdb else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    )
    return programs[-1].parent if programs and find_spec("psycopg") else None


@contextmanager
def serve_postgres() -> Iterator[Postgres]:
    """Run an empty database with password authentication and TLS."""
    if not (bin_directory := find_postgres()):
        raise FileNotFoundError(INSTALL_HINT)
    with create_server_directory() as directory:
        password, identity, port = secrets.token_hex(12), generate_tls_identity(), find_free_port()
        write_private_file(directory / "password", password)
        initdb_options = (
            "--no-sync",
            "--no-locale",
            "-E",
            "UTF8",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
        )
        subprocess.run(
            [bin_directory / "initdb", "-D", "data", "-U", _USER, *initdb_options],
            check=True,
            stdout=subprocess.DEVNULL,
            **build_process_options(directory),
        )
        write_private_file(directory / "data/server.key", identity.private_key_pem)
        ca_file = write_private_file(directory / "data/server.crt", identity.certificate_pem)
        database = Postgres(f"postgresql://{_USER}@127.0.0.1:{port}/postgres", password, ca_file)
        server_options = "-D", "data", "-F", "-l", "-h", "127.0.0.1", "-p", str(port), "-k", ""
        command = str(bin_directory / "postgres"), *server_options
        with run_server(command, directory, database.is_ready, stop_signal=signal.SIGINT):
            yield database
