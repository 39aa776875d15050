"""The settings that control how a file is read."""

from collections.abc import Callable
from typing import NamedTuple


class ReadOptions(NamedTuple):
    warn: Callable[[str], None]
    tab: str | None = None
    delimiter: str | None = None  # Tried before the default delimiters.
    encoding: str | None = None
    escape: str | None = None
    # The feed has private columns: warnings quote no cell, and rows that may be misaligned are flagged.
    is_masked: bool = False
    # The file is known to be complete, valid CSV, so no heuristic may reject or rewrite its cells.
    is_verbatim: bool = False
