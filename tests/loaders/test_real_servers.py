"""The file server clients against OpenSSH and vsftpd."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from paramiko import HostKeys

from sandbox.daemons import INSTALL_HINT, find_daemon, serve_openssh, serve_vsftpd
from sandbox.samples.meteologica import generate_forecast
from sandbox.sftp import generate_host_key
from tests.support import skip_unless_ci

ISSUED_AT = datetime(2024, 6, 3, 5, 33, tzinfo=UTC)
VENDOR_DIRECTORY = "20240603/Europe/France/Power/Price/Day ahead [EUR]/Forecast/Meteologica/Total/Hourly"
OTHER_KEY = f"ssh-ed25519 {generate_host_key('other').get_base64()}"
BOTH_SERVERS = pytest.mark.parametrize("serve", [serve_openssh, serve_vsftpd], ids=["OpenSSH", "vsftpd"])


@pytest.fixture
def serve():
    return serve_openssh


@pytest.fixture
def server(serve, monkeypatch):
    if not (find_daemon("sshd") and find_daemon("vsftpd")):
        skip_unless_ci(INSTALL_HINT)
    with serve() as daemon:
        for name, value in daemon.get_variables("meteologica").items():
            monkeypatch.setenv(name, value)
        yield daemon


def write_forecast(directory, country="France", issued_at=ISSUED_AT):
    return generate_forecast(country, issued_at, days=1).write(directory)


def query_source_names(project):
    return project.query_column("SELECT source_name FROM STG.V_batches ORDER BY source_name")


@BOTH_SERVERS
def test_deep_tree_loads_despite_unreadable_directories_and_link_cycles(project, server):
    root = server.directory
    paths = [write_forecast(root / VENDOR_DIRECTORY), write_forecast(root / "Italy", "Italy")]
    (root / "private").mkdir(0o000)
    (root / "unlistable").mkdir(0o111)
    (root / "Italy/parent").symlink_to("..")
    (root / "Italy/current").symlink_to(".")
    (root / "Italy/filesystem").symlink_to("/")
    (root / "cycle").symlink_to("cycle")

    warnings = project.run_loaders("meteologica", "--run").stderr

    assert query_source_names(project) == [str(path.relative_to(root)) for path in paths]
    assert project.query_column("SELECT COUNT(*) FROM DM.FACT_energy_price_forecast") == [48]
    assert (warnings.count("/private"), warnings.count("/unlistable")) == (1, 1)
    assert project.run_loaders("meteologica").stdout == ""


@BOTH_SERVERS
def test_mistyped_directory_is_an_error(project, server, monkeypatch):
    write_forecast(server.directory / "prices")
    monkeypatch.setenv("OCEAN_METEOLOGICA_URL", server.settings["url"] + "pricse")
    [error] = project.run_loaders("meteologica", exit_code=1).stderr.splitlines()
    assert f"refused to list the directory {server.directory}/pricse" in error


@BOTH_SERVERS
def test_unreadable_file_fails_by_name_and_others_load(project, server):
    unreadable = write_forecast(server.directory)
    readable = write_forecast(server.directory, issued_at=ISSUED_AT + timedelta(days=1))
    unreadable.chmod(0)
    assert unreadable.name in project.run_loaders("meteologica", exit_code=1).stderr
    assert query_source_names(project) == [readable.name]


@pytest.mark.parametrize("serve", [partial(serve_vsftpd, time_zone="JST-9")])
def test_local_modification_times_are_corrected_by_server_time_zone(project, server, monkeypatch):
    path = write_forecast(server.directory, issued_at=datetime.now(UTC))
    assert "set OCEAN_METEOLOGICA_SERVER_TIME_ZONE" in project.run_loaders("meteologica").stderr
    monkeypatch.setenv("OCEAN_METEOLOGICA_SERVER_TIME_ZONE", "Asia/Tokyo")
    project.run_loaders("meteologica")
    assert project.query_column("SELECT UNIX_SECONDS(source_modified_at) FROM STG.batches") == [
        int(path.stat().st_mtime)
    ]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("@cert-authority *.example.com {other}\n@revoked * {other}\n{host} {ed25519} a comment", None),
        ("{host} {other}\n{host} {ed25519}", None),
        ("{host} {ed25519}\n{host} {other}", None),
        ("# comment\n\nmalformed\n{host} ssh-rsa !\n{host} {ecdsa}", None),
        ("{hashed_host} {ed25519}", None),
        ("example.com,[127.0.0.?]:* {ed25519}", None),
        ("{host} {ed25519}\n@revoked * {ed25519}\n{host} {ecdsa}", None),
        ("{host} {ed25519}\n@revoked * {ed25519}", "is marked @revoked"),
        ("{host} {other}", "not the one in"),
        ("*,!{host} {ed25519}", "is not in"),
        ("127.0.0.1 {ed25519}", "is not in"),
        ("@cert-authority * {ed25519}", "host certificates are unsupported"),
    ],
)
def test_known_hosts_follows_openssh_format(project, server, template, message):
    path, host = Path(server.settings["known_hosts"]), f"[127.0.0.1]:{urlsplit(server.settings['url']).port}"
    ed25519_key, ecdsa_key = (line.partition(" ")[2] for line in path.read_text().splitlines())
    values = {"ed25519": ed25519_key, "ecdsa": ecdsa_key, "other": OTHER_KEY}
    path.write_text(template.format(host=host, hashed_host=HostKeys.hash_host(host), **values) + "\n")
    result = project.run_loaders("meteologica", exit_code=1 if message else 0)
    assert message in result.stderr if message else result.stderr == ""


@pytest.mark.parametrize(
    ("generate_key", "key_format", "passphrase"),
    [
        (ed25519.Ed25519PrivateKey.generate, PrivateFormat.PKCS8, None),
        (ed25519.Ed25519PrivateKey.generate, PrivateFormat.OpenSSH, "open sesame"),
        (partial(ec.generate_private_key, ec.SECP384R1()), PrivateFormat.PKCS8, "open sesame"),
        (partial(rsa.generate_private_key, 65537, 2048), PrivateFormat.PKCS8, None),
        (partial(rsa.generate_private_key, 65537, 2048), PrivateFormat.TraditionalOpenSSL, "open sesame"),
    ],
)
def test_private_key_formats_log_in(project, server, monkeypatch, generate_key, key_format, passphrase):
    key = generate_key()
    encryption = BestAvailableEncryption(passphrase.encode()) if passphrase else NoEncryption()
    Path(server.settings["private_key"]).write_bytes(key.private_bytes(Encoding.PEM, key_format, encryption))
    if passphrase:
        assert "Check its passphrase" in project.run_loaders("meteologica", exit_code=1).stderr
        monkeypatch.setenv("OCEAN_METEOLOGICA_PASSWORD", passphrase + "!")
        assert "Check its passphrase" in project.run_loaders("meteologica", exit_code=1).stderr
        monkeypatch.setenv("OCEAN_METEOLOGICA_PASSWORD", passphrase)
    # A password attempt with the passphrase would fail with "Bad authentication type" instead.
    assert "(Authentication failed)" in project.run_loaders("meteologica", exit_code=1).stderr
    server.authorized_keys.write_bytes(key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH))
    path = write_forecast(server.directory)
    project.run_loaders("meteologica")
    assert query_source_names(project) == [path.name]
