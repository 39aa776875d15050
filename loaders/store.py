"""Stores an extract in the bucket as a batch, unless it duplicates a registered batch."""

import hashlib
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

from data_ocean.errors import ObjectExistsError
from loaders import limits
from loaders.batch_id import compute_batch_id
from loaders.batch_registry import Batch
from loaders.extract import Extract, Target
from loaders.normalized_csv import build_layout, write_normalized_csv
from loaders.readers.compression import is_gzip, iter_decompressed_chunks
from loaders.reporter import format_environment_option
from warehouse.interface import Bucket

_WITHDRAWN_STATES = ("REVERTED", "DISCARDED")
_UNSAFE_NAME_PART = re.compile(r"[^A-Za-z0-9_.=-]+|\.\.+")


def store_extract(
    target: Target,
    extract: Extract,
    bucket: Bucket | None,
    execution_id: str,
    extracted_at: datetime,
    landed_at: datetime,
) -> Batch | None:
    """Archive `extract`, write its normalized CSV, and return the row to append to `STG.batches`, if any.

    If `bucket` is None, the extract is read but not stored.
    """
    feed = target.feed
    file_checksum = _compute_checksum(extract.original)
    # A gzip header contains a timestamp, so equal snapshots can be different files.
    checksum = (feed.snapshot and _compute_decompressed_checksum(extract.original)) or file_checksum
    layout = build_layout(column.name for column in target.columns)
    series = target.history.find_series(extract.name, extract.scope)
    earlier_batches = (batch for batch in series if batch.extracted_at <= extracted_at)
    replaced_batch = max(earlier_batches, key=_get_batch_order, default=None)
    is_retry = replaced_batch is not None and _should_land_again(replaced_batch, extract)
    if replaced_batch and not is_retry and _is_duplicate(extract, checksum, layout, replaced_batch):
        return _skip_duplicate(target, extract, replaced_batch, landed_at)

    predecessor = series[-1].batch_id if series else ""
    if extract.modified and extract.modified == extract.extracted_at and not is_retry:
        # Concurrent loaders may see different earlier files in an inbox, but the same modification time.
        predecessor = f"{extract.name} {extract.modified.astimezone(UTC)}"
    batch_id = compute_batch_id(
        feed,
        source_name="" if target.history.ignores_names else extract.name,
        scope=extract.scope,
        cursor=extract.cursor,
        checksum=file_checksum,
        predecessor=predecessor,
        layout=layout,
    )
    uri, blocks = "", extract.read()
    if isinstance(extract.original, Path):
        blocks = target.reporter.track(blocks, extract.name)
    with write_normalized_csv(batch_id, layout, blocks) as (content, row_count):
        if bucket:
            stem = f"{feed.name}_{extracted_at:%Y%m%d}_{batch_id}"
            archive_suffix = f"_{_sanitize_object_name(extract.name + extract.suffix)}"
            _put_object(bucket, f"{feed.folder}/Archive/{stem}", archive_suffix, extract.original)
            uri = _put_object(bucket, f"{feed.folder}/{stem}", ".csv", content)
    batch = Batch(
        batch_id=batch_id,
        feed=feed.name,
        source_name=extract.name,
        source_size=extract.size,
        source_modified_at=extract.modified,
        checksum=checksum,
        row_count=row_count,
        layout=layout,
        scope=extract.scope,
        cursor=extract.cursor,
        is_snapshot=feed.snapshot,
        extracted_at=extracted_at,
        landed_at=landed_at,
        uri=uri,
        meta_execution_id=execution_id,
    )
    target.history.add(batch)
    target.landed_batches.append(batch)
    return batch


def _should_land_again(batch: Batch, extract: Extract) -> bool:
    """Return whether `extract` must land even if its content equals that of `batch`.

    A reverted or discarded batch must not return merely because its source still has the same content.
    """
    if batch.state not in _WITHDRAWN_STATES:
        return batch.state == "FAILED"
    if extract.cursor:
        return batch.state == "REVERTED"  # The revert moved the watermark back to reread these rows.
    if extract.is_manual:
        return batch.is_snapshot and batch.state == "DISCARDED"  # `deploy release` restores a reverted one.
    is_new_delivery = extract.modified is not None and extract.modified != batch.source_modified_at
    return batch.is_snapshot and is_new_delivery


def _is_duplicate(extract: Extract, checksum: str, layout: str, batch: Batch) -> bool:
    # An unchanged snapshot lands again after a column is added, because nothing else would fill that column.
    has_same_layout = batch.layout == layout or not batch.is_snapshot
    return has_same_layout and (batch.checksum, batch.scope, batch.cursor) == (
        checksum,
        extract.scope,
        extract.cursor,
    )


def _skip_duplicate(target: Target, extract: Extract, batch: Batch, landed_at: datetime) -> Batch | None:
    """Return `batch` with the new modification time if its file was touched, to avoid the next download."""
    if batch.state in _WITHDRAWN_STATES and (extract.is_manual or target.reporter.is_interactive):
        message = f"is not landed: it equals batch {batch.batch_id}, which was {batch.state.lower()}."
        if batch.state == "REVERTED":
            option = format_environment_option(target.warehouse.environment)
            message += f" To restore that batch, run `deploy release {batch.batch_id}{option}`."
        target.warn(message)
    if (
        extract.modified
        and batch.source_name == extract.name
        and batch.source_modified_at != extract.modified
    ):
        return batch._replace(source_modified_at=extract.modified, landed_at=landed_at)
    return None


def count_replayed_batches(new_batches: Sequence[Batch], recorded_batches: Sequence[Batch]) -> int:
    """Return the length of the longest prefix of `new_batches` that repeats a suffix of `recorded_batches`.

    A prefix of one batch counts as 0. Without this check, rerunning a command with files A and B, which
    replace each other, would register A, B, A, B.
    """
    earlier_batches = [
        batch for batch in recorded_batches if batch.extracted_at <= new_batches[0].extracted_at
    ]
    recorded_keys = [
        None
        if batch.state == "FAILED" or (batch.cursor and batch.state == "REVERTED")
        else _get_content_key(batch)
        for batch in sorted(earlier_batches, key=_get_batch_order)[-len(new_batches) :]
    ]
    new_keys = list(map(_get_content_key, new_batches))
    counts = range(len(recorded_keys), 1, -1)
    return next((count for count in counts if recorded_keys[-count:] == new_keys[:count]), 0)


def _get_batch_order(batch: Batch) -> tuple[datetime, datetime]:
    return batch.extracted_at, batch.landed_at


def _get_content_key(batch: Batch) -> tuple[object, ...]:
    return batch.checksum, batch.scope, batch.cursor, batch.layout, batch.source_modified_at


def _put_object(bucket: Bucket, stem: str, suffix: str, content: bytes | Path) -> str:
    """Store `content` and return its URI. If an interrupted run left other content there, add a hash."""
    try:
        bucket.put(name := stem + suffix, content)
    except ObjectExistsError:
        bucket.put(name := f"{stem}_{_compute_checksum(content)[:8]}{suffix}", content)
    return bucket.get_uri(name)


def _compute_checksum(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    limits.check_size(content.stat().st_size, limits.MAX_FILE_BYTES, "the file")
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _compute_decompressed_checksum(content: bytes | Path) -> str | None:
    """Return the SHA-256 of a gzip file's content, or None if `content` is not a gzip file."""
    with BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        if not is_gzip(file):
            return None
        digest = hashlib.sha256()
        for chunk in iter_decompressed_chunks(file):
            digest.update(chunk)
        return digest.hexdigest()


def _sanitize_object_name(name: str) -> str:
    """Return the last part of `name`, reduced to characters that are safe in a bucket and a file system."""
    return _UNSAFE_NAME_PART.sub("_", name.rpartition("/")[2])[-120:]
