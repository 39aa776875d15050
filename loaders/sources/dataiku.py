"""The gzip extracts that Dataiku writes under an inbox prefix of the staging bucket."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath

from data_ocean.config.feeds import Feed, load_feeds
from data_ocean.errors import Diagnostic, WarehouseError
from loaders import limits
from loaders.batch_registry import read_histories
from loaders.errors import SourceError
from loaders.extract import Extract, Target
from loaders.readers.table import read_file
from loaders.sources.schemas import validate_options
from loaders.temporary_file import create_temporary_file
from warehouse.interface import Bucket, StoredObject

_PROCESSED_DIRECTORY = "Processed"
_PART_NAME = re.compile(r"(?P<stem>.*-s)(?P<number>\d+)(?:\.\w+)+")


def iter_extracts(target: Target) -> Iterator[Extract]:
    """Yield the files directly in the feed's inbox, oldest first. Each is moved once it is registered."""
    inbox, bucket = _get_inbox(target.feed), target.warehouse.get_bucket(target.feed.domain)
    files = sorted(_filter_data_files(target, bucket.list(inbox)), key=lambda file: (file.updated, file.name))
    _warn_about_subdirectories(target, bucket, inbox)
    _load_history(target, files)
    for file in files:
        name = PurePosixPath(file.name).name
        with target.attempt(name), create_temporary_file() as path:
            _reject_multipart_extract(target, file, files)
            limits.check_size(file.size, limits.MAX_FILE_BYTES, "the file")
            try:
                if not _download_if_unchanged(bucket, inbox, file, path):
                    continue
            except (WarehouseError, OSError) as error:
                target.fail(error)
                return  # The next run lands it, so no later file may supersede it before that.
            yield Extract(
                name,
                path,
                partial(read_file, target, path),
                size=file.size,
                modified=file.updated,
                extracted_at=file.updated,
                on_commit=partial(_move_to_processed, bucket, file),
            )


def _get_inbox(feed: Feed) -> str:
    return validate_options(feed, "dataiku").require("inbox", str).strip("/")


def _is_marker(name: str) -> bool:
    """Return whether `name` is a directory placeholder, hidden, or a marker such as _SUCCESS."""
    base_name = name.rpartition("/")[2]
    return not base_name or base_name.startswith((".", "_"))


def _filter_data_files(target: Target, files: Sequence[StoredObject]) -> Iterator[StoredObject]:
    for file in files:
        if _is_marker(file.name):
            continue
        if file.name.lower().endswith((".gz", ".csv")):
            yield file
        else:
            target.warn(f"{file.name} is not loaded, as its name ends in neither .gz nor .csv.")


def _warn_about_subdirectories(target: Target, bucket: Bucket, inbox: str) -> None:
    """Warn about each file-bearing subdirectory of `inbox`, except Processed/ and other feeds' inboxes."""
    prefixes = [
        prefix for prefix in bucket.list_prefixes(inbox) if prefix != f"{inbox}/{_PROCESSED_DIRECTORY}"
    ]
    if not prefixes:
        return
    feeds = load_feeds(target.warehouse.environment).values()
    inboxes = {
        feed.options.get("inbox", "").strip("/") for feed in feeds if feed.domain == target.feed.domain
    }
    for prefix in prefixes:
        if prefix in inboxes or _is_marker(prefix):
            continue
        if names := [file.name for file in bucket.list(prefix) if not _is_marker(file.name)]:
            target.warn(
                f"{names[0]} is not loaded, as it is in a subdirectory of the inbox. Make Dataiku write "
                f"directly to {inbox}/ (an unpartitioned dataset), or change options.inbox."
            )
            if len(prefixes) > 10:  # A partitioned dataset: one warning is enough.
                return
        else:
            prefixes.extend(bucket.list_prefixes(prefix))


def _load_history(target: Target, files: Sequence[StoredObject]) -> None:
    """Prepare `target.history` so that each file is compared with the previous extract of any name."""
    # An interrupted run leaves files in the inbox that are older than the latest batch.
    if files and any(batch.extracted_at > files[0].updated for batch in target.history.batches):
        histories = read_histories(target.warehouse, [target.feed], include_superseded=True)
        target.history = histories[target.feed.name]
    target.history.ignores_names = True


def _reject_multipart_extract(target: Target, file: StoredObject, files: Sequence[StoredObject]) -> None:
    """Raise SourceError for any part after the first; for a snapshot, for the first part too."""
    if not (part := _PART_NAME.fullmatch(file.name)):
        return
    for other in files if target.feed.snapshot else [file]:
        match = _PART_NAME.fullmatch(other.name)
        if match and match["stem"] == part["stem"] and int(match["number"]) > 0:
            message = f"the extract has a second part, {other.name}, and the number of parts is unknown."
            hint = "Remove the parts, and configure the Dataiku dataset to write a single file."
            raise SourceError(Diagnostic(message, hint=hint))


def _download_if_unchanged(bucket: Bucket, inbox: str, file: StoredObject, path: Path) -> bool:
    """Return False if a concurrent run has moved `file`, or Dataiku has replaced it, since the listing."""
    try:
        bucket.download(file, path)
    except WarehouseError:
        if file in bucket.list(inbox):
            raise
        return False
    return True


def _move_to_processed(bucket: Bucket, file: StoredObject) -> None:
    prefix, _, name = file.name.rpartition("/")
    stem, dot, suffixes = name.partition(".")
    timestamp = f"{datetime.now(UTC):%Y%m%d_%H%M%S_%f}"
    bucket.move(file, f"{prefix}/{_PROCESSED_DIRECTORY}/{stem}_{timestamp}{dot}{suffixes}")
