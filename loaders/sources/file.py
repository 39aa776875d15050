"""Local files, which are read by the same rules as the files that the feed's source delivers."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from data_ocean.config.feeds import Feed
from loaders.batch_registry import Batch
from loaders.errors import SourceError
from loaders.extract import Extract, Target, get_content_size
from loaders.landing import Landing
from loaders.normalized_csv import MAX_IN_MEMORY_BYTES
from loaders.readers.table import read_file
from loaders.reporter import ConsoleReporter
from loaders.source_modules import find_source_hook
from warehouse.interface import Warehouse

SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".jsonl", ".ndjson")


def land_files(
    warehouse: Warehouse, feed: Feed, paths: Sequence[Path], as_of: datetime | None = None
) -> list[Batch]:
    """Land `paths` as `loaders file` does, without output, and return the new batches.

    Raises SourceError if any file failed; the other files are still landed.
    """
    landing = Landing(warehouse, [feed], ConsoleReporter(silent=True, debug=True), as_of=as_of)
    landing.load(partial(iter_extracts, paths))
    landing.record()
    [target] = landing.targets
    if target.failures:
        raise SourceError(*target.failures)
    return target.landed_batches


def iter_extracts(paths: Sequence[Path], target: Target) -> Iterator[Extract]:
    """Yield an extract for each file in `paths`. A directory contributes its table files, not recursively."""
    environment = target.warehouse.environment
    build_extract = find_source_hook(environment, target.feed.source, "extract_file") or extract_file
    files = [
        file for path in paths for file in (_list_table_files(path, target) if path.is_dir() else [path])
    ]
    for file in target.reporter.track(files, target.feed.name):
        name = os.fsencode(file.name).decode(errors="replace")
        with target.attempt(name):
            yield replace(build_extract(target, name, _read_if_small(file)), is_manual=True)


def extract_file(target: Target, name: str, content: bytes | Path) -> Extract:
    """Return the extract of a plain table file. Its scope is the set of values in the scope column."""
    read, scope = partial(read_file, target, content), None
    if target.feed.scope_column:
        index = [column.name for column in target.columns].index(target.feed.scope_column)
        values = {value.strip() for block in read() for value in set(block.columns[index])}
        scope = ",".join(sorted(values - {""})) or None
    return Extract(name, content, read, size=get_content_size(content), scope=scope)


def _read_if_small(path: Path) -> bytes | Path:
    """Return the content of `path`, or `path` itself if the file is over MAX_IN_MEMORY_BYTES."""
    with path.open("rb", buffering=0) as file:
        return path if os.fstat(file.fileno()).st_size > MAX_IN_MEMORY_BYTES else file.read()


def _list_table_files(directory: Path, target: Target) -> list[Path]:
    """Return the files with a known suffix, sorted by name, except hidden files and Excel's lock files."""
    names = sorted(
        entry.name
        for entry in os.scandir(directory)
        if entry.name.lower().endswith(SUFFIXES)
        and not entry.name.startswith((".", "~$"))
        and entry.is_file()
    )
    if not names:
        target.fail(SourceError(f"the directory {directory} has no file that ends in {', '.join(SUFFIXES)}."))
    return [directory / name for name in names]
