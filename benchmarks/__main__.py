"""`python -m benchmarks [NAME ...]` runs every benchmark, or those named."""

import importlib
import os
import platform

import click

NAMES = (
    "start",
    "apply",
    "check",
    "editor",
    "cases",
    "forecasts",
    "scd2",
    "prices",
    "recorded",
    "history",
    "business",
    "commands",
    "statements",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    """Run the benchmarks NAMES, or all. The environment variable ROUNDS sets the repetitions (default 3)."""
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in names or NAMES:
        importlib.import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main()
