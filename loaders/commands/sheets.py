"""`loaders sheets`."""

from functools import partial

import click

from data_ocean.config.feeds import load_feeds
from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.schemas import SCHEMAS
from loaders.sources.sheets import iter_extracts


@click.command("sheets")
@loader("sheets")
def command(landing: Landing) -> None:
    """Ingest each tab of a Google spreadsheet that differs from its last snapshot.

    \b
    Examples:
      export OCEAN_SHEETS_OEE_ID='https://docs.google.com/spreadsheets/d/1AbC/edit#gid=7'
      loaders sheets oee --run
      loaders sheets --dry-run
    """
    from loaders.sources.sheets_api import SheetsClient

    feeds = load_feeds(landing.warehouse.environment).values()
    id_keys = (f"{feed.name}_id" for feed in feeds if feed.source == "sheets")
    client = SheetsClient(landing.settings.allow(*SCHEMAS["sheets"].settings, *id_keys))
    with client.session:
        landing.load(partial(iter_extracts, client))
