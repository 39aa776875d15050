"""The `deploy` command."""

from data_ocean.cli.group import LazyGroup

main = LazyGroup(
    "deploy",
    "deployer.commands",
    {
        "check": "Check syntax, names, types and lint rules, offline.",
        "format": "Format the SQL files.",
        "generate": "Write the SQL of each feed, job and pipeline into sql/.",
        "lsp": "Run a language server for an editor.",
        "init": "Create a project: sql/, config/ and the test cases.",
        "new-source": "Generate a feed, its table, pipeline and test from a sample file.",
        "plan": "Show what an apply would change, including drift.",
        "apply": "Make the warehouse match the files.",
        "render": "Print the rendered SQL, the crontab or the IAM script.",
        "adopt": "Import live objects, or existing .sql files, into sql/.",
        "sql": "Run a GoogleSQL script and print its rows.",
        "run": "Run a pipeline now, incrementally or as a full refresh.",
        "test": "Run the SQL unit tests.",
        "status": "Show health, freshness and data quality, with fixes.",
        "logs": "Show runs and their steps, batches, or rejected rows.",
        "explain": "Show table or column lineage, schedule and last run.",
        "report": "Write one HTML page of health, runs, lineage and charts.",
        "compare": "Diff the rows of two tables.",
        "revert": "Roll back a bad load in every table downstream.",
        "release": "Release or discard a held (quarantined) or reverted batch.",
        "verify": "Test our assumptions about BigQuery in a temporary dataset.",
    },
    help="""Deploy, run and inspect a warehouse that is written as plain GoogleSQL files.

    Every command is idempotent: after a failure or an interruption, rerun it.

    \b
    Examples:
      deploy init ocean
      deploy -C ocean apply
      deploy plan --env prod
    """,
)
