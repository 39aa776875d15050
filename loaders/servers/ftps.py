"""An explicit FTPS client that verifies the server's certificate and encrypts both channels."""

import ftplib
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath

from data_ocean.errors import Diagnostic
from loaders.errors import UnreachableError
from loaders.servers.base import FileServer, Listing, RemoteDirectory, RemoteFile, ServerAddress
from loaders.settings import Settings, parse_time_zone


class _SessionReusingClient(ftplib.FTP_TLS):
    """Resumes the control channel's TLS session on each data channel, which strict servers require."""

    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[socket.socket, int | None]:
        connection, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        assert isinstance(self.sock, ssl.SSLSocket)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.context.wrap_socket(
            connection, server_hostname=self.host, session=self.sock.session
        ), size

    def retrlines(self, cmd: str, callback: Callable[[str], object] | None = None) -> str:
        """Decode leniently. ftplib fails an entire listing for one name that is not UTF-8."""
        listing = bytearray()
        response = self.retrbinary(cmd, listing.extend)
        if "failed to open directory" in response:  # vsftpd reports this with the success code 226.
            raise ftplib.error_perm(response)
        for line in listing.splitlines():
            (callback or print)(line.decode(errors="replace"))
        return response


class FtpsServer(FileServer):
    connection_errors = (*ftplib.all_errors, ValueError)
    access_errors = (ftplib.error_perm,)
    _ftp: _SessionReusingClient
    _home: PurePosixPath

    def __init__(self, address: ServerAddress, settings: Settings) -> None:
        super().__init__(address, settings)
        self._time_zone = parse_time_zone(settings, "server_time_zone") or UTC
        self._supports_mlsd = True
        try:
            context = ssl.create_default_context(cafile=settings.get_path("ca_file"))
        except OSError as error:
            raise settings.build_error("ca_file", f"must be a PEM file of certificates: {error}") from None
        self._ssl_context = context
        self._ftp = _SessionReusingClient(context=context)

    def _connect(self) -> None:
        password = self.settings.secret("password")
        self._ftp = ftp = _SessionReusingClient(context=self._ssl_context, timeout=self.timeout_seconds)
        ftp.connect(self.address.host, self.address.port)
        try:
            ftp.auth()
        except ssl.SSLCertVerificationError as error:
            message = f"the certificate of {self} is not trusted: {error.verify_message}."
            hint = f"If a private CA issued it, set {self.settings.get_variable_name('ca_file')}."
            raise UnreachableError(Diagnostic(message, hint=hint)) from None
        try:
            ftp.login(self.address.user, password)
        except ftplib.error_perm as error:
            raise self.build_login_error(error, "password") from None
        ftp.prot_p()
        ftp.voidcmd("TYPE I")  # A server may refuse SIZE in ASCII mode.
        self._home = PurePosixPath(ftp.pwd())

    def _read_directory(self, path: PurePosixPath) -> Listing:
        # vsftpd answers NLST of a missing directory with an empty list, and treats its argument as a glob.
        self._ftp.cwd(str(self._home / path))
        real_path = PurePosixPath(self._ftp.pwd())
        entries = [
            self._build_entry(path / name, facts)
            for name, facts in self._list_current_directory()
            if name and facts.get("type", "").lower() not in ("cdir", "pdir")
        ]
        return Listing(real_path, entries)

    def _list_current_directory(self) -> list[tuple[str, dict[str, str]]]:
        """Return each name with its MLSD facts, which are empty on a server without MLSD."""
        if self._supports_mlsd:
            try:
                return list(self._ftp.mlsd())
            except ftplib.error_perm as error:
                if not str(error).startswith(("500", "502")):
                    raise
                self._supports_mlsd = False
        return [(PurePosixPath(name).name, {}) for name in self._ftp.nlst()]

    def _build_entry(self, path: PurePosixPath, facts: dict[str, str]) -> RemoteFile | RemoteDirectory:
        """Without sufficient `facts`, a path that has a size is a file, and any other a directory."""
        entry_type = facts.get("type", "").lower()
        if entry_type == "file" and {"size", "modify"} <= facts.keys():
            return RemoteFile(path.name, int(facts["size"]), self._parse_time(facts["modify"]))
        if entry_type != "dir":
            with suppress(ftplib.error_perm):
                return RemoteFile(path.name, *self._read_metadata(path))
        return RemoteDirectory(path.name, facts.get("unique", ""))

    def _read_file(self, path: PurePosixPath, size: int, write_chunk: Callable[[bytes], None]) -> None:
        self._ftp.retrbinary(f"RETR {self._home / path}", write_chunk, blocksize=1 << 16)

    def _read_metadata(self, path: PurePosixPath) -> tuple[int, datetime]:
        size = self._ftp.size(str(self._home / path)) or 0
        return size, self._parse_time(self._ftp.voidcmd(f"MDTM {self._home / path}")[4:])

    def _parse_time(self, text: str) -> datetime:
        """Parse RFC 3659's YYYYMMDDHHMMSS. It is UTC, except on vsftpd with `use_localtime=YES`."""
        local_time = datetime.fromisoformat(f"{text[:8]}T{text[8:14]}")
        return local_time.replace(tzinfo=self._time_zone).astimezone(UTC)

    def _disconnect(self) -> None:
        self._ftp.close()
