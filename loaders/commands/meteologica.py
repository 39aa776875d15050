"""`loaders meteologica`."""

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.meteologica import MeteologicaLoader


@click.command("meteologica")
@loader("meteologica")
def command(landing: Landing) -> None:
    """Ingest the new and corrected files on Meteologica's SFTP or FTPS server, which is only read.

    \b
    Examples:
      export OCEAN_METEOLOGICA_URL=sftp://user@host:22/directory
      export OCEAN_METEOLOGICA_PASSWORD_FILE=/run/secrets/meteologica
      loaders meteologica --run
      loaders meteologica meteologica_spain --dry-run
    """
    MeteologicaLoader(landing).load()
