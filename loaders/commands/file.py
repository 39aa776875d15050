"""`loaders file`."""

from functools import partial
from pathlib import Path

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.file import iter_extracts


@click.command("file")
@loader(None)
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
def command(landing: Landing, paths: tuple[Path, ...]) -> None:
    """Ingest local files (CSV, xlsx, Parquet, JSON lines) as FEED, in order. PATH may be a directory.

    \b
    Examples:
      loaders file sales export.xlsx --run
      loaders file sales backfill/ --dry-run
      loaders file sales january.csv.gz --as-of 2024-01-31
    """
    landing.load(partial(iter_extracts, paths))
