"""Runs installed server programs on loopback, without root privileges."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_START_TIMEOUT_SECONDS = 60
_UNPRIVILEGED_USER = "daemon"  # Not `nobody`, which systemd reports to sshd as a locked account.


def get_server_user() -> str:
    """Return the user that servers run as: the current one, or an unprivileged one instead of root."""
    import pwd

    return _UNPRIVILEGED_USER if os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def create_server_directory() -> Iterator[Path]:
    """Yield a temporary directory that the server's user owns."""
    with TemporaryDirectory(prefix="data-ocean-server-") as name:
        shutil.chown(name, get_server_user())
        yield Path(name).resolve()


def write_private_file(path: Path, content: str | bytes) -> Path:
    """Write a file that only the server's user can read, as servers require of keys."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(0o600)
    shutil.chown(path, get_server_user())
    return path


def build_process_options(directory: Path) -> dict[str, Any]:
    """Return the `subprocess` options that run a program in `directory` as the server's user."""
    options: dict[str, Any] = {"cwd": directory, "stdin": subprocess.DEVNULL}
    if os.geteuid() == 0:
        options |= {"user": _UNPRIVILEGED_USER, "group": _UNPRIVILEGED_USER, "extra_groups": []}
    return options


@contextmanager
def run_server(
    command: Sequence[str | Path],
    directory: Path,
    is_ready: Callable[[], bool],
    *,
    stop_signal: signal.Signals = signal.SIGTERM,
    variables: Mapping[str, str] | None = None,
) -> Iterator[None]:
    """Run `command` during the block. Raise ChildProcessError with its log if it does not start."""
    log_path, deadline = directory / "log", time.monotonic() + _START_TIMEOUT_SECONDS
    options: dict[str, Any] = build_process_options(directory) | {"env": {**os.environ, **(variables or {})}}
    with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, **options) as process:
        try:
            while not is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise ChildProcessError(f"{command[0]} did not start:\n{log_path.read_text()}")
                time.sleep(0.05)
            yield
        finally:
            process.send_signal(stop_signal)


def is_listening(port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0
