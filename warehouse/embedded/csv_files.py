"""Reads CSV files as a BigQuery load does, in one DuckDB scan."""

import glob
import gzip
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from data_ocean.errors import WarehouseError
from warehouse.embedded.compiler.values import quote_duckdb_string

MAX_ROW_BYTES = 100 * 1024 * 1024
_DEFAULT_MAX_LINE_BYTES = 2_000_000  # DuckDB's default, at which it scans fastest.
_CHUNK_BYTES = 256 * 1024
_UTF8_BOM = b"\xef\xbb\xbf"


class CsvFiles:
    """The input files of one load. `options` are those of its FROM FILES clause."""

    def __init__(self, files: Sequence[Path], column_count: int, options: Mapping[str, Any]) -> None:
        self.files, self.column_count, self.options = files, column_count, options
        self.encoding = "latin-1" if "8859" in options["encoding"] else "utf-8"
        self.delimiter: bytes = options["field_delimiter"].encode(self.encoding, "replace")
        self.quote: bytes = options["quote"].encode(self.encoding, "replace")
        self._non_separator_bytes = bytes(set(range(256)) - {*self.delimiter, *b"\n"})
        self._max_row_bytes = _DEFAULT_MAX_LINE_BYTES  # An upper bound: DuckDB can drop longer rows.
        self._has_carriage_returns = False

    def iter_scans(self, concatenated_path: Path) -> Iterator[tuple[str, bool]]:
        """Validate the files, and yield alternative scans of them, fastest first, with columns c0, c1, ...

        Each comes with whether it reads the original files, so that its errors name the invalid one. The
        others read a copy at `concatenated_path`: DuckDB reads many small files four times as fast when they
        are concatenated, and cannot read a file with mixed line endings.
        """
        chunks = (chunk for file in self.files for chunk in self._read_chunks(file))
        total_bytes = sum(file.stat().st_size for file in self.files)
        if len(self.files) == 1 or total_bytes > _CHUNK_BYTES * len(self.files):
            for _ in chunks:  # Reading validates them.
                pass
        else:
            with concatenated_path.open("wb") as concatenated_file:
                concatenated_file.writelines(chunks)
            yield self._build_scan([concatenated_path], 0, "none"), False
        skip, compression = self.options["skip_leading_rows"], self.options["compression"].lower()
        yield self._build_scan(self.files, skip, compression), True
        if self._has_carriage_returns or skip:
            with concatenated_path.open("wb") as concatenated_file:
                concatenated_file.writelines(self._normalize_line_endings())
            self._has_carriage_returns = False
            yield self._build_scan([concatenated_path], 0, "none"), False

    def _normalize_line_endings(self) -> Iterator[bytes]:
        """Yield the data rows of all files, with each line ending outside quotes replaced by a line feed."""
        is_in_quotes = False
        for chunk in (chunk for file in self.files for chunk in self._read_chunks(file)):
            parts = chunk.split(self.quote) if self.quote else [chunk]
            parts[is_in_quotes::2] = [re.sub(b"\r\n?", b"\n", part) for part in parts[is_in_quotes::2]]
            is_in_quotes ^= len(parts) % 2 == 0
            yield self.quote.join(parts)

    def build_validated_scan(self) -> str:
        """Validate the files, and return a scan of them with columns c0, c1, ..."""
        for file in self.files:
            for _ in self._read_chunks(file):  # Reading validates it.
                pass
        return self._build_scan(
            self.files, self.options["skip_leading_rows"], self.options["compression"].lower()
        )

    def _build_scan(self, files: Sequence[Path], skip: int, compression: str) -> str:
        options = self.options
        arguments = {
            "columns": "{" + ", ".join(f"c{index}: 'VARCHAR'" for index in range(self.column_count)) + "}",
            "auto_detect": False,
            "hive_partitioning": False,
            "header": False,
            "skip": skip,
            "delim": quote_duckdb_string(options["field_delimiter"]),
            "quote": quote_duckdb_string(options["quote"]),
            "escape": quote_duckdb_string(options["quote"]),
            "nullstr": quote_duckdb_string(options["null_marker"]),
            "allow_quoted_nulls": bool(options["null_marker"]),
            "encoding": quote_duckdb_string(self.encoding),
            "compression": quote_duckdb_string(compression),
        }
        # Otherwise DuckDB infers the line terminator from the first line break, even a quoted one.
        if not (self._has_carriage_returns or skip):
            arguments["new_line"] = r"'\n'"
        # Each thread scans one buffer, so small buffers parallelize even a file of a few megabytes.
        arguments |= {"max_line_size": self._max_row_bytes, "buffer_size": 2 * self._max_row_bytes}
        if options["allow_jagged_rows"]:  # DuckDB cannot pad multi-line rows in parallel.
            arguments |= {"null_padding": True, "parallel": False}
        paths = ", ".join(quote_duckdb_string(glob.escape(str(file))) for file in files)
        return f"read_csv([{paths}], {', '.join(f'{name} = {value}' for name, value in arguments.items())})"

    def _read_chunks(self, file: Path) -> Iterator[bytes]:
        is_compressed = file.suffix == ".gz" or self.options["compression"].upper() == "GZIP"
        try:
            with gzip.open(file) if is_compressed else file.open("rb") as stream:
                yield from self._validate_chunks(stream)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise WarehouseError(f"{file}: {error}") from None

    def _validate_chunks(self, stream: BufferedIOBase) -> Iterator[bytes]:
        """Yield chunks of complete lines. Raises ValueError for CSV that only DuckDB would accept."""
        if stream.read(len(_UTF8_BOM)) != _UTF8_BOM:
            stream.seek(0)
        for _ in range(self.options["skip_leading_rows"]):
            if not stream.readline(MAX_ROW_BYTES):
                break
        is_in_quotes, partial_row_bytes = False, 0
        while chunk := stream.read(_CHUNK_BYTES) + stream.readline(MAX_ROW_BYTES):
            chunk += b"" if chunk.endswith(b"\n") else b"\n"
            if partial_row_bytes + len(chunk) > MAX_ROW_BYTES:
                raise ValueError(f"A row is longer than {MAX_ROW_BYTES:,} bytes")
            if not self.options["preserve_ascii_control_characters"] and b"\0" in chunk:
                raise ValueError("Bad character (ASCII 0). Set preserve_ascii_control_characters to keep it")
            unquoted = chunk
            if is_in_quotes or (self.quote and self.quote in chunk):
                unquoted, is_in_quotes = self._collapse_quoted_values(self.quote * is_in_quotes + chunk)
            if self.delimiter * self.column_count in unquoted.translate(None, self._non_separator_bytes):
                raise ValueError(f"Too many values in a row: expected {self.column_count}")
            self._has_carriage_returns |= b"\r" in unquoted
            self._max_row_bytes = max(self._max_row_bytes, partial_row_bytes + len(chunk))
            partial_row_bytes = (
                len(chunk) + (0 if b"\n" in unquoted else partial_row_bytes) if is_in_quotes else 0
            )
            yield chunk
        if is_in_quotes:
            raise ValueError("Missing closing quote")

    def _collapse_quoted_values(self, chunk: bytes) -> tuple[bytes, bool]:
        """Return `chunk` with each quoted value reduced to one quote, and whether it ends inside quotes."""
        parts = chunk.split(self.quote)
        unquoted, boundary_bytes = (
            self.quote.join(parts[::2]),
            re.escape(self.delimiter + self.quote) + b"\r\n",
        )
        if re.search(
            b"%b(?:(?<=[^%b].)|[^%b])" % (re.escape(self.quote), boundary_bytes, boundary_bytes), unquoted
        ):
            raise ValueError(
                "A quote character is in the middle of a value. Quote the value and double that character"
            )
        if not self.options["allow_quoted_newlines"] and b"\n" in b"".join(parts[1::2]):
            raise ValueError(
                "A line ends before its closing quote. Set allow_quoted_newlines to accept multi-line values"
            )
        return unquoted, len(parts) % 2 == 0


def summarize_csv_error(report: str) -> str:
    """Reduce DuckDB's multi-line CSV error `report` to the file, the line number and the message."""
    head = report.partition("\nPossible ")[0].strip()
    line, file = re.search(r"CSV Error on Line: (\d+)", head), re.search(r"\n\s*file = (.*)", report)
    message = head.splitlines()[-1] if line else report.partition("\n")[0]
    if "state machine" in message:
        message = "The file has mixed line endings and an invalid row"
    location = ", ".join(filter(None, [file and file[1], line and f"line {line[1]}"]))
    return f"{location}: {message}" if location else message
