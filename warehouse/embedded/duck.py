"""Imports DuckDB's extension module directly, bypassing the `duckdb` package.

The package re-exports the names that we use, and importing it takes a quarter of a short command's time.
pyproject.toml pins the version exactly, because `_duckdb` is private.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb
else:
    import _duckdb as duckdb

__all__ = ["duckdb"]
