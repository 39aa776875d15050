"""The installed OpenSSH and vsftpd on loopback. Unlike the fakes, they do not share our assumptions."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from sandbox.certificates import generate_tls_identity
from sandbox.processes import (
    create_server_directory,
    find_free_port,
    get_server_user,
    is_listening,
    run_server,
    write_private_file,
)

INSTALL_HINT = "Install OpenSSH's server and vsftpd (apt-get install openssh-server vsftpd)."

_SSHD_CONFIG = """\
ListenAddress 127.0.0.1:{port}
HostKey {directory}/host_ed25519
HostKey {directory}/host_ecdsa
AuthorizedKeysFile {directory}/authorized_keys
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
Subsystem sftp internal-sftp -R
ForceCommand internal-sftp -R
"""
# Without root, vsftpd has only anonymous logins. Its list of "e-mail addresses" serves as the password.
_VSFTPD_CONFIG = """\
listen=YES
listen_address=127.0.0.1
listen_port={port}
run_as_launching_user=YES
seccomp_sandbox=NO
anonymous_enable=YES
anon_root={directory}/files
secure_email_list_enable=YES
email_password_file={directory}/passwords
use_localtime={use_localtime}
ssl_enable=YES
allow_anon_ssl=YES
force_anon_logins_ssl=YES
force_anon_data_ssl=YES
require_ssl_reuse=YES
rsa_cert_file={directory}/certificate.pem
rsa_private_key_file={directory}/key.pem
"""


class Daemon(NamedTuple):
    directory: Path  # The served files, at the URL's path.
    settings: dict[str, str]  # A loader's settings for this server.
    authorized_keys: Path | None = None

    def get_variables(self, source: str) -> dict[str, str]:
        return {f"OCEAN_{source}_{key}".upper(): value for key, value in self.settings.items()}


def find_daemon(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")


@contextmanager
def serve_openssh() -> Iterator[Daemon]:
    """Serve an empty directory read-only, with key authentication and an Ed25519 and an ECDSA host key."""
    if not (program := find_daemon("sshd")):
        raise FileNotFoundError(INSTALL_HINT)
    with create_server_directory() as directory:
        (directory / "files").mkdir(0o755)
        port, public_keys = find_free_port(), {}
        for name in ("host_ed25519", "host_ecdsa", "client"):
            key = (
                ec.generate_private_key(ec.SECP256R1())
                if "ecdsa" in name
                else ed25519.Ed25519PrivateKey.generate()
            )
            write_private_file(
                directory / name, key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
            )
            public_keys[name] = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
        authorized_keys = write_private_file(directory / "authorized_keys", public_keys.pop("client") + "\n")
        known_hosts = directory / "known_hosts"
        known_hosts.write_text("".join(f"[127.0.0.1]:{port} {text}\n" for text in public_keys.values()))
        config = write_private_file(
            directory / "sshd_config", _SSHD_CONFIG.format(port=port, directory=directory)
        )
        settings = {
            "url": f"sftp://{get_server_user()}@127.0.0.1:{port}{directory}/files/",
            "private_key": str(directory / "client"),
            "known_hosts": str(known_hosts),
        }
        with run_server([program, "-D", "-e", "-f", config], directory, partial(is_listening, port)):
            yield Daemon(directory / "files", settings, authorized_keys)


@contextmanager
def serve_vsftpd(*, time_zone: str | None = None) -> Iterator[Daemon]:
    """Serve an empty directory read-only over FTPS. With `time_zone`, file times are local, as on Debian."""
    if not (program := find_daemon("vsftpd")):
        raise FileNotFoundError(INSTALL_HINT)
    with create_server_directory() as directory:
        (directory / "files").mkdir(0o755)
        port, password, identity = find_free_port(), secrets.token_hex(12), generate_tls_identity()
        write_private_file(directory / "passwords", f"{password}\n")
        write_private_file(directory / "key.pem", identity.private_key_pem)
        ca_file = write_private_file(directory / "certificate.pem", identity.certificate_pem)
        text = _VSFTPD_CONFIG.format(
            port=port, directory=directory, use_localtime="YES" if time_zone else "NO"
        )
        config = write_private_file(directory / "vsftpd.conf", text)
        url = f"ftps://anonymous@127.0.0.1:{port}{directory}/files/"
        with run_server(
            [program, config], directory, partial(is_listening, port), variables={"TZ": time_zone or "UTC"}
        ):
            yield Daemon(directory / "files", {"url": url, "password": password, "ca_file": str(ca_file)})
