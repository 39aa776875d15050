"""What the fake SFTP and FTPS servers share: a directory, an account and injectable faults."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

USER, PASSWORD = "ocean", "sandbox-password"


@dataclass
class FakeFileServer:
    """A running server. Its faults name files by base name, and can be changed at any time."""

    directory: Path
    settings: dict[str, str] = field(default_factory=dict)  # A loader's settings for this server.
    login_count: int = 0
    downloads: list[str] = field(default_factory=list)
    stalled_names: set[str] = field(default_factory=set)  # The transfer never proceeds.
    truncated_names: set[str] = field(default_factory=set)  # The transfer ends halfway, without an error.
    on_download: Callable[[Path], object] = lambda path: None  # Can change the file during its transfer.

    def get_variables(self, source: str) -> dict[str, str]:
        return {f"OCEAN_{source}_{key}".upper(): value for key, value in self.settings.items()}

    def read_for_download(self, path: Path) -> bytes:
        self.downloads.append(path.name)
        self.on_download(path)
        content = path.read_bytes()
        return content[: len(content) // 2] if path.name in self.truncated_names else content
