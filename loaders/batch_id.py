"""Computes batch ids. They are stored, so the hashed text must stay the same across releases."""

import hashlib

from data_ocean.config.feeds import Feed
from data_ocean.config.file_format import Format


def compute_batch_id(
    feed: Feed,
    *,
    source_name: str,
    scope: str | None,
    cursor: str | None,
    checksum: str,
    predecessor: str,
    layout: str,
) -> str:
    """Return 20 hexadecimal digits that are equal for concurrent or repeated loads of one extract.

    The reader settings are hashed too: the id names a bucket object, which is never overwritten.
    """
    extract = ", ".join(map(repr, (feed.name, source_name, scope, cursor, checksum, predecessor)))
    settings = f"{layout!r}, {_serialize_format(feed.format)}, {feed.headers!r}, {feed.options.values!r}"
    return hashlib.sha256(f"({extract}, ({settings}))".encode()).hexdigest()[:20]


def _serialize_format(file_format: Format) -> str:
    settings = {
        "decimal": file_format.decimal or ".",
        "date_order": file_format.date_order or "DMY",
        "time_zone": file_format.time_zone,
        "header": file_format.header,
        "delimiter": file_format.delimiter,
    }
    # Settings added after version 0.1.0 are hashed only when declared, so existing ids stay the same.
    newer_settings = {"encoding": file_format.encoding, "escape": file_format.escape}
    settings |= {name: value for name, value in newer_settings.items() if value}
    return f"Format({', '.join(f'{name}={value!r}' for name, value in settings.items())})"
