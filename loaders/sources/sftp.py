"""The new and changed files of a feed on an SFTP or FTPS server that keeps its old files."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fnmatch import translate
from functools import cache
from io import BytesIO
from pathlib import Path

from data_ocean.config.feeds import Feed
from data_ocean.errors import Diagnostic, OceanError
from loaders import limits
from loaders.batch_registry import read_histories
from loaders.errors import SourceError, UnreachableError
from loaders.extract import Extract, Target
from loaders.landing import Landing
from loaders.normalized_csv import MAX_IN_MEMORY_BYTES
from loaders.servers import create_file_server
from loaders.servers.base import AccessError, FileServer, RemoteFile
from loaders.servers.traversal import find_files
from loaders.source_modules import find_source_hook
from loaders.sources import file as local_files
from loaders.sources.schemas import get_settings_name, validate_options, validate_settings
from loaders.temporary_file import create_temporary_file

# A backfill records its batches after either limit, so that an interrupted one resumes from there.
CHECKPOINT_FILES = 200
CHECKPOINT_SECONDS = 60

_ABANDONED_UPLOAD_AGE = timedelta(days=1)


class RemoteFileLoader:
    """Lands the files of each feed of `landing`, with one connection per server."""

    source = "sftp"

    def __init__(self, landing: Landing) -> None:
        self.landing = landing
        self._server_names = {feed.name: get_settings_name(feed, self.source) for feed in landing.feeds}
        self._servers: dict[str, FileServer] = {}
        self._server_errors: dict[str, OceanError] = {}
        self._connections = ExitStack()
        self._unrecorded_count, self._checkpoint_time = 0, time.monotonic()

    def load(self) -> None:
        """Store the new files of every feed. On Ctrl-C, the batches stored so far are recorded."""
        with self._connections:
            try:
                self.landing.load(self._iter_extracts)
            except KeyboardInterrupt:
                self.landing.checkpoint()
                raise

    def select_files(
        self, server: FileServer, files: Sequence[RemoteFile], target: Target
    ) -> list[RemoteFile]:
        """Return those of `files` that belong to the feed."""
        return [file for file in files if is_selected_by_feed(file.name, target.feed)]

    def is_truncated(self, content: bytes | Path) -> bool:
        """Return whether a non-empty file is visibly incomplete, and so may still be uploading."""
        return False

    def _iter_extracts(self, target: Target) -> Iterator[Extract]:
        validate_options(target.feed, self.source)
        with self._use_server(self._server_names[target.feed.name]) as server:
            if target.history.ignores_names:  # The default history omits the names of superseded files.
                histories = read_histories(target.warehouse, [target.feed], include_superseded=True)
                target.history = histories[target.feed.name]
            build_extract = (
                find_source_hook(target.warehouse.environment, target.feed.source, "extract_file")
                or local_files.extract_file
            )
            for file in target.reporter.track(self._list_new_files(server, target), target.feed.name):
                with target.attempt(file.name), download_file(server, file) as content:
                    if (content := self._accept_download(file, content, target)) is None:
                        continue
                    extract = replace(build_extract(target, file.name, content), modified=file.modified)
                    if target.history.ignores_names:  # Upload order decides which file supersedes which.
                        extract = replace(extract, extracted_at=min(file.modified, datetime.now(UTC)))
                    yield extract
                self._checkpoint_if_due()

    @contextmanager
    def _use_server(self, name: str) -> Iterator[FileServer]:
        """Yield the server `name`. If it is unreachable, its feeds fail, and those of other servers go on."""
        try:
            if name in self._server_errors:
                raise UnreachableError(*self._server_errors[name].diagnostics)
            if name not in self._servers:
                self._servers[name] = self._create_server(name)
            yield self._servers[name]
        except UnreachableError as error:
            if len(set(self._server_names.values())) == 1:
                raise
            self._server_errors[name] = error
            raise SourceError(*error.diagnostics) from None

    def _create_server(self, name: str) -> FileServer:
        try:
            settings = validate_settings(self.landing.settings.get_source_settings(name), self.source)
            server = create_file_server(settings)
        except OceanError as error:
            raise UnreachableError(*error.diagnostics) from None
        self._connections.callback(server.close)
        return server

    def _list_new_files(self, server: FileServer, target: Target) -> list[RemoteFile]:
        """Return the feed's files that differ from their last batch and are old enough, oldest first."""
        options = target.feed.options
        try:
            tree = find_files(server, options.get("directory", ""))
        except AccessError as error:
            variable = server.settings.get_variable_name("url")
            hint = f"Check {variable}, and options.directory in {target.feed.file}."
            error_type = SourceError if "directory" in options.values else UnreachableError
            raise error_type(Diagnostic(str(error), hint=hint)) from None
        for path, reason in tree.skipped_directories.items():
            if not matches_any(path, options.get_strings("ignore")):
                message = f"{reason} It is skipped. To silence this, add it to options.ignore."
                target.reporter.warn(server.settings.redact(message))
        files = self.select_files(server, tree.files, target)
        if not (files or target.failures) and (target.reporter.is_interactive or target.history.batches):
            patterns = ", ".join(options.get_strings("files"))
            target.warn(f"none of the {len(tree.files):,} files on {server} matches {patterns}.")
        new_files = [file for file in files if not target.history.has_file(*file)]
        return sorted(
            (file for file in new_files if _is_old_enough(server, file, target)),
            key=lambda file: (file.modified, file.name),
        )

    def _accept_download(
        self, file: RemoteFile, content: bytes | Path | None, target: Target
    ) -> bytes | Path | None:
        """Return `content`, or warn and return None if the file may still be uploading."""
        if content is None:
            reason = "it changed during the download"
        elif content and not self.is_truncated(content):
            return content
        else:
            reason = "it ends in the middle of a row" if content else "it is empty"
            if datetime.now(UTC) - file.modified > _ABANDONED_UPLOAD_AGE:
                hint = f"Have it uploaded again, or add its name to options.ignore in {target.feed.file}."
                raise SourceError(
                    Diagnostic(f"{reason} and has not changed since {file.modified:%Y-%m-%d}.", hint=hint)
                )
        target.warn(f"deferred to the next run, as it may still be uploading: {reason}.")
        return None

    def _checkpoint_if_due(self) -> None:
        self._unrecorded_count += 1
        if (
            self._unrecorded_count >= CHECKPOINT_FILES
            or time.monotonic() - self._checkpoint_time >= CHECKPOINT_SECONDS
        ):
            self.landing.checkpoint()
            self._unrecorded_count, self._checkpoint_time = 0, time.monotonic()


@contextmanager
def download_file(server: FileServer, file: RemoteFile) -> Iterator[bytes | Path | None]:
    """Yield the content of `file`, in a temporary file if it is large, or None if it changed meanwhile."""
    limits.check_size(file.size, limits.MAX_FILE_BYTES, "the file")
    if file.size <= MAX_IN_MEMORY_BYTES:
        buffer = BytesIO()
        yield buffer.getvalue() if server.download(file, buffer) else None
        return
    with create_temporary_file() as path:
        with path.open("wb") as destination:
            is_unchanged = server.download(file, destination)
        yield path if is_unchanged else None


def is_selected_by_feed(name: str, feed: Feed) -> bool:
    """Return whether `name` matches the feed's `options.files` and not its `options.ignore`."""
    options = feed.options
    return matches_any(name, options.get_strings("files")) and not matches_any(
        name, options.get_strings("ignore")
    )


def matches_any(name: str, patterns: Sequence[str]) -> bool:
    """Match glob patterns case-insensitively. `*` matches slashes too."""
    return bool(patterns and _compile_globs(tuple(patterns)).match(name.lower()))


@cache
def _compile_globs(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(translate(pattern.lower()) for pattern in patterns))


def _is_old_enough(server: FileServer, file: RemoteFile, target: Target) -> bool:
    """Return whether `file` is `min_age_seconds` old, and warn if it is not."""
    min_age_seconds = server.settings.get("min_age_seconds", 60.0)
    age_seconds = (datetime.now(UTC) - file.modified).total_seconds()
    if not min_age_seconds or age_seconds >= min_age_seconds:
        return True
    message = (
        f"{file.name}: deferred to the next run, as it may still be uploading: it changed at "
        f"{file.modified:%Y-%m-%d %H:%M:%S} UTC and must be {min_age_seconds:g} s old."
    )
    if age_seconds < -min_age_seconds:
        variable = server.settings.get_variable_name("server_time_zone")
        message += f" That is in the future: if an FTPS server reports local time, set {variable}."
    target.warn(message)
    return False
