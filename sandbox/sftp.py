"""A read-only SFTP server on loopback, built on paramiko."""

import hashlib
import logging
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import paramiko
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from paramiko import common, sftp

from sandbox.file_server import PASSWORD, USER, FakeFileServer

logging.getLogger("paramiko").addHandler(logging.NullHandler())


def generate_host_key(seed: str) -> paramiko.PKey:
    """Derive a key from `seed`. It is not secret, and protects only sample files."""
    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(seed.encode()).digest())
    text = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    return paramiko.Ed25519Key.from_private_key(StringIO(text.decode()))


class _PasswordAuthenticator(paramiko.ServerInterface):
    def __init__(self, fake_server: FakeFileServer) -> None:
        self._fake_server = fake_server

    def get_allowed_auths(self, username: str) -> str:
        return "password"

    def check_auth_password(self, username: str, password: str) -> int:
        self._fake_server.login_count += 1
        return common.AUTH_SUCCESSFUL if (username, password) == (USER, PASSWORD) else common.AUTH_FAILED

    def check_channel_request(self, kind: str, chanid: int) -> int:
        return common.OPEN_SUCCEEDED


class _FileHandle(paramiko.SFTPHandle):
    def __init__(self, content: bytes) -> None:
        super().__init__()
        self._content = content

    def read(self, offset: int, length: int) -> bytes:
        return self._content[offset : offset + length]


class _FileSystem(paramiko.SFTPServerInterface):
    def __init__(
        self, login: _PasswordAuthenticator, fake_server: FakeFileServer, stop_event: threading.Event
    ) -> None:
        self._fake_server, self._stop_event = fake_server, stop_event

    def _get_local_path(self, path: str) -> Path:
        return self._fake_server.directory / self.canonicalize(path).lstrip("/")

    def list_folder(self, path: str) -> list[paramiko.SFTPAttributes] | int:
        if not self._get_local_path(path).is_dir():
            return sftp.SFTP_NO_SUCH_FILE
        return [
            paramiko.SFTPAttributes.from_stat(entry.lstat(), entry.name)
            for entry in self._get_local_path(path).iterdir()
        ]

    def stat(self, path: str) -> paramiko.SFTPAttributes | int:
        if not self._get_local_path(path).exists():
            return sftp.SFTP_NO_SUCH_FILE
        return paramiko.SFTPAttributes.from_stat(self._get_local_path(path).stat())

    def open(self, path: str, flags: int, attr: Any) -> paramiko.SFTPHandle | int:
        local_path = self._get_local_path(path)
        if local_path.name in self._fake_server.stalled_names:
            self._stop_event.wait()
        return (
            _FileHandle(self._fake_server.read_for_download(local_path))
            if local_path.is_file()
            else sftp.SFTP_NO_SUCH_FILE
        )


@contextmanager
def serve_sftp(directory: Path, *, port: int = 0, wrong_key: bool = False) -> Iterator[FakeFileServer]:
    """Serve `directory`. With `wrong_key`, the host key differs from the one in the known_hosts setting."""
    fake_server, stop_event = FakeFileServer(directory), threading.Event()
    known_key = generate_host_key("sandbox")
    transports: list[paramiko.Transport] = []

    class Connection(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transports.append(transport := paramiko.Transport(self.request))
            transport.add_server_key(generate_host_key("another machine") if wrong_key else known_key)
            transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _FileSystem, fake_server, stop_event)
            with suppress(paramiko.SSHException, EOFError, OSError):
                transport.start_server(server=_PasswordAuthenticator(fake_server))
                transport.join()

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    with Server(("127.0.0.1", port), Connection) as server, TemporaryDirectory() as temporary_directory:
        port, known_hosts = server.server_address[1], Path(temporary_directory, "known_hosts")
        known_hosts.write_text(f"[127.0.0.1]:{port} {known_key.get_name()} {known_key.get_base64()}\n")
        url = f"sftp://{USER}@127.0.0.1:{port}/"
        fake_server.settings = {"url": url, "password": PASSWORD, "known_hosts": str(known_hosts)}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield fake_server
        finally:
            stop_event.set()
            server.shutdown()
            for transport in transports:
                transport.close()
