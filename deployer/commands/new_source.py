"""`deploy new-source`."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.terminal import escape_control_characters
from data_ocean.config.environment import ENVIRONMENTS_FILE, Environment
from data_ocean.errors import Diagnostic, OceanError, UsageError

if TYPE_CHECKING:
    from deployer.new_source.files import NewFeed
    from deployer.new_source.scaffold import Scaffold
    from deployer.project import Project


def _validate_identifier(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name):
        raise click.BadParameter(
            f"use a letter, then up to 99 letters, digits and underscores, not {name!r}."
        )
    return name


@click.command()
@click.argument("name", metavar="NEW_FEED", callback=_validate_identifier)
@click.option(
    "--domain",
    required=True,
    callback=_validate_identifier,
    help="The feed's domain. In an empty project, an unknown domain is added.",
)
@click.option(
    "--from",
    "path",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A sample file from the source: CSV, gzip or xlsx.",
)
@click.option(
    "--key",
    "keys",
    metavar="COLUMNS",
    multiple=True,
    help="The primary key columns: comma-separated, or repeat the option.",
)
@click.option("--snapshot", is_flag=True, help="Each file is a full snapshot of the table. Requires --key.")
@click.option(
    "--source",
    default="file",
    show_default=True,
    callback=_validate_identifier,
    help="The `loaders` command that loads the feed.",
)
@click.option(
    "--plan",
    "pipeline",
    callback=_validate_identifier,
    help="A new or existing pipeline.  [default: PL_<FEED>]",
)
@click.option("--table", metavar="TEXT", callback=_validate_identifier, help="The name of the ODS table.")
@click.option("--tab", help="The worksheet to read.  [default: the one with the most cells]")
@click.option(
    "--header-row",
    metavar="N",
    type=click.IntRange(1),
    help="The row number of the header.  [default: detected]",
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal separator.  [default: inferred]")
@click.option(
    "--date-order", type=click.Choice(["DMY", "MDY"]), help="The order of day and month.  [default: inferred]"
)
@pass_environment
def command(
    environment: Environment,
    name: str,
    domain: str,
    path: Path,
    keys: tuple[str, ...],
    snapshot: bool,
    source: str,
    pipeline: str | None,
    table: str | None,
    tab: str | None,
    header_row: int | None,
    **format_settings: str | None,
) -> None:
    """Scaffold a feed from a sample file: its configuration, ODS table, pipeline and a test case.

    A column type is inferred only if every sample value parses as that type. Values with leading zeros
    and long ids stay STRING. No file is overwritten. The test case contains three rows of the sample.

    \b
    Examples:
      deploy new-source meters --domain industrial --from meters.csv
      deploy new-source stores --domain marketing --from stores.xlsx --key store_id --snapshot
    """
    from deployer.new_source.domains import add_domain, can_add_domain, write_domain
    from deployer.new_source.files import NewFeed
    from deployer.new_source.sample import load_sample
    from deployer.new_source.scaffold import build_scaffold, derive_table_name
    from deployer.project import load_project

    project = load_project(environment)
    if is_new_domain := can_add_domain(project, domain):
        project = load_project(add_domain(environment, domain))
    project.environment.get_project(domain)  # Raises for an unknown domain.
    key = [column.strip() for argument in keys for column in argument.split(",")]
    table, pipeline = table or derive_table_name(project, name, domain), pipeline or f"PL_{name.upper()}"
    feed = NewFeed(name, domain, source, table, pipeline, key, snapshot)
    _validate_feed(project, feed)
    sample = load_sample(path, tab, header_row)
    explicit_settings = {setting: value for setting, value in format_settings.items() if value}
    scaffold = build_scaffold(project, feed, sample, explicit_settings)
    changes = _write_scaffold(project, feed, scaffold)
    if is_new_domain:
        write_domain(environment, domain)
        changes.append(
            f"{ENVIRONMENTS_FILE}: the domain {domain}. Set its project id before an apply to BigQuery."
        )
    file_name = escape_control_characters(path.name)
    click.echo(
        f"Row {sample.header_row} of {file_name} is the header:"
        if sample.header_row
        else f"The fields of {file_name}:"
    )
    _print_columns(scaffold)
    click.echo("\n".join(["\nWrote:", *(f"  {change}" for change in changes)]))
    click.echo("The test case contains rows of the sample. Replace them if they must not be committed.")
    load_command = escape_control_characters(shlex.join(["loaders", "file", name, str(path), "--run"]))
    click.echo(f"\nNext:\n  deploy test {name}.yaml\n  deploy apply\n  {load_command}")


def _validate_feed(project: Project, feed: NewFeed) -> None:
    job_names = [job.name for pipeline in project.pipelines.values() for job in pipeline.jobs]
    job_names += (existing.job for existing in project.feeds.values())
    for name in (*project.feeds, *job_names, *project.pipelines):
        if name.lower() == feed.name.lower():
            message = f"A feed, job or pipeline named {name} exists, so nothing was written."
            raise OceanError(Diagnostic(message, hint="Use another name."))
    if (pipeline := project.pipelines.get(feed.pipeline)) and pipeline.domain != feed.domain:
        message = f"The pipeline {pipeline.name} belongs to the domain {pipeline.domain}, not {feed.domain}."
        raise UsageError(Diagnostic(message, hint="Name another with --plan."))
    if feed.snapshot and not feed.key:
        raise UsageError(
            "--snapshot requires --key, by which each snapshot is compared with the previous one."
        )


def _write_scaffold(project: Project, feed: NewFeed, scaffold: Scaffold) -> list[str]:
    """Write the new files, append the pipeline if it is new, and return one line for each change."""
    from data_ocean.cli.terminal import format_count
    from data_ocean.config.pipelines import SCHEDULES_FILE
    from deployer.new_source.files import render_pipeline_config
    from deployer.new_source.scaffold import write_new_files
    from deployer.project import load_project

    root = project.environment.root
    for file in scaffold.files:
        if (root / file).exists():
            message = f"{file} exists, so nothing was written."
            raise OceanError(Diagnostic(message, hint="Move it, or use another name."))
    write_new_files(root, scaffold.files)
    changes = list(scaffold.files)
    if feed.pipeline not in project.pipelines:
        with (root / SCHEDULES_FILE).open("a", encoding="utf-8") as schedules:
            schedules.write(("\n" if schedules.tell() else "") + render_pipeline_config(feed))
        changes.append(f"{SCHEDULES_FILE}: the pipeline {feed.pipeline}, hourly")
    generated = load_project(project.environment).generated
    generated.write(root)
    return [*changes, f"sql/: {format_count(len(generated.stale), 'generated file')}"]


def _print_columns(scaffold: Scaffold) -> None:
    width = max(map(len, scaffold.columns))
    for name, column in scaffold.columns.items():
        type_name, reason = scaffold.schema.types[name]
        source = "" if column.header.lower() == name else f"from {column.header!r}"
        notes = "; ".join(filter(None, (source, reason and f"STRING because {reason}")))
        click.echo(f"  {name:<{width}}  {type_name:<9}  {escape_control_characters(notes)}".rstrip())
