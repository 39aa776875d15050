"""The `loader` decorator, which gives every loader the same options, output and exit code."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import update_wrapper
from typing import Any

import click

from data_ocean.cli.context import get_current_environment
from data_ocean.cli.terminal import format_count
from data_ocean.config.feeds import Feed, load_feeds
from data_ocean.errors import Diagnostic, UsageError, format_suggestion
from loaders.extract import Target
from loaders.landing import Landing
from loaders.reporter import ConsoleReporter
from loaders.source_modules import find_source_hook
from warehouse import connect

CommandFunction = Callable[..., None]

_COMMON_OPTIONS = [
    click.option("--dry-run", is_flag=True, help="Read and list the new data, but write nothing."),
    click.option("--run", is_flag=True, help="Then run every pipeline downstream of these feeds."),
    click.option(
        "--as-of",
        metavar="TIME",
        help="A past extraction time, such as 2024-01-31 or 2024-01-31T08:00+01:00. UTC if it has no offset.",
    ),
    click.option("--quiet", "-q", is_flag=True, help="Print only warnings and errors."),
]


def loader(
    source: str | None, *, accepts_any_feed: bool = False
) -> Callable[[CommandFunction], CommandFunction]:
    """Decorate a command function so that its first argument is a `Landing`.

    The command takes any number of feeds of `source`, by default all. If `source` is None, it takes exactly
    one feed of any source. With `accepts_any_feed`, the feeds that it names may have any source.
    """

    def decorate(function: CommandFunction) -> CommandFunction:
        def run_command(
            names: Any, dry_run: bool, run: bool, as_of: str | None, quiet: bool, **source_options: Any
        ) -> None:
            context = click.get_current_context()
            if dry_run and run:
                raise UsageError("Options --dry-run and --run are mutually exclusive.")
            extracted_at = _parse_as_of(as_of) if as_of else None
            environment = get_current_environment(context)
            feeds = load_feeds(environment)
            required_source = None if accepts_any_feed and names else source
            selected_feeds = _select_feeds(feeds, names if source else [names], required_source)
            reporter = ConsoleReporter(quiet=quiet, debug=bool(context.meta.get("debug")))
            with connect(environment) as warehouse:
                landing = Landing(warehouse, selected_feeds, reporter, dry_run=dry_run, as_of=extracted_at)
                targets = landing.targets
                try:
                    function(landing, **source_options)
                except (UsageError, click.ClickException):
                    raise
                except Exception as error:
                    landing.fail(error)
                landing.record()
                for target in targets:
                    _print_summary(target, dry_run)
                pipelines_succeeded = not run or _run_downstream_pipelines(landing, feeds)
            if landing.has_failed or not pipelines_succeeded:
                context.exit(1)

        command: CommandFunction = update_wrapper(run_command, function)
        for option in reversed(_COMMON_OPTIONS):
            command = option(command)
        metavar, argument_count = ("[FEED]...", -1) if source else ("FEED", 1)
        return click.argument("names", metavar=metavar, nargs=argument_count)(command)

    return decorate


def parse_time_option(option: str, text: str) -> datetime:
    """Parse an ISO 8601 time, in UTC unless it has an offset. Raises UsageError that names `option`."""
    try:
        time = datetime.fromisoformat(text.removesuffix("UTC").strip())
    except ValueError:
        raise UsageError(f"{option} takes a time such as 2024-01-31T08:00+01:00, not {text!r}.") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _parse_as_of(text: str) -> datetime:
    time, now = parse_time_option("--as-of", text), datetime.now(UTC)
    if time > now:
        message = (
            f"--as-of {text} is in the future (it is now {now:%Y-%m-%dT%H:%MZ}), "
            "so every later delivery would count as older than this one."
        )
        raise UsageError(Diagnostic(message, hint="Give a past time; without an offset it is in UTC."))
    return time


def _select_feeds(feeds: Mapping[str, Feed], names: Sequence[str], source: str | None) -> list[Feed]:
    source_feeds = {name: feed for name, feed in feeds.items() if source in (None, feed.source)}
    for name in names:
        if name in feeds and name not in source_feeds:
            raise UsageError(f"{name} is not a feed of {source}. Its source is {feeds[name].source}.")
        if name not in source_feeds:
            known_names = ", ".join(source_feeds) or "none"
            hint = format_suggestion(name, source_feeds) or f"The feeds are: {known_names}."
            raise UsageError(Diagnostic(f"config/feeds/ has no feed {name}.", hint=hint))
    if not source_feeds:
        raise UsageError(f'config/feeds/ has no feed with source = "{source}".')
    return [source_feeds[name] for name in dict.fromkeys(names or source_feeds)]


def _print_summary(target: Target, dry_run: bool) -> None:
    reporter, name, batches = target.reporter, target.feed.name, target.landed_batches
    if dry_run:
        for batch in batches:
            row_count = format_count(batch.row_count, "row")
            reporter.print_result(f"{name}: would land {batch.source_name}, {row_count}.")
    elif batches:
        row_count = format_count(sum(batch.row_count for batch in batches), "row")
        subject = f"batch {batches[0].batch_id}" if len(batches) == 1 else f"{len(batches):,} batches"
        reporter.print_result(f"{name}: landed {subject}, {row_count}.")
    if not (batches or target.failures) and (reporter.is_interactive or dry_run):
        reporter.print_result(f"{name}: nothing new.")


def _run_downstream_pipelines(landing: Landing, feeds: Mapping[str, Feed]) -> bool:
    """Run the pipelines and then the source's `after_run` hook. Return whether the pipelines succeeded."""
    from data_ocean.config.pipelines import find_downstream_pipelines, load_pipelines
    from warehouse.runs import run_pipelines

    warehouse, reporter = landing.warehouse, landing.reporter
    pipelines = find_downstream_pipelines(
        load_pipelines(warehouse.environment, feeds), [feed.name for feed in landing.feeds]
    )
    is_idle = not any(target.landed_batches for target in landing.targets)
    quiet = reporter.quiet or (is_idle and not reporter.is_interactive)
    succeeded = run_pipelines(warehouse, pipelines, "incremental", landing.execution_id, quiet=quiet)
    for source in dict.fromkeys(feed.source for feed in landing.feeds):
        if after_run := find_source_hook(warehouse.environment, source, "after_run"):
            after_run(landing)
    return succeeded
