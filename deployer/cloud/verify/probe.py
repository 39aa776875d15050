"""Reads the probes, one SQL file each.

Line 1 of a file states the assumption, and a `-- Needed by:` line names what depends on it. The probe
passes if it runs without an error. A `-- step [MODE]` line starts a new script: see `ProbeRunner`.
"""

import re
from pathlib import Path
from typing import NamedTuple


class ProbeStep(NamedTuple):
    mode: str
    sql: str


class Probe(NamedTuple):
    name: str  # Such as P3b.
    assumption: str
    needed_by: str  # Empty for an informational probe.
    steps: tuple[ProbeStep, ...]

    def matches_name(self, name: str) -> bool:
        """Return whether `name` is this probe (P3b) or its group (P3), ignoring case."""
        return name.upper() in (self.name.upper(), re.sub("[a-z]$", "", self.name))


def load_probes() -> list[Probe]:
    return [_parse_probe(path) for path in sorted(Path(__file__).with_name("probes").glob("*.sql"))]


def _parse_probe(path: Path) -> Probe:
    assumption, _, rest = path.read_text(encoding="utf-8").partition("\n")
    needed_by = re.match(r"-- Needed by: (.*)\n", rest)
    parts = ["", *re.split(r"(?m)^-- step ?(.*)\n", rest[needed_by.end() if needed_by else 0 :])]
    steps = tuple(
        ProbeStep(mode, sql) for mode, sql in zip(parts[::2], parts[1::2], strict=True) if sql or mode
    )
    name = re.sub("^P0", "P", path.name.partition("_")[0])
    return Probe(name, assumption.removeprefix("-- "), needed_by[1] if needed_by else "", steps)
