"""Validates the `[[cron]]` entries, whose errors would otherwise appear only at their scheduled time."""

from collections.abc import Iterator
from itertools import takewhile

from data_ocean.config.pipelines import SCHEDULES_FILE, load_cron_lines
from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import ConfigError, Diagnostic, format_suggestion
from deployer.cloud.crontab import render_crontab
from deployer.project import Project
from loaders.cli import main as loaders_group
from loaders.source_modules import list_custom_sources
from loaders.sources.schemas import SCHEMAS, find_missing_options


def check_cron_lines(project: Project) -> Iterator[Diagnostic]:
    """Yield an error for each entry that is malformed, or names an unknown pipeline, feed or loader."""
    if any(diagnostic.file.endswith(".toml") for diagnostic in project.diagnostics):
        return  # Some feeds or pipelines failed to load, and would be reported as unknown.
    try:
        render_crontab(project)
    except ConfigError as error:
        yield from (diagnostic for diagnostic in error.diagnostics if diagnostic.file == SCHEDULES_FILE)
        return
    for cron_line in load_cron_lines(project.environment):
        yield from _check_command(project, cron_line.command)


def _check_command(project: Project, command: tuple[str, ...]) -> Iterator[Diagnostic]:
    root = project.environment.root
    match list(takewhile(lambda argument: not argument.startswith("-"), command)):
        case ["deploy", "run", name]:
            names, known_names, kind = [name], list(project.pipelines), "pipeline"
        case ["loaders", "file", name, *_]:
            names, known_names, kind = [name], list(project.feeds), "feed"
        case ["loaders", source, *_] if source not in loaders_group.summaries and source not in (
            custom_sources := list_custom_sources(project.environment)
        ):
            loader_names = sorted({*loaders_group.summaries, *custom_sources})
            hint = format_suggestion(source, loader_names) or f"The loaders are: {', '.join(loader_names)}."
            message = f"The cron command names {source}, which is not a loader."
            yield Diagnostic(message, locate_setting(root, SCHEDULES_FILE, "cron", source), hint)
            return
        case ["loaders", source, *names]:
            accepts_any_feed = source == "sftp" and bool(names)
            known_names = [
                feed.name for feed in project.feeds.values() if accepts_any_feed or feed.source == source
            ]
            kind = "feed" if accepts_any_feed else f'feed with source = "{source}"'
            if source in SCHEMAS:
                feeds = (project.feeds[name] for name in known_names if name in names or not names)
                yield from filter(None, (find_missing_options(feed, source) for feed in feeds))
            if not (known_names or names):
                yield Diagnostic(f"There is no {kind}.", locate_setting(root, SCHEDULES_FILE, "cron", source))
        case _:
            return
    for name in names:
        if name not in known_names:
            yield Diagnostic(
                f"The cron command names {name}, which is not a {kind}.",
                locate_setting(root, SCHEDULES_FILE, "cron", name),
                format_suggestion(name, known_names),
            )
