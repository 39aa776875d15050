"""Reads a file, gzip-compressed or not, in chunks that end at a line feed."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

from data_ocean.errors import Diagnostic
from loaders import limits
from loaders.errors import SourceError

CHUNK_BYTES = 1 << 17  # Small enough that the cells of one chunk stay in the CPU cache.
_PRECHECK_BYTES = 2 << 20


def is_gzip(file: BinaryIO) -> bool:
    """Return whether `file` starts with the gzip signature, and rewind it."""
    file.seek(0)
    signature = file.read(2)
    file.seek(0)
    return signature == b"\x1f\x8b"


def iter_decompressed_chunks(file: BinaryIO) -> Iterator[bytes]:
    """Yield the content of `file` from its start. Raises SourceError if it is corrupt or exceeds a limit."""
    if not is_gzip(file):
        return _iter_chunks(file)
    # Decompression is much faster than parsing, so this pass rejects a decompression bomb early.
    for _ in _iter_gzip_chunks(file):
        if file.tell() > _PRECHECK_BYTES:
            break
    file.seek(0)
    return _iter_gzip_chunks(file)


def _iter_chunks(stream: BinaryIO) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_BYTES) + stream.readline(limits.MAX_LINE_BYTES):
        if len(chunk) % 2 and chunk.startswith(codecs.BOM_UTF16_LE):
            chunk += stream.read(1)  # The second byte of the line feed.
        yield chunk


def _iter_gzip_chunks(file: BinaryIO) -> Iterator[bytes]:
    from isal import igzip, isal_zlib

    byte_count, stream = 0, igzip.open(file)  # type: ignore[no-untyped-call]
    try:
        for chunk in _iter_chunks(stream):
            byte_count += len(chunk)
            limits.check_decompressed_size(byte_count, file.tell(), limits.MAX_FILE_BYTES)
            yield chunk
    except (EOFError, igzip.BadGzipFile, isal_zlib.IsalError) as error:  # type: ignore[misc]
        message = f"is a truncated or corrupt gzip file ({error})."
        raise SourceError(Diagnostic(message, hint="Export it again.")) from None
