"""`loaders sftp`."""

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.sftp import RemoteFileLoader


@click.command("sftp")
@loader("sftp", accepts_any_feed=True)
def command(landing: Landing) -> None:
    """Ingest the new and changed files of any feed from an SFTP or FTPS server, which is only read.

    A feed's options.files, and optionally options.directory, select its files. Without FEED, this loads
    every feed whose source is sftp.

    \b
    Examples:
      export OCEAN_SFTP_URL=sftp://user@host:22/directory
      export OCEAN_SFTP_PASSWORD_FILE=/run/secrets/sftp
      loaders sftp --run
      loaders sftp sales --dry-run
    """
    RemoteFileLoader(landing).load()
