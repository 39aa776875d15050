"""`loaders kadiska`."""

from functools import partial
from typing import Any

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.schemas import validate_settings
from loaders.watermarks import add_incremental_options, parse_incremental_options


@click.command("kadiska")
@loader("kadiska")
@add_incremental_options(168, "A run reads at most this many new hours, each in full.")
def command(landing: Landing, **options: Any) -> None:
    """Ingest Kadiska's aggregates for the hours that have closed since the last run.

    \b
    Examples:
      export OCEAN_KADISKA_URL=https://host OCEAN_KADISKA_CLIENT_ID=ocean
      export OCEAN_KADISKA_SECRET_FILE=/run/secrets/kadiska
      loaders kadiska --run
      loaders kadiska --reload --since 2024-01-01 --run
    """
    from loaders import http
    from loaders.sources.kadiska import iter_extracts
    from loaders.sources.kadiska_api import KadiskaClient

    incremental_options = parse_incremental_options(landing.as_of, **options)
    with http.Session(validate_settings(landing.settings, "kadiska")) as session:
        landing.load(partial(iter_extracts, KadiskaClient(session), incremental_options))
