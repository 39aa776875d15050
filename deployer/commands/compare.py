"""`deploy compare`."""

from collections.abc import Sequence

import click

from data_ocean.cli.group import pass_environment, print_warning
from data_ocean.cli.output import format_option, print_rows
from data_ocean.cli.terminal import escape_control_characters, format_count
from data_ocean.config.environment import Environment
from data_ocean.errors import UsageError
from deployer.operations.compare import Finding, compare_tables
from warehouse import connect


@click.command("compare")
@click.argument("old")
@click.argument("new")
@click.option(
    "--key", metavar="COLUMNS", multiple=True, required=True, help="The key columns: a,b or repeated."
)
@click.option(
    "--ignore", metavar="COLUMNS", multiple=True, help="Columns to ignore, besides the meta_ columns."
)
@click.option("--where", metavar="CONDITION", help="A SQL condition that filters both tables.")
@click.option(
    "--round", "decimals", metavar="N", type=click.IntRange(0, 38), help="Compare numbers to N decimals."
)
@click.option("--domain", help="The domain of a DATASET.NAME.  [default: the first]")
@click.option(
    "--examples",
    type=click.IntRange(1, 10_000),
    default=3,
    show_default=True,
    help="Examples per difference.",
)
@format_option
@pass_environment
def command(
    environment: Environment,
    old: str,
    new: str,
    key: tuple[str, ...],
    ignore: tuple[str, ...],
    where: str | None,
    decimals: int | None,
    domain: str | None,
    examples: int,
    output_format: str,
) -> None:
    """Show the rows that only OLD or only NEW has, and the columns that differ. Exits 1 if any do.

    Each is a table or view, as DATASET.NAME, optionally prefixed with a domain or a project.
    The comparison runs in the warehouse, as one query.

    \b
    Examples:
      deploy compare TALEND.FACT_oee_main DM.FACT_oee_main --key date,gbu,site,unit,cluster
      deploy compare marketing.OLD.cases marketing.ODS.VB_sfc_case --key id --env prod
      deploy compare TALEND.prices DM.prices --key day,curve --where "day >= '2026-01-01'" --round 4
    """
    names = [environment.parse_object_name(text, domain) for text in (old, new)]
    if not _parse_column_list(key):
        raise UsageError("--key names no column. List the key columns, as in --key date,site.")
    with connect(environment) as warehouse:
        sizes, duplicate_counts, differences = compare_tables(
            warehouse,
            names[0],
            names[1],
            _parse_column_list(key),
            ignored=_parse_column_list(ignore),
            where=where,
            decimals=decimals,
            max_examples=examples,
        )
    for name, duplicate_count in zip(names, duplicate_counts, strict=True):
        if duplicate_count:
            print_warning(
                f"{name} repeats a key in {duplicate_count:,} of its rows, which may be paired wrongly. "
                "Extend --key."
            )
    if output_format == "table":
        for label, name, size in zip(("old", "new"), names, sizes, strict=True):
            click.echo(f"{label}: {name}, {format_count(size.row_count or 0, 'row')}")
        _print_differences(differences)
    else:
        no_example: Sequence[tuple[str | None, ...]] = [(None, None, None)]
        rows = [
            [finding.kind, finding.column or None, finding.row_count, *example]
            for finding in (*sizes, *differences)
            for example in finding.examples or no_example
        ]
        print_rows(["finding", "column", "rows", "key", "old", "new"], rows, output_format)
    if differences:
        raise click.exceptions.Exit(1)


def _parse_column_list(options: Sequence[str]) -> list[str]:
    return [name.strip() for option in options for name in option.split(",") if name.strip()]


def _print_differences(differences: Sequence[Finding]) -> None:
    if not differences:
        click.secho("No differences.", fg="green")
    unshared_columns: dict[str, list[str]] = {}
    for finding in differences:
        if finding.row_count is None:
            unshared_columns.setdefault(finding.kind, []).append(finding.column)
            continue
        click.secho(
            f"\n{finding.column} {finding.kind}: {finding.row_count:,}".replace("\n ", "\n"), bold=True
        )
        for key, *values in finding.examples:
            change = " -> ".join("NULL" if value is None else repr(value) for value in values)
            click.echo(escape_control_characters(f"  {key}  {change}" if finding.column else f"  {key}"))
    for kind, columns in unshared_columns.items():
        click.echo(f"\n{click.style(f'{kind}:', bold=True)} {', '.join(columns)}")
