"""Loads the sample file with the loaders' readers, so that it is parsed as a real load would parse it."""

from pathlib import Path

from data_ocean.cli.group import print_warning
from data_ocean.errors import Diagnostic, Location, OceanError
from loaders.sample import Sample, read_sample


def load_sample(path: Path, tab: str | None, header_row: int | None) -> Sample:
    """Return the sample in `path`. Raises OceanError if it is unreadable or has no data row."""
    location = Location(str(path))
    try:
        sample = read_sample(path, tab, header_row, lambda message: print_warning(f"{path.name}: {message}"))
    except OceanError as error:
        raise OceanError(
            *(diagnostic._replace(location=location) for diagnostic in error.diagnostics)
        ) from None
    if not any(value.strip() for column in sample.columns for value in column.values):
        message = "has no row below its header, so the column types cannot be inferred."
        raise OceanError(Diagnostic(message, location, "Add a few real rows."))
    return sample
