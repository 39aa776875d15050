"""`deploy status`."""

import textwrap
from collections.abc import Mapping, Sequence

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.output import format_option, print_rows
from data_ocean.cli.terminal import escape_control_characters, format_count
from data_ocean.config.environment import Environment
from data_ocean.config.feeds import Feed, load_feeds
from data_ocean.config.pipelines import load_pipelines
from data_ocean.errors import OceanError
from deployer.operations.notifications import Notifier
from deployer.operations.rejects import FeedRejects, format_column, format_key, format_rejects_command
from deployer.operations.status import (
    COLUMNS,
    Problem,
    find_problems,
    format_age,
    format_duration,
    format_problem,
    read_status,
    resolve_recent_rejects,
)
from warehouse import connect
from warehouse.project_queries import Record

_HEADERS = (
    *("name", "status", "last success", "expected", "last data"),
    *("pending", "held", "rejects 7d", "last error"),
)
_MAX_LISTED_REJECTS = 3  # Per feed.


@click.command("status")
@format_option
@click.option("--quiet", is_flag=True, help="Print only what requires action, so that cron mails only then.")
@click.option("--notify", is_flag=True, help="Also send that to the Apprise URLs in OCEAN_NOTIFY_URLS.")
@pass_environment
def command(environment: Environment, output_format: str, quiet: bool, notify: bool) -> None:
    """Show the health and freshness of each pipeline, feed and job, and the command that fixes each problem.

    Exits 1 if anything requires action. The same facts are in each project's view STG.V_status.

    \b
    Examples:
      deploy status --env prod
      deploy status --format json
      deploy status --quiet --notify
    """
    notifier, title_prefix = Notifier() if notify else None, f"Data Ocean ({environment.name})"
    try:
        feeds = load_feeds(environment)
        rows, rejects = _read_health(environment, feeds, output_format, quiet)
    except OceanError as error:
        if notifier:
            notifier.send_alert(f"{title_prefix}: the status check failed", str(error))
        raise
    findings = find_problems(rows, environment)
    problems = [problem for problem in findings if problem.requires_action]
    if output_format != "table":
        problem_names = {name for problem in problems for name in problem.names}
        listed_rows = [row for row in rows if not quiet or row["name"] in problem_names]
        print_rows(COLUMNS, [[row[column] for column in COLUMNS] for row in listed_rows], output_format)
    elif quiet:
        _print_problems(problems)
    else:
        print_rows(_HEADERS, [_format_overview_row(row) for row in rows])
        for name, feed_rejects in rejects.items():
            _print_rejects(feeds[name], feed_rejects, environment)
        _print_problems(findings)
        if not problems:
            click.secho("\nNo action required.", fg="green")
    if problems and notifier:
        sections = ("\n".join([f"{item.status} {item.subject}", *format_problem(item)]) for item in problems)
        notifier.send_alert(
            f"{title_prefix}: {format_count(len(problems), 'problem')}", "\n\n".join(sections)
        )
    if problems:
        raise click.exceptions.Exit(1)


def _read_health(
    environment: Environment, feeds: Mapping[str, Feed], output_format: str, quiet: bool
) -> tuple[list[Record], dict[str, FeedRejects]]:
    """Return the status rows and the rejects to list. Raises OceanError if no project is readable."""
    pipelines = load_pipelines(environment, feeds)
    with connect(environment) as warehouse:
        rows, failures = read_status(warehouse, pipelines)
        if failures and all(row["status"] == "UNKNOWN" for row in rows):
            raise next(iter(failures.values()))
        # Only the table lists rejects, and the view's count is already exact for a snapshot feed.
        checked_feeds = [
            feed for feed in feeds.values() if (not quiet if output_format == "table" else not feed.snapshot)
        ]
        return rows, resolve_recent_rejects(warehouse, pipelines, checked_feeds, rows, _MAX_LISTED_REJECTS)


def _format_overview_row(row: Record) -> list[object]:
    is_known, error = row["status"] != "UNKNOWN", (row["last_error"] or "").partition("\n")[0]
    return [
        row["name"] if row["kind"] == "plan" else f"  {row['name']}",
        row["status"],
        format_age(row["last_success_at"]) if is_known else "",
        format_duration(row["expected_every_hours"]),
        format_age(row["last_data_at"]) if is_known else "",
        *(row[column] or "" for column in ("pending_batches", "held_batches", "rejected_rows_7d")),
        textwrap.shorten(f"{format_age(row['last_error_at'])}: {error}", 50, placeholder="...")
        if error
        else "",
    ]


def _print_rejects(feed: Feed, rejects: FeedRejects, environment: Environment) -> None:
    click.secho(f"\n{feed.name} has {format_count(rejects.total_count, 'rejected row')}", bold=True)
    for reject in rejects.rows:
        value = repr(reject["value"][:60]) if reject["value"] else ""
        cell = f"{format_column(reject, feed)} {value}".strip()
        location = f"{reject['source']} line {reject['line']}{f', {cell}' if cell else ''}"
        click.echo(escape_control_characters(f"  {location}: {reject['reason']}"))
        if key := format_key(reject):
            click.echo(escape_control_characters(f"    {key}; in DM: {reject['in_dm']}"))
    if rejects.total_count > len(rejects.rows):
        click.echo(f"  To list all: {format_rejects_command(feed.name, environment, rejects.total_count)}")


def _print_problems(problems: Sequence[Problem]) -> None:
    for problem in problems:
        color = "red" if problem.requires_action else "yellow"
        click.secho(f"\n{problem.status} {problem.subject}", fg=color, bold=True)
        for line in format_problem(problem):
            click.echo(f"  {escape_control_characters(line)}")
