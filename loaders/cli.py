"""The `loaders` command."""

from loaders.custom_sources import LoaderGroup

main = LoaderGroup(
    "loaders",
    "loaders.commands",
    {
        "bw": "Ingest months of SAP BW queries, through Xtract Universal.",
        "salesforce": "Ingest a snapshot of each Salesforce object.",
        "helix": "Ingest the BMC Helix tickets that have changed.",
        "kadiska": "Ingest Kadiska's aggregates for the hours that have closed.",
        "file": "Ingest local files (CSV, xlsx, Parquet, JSON lines) as a feed.",
        "sheets": "Ingest the tabs of Google spreadsheets that have changed.",
        "dataiku": "Ingest the extracts that Dataiku left in the bucket.",
        "postgres": "Ingest tables of PostgreSQL, all from one snapshot.",
        "meteologica": "Ingest Meteologica's new forecast files, over SFTP or FTPS.",
        "sftp": "Ingest the new files of any feed from an SFTP or FTPS server.",
    },
    help="""Ingest a source's new data into the bucket, and register it in STG.batches.

    Loaders are idempotent: data that is already ingested is skipped. To backfill, use `loaders file`, or a
    source's --from or --reload.

    \b
    Examples:
      loaders file sales export.xlsx --run
      loaders sheets --dry-run --env prod
    """,
)
