"""Input size limits, which docs/loading.md lists, and the errors for exceeding them."""

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError

MAX_FILE_BYTES = 4 << 30  # Original, decompressed and normalized. This is BigQuery's limit for a CSV file.
MAX_COMPRESSION_RATIO = 200  # For gzip files and workbooks. Real tables compress 5 to 30 times.
RATIO_EXEMPT_BYTES = 32 << 20  # MAX_COMPRESSION_RATIO applies only above this decompressed size.
MAX_WORKBOOK_BYTES = 512 << 20  # Decompressed.
MAX_WORKBOOK_CELLS = 20_000_000  # Twice the limit of Google Sheets.
MAX_CELL_CHARACTERS = 1 << 20
MAX_LINE_BYTES = 8 << 20  # Also applies to a row whose quoted cells span several lines.
MAX_COLUMNS = 2_000
MAX_TITLE_ROWS = 100


def format_size(byte_count: int) -> str:
    return f"{byte_count >> 30} GB" if byte_count >= 1 << 30 else f"{byte_count >> 20} MB"


def check_size(byte_count: int, limit: int, subject: str) -> None:
    """Raise SourceError, naming `subject`, if `byte_count` exceeds `limit`."""
    if byte_count > limit:
        message = f"{subject} is over the limit of {format_size(limit)}."
        raise SourceError(Diagnostic(message, hint="Split it into smaller files."))


def check_decompressed_size(decompressed_bytes: int, compressed_bytes: int, limit: int) -> None:
    """Raise SourceError if `decompressed_bytes` exceeds `limit` or the maximum compression ratio."""
    check_size(decompressed_bytes, limit, "the decompressed content")
    if decompressed_bytes > max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_bytes):
        message = f"decompresses to over {MAX_COMPRESSION_RATIO} times its size, the limit."
        raise SourceError(Diagnostic(message, hint="If it is a valid table, load it as uncompressed CSV."))


def build_column_limit_error() -> SourceError:
    message = f"has over {MAX_COLUMNS:,} columns, the limit."
    return SourceError(Diagnostic(message, hint="Remove the unused columns."))


def build_cell_count_error() -> SourceError:
    message = f"spans over {MAX_WORKBOOK_CELLS:,} cells, the limit for a workbook."
    hint = "Clear any cells far below or to the right of the table, or save it as CSV."
    return SourceError(Diagnostic(message, hint=hint))


def build_cell_length_error(line_number: int) -> SourceError:
    message = f"line {line_number} has a cell over the limit of {MAX_CELL_CHARACTERS:,} characters."
    return SourceError(Diagnostic(message, hint="Shorten the cell, or add its missing closing quote."))
