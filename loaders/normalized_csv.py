"""Writes a batch's normalized CSV: UTF-8, one header line, and metadata columns around the feed's."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from loaders import limits
from loaders.readers.grid import Block, SuffixedColumn, UnparsedRows
from loaders.temporary_file import create_temporary_file

MAX_IN_MEMORY_BYTES = 8 << 20


def build_layout(column_names: Iterable[str]) -> str:
    """Return the header line of a normalized CSV, which `STG.batches.layout` records."""
    return ",".join(["meta_batch_id", "meta_source_line", *column_names, "meta_fault"])


@contextmanager
def write_normalized_csv(
    batch_id: str, layout: str, blocks: Iterable[Block]
) -> Iterator[tuple[bytes | Path, int]]:
    """Yield the file and its row count. A file over MAX_IN_MEMORY_BYTES is a temporary path."""
    parts, byte_count, row_count = [f"{layout}\n".encode()], 0, 0
    remaining_blocks = (block for block in blocks if block.line_numbers)
    for block in remaining_blocks:
        parts.append(_encode_block(batch_id, block))
        byte_count += len(parts[-1])
        row_count += len(block.line_numbers)
        if byte_count > MAX_IN_MEMORY_BYTES:
            break
    else:
        yield b"".join(parts), row_count
        return
    with create_temporary_file() as path:
        with path.open("wb") as file:
            file.writelines(parts)
            parts.clear()
            for block in remaining_blocks:
                file.write(_encode_block(batch_id, block))
                row_count += len(block.line_numbers)
                limits.check_size(file.tell(), limits.MAX_FILE_BYTES, "its normalized CSV")
        yield path, row_count


def _encode_block(batch_id: str, block: Block) -> bytes:
    columns = block.columns
    if isinstance(columns, UnparsedRows) and columns.delimiter == "," and not block.errors:
        row_prefix = f"{batch_id},%d,".encode()
        rows = _encode_text(columns.text[:-1]).replace(b"%", b"%%").replace(b"\n", b",\n" + row_prefix)
        return (row_prefix + rows + b",\n") % tuple(block.line_numbers)
    # A row alternates cells of the variable columns with constant text, so one join builds all rows.
    variable_columns: list[Sequence[str]] = [_format_line_numbers(block.line_numbers)]
    constant_texts = [""]
    for cells in (*columns, block.errors or [""]):
        if isinstance(cells, SuffixedColumn):
            constant_texts[-1] += ","
            variable_columns.append(cells.cells)
            constant_texts.append(cells.suffix)
        elif cells[0] is cells[-1] and cells.count(cells[0]) == len(cells):
            constant_texts[-1] += "," + _quote_cells(cells[:1], block.line_numbers)[0]
        else:
            constant_texts[-1] += ","
            variable_columns.append(_quote_cells(cells, block.line_numbers))
            constant_texts.append("")
    constant_texts[-1] += f"\n{batch_id},"
    parts = [part for text in constant_texts for part in ("", text)] * len(block.line_numbers)
    for index, cells in enumerate(variable_columns):
        parts[2 * index :: 2 * len(variable_columns)] = cells
    parts[0], parts[-1] = f"{batch_id},{parts[0]}", parts[-1].removesuffix(f"{batch_id},")
    return _encode_text("".join(parts))


def _format_line_numbers(line_numbers: Sequence[int]) -> Sequence[str]:
    if isinstance(line_numbers, range):
        return _format_line_range(line_numbers)
    return list(map(str, line_numbers))


@lru_cache(maxsize=4)  # The series of a file, and the files of a feed, mostly share one range.
def _format_line_range(line_numbers: range) -> Sequence[str]:
    return list(map(str, line_numbers))


def _encode_text(text: str) -> bytes:
    # NFC makes macOS's decomposed accents compare equal. BigQuery fails a whole load on one NUL.
    # JSON can contain an unpaired surrogate, which UTF-8 cannot encode.
    return unicodedata.normalize("NFC", text).replace("\0", " ").encode(errors="replace")


def _quote_cells(cells: Sequence[str], line_numbers: Sequence[int]) -> Sequence[str]:
    """Quote a whole column if any cell needs it. `csv` is five times slower, and leaves a CR unquoted."""
    text, limit = "".join(cells), limits.MAX_CELL_CHARACTERS
    if len(text) > limit and len(longest_cell := max(cells, key=len)) > limit:
        raise limits.build_cell_length_error(line_numbers[cells.index(longest_cell)])
    if "," in text or '"' in text or "\n" in text or "\r" in text:
        return [cell and '"' + cell.replace('"', '""') + '"' for cell in cells]
    return cells
