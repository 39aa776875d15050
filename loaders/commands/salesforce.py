"""`loaders salesforce`."""

from functools import partial

import click

from loaders.command import loader
from loaders.landing import Landing
from loaders.sources.schemas import validate_settings


@click.command("salesforce")
@loader("salesforce")
def command(landing: Landing) -> None:
    """Ingest a snapshot of each Salesforce object, unless it equals the last.

    \b
    Examples:
      export OCEAN_SALESFORCE_URL=https://my-domain-host OCEAN_SALESFORCE_CLIENT_ID=key
      export OCEAN_SALESFORCE_CLIENT_SECRET_FILE=/run/secrets/salesforce
      loaders salesforce --run

    For the SOAP login, set OCEAN_SALESFORCE_USER, _PASSWORD and _TOKEN instead of the client id and secret.
    """
    from loaders import http
    from loaders.sources.salesforce import iter_extracts
    from loaders.sources.salesforce_api import SalesforceClient

    with http.Session(validate_settings(landing.settings, "salesforce"), timeout_seconds=180) as session:
        landing.load(partial(iter_extracts, SalesforceClient(session)))
