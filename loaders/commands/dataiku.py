"""`loaders dataiku`."""

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.dataiku import iter_extracts


@click.command("dataiku")
@loader("dataiku")
def command(landing: Landing) -> None:
    """Ingest the gzip extracts in Dataiku's inbox in the bucket, and move each to its Processed/.

    \b
    Examples:
      loaders dataiku --run
      loaders dataiku irm_deals --dry-run
    """
    landing.load(iter_extracts)
