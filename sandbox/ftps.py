"""A read-only FTPS server on loopback, built on pyftpdlib.

It requires TLS on both channels, and that each data channel resumes the control channel's TLS session.
"""

import errno
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from OpenSSL import SSL
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import TLS_DTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from sandbox.certificates import generate_tls_identity
from sandbox.file_server import PASSWORD, USER, FakeFileServer

logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())


def _create_tls_context() -> tuple[SSL.Context, bytes]:
    """Return a server's TLS context, and the self-signed certificate that a client must trust."""
    identity = generate_tls_identity()
    context = SSL.Context(SSL.TLS_SERVER_METHOD)
    context.use_certificate(identity.certificate)
    context.use_privatekey(identity.private_key)
    # Up to TLS 1.2 a resumed session keeps its master key, which is how the server recognizes it.
    context.set_max_proto_version(SSL.TLS1_2_VERSION)
    return context, identity.certificate_pem


def _create_handler_class(fake_server: FakeFileServer, context: SSL.Context, mlsd: bool) -> type:
    class FileSystem(AbstractedFS):  # type: ignore[misc]
        def chdir(self, path: str) -> None:
            """The inherited method changes the working directory of the entire process."""
            if not Path(path).is_dir():
                raise FileNotFoundError(errno.ENOENT, path)
            self._cwd = self.fs2ftp(path)

        def open(self, filename: str, mode: str) -> BytesIO:
            content = BytesIO(fake_server.read_for_download(Path(filename)))
            content.name = filename
            return content

    class DataChannel(TLS_DTPHandler):  # type: ignore[misc]
        def handle_ssl_established(self) -> None:
            if self.socket.master_key() != self.cmd_channel.socket.master_key():
                self._resp = ("522 TLS session reuse is required.", logging.debug)
                self.close()

    class ControlChannel(TLS_FTPHandler):  # type: ignore[misc]
        authorizer, abstracted_fs, dtp_handler = DummyAuthorizer(), FileSystem, DataChannel
        ssl_context, auth_failed_timeout, use_sendfile = context, 0.001, False
        tls_control_required = tls_data_required = True

        def ftp_PASS(self, line: str) -> None:
            fake_server.login_count += 1
            super().ftp_PASS(line)

        def ftp_RETR(self, file: str) -> Any:
            return None if Path(file).name in fake_server.stalled_names else super().ftp_RETR(file)

        def ftp_MLSD(self, path: str) -> Any:
            return super().ftp_MLSD(path) if mlsd else self.respond("500 Unknown command.")

    ControlChannel.authorizer.add_user(USER, PASSWORD, str(fake_server.directory), perm="elr")
    return ControlChannel


@contextmanager
def serve_ftps(
    directory: Path, *, port: int = 0, wrong_key: bool = False, mlsd: bool = True
) -> Iterator[FakeFileServer]:
    """Serve `directory`. With `wrong_key`, the certificate differs from the one in the ca_file setting."""
    fake_server, stop_event, loop = FakeFileServer(directory), threading.Event(), IOLoop()
    context, certificate = _create_tls_context()
    listener = socket.create_server(("127.0.0.1", port))
    url = f"ftps://{USER}@127.0.0.1:{listener.getsockname()[1]}/"
    server = FTPServer(
        listener,
        _create_handler_class(fake_server, _create_tls_context()[0] if wrong_key else context, mlsd),
        loop,
    )

    def run_loop() -> None:
        while not stop_event.is_set():
            loop.loop(timeout=0.02, blocking=False)
        server.close_all()

    with TemporaryDirectory() as temporary_directory:
        (ca_file := Path(temporary_directory, "authority.pem")).write_bytes(certificate)
        fake_server.settings = {"url": url, "password": PASSWORD, "ca_file": str(ca_file)}
        (thread := threading.Thread(target=run_loop, daemon=True)).start()
        try:
            yield fake_server
        finally:
            stop_event.set()
            thread.join()
