"""`loaders helix`."""

from functools import partial
from typing import Any

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.schemas import validate_settings
from loaders.watermarks import add_incremental_options, parse_incremental_options


@click.command("helix")
@loader("helix")
@add_incremental_options(250, "A run reads at most limit x nloop new rows of each feed.")
@click.option("--where", metavar="CONDITION", help="With --reload: only the tickets that match it.")
def command(landing: Landing, where: str | None, **options: Any) -> None:
    """Ingest the BMC Helix tickets that have changed since the last run.

    \b
    Examples:
      export OCEAN_HELIX_URL=https://host OCEAN_HELIX_USER=ocean
      export OCEAN_HELIX_PASSWORD_FILE=/run/secrets/helix
      loaders helix --run
      loaders helix helix_incident --reload --since 2024-01-01 --where "'Status' = \\"Closed\\"" --run
    """
    from loaders.sources.helix import iter_extracts
    from loaders.sources.helix_api import HelixClient, parse_condition

    incremental_options = parse_incremental_options(
        landing.as_of, where=None if where is None else parse_condition(where), **options
    )
    with HelixClient(validate_settings(landing.settings, "helix")) as client:
        landing.load(partial(iter_extracts, client, incremental_options))
