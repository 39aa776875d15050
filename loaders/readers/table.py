"""Reads a file or a tab as the rows of a feed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from data_ocean.catalog import Column
from data_ocean.config.feeds import Feed
from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.readers.cells import format_cell
from loaders.readers.delimited import build_text_grids
from loaders.readers.grid import Block, Grid
from loaders.readers.header import Header, assume_header, find_header
from loaders.readers.options import ReadOptions
from loaders.readers.text import read_text

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_SIGNATURE = re.compile(rb"PAR1[^ -~\t\r\n]")  # A CSV header can start with PAR1 too.
_JSON_LINE = re.compile(r'\s*\{[ \t]*"')
_OTHER_MARKUP = re.compile(
    r'\s*(?:[\[{][\s\[{]*+(?:"(?:[^"\\\n]|\\.)*"\s*:|\]?\s*$)|<(?:\?xml|!doctype|html))', re.IGNORECASE
)


class ReadTarget(Protocol):
    """The part of `loaders.extract.Target` that the readers use."""

    feed: Feed
    columns: Sequence[Column]

    def warn(self, message: str) -> None: ...


class EmptyFileError(SourceError):
    """A text file contains only whitespace."""


def open_grids(
    target: ReadTarget, content: bytes | Path, *, is_verbatim: bool = False
) -> AbstractContextManager[Iterable[Grid]]:
    """Open `content` with the settings of `target.feed`. `read_file` describes `is_verbatim`."""
    feed = target.feed
    options = ReadOptions(
        target.warn,
        tab=feed.options.get_optional("tab", str),
        delimiter=feed.format.delimiter,
        encoding=None if is_verbatim else feed.format.encoding,
        escape=None if is_verbatim else feed.format.escape,
        is_masked=bool(feed.options.values.get("mask")) and not is_verbatim,
        is_verbatim=is_verbatim,
    )
    return open_file_grids(content, options)


@contextmanager
def open_file_grids(content: bytes | Path, options: ReadOptions) -> Iterator[Iterable[Grid]]:
    """Yield the candidate grids of a file. Its first bytes determine the format, not its name."""
    with BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        signature = file.read(5)
        file.seek(0)
        if signature.startswith(_WORKBOOK_SIGNATURES):
            from loaders.readers.workbook import iter_workbook_grids

            yield iter_workbook_grids(file, options.tab)
        elif _PARQUET_SIGNATURE.match(signature):
            from loaders.readers.parquet import open_parquet_grid

            with open_parquet_grid(content) as grid:
                yield [grid]
        else:
            yield _open_text_grids(file, options)


def _open_text_grids(file: BinaryIO, options: ReadOptions) -> Iterable[Grid]:
    chunks = read_text(file, options)
    first_chunk = next(chunks, "")
    if _JSON_LINE.match(first_chunk):
        from loaders.readers.ndjson import JsonLinesGrid

        return [JsonLinesGrid(file, options)]
    if _OTHER_MARKUP.match(first_chunk):
        hint = "Export it as CSV, xlsx, Parquet, or JSON with one object on each line."
        raise SourceError(Diagnostic("is a JSON, XML or HTML document, not a table.", hint=hint))
    if grids := build_text_grids(first_chunk, chunks, options):
        return grids
    raise EmptyFileError(Diagnostic("is empty: it has no header and no rows.", hint="Export it again."))


def read_file(target: ReadTarget, content: bytes | Path, *, is_verbatim: bool = False) -> Iterator[Block]:
    """Yield the rows of a file as text, in the order of `target.columns`, or raise SourceError.

    Set `is_verbatim` for valid CSV whose completeness the caller has verified. It disables the feed's
    `encoding` and `escape` settings, and the heuristics for damaged files.
    """
    try:
        with open_grids(target, content, is_verbatim=is_verbatim) as grids:
            yield from read_table(target, find_feed_header(target, grids))
    except EmptyFileError:
        if target.feed.format.header:  # Without a header, an empty file is a valid extract of zero rows.
            raise


def find_feed_header(target: ReadTarget, grids: Iterable[Grid], optional: Iterable[str] = ()) -> Header:
    """Return the header of `target.feed`, which need not contain the `optional` columns."""
    feed, column_names = target.feed, [column.name for column in target.columns]
    columns = {name: name for name in column_names} | dict(feed.headers)
    if not feed.format.header:
        return assume_header(grids, columns, column_names)
    return find_header(
        grids,
        columns,
        set(optional),
        f"Add the missing column, or map its header name under [headers] in {feed.file}.",
        f"If the feed's files have no header, set header = false under [format] in {feed.file}.",
    )


def read_table(
    target: ReadTarget, header: Header, constants: Mapping[str, Any] | None = None
) -> Iterator[Block]:
    """Yield the rows below `header`. `constants` has the value of each column that the header lacks."""
    data_types = {column.name: column.type.name for column in target.columns}
    file_columns = [name for name in data_types if name in header.column_indexes]
    constant_cells = {name: format_cell(value, data_types[name]) for name, value in (constants or {}).items()}
    selection = [(header.column_indexes[name], data_types[name]) for name in file_columns]
    for block in header.read_blocks(selection, target.warn):
        if len(file_columns) < len(data_types):
            cells, row_count = dict(zip(file_columns, block.columns, strict=True)), len(block.line_numbers)
            columns = [cells.get(name) or [constant_cells[name]] * row_count for name in data_types]
            block = block._replace(columns=columns)
        yield block
