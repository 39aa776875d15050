"""Checks each feed's `[options]`, and the settings that its loader needs in the environment."""

from collections import defaultdict
from collections.abc import Iterator

from data_ocean.config.feeds import Feed
from data_ocean.errors import ConfigError, Diagnostic
from deployer.project import Project
from loaders.settings import Settings
from loaders.sources.schemas import (
    SCHEMAS,
    check_option_names,
    find_missing_options,
    find_missing_settings,
    get_settings_name,
)


def check_feed_options(project: Project) -> Iterator[Diagnostic]:
    """Yield an error for each feed with an option that its built-in source does not have."""
    for feed in project.feeds.values():
        try:
            check_option_names(feed)
        except ConfigError as error:
            yield from error.diagnostics


def find_unconfigured_sources(project: Project) -> list[Diagnostic]:
    """Return warnings that list every missing option, setting and secret, with the feeds that need them.

    They are not errors, because the loaders' machine may set variables that this one does not.
    """
    feed_names: defaultdict[Diagnostic, list[str]] = defaultdict(list)
    for feed in project.feeds.values():
        for diagnostic in _iter_missing_configuration(project, feed) if feed.source in SCHEMAS else ():
            feed_names[diagnostic].append(feed.name)
    return [
        diagnostic._replace(message=f"{', '.join(names)}: {diagnostic.message}")
        for diagnostic, names in feed_names.items()
    ]


def _iter_missing_configuration(project: Project, feed: Feed) -> Iterator[Diagnostic]:
    if diagnostic := find_missing_options(feed, feed.source):
        yield diagnostic
    try:
        settings = Settings(project.environment, get_settings_name(feed, feed.source))
        if diagnostic := find_missing_settings(settings, feed.source, [feed.name]):
            yield diagnostic
    except ConfigError as error:
        yield from error.diagnostics
