"""`deploy logs`."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.output import format_option, print_rows
from data_ocean.config.environment import Environment
from data_ocean.config.feeds import Feed, load_feeds
from data_ocean.config.pipelines import Pipeline, load_pipelines
from data_ocean.errors import Diagnostic, UsageError, format_suggestion
from deployer.operations.logs import BATCH_COLUMNS, STEP_COLUMNS, LogFilter, read_batches, read_steps
from deployer.operations.rejects import REJECT_COLUMNS, format_column, format_key, read_rejects
from warehouse import connect
from warehouse.project_queries import Record

_TIME_UNITS = {"m": "minutes", "h": "hours", "d": "days"}
_MIN_TIME, _MAX_TIME = datetime(1970, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_DEFAULT_PERIOD = timedelta(days=35)
_LAST_TABLE_COLUMNS = ("reason", "message")  # Their width varies most.


@click.command("logs")
@click.argument("name", metavar="[FEED|PLAN|JOB]", required=False)
@click.option("--pipeline", metavar="PLAN", help="Only this pipeline's feeds and jobs.")
@click.option("--job", metavar="JOB", help="Only this job, or this feed's job.")
@click.option("--run", metavar="ID", default="", help="Only the run or execution whose id starts with ID.")
@click.option("--since", metavar="TIME", help="A local time, or 30m, 2h, 7d.  [default: 35 days of steps]")
@click.option("--until", metavar="TIME", help="In the same forms as --since.")
@click.option("--problems", is_flag=True, help="Only what failed, is held, rejected rows or has a warning.")
@click.option("--batches", is_flag=True, help="List batches, with their ids and states, instead of steps.")
@click.option(
    "--rejects", metavar="FEED", help="List a feed's or pipeline's uncorrected rejected rows instead."
)
@click.option(
    "--all", "include_resolved", is_flag=True, help="With --rejects: also corrected and repeated rows."
)
@click.option(
    "--limit", type=click.IntRange(1, 1_000_000), default=100, show_default=True, help="The newest N rows."
)
@format_option
@pass_environment
def command(
    environment: Environment,
    name: str | None,
    pipeline: str | None,
    job: str | None,
    run: str,
    since: str | None,
    until: str | None,
    problems: bool,
    batches: bool,
    rejects: str | None,
    include_resolved: bool,
    limit: int,
    output_format: str,
) -> None:
    """Show runs and their steps, batches, or a feed's rejected rows.

    \b
    Examples:
      deploy logs PL_INDUS_OEE --since 2d
      deploy logs --problems --env prod
      deploy logs irm_deals --batches
      deploy logs --rejects oee --format csv
    """
    if batches and rejects:
        raise UsageError("Options --batches and --rejects are mutually exclusive.")
    if include_resolved and not rejects:
        raise UsageError("Option --all requires --rejects.")
    time_zone, feeds = ZoneInfo(environment.time_zone), load_feeds(environment)
    pipelines = load_pipelines(environment, feeds)
    # An unchanged source is not loaded again, so its batch and its rejects can be of any age.
    start, end = _parse_period(since, until, time_zone, is_unbounded=bool(run or rejects or batches))
    log_filter = LogFilter(start, end, limit, run, problems)
    names = [text for text in (name, pipeline, job, rejects) if text]
    job_names = _select_job_names(names, pipelines, feeds)

    columns: Sequence[str]
    with connect(environment) as warehouse:
        if rejects:
            noun, columns = "rejected row", REJECT_COLUMNS
            selected_feeds = _select_feeds(names, job_names, feeds)
            if not selected_feeds:
                raise UsageError(
                    Diagnostic(f"{rejects} loads no feed, so it has no rejects.", hint="Name a feed.")
                )
            results = read_rejects(
                warehouse,
                pipelines,
                selected_feeds,
                log_filter,
                include_resolved=include_resolved or bool(run),
            )
            rows = [row for result in results.values() for row in result.rows]
            rows = sorted(rows, key=lambda row: row["rejected_at"], reverse=True)[:limit]
        elif batches:
            noun, columns = "batch", BATCH_COLUMNS
            feed_names = {feed.name for feed in _select_feeds(names, job_names, feeds)}
            if names and not feeds.keys() & names:
                feed_names |= _find_upstream_feeds(job_names, pipelines, feeds)
            loading_pipelines = [pipelines[feeds[feed_name].plan] for feed_name in feed_names]
            rows = read_batches(warehouse, loading_pipelines, log_filter, feed_names)
        else:
            noun, columns = "step", STEP_COLUMNS
            selected_pipelines = [
                candidate
                for candidate in pipelines.values()
                if not job_names or job_names & _list_job_names(candidate, feeds)
            ]
            rows = read_steps(warehouse, selected_pipelines, log_filter, job_names)
    if output_format == "table":
        columns = sorted(columns, key=_LAST_TABLE_COLUMNS.__contains__)
        rows = [_format_table_row(row, time_zone, feeds) for row in rows]
    if rows or output_format != "table":
        print_rows(columns, [[row[column] for column in columns] for row in rows], output_format)
    else:
        period = "" if start == _MIN_TIME else f" since {start.astimezone(time_zone):%Y-%m-%d %H:%M}"
        click.echo(f"No {noun} matches{period}.", err=True)
    if len(rows) == limit and _is_default("limit"):
        click.echo(f"These are the newest {limit}. Raise --limit for more.", err=True)


def _is_default(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is click.core.ParameterSource.DEFAULT


def _parse_period(
    since: str | None, until: str | None, time_zone: ZoneInfo, *, is_unbounded: bool
) -> tuple[datetime, datetime]:
    """Return the start and end. Without `since`, the period is _DEFAULT_PERIOD, unless it `is_unbounded`."""
    end = _parse_time(until, time_zone) if until else _MAX_TIME
    default_start = _MIN_TIME if is_unbounded else min(end, datetime.now(UTC)) - _DEFAULT_PERIOD
    start = _parse_time(since, time_zone) if since else default_start
    if start > end:
        raise UsageError(Diagnostic("--since is after --until.", hint="Swap them."))
    return start, end


def _parse_time(text: str, time_zone: ZoneInfo) -> datetime:
    if match := re.fullmatch(r"(\d{1,5})([mhd])", text):
        return datetime.now(UTC) - timedelta(**{_TIME_UNITS[match[2]]: int(match[1])})
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        hint = "Write 2026-01-31, '2026-01-31 05:00', 30m, 2h or 7d."
        raise UsageError(Diagnostic(f"{text!r} is not a valid time.", hint=hint)) from None
    return min(max(time if time.tzinfo else time.replace(tzinfo=time_zone), _MIN_TIME), _MAX_TIME)


def _list_job_names(pipeline: Pipeline, feeds: Mapping[str, Feed]) -> set[str]:
    return {feeds[feed].job for feed in pipeline.feeds} | {job.name for job in pipeline.jobs}


def _select_job_names(
    names: Sequence[str], pipelines: Mapping[str, Pipeline], feeds: Mapping[str, Feed]
) -> set[str]:
    """Return the logged job names that belong to all of `names`, or an empty set if `names` is empty."""
    index = {feed.name: {feed.job} for feed in feeds.values()}
    for pipeline in pipelines.values():
        job_names = _list_job_names(pipeline, feeds)
        index |= {pipeline.name: job_names} | {job_name: {job_name} for job_name in job_names}
    for name in names:
        if name not in index:
            message = f"There is no pipeline, job or feed {name}."
            raise UsageError(Diagnostic(message, hint=format_suggestion(name, index)))
    job_names = set.intersection(*(index[name] for name in names)) if names else set()
    if names and not job_names:
        raise UsageError(Diagnostic(f"No job matches all of {', '.join(names)}.", hint="Give only one name."))
    return job_names


def _select_feeds(names: Sequence[str], job_names: set[str], feeds: Mapping[str, Feed]) -> list[Feed]:
    """Return the feeds among `names`, or else the feeds of `job_names`, which several feeds can share."""
    named_feeds = [feed for feed in feeds.values() if feed.name in names]
    return named_feeds or [feed for feed in feeds.values() if not job_names or feed.job in job_names]


def _find_upstream_feeds(
    job_names: set[str], pipelines: Mapping[str, Pipeline], feeds: Mapping[str, Feed]
) -> set[str]:
    """Return the feeds that the jobs `job_names` read, directly or through other jobs."""
    names = set(job_names)
    for pipeline in reversed(list(pipelines.values())):
        for job in reversed(pipeline.jobs):
            if job.name in names:
                names.update(job.reads)
    return names & feeds.keys()


def _format_table_row(row: Record, time_zone: ZoneInfo, feeds: Mapping[str, Feed]) -> Record:
    """Return `row` with local times, short run ids, source headers, and empty strings for NULL."""
    cells = {column: "" if value is None else value for column, value in row.items()}
    for column in cells.keys() & {"started_at", "landed_at", "rejected_at"}:
        cells[column] = f"{row[column].astimezone(time_zone):%Y-%m-%d %H:%M:%S}"
    if "key" in cells:
        return cells | {"column": format_column(row, feeds[row["feed"]]), "key": format_key(row)}
    cells["message"] = " ".join(cells["message"].split())
    if "run_id" in cells:
        batch_ids = row["batch_ids"]
        suffix = f" and {len(batch_ids) - 1:,} more" if len(batch_ids) > 1 else ""
        cells |= {"run_id": cells["run_id"][:8], "batch_ids": "".join(batch_ids[:1]) + suffix}
    return cells
