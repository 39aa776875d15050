"""BMC Helix: the tickets that changed since the last run, with their private fields masked."""

from __future__ import annotations

import csv
import gzip
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from data_ocean.errors import ConfigError, Diagnostic, Location, format_suggestion
from loaders.errors import SourceError
from loaders.extract import Extract, Target
from loaders.readers.cells import format_cell
from loaders.readers.grid import Block
from loaders.readers.table import read_file
from loaders.sources import file
from loaders.sources.schemas import validate_options
from loaders.spool import get_source_fields, open_spool
from loaders.watermarks import IncrementalOptions, IncrementalRead

if TYPE_CHECKING:
    from loaders.sources.helix_api import HelixClient

MASK = "***"

# A date with an optional time, and no other text: 2024-03-01T10:00:00Z, 3/1/2024 9:00 AM, 1 Mar 2024.
_TIMESTAMP = re.compile(
    r"(?=.*\d)(?>(?:[\d\s:.,/+TZ-]|UTC|[AP]M|(?<=\d)h|"
    r"(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}+)+)",
    re.IGNORECASE,
)


class FormOptions:
    """A feed's validated options, with column names resolved to indexes."""

    def __init__(self, target: Target) -> None:
        feed, column_names = target.feed, [column.name for column in target.columns]
        options = validate_options(feed, "helix")
        modified_column, masked_columns = (
            options.get("modified_column", "modified_at"),
            options.get_strings("mask"),
        )
        if len(feed.key) != 1:
            raise ConfigError(Diagnostic("key must be one column, the ticket number.", Location(feed.file)))
        for key, names in ("mask", masked_columns), ("modified_column", [modified_column]):
            for name in names:
                if name not in column_names:
                    hint = format_suggestion(name, column_names)
                    raise options.build_error(key, f"names {name}, which is not a column.", hint)
        if {modified_column, *feed.key}.intersection(masked_columns):
            message = f"cannot include {feed.key[0]} or {modified_column}, which identify a ticket's version."
            raise options.build_error("mask", message)
        self.name, self.fields = options.require("form", str), get_source_fields(target)
        self.key_index, self.modified_index = (
            column_names.index(feed.key[0]),
            column_names.index(modified_column),
        )
        # The replacement by column index. MASK in a column of another type would reject the row.
        self.masks = {
            index: MASK if column.type.name == "STRING" else ""
            for index, column in enumerate(target.columns)
            if column.name in masked_columns
        }


def iter_extracts(client: HelixClient, options: IncrementalOptions, target: Target) -> Iterator[Extract]:
    """Yield one extract: the changes within `overlap_minutes`, then at most --limit x --nloop new rows."""
    from loaders.sources.helix_api import EntryQuery

    form, read = FormOptions(target), IncrementalRead(target, options)
    start, fields = read.start, form.fields
    overlap_seconds = 0 if options.reload else max(0, target.settings.get("overlap_minutes", 10)) * 60
    query = EntryQuery(
        form=form.name,
        fields=fields,
        key_field=fields[form.key_index],
        time_field=fields[form.modified_index],
        first_second=start.reached and max(0, start.reached - overlap_seconds),
        last_second=options.until,
        page_size=options.limit,
        condition=options.where,
    )
    last_time, last_key, remaining_count = start.reached, start.key, options.limit * options.nloop

    def iter_rows() -> Iterator[tuple[tuple[int, bool], list[str]]]:
        """Yield each masked row with its time and whether it is past the start cursor."""
        nonlocal last_time, last_key, remaining_count
        for time, key, values in client.iter_entries(query, "" if overlap_seconds else start.key):
            if is_new := (time, key) > (last_time or 0, last_key):
                last_time, last_key, remaining_count = time, key, remaining_count - 1
            row = [cell if type(cell) is str else format_cell(cell) for cell in map(values.get, fields)]
            for index, mask in form.masks.items():
                row[index] = row[index] and mask
            yield (time, is_new), row
            if not remaining_count:
                return

    crcs_by_second: deque[tuple[int, int]] = deque(maxlen=overlap_seconds + 1)
    with open_spool(fields) as spool:
        # A second within the overlap is landed again only if its rows differ from the previous read.
        for (time, is_new), group in groupby(iter_rows(), key=itemgetter(0)):
            initial_crc = crcs_by_second.pop()[1] if crcs_by_second and crcs_by_second[-1][0] == time else 0
            previous_crc = None if is_new else start.digests.get(str(time))
            crc = spool.append_rows(
                map(itemgetter(1), group), initial_crc=initial_crc, discard_if_crc=previous_crc
            )
            crcs_by_second.append((time, crc))
        overlap_start, is_caught_up = (last_time or 0) - overlap_seconds, remaining_count > 0
        overlap_crcs = {
            str(time): crc for time, crc in crcs_by_second if overlap_seconds and time >= overlap_start
        }
        end = read.build_end_cursor(last_time, last_key, overlap_crcs, is_caught_up=is_caught_up)
        if spool.row_count or read.has_advanced(end):
            yield spool.build_extract(target, form.name, cursor=end.to_json())
    read.report_progress(end, is_caught_up=is_caught_up)


def extract_file(target: Target, name: str, content: bytes | Path) -> Extract:
    """Return a local file's extract. With `options.mask`, the masked rows are archived, not the file."""
    form = FormOptions(target)
    if not form.masks:
        return file.extract_file(target, name, content)

    def read_masked_blocks() -> Iterator[Block]:
        try:
            for block in read_file(target, content):
                yield _mask_block(form, block)
        except SourceError as error:
            # A hint may quote cells: in a file without a header, the closest match for one is a ticket.
            raise SourceError(*(diagnostic._replace(hint="") for diagnostic in error.diagnostics)) from None

    archive = io.BytesIO()
    with io.TextIOWrapper(gzip.GzipFile("", "wb", 1, archive, mtime=0), "utf-8", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(form.fields)
        for block in read_masked_blocks():
            writer.writerows(zip(*block.columns, strict=True))
    return Extract(name, archive.getvalue(), read_masked_blocks, suffix=".masked.csv.gz")


def _mask_block(form: FormOptions, block: Block) -> Block:
    """Mask the private columns. Mask and reject all of a row that may be misaligned."""
    misaligned_lines = set(block.misaligned_lines)
    errors = block.errors or [""] * len(block.line_numbers)
    is_misaligned_by_row = [
        bool(error) or line in misaligned_lines or _has_displaced_text(form, row)
        for line, error, row in zip(block.line_numbers, errors, zip(*block.columns, strict=True), strict=True)
    ]
    columns = [
        [
            cell and (MASK if is_misaligned else form.masks.get(index, cell))
            for cell, is_misaligned in zip(cells, is_misaligned_by_row, strict=True)
        ]
        for index, cells in enumerate(block.columns)
    ]
    reason = (
        f"may be misaligned with the header, or has no time in {form.fields[form.modified_index]!r}, "
        "so every cell is masked"
    )
    return Block(block.line_numbers, columns, [reason if flag else "" for flag in is_misaligned_by_row])


def _has_displaced_text(form: FormOptions, row: Sequence[str]) -> bool:
    """Return whether an unmasked cell of `row` may contain text from a masked column.

    The signs are a modification time that is not a timestamp, a leading space (the rest of a sentence
    that was split at a delimiter), and a line break (rows that a stray quote has merged into one cell).
    """
    return not _TIMESTAMP.fullmatch(row[form.modified_index]) or any(
        cell.startswith(" ") or "\n" in cell or "\r" in cell
        for index, cell in enumerate(row)
        if index not in form.masks and cell.strip()
    )
