"""Finds the line and column of a TOML setting, which tomllib does not record."""

import re
from pathlib import Path

from data_ocean.errors import Location


def locate_setting(root: Path, file: str, *terms: str) -> Location:
    """Return the location of the last of `terms` in `root / file`.

    Each term is a key or a value, and is searched from the line of the previous one, outside comments.
    A term that is not found is skipped, so a missing setting is located at its table, or at 1:1.
    """
    try:
        toml = (root / file).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return Location(file)
    offset = 0
    for term in terms:
        pattern = re.compile(rf"^[^#\n]*?(?<!\w)({re.escape(term)})(?!\w)", re.MULTILINE)
        if match := pattern.search(toml, toml.rfind("\n", 0, offset) + 1):
            offset = match.start(1)
    return Location.from_offset(file, toml, offset)
