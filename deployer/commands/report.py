"""`deploy report`."""

import os
from pathlib import Path

import click

from data_ocean.cli.group import pass_environment, print_warning
from data_ocean.config.environment import Environment
from data_ocean.errors import ConfigError, OceanError, UsageError
from warehouse import connect


@click.command("report")
@click.option(
    "--out",
    "output_path",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The HTML file to write.  [default: report.html in OCEAN_HOME]",
)
@click.option(
    "--days",
    type=click.IntRange(3, 731),
    default=30,
    show_default=True,
    help="The number of days of history to include.",
)
@pass_environment
def command(environment: Environment, output_path: Path | None, days: int) -> None:
    """Write a self-contained HTML report: pipeline status, runs, rejects, lineage, catalog and charts.

    The exit code is 0 if the file is written, even if it shows problems. Charts are configured in
    config/charts.toml.

    \b
    Examples:
      deploy report --out report.html
      deploy report --env prod --days 365 --out /var/www/ocean/year.html
    """
    from deployer.project import read_project
    from deployer.report.page import collect_report_data, render_report

    output_path = output_path or environment.home / "report.html"
    if output_path.exists() and not output_path.is_file():
        raise UsageError(f"{output_path} is not a regular file. Name another with --out.")
    project = read_project(environment)
    if project.diagnostics and not project.pipelines:  # A page without its pipelines would look healthy.
        raise ConfigError(*project.diagnostics)
    with connect(environment) as warehouse:
        report = collect_report_data(project, warehouse, days)
    _write_atomically(output_path.resolve(), render_report(report))
    for warning in report.warnings:
        print_warning(warning)
    for chart in report.charts:
        if chart.error:
            print_warning(f'the chart "{chart.title}" is omitted. {chart.error}')
    click.echo(f"Wrote {output_path}")


def _write_atomically(file: Path, text: str) -> None:
    """Replace `file` by renaming, so that a web server never reads a partial page. Keeps its permissions."""
    temporary_path = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary_path.touch(file.stat().st_mode if file.exists() else 0o666)
            temporary_path.write_text(text, encoding="utf-8", newline="\n")
            temporary_path.replace(file)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise OceanError(f"Cannot write {file}: {error.strerror}. Name another file with --out.") from None
