"""Read-only clients of file servers: SFTP and explicit FTPS."""

from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from loaders.servers.base import FileServer, ServerAddress
from loaders.settings import Settings

_DEFAULT_PORTS = {"sftp": 22, "ftps": 21}


def create_file_server(settings: Settings) -> FileServer:
    """Return an unconnected client for the `url` setting. Raise ConfigError if that is invalid."""
    # No message quotes the URL, because it may contain a password.
    expected_form = "must look like sftp://user@host:22/directory or ftps://user@host:21/directory."
    try:
        url = urlsplit(settings.require("url"))
        port = url.port
    except ValueError:
        raise settings.build_error("url", expected_form) from None
    if url.password is not None:
        hint = f"Move it to {settings.get_variable_name('password')}."
        raise settings.build_error("url", "contains a password.", hint)
    if url.scheme not in _DEFAULT_PORTS or not url.hostname or not url.username:
        raise settings.build_error("url", expected_form)
    address = ServerAddress(
        url.hostname,
        port or _DEFAULT_PORTS[url.scheme],
        unquote(url.username),
        PurePosixPath(unquote(url.path)),
    )
    if url.scheme == "sftp":
        from loaders.servers.sftp import SftpServer

        return SftpServer(address, settings)
    from loaders.servers.ftps import FtpsServer

    return FtpsServer(address, settings)
