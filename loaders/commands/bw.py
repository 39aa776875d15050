"""`loaders bw`."""

from datetime import UTC, datetime
from functools import partial
from zoneinfo import ZoneInfo

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.schemas import validate_settings

_TIMEOUT_SECONDS = 1800  # BW computes for minutes before it sends the first byte.


@click.command("bw")
@loader("bw")
@click.option(
    "--from",
    "first_month",
    metavar="YYYYMM",
    help="The first month to load, instead of the feed's default months.",
)
@click.option("--to", "last_month", metavar="YYYYMM", help="The last month to load. Required with --from.")
def command(landing: Landing, first_month: str | None, last_month: str | None) -> None:
    """Ingest months of SAP BW queries through Xtract Universal. Each batch replaces only its own month.

    \b
    Examples:
      export OCEAN_XTRACT_URL=https://host:8165 OCEAN_XTRACT_USER=ocean
      export OCEAN_XTRACT_PASSWORD_FILE=/run/secrets/xtract
      loaders bw bw_shipments --run
      loaders bw bw_deliveries --from 202301 --to 202312 --run
    """
    from loaders import http
    from loaders.sources.bw import iter_extracts, parse_month_range
    from loaders.sources.xtract import XtractClient

    months = (
        None if first_month is None and last_month is None else parse_month_range(first_month, last_month)
    )
    now = (landing.as_of or datetime.now(UTC)).astimezone(ZoneInfo(landing.warehouse.environment.time_zone))
    settings = validate_settings(landing.settings.get_source_settings("xtract"), "bw")
    with http.Session(settings, _TIMEOUT_SECONDS) as session:
        landing.load(partial(iter_extracts, XtractClient(session), months, now.date()))
