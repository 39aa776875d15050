"""Reads a Parquet file with DuckDB, in constant memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from data_ocean.errors import Diagnostic
from loaders import limits
from loaders.errors import SourceError
from loaders.readers.cells import DecimalText
from loaders.readers.grid import CellGrid, Row
from loaders.temporary_file import create_temporary_file

_FETCH_ROWS = 2_048
_FROM_FILE = "FROM read_parquet(?, hive_partitioning = false)"
_DUCKDB_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "threads": 1,
    "memory_limit": "1GB",
    "autoinstall_known_extensions": False,
}
_FRACTIONAL_TYPES = {"decimal", "float", "double"}
# Python converts these itself. Every other type is read through `_EXPRESSIONS` or cast to text.
_NATIVE_TYPES = {
    "varchar",
    "boolean",
    "date",
    "time",
    "timestamp",
    "timestamp_s",
    "timestamp_ms",
    "timestamp_ns",
}
_EXPRESSIONS = {
    **dict.fromkeys(_NATIVE_TYPES, "{0}"),
    **dict.fromkeys(("struct", "list", "array", "map"), "CAST(to_json({0}) AS VARCHAR)"),
    # Data frames store an integer column that has nulls as floats; the id 7 must not become "7.0".
    **dict.fromkeys(("float", "double"), r"regexp_replace(CAST({0} AS VARCHAR), '\.0$', '')"),
    "timestamp with time zone": "CAST(make_timestamp(epoch_us({0})) AS VARCHAR) || '+00:00'",
    "blob": "COALESCE(TRY(decode({0})), to_base64({0}))",  # Older writers store strings as binary.
}


@contextmanager
def open_parquet_grid(content: bytes | Path) -> Iterator[CellGrid]:
    """Yield a grid whose first row is the field names. Line numbers count the records from 1."""
    with create_temporary_file() as path, duckdb.connect(config=_DUCKDB_SETTINGS) as connection:
        # DuckDB would expand `*`, `?` and `[` in the original path.
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.symlink_to(content.resolve())
        yield CellGrid(_iter_rows(connection, path), first_line=0)


def _iter_rows(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[Row]:
    try:
        connection.execute("SET TimeZone = 'UTC'")
        result = connection.execute(f"SELECT * {_FROM_FILE} LIMIT 0", [str(path)])
        if len(result.description) > limits.MAX_COLUMNS:
            raise limits.build_column_limit_error()
        yield [field[0] for field in result.description]
        type_names = [field[1].id for field in result.description]
        expressions = (
            _EXPRESSIONS.get(type_name, "CAST({0} AS VARCHAR)").format(f"#{position}")
            for position, type_name in enumerate(type_names, 1)
        )
        result = connection.execute(f"SELECT {', '.join(expressions)} {_FROM_FILE}", [str(path)])
        fractional_indexes = [index for index, name in enumerate(type_names) if name in _FRACTIONAL_TYPES]
        while records := result.fetchmany(_FETCH_ROWS):
            for row in map(list, records):
                for index in fractional_indexes:
                    row[index] = row[index] and DecimalText(row[index])
                yield row
    except duckdb.Error as error:
        reason = str(error).partition("\n")[0].replace(str(path), "the file")
        hint = f"DuckDB reports: {reason.rstrip('.')}. Export it again."
        raise SourceError(
            Diagnostic("is a truncated, corrupt or encrypted Parquet file.", hint=hint)
        ) from None
