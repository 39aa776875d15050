"""Compatibility of the source with the oldest supported Python, such as Debian 12's 3.11.2."""

import re

from tests.support import ROOT


def test_no_regex_has_a_possessive_group():
    """Before 3.11.5, `re` matches those incorrectly. Use an atomic group around the repetition instead."""
    files = (
        path
        for name in ("data_ocean", "warehouse", "deployer", "loaders", "sandbox")
        for path in (ROOT / name).rglob("*.py")
    )
    assert [str(path) for path in files if re.search(r"(?<!\\)\)[*+?]\+", path.read_text())] == []
