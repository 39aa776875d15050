"""An SFTP client that sends credentials only to a server whose host key is in known_hosts."""

import logging
import socket
import stat
from collections.abc import Callable
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path, PurePosixPath
from typing import Any

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from data_ocean.errors import Diagnostic
from loaders.errors import UnreachableError
from loaders.servers.base import FileServer, Listing, RemoteDirectory, RemoteFile
from loaders.servers.known_hosts import format_host_name, read_known_host
from loaders.settings import Settings

# Without a handler, Python prints the traceback that paramiko logs for each error that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_PIPELINED_READ_BYTES = 2 << 20  # Requested at once, so that a large file is not one round trip per 32 KB.
_KEY_CLASSES: dict[type, type[paramiko.PKey]] = {
    rsa.RSAPrivateKey: paramiko.RSAKey,
    ec.EllipticCurvePrivateKey: paramiko.ECDSAKey,
    ed25519.Ed25519PrivateKey: paramiko.Ed25519Key,
}


class _KnownHostsPolicy(paramiko.MissingHostKeyPolicy):
    """Verifies every host key: the SSHClient is given none, so it calls this policy before it logs in."""

    def __init__(self, server: FileServer) -> None:
        self._server, self._host_name = server, format_host_name(server.address.host, server.address.port)
        self._path = server.settings.get_path("known_hosts") or Path.home() / ".ssh/known_hosts"
        self._known_host = read_known_host(self._path, self._host_name)

    def create_transport(self, *arguments: Any, **options: Any) -> paramiko.Transport:
        """Return a transport that prefers the host key algorithms for which a key is known."""
        transport = paramiko.Transport(*arguments, **options)
        keys = self._known_host.key_types
        known_types = {keys[key] for key in keys.keys() - self._known_host.revoked_keys}
        security = transport.get_security_options()
        security.key_types = sorted(
            security.key_types,
            key=lambda algorithm: (
                ("ssh-rsa" if algorithm.startswith("rsa-") else algorithm) not in known_types
            ),
        )
        return transport

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        known_host, subject = self._known_host, f"the host key of {self._server}"
        if key.asbytes() in known_host.revoked_keys:
            message = f"{subject}, {key.fingerprint}, is marked @revoked in {self._path}."
            hint = "Ask the server's owner to replace it."
        elif key.asbytes() in known_host.key_types:
            return
        elif known_host.key_types:
            message = f"{subject} is {key.fingerprint}, not the one in {self._path}."
            hint = "This may be another machine: replace that line only if the owner confirms the new key."
        else:
            message = f"{subject} is not in {self._path}."
            if known_host.has_certificate_authority:
                message += " Its @cert-authority line is not used, as host certificates are unsupported."
            hint = (
                f"If the server's owner confirms {key.fingerprint}, add this line there, or to a file that "
                f"{self._server.settings.get_variable_name('known_hosts')} names: "
                f"{self._host_name} {key.get_name()} {key.get_base64()}"
            )
        raise UnreachableError(Diagnostic(message, hint=hint))


class _LenientSftpClient(paramiko.SFTPClient):
    """Decodes names leniently. paramiko fails an entire listing for one name that is not UTF-8."""

    def _request(self, *arguments: Any) -> tuple[int, paramiko.Message]:
        packet_type, message = super()._request(*arguments)  # type: ignore[misc]
        message.get_text = lambda: message.get_string().decode(errors="replace")
        return packet_type, message


class SftpServer(FileServer):
    connection_errors = (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError)
    access_errors = (PermissionError, FileNotFoundError)
    _ssh: paramiko.SSHClient | None = None
    _sftp: paramiko.SFTPClient

    def _connect(self) -> None:
        address, settings, timeout = self.address, self.settings, self.timeout_seconds
        key_path = settings.get_path("private_key")
        password = settings.get_optional_secret("password") if key_path else settings.secret("password")
        private_key, is_encrypted = (
            _load_private_key(settings, key_path, password) if key_path else (None, False)
        )
        self._ssh, policy = paramiko.SSHClient(), _KnownHostsPolicy(self)
        self._ssh.set_missing_host_key_policy(policy)
        connection = socket.create_connection((address.host, address.port), timeout)
        # Requests are small, and Nagle's algorithm would delay each by 40 ms.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self._ssh.connect(
                address.host,
                address.port,
                address.user,
                None if is_encrypted else password,  # A key's passphrase is never sent to the server.
                pkey=private_key,
                sock=connection,
                allow_agent=False,
                look_for_keys=False,
                timeout=timeout,
                banner_timeout=timeout,
                auth_timeout=timeout,
                transport_factory=policy.create_transport,
            )
        except paramiko.AuthenticationException as error:
            raise self.build_login_error(error, "private_key" if key_path else "password") from None
        transport = self._ssh.get_transport()
        assert transport
        # SSHClient.open_sftp would wait for the server's version packet without a timeout.
        channel = transport.open_session(timeout=timeout)
        channel.settimeout(timeout)
        channel.invoke_subsystem("sftp")
        self._sftp = _LenientSftpClient(channel)

    def _read_directory(self, path: PurePosixPath) -> Listing:
        entries: list[RemoteFile | RemoteDirectory] = []
        for attributes in self._sftp.listdir_attr(str(path)):
            name = attributes.filename
            if stat.S_ISLNK(attributes.st_mode or 0):
                try:
                    attributes = self._sftp.stat(str(path / name))
                except self.access_errors:
                    continue
            is_directory = stat.S_ISDIR(attributes.st_mode or 0)
            entries.append(
                RemoteDirectory(name) if is_directory else RemoteFile(name, *_extract_metadata(attributes))
            )
        return Listing(PurePosixPath(self._sftp.normalize(str(path))), entries)

    def _read_file(self, path: PurePosixPath, size: int, write_chunk: Callable[[bytes], None]) -> None:
        # No `with` block: closing the file of a stalled transfer would wait for a second timeout.
        file = self._sftp.open(str(path), "rb")
        try:
            if size <= _PIPELINED_READ_BYTES:
                write_chunk(file.read(size))
            else:
                for offset in range(0, size, _PIPELINED_READ_BYTES):
                    write_chunk(b"".join(file.readv([(offset, min(_PIPELINED_READ_BYTES, size - offset))])))
        except self.connection_errors as error:
            if not isinstance(error, self.access_errors):
                self._disconnect()
            raise
        file.close()

    def _read_metadata(self, path: PurePosixPath) -> tuple[int, datetime]:
        return _extract_metadata(self._sftp.stat(str(path)))

    def _disconnect(self) -> None:
        if self._ssh:
            self._ssh.close()


def _extract_metadata(attributes: paramiko.SFTPAttributes) -> tuple[int, datetime]:
    return attributes.st_size or 0, datetime.fromtimestamp(attributes.st_mtime or 0, UTC)


def _load_private_key(settings: Settings, path: Path, passphrase: str | None) -> tuple[paramiko.PKey, bool]:
    """Return an OpenSSH, PKCS#8 or PEM key, with any `-cert.pub` certificate, and whether it is encrypted."""
    try:
        data = path.read_bytes()
        is_openssh = b"OPENSSH PRIVATE KEY" in data
        load_key = serialization.load_ssh_private_key if is_openssh else serialization.load_pem_private_key
        try:
            key, is_encrypted = load_key(data, None), False
        except (TypeError, ValueError):
            key, is_encrypted = load_key(data, (passphrase or "").encode()), True
        [key_class] = [key_class for key_type, key_class in _KEY_CLASSES.items() if isinstance(key, key_type)]
    except OSError as error:
        raise UnreachableError(
            *settings.build_error("private_key", f"is unreadable: {error}.").diagnostics
        ) from None
    except (TypeError, ValueError, UnsupportedAlgorithm):
        message = "is not an RSA, ECDSA or Ed25519 private key in OpenSSH or PEM format, or it is encrypted."
        variable = settings.get_variable_name("password")
        hint = f"Check its passphrase in {variable}. Convert a .ppk file with PuTTYgen."
        raise UnreachableError(*settings.build_error("private_key", message, hint).diagnostics) from None
    # paramiko does not read PKCS#8, so every format is converted to OpenSSH's.
    openssh_text = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    private_key = key_class.from_private_key(StringIO(openssh_text.decode()))
    if (certificate_path := Path(f"{path}-cert.pub")).is_file():
        private_key.load_certificate(str(certificate_path))
    return private_key, is_encrypted
