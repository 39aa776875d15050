"""Meteologica: assigns the files on the vendor's server to feeds, each of which takes one product."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from data_ocean.config.feeds import Feed, load_feeds
from loaders.errors import SourceError, UnreachableError
from loaders.extract import Extract, Target, get_content_size
from loaders.landing import Landing
from loaders.readers.grid import Block
from loaders.servers.base import FileServer, RemoteFile
from loaders.sources.meteologica_layout import open_forecast
from loaders.sources.meteologica_products import get_product_guard, parse_product_name
from loaders.sources.schemas import check_option_names
from loaders.sources.sftp import RemoteFileLoader, download_file, is_selected_by_feed, matches_any

_SAMPLE_BYTES = 4000
_CONTENT_NAME = re.compile(rb"content name[:,;\t\" ]+([^\r\n]+)", re.IGNORECASE)
_NUMBER = re.compile(rb'\s*"?-?\d+(?:[.,](\d+))?"?\s*')


class MeteologicaLoader(RemoteFileLoader):
    """Also matches a file by its `Content name` line, if no feed's patterns match its path."""

    source = "meteologica"

    def __init__(self, landing: Landing) -> None:
        super().__init__(landing)
        self._content_names: dict[str, str] = {}
        self._run_patterns = _list_patterns(landing.feeds)

    def select_files(
        self, server: FileServer, files: Sequence[RemoteFile], target: Target
    ) -> list[RemoteFile]:
        names = {file: self._resolve_name(server, file) for file in files}
        unassigned = sorted(file.name for file, name in names.items() if self._is_unassigned(file, name))
        if unassigned:
            others = f" and {len(unassigned) - 3:,} more" if len(unassigned) > 3 else ""
            target.reporter.warn(
                f"meteologica: no feed takes {', '.join(unassigned[:3])}{others}, by name or content name. "
                "Add a pattern to a feed's options.files or options.ignore, or set options.directory."
            )
        selected = [
            file
            for file, name in names.items()
            if is_selected_by_feed(name, target.feed)
            or (name == file.name and target.history.has_file(*file))
        ]
        return get_product_guard(target).exclude_other_products(selected)

    def is_truncated(self, content: bytes | Path) -> bool:
        """Tell a truncated file from one that only lacks its final line break, by the preceding rows."""
        head, tail = _read_head_and_tail(content)
        if tail.rstrip(b"\0").endswith((b"\n", b"\r")) or head.startswith((b"PK", b"\x1f\x8b")):
            return False
        *previous_lines, last_line = tail.splitlines()[-12:]
        if not previous_lines:
            return True
        previous_line = previous_lines[-1]
        delimiter = b";" if b";" in previous_line else max(b",", b"\t", key=previous_line.count)
        delimiter_count = previous_line.count(delimiter)
        rows = [line for line in previous_lines if line.count(delimiter) == delimiter_count]
        decimal_counts = [_count_decimals(row, delimiter) for row in rows]
        min_decimals = min((count for count in decimal_counts if count >= 0), default=0)
        return (
            last_line.count(delimiter) < delimiter_count
            or _count_decimals(last_line, delimiter) < min_decimals
        )

    @cached_property
    def _all_patterns(self) -> tuple[str, ...]:
        """The patterns of every Meteologica feed, including those that this run does not load."""
        feeds = load_feeds(self.landing.warehouse.environment).values()
        return _list_patterns([feed for feed in feeds if feed.source == self.source])

    def _is_unassigned(self, file: RemoteFile, name: str) -> bool:
        """Return whether `file` is a CSV file that is not landed yet, and that no feed matches as `name`."""
        return (
            name.lower().endswith(".csv")
            and not matches_any(name, self._run_patterns)
            and not any(target.history.has_file(*file) for target in self.landing.targets)
            and not matches_any(name, self._all_patterns)
        )

    def _resolve_name(self, server: FileServer, file: RemoteFile) -> str:
        """Return the name to match against the feeds' patterns: the path, or else the content name."""
        if not self._is_unassigned(file, file.name):
            return file.name
        # One download is enough for all the files of a product.
        key = parse_product_name(file.name) or file.name
        if key not in self._content_names:
            self._content_names[key] = _fetch_content_name(server, file)
        return f"{self._content_names[key]}.csv"


def extract_file(target: Target, name: str, content: bytes | Path) -> Extract:
    """Return the extract of a forecast file. Reading it fails if it is of another product than the feed's."""
    check_option_names(target.feed)

    def read_blocks() -> Iterator[Block]:
        with (
            open_forecast(target, name, content) as forecast,
            get_product_guard(target).claim_issue(forecast),
        ):
            yield from forecast.iter_blocks()

    return Extract(name, content, read_blocks, size=get_content_size(content))


def _fetch_content_name(server: FileServer, file: RemoteFile) -> str:
    """Return "" if the file has no content name or is unreadable, which must not fail any feed."""
    try:
        with download_file(server, file) as content:
            match = _CONTENT_NAME.search(_read_head_and_tail(content or b"")[0])
    except UnreachableError:
        raise
    except SourceError:
        return ""
    return match[1].decode(errors="replace").strip() if match else ""


def _list_patterns(feeds: Sequence[Feed]) -> tuple[str, ...]:
    return tuple(
        pattern for feed in feeds for key in ("files", "ignore") for pattern in feed.options.get_strings(key)
    )


def _read_head_and_tail(content: bytes | Path) -> tuple[bytes, bytes]:
    if isinstance(content, bytes):
        return content[:_SAMPLE_BYTES], content[-_SAMPLE_BYTES:]
    with content.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
        file.seek(max(0, get_content_size(content) - _SAMPLE_BYTES))
        return head, file.read()


def _count_decimals(line: bytes, delimiter: bytes) -> int:
    """Return the number of decimal places in the last cell of `line`, or -1 if it is not a number."""
    match = _NUMBER.fullmatch(line.rpartition(delimiter)[2])
    return len(match[1] or b"") if match else -1
