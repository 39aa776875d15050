"""`loaders postgres`."""

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.postgres import open_snapshot


@click.command("postgres")
@loader("postgres")
def command(landing: Landing) -> None:
    """Ingest the table of each PostgreSQL feed, all from one consistent snapshot.

    \b
    Examples:
      pip install 'psycopg[binary]'
      export OCEAN_POSTGRES_URL=postgresql://reader@host:5432/vendohm
      export OCEAN_POSTGRES_PASSWORD_FILE=/run/secrets/vendohm
      loaders postgres --run
    """
    with open_snapshot(landing.settings, landing.feeds) as source:
        landing.load(source)
