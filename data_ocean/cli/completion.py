"""Shell completion candidates for a parameter, chosen by its metavar. No SQL file is parsed."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from data_ocean.cli.context import get_current_environment
from data_ocean.config.environment import list_environments
from data_ocean.config.feeds import load_feeds
from data_ocean.config.pipelines import Pipeline, load_pipelines


def _list_environments(context: click.Context) -> Iterable[str]:
    return list_environments(Path(context.meta.get("root", ".")))


def _list_domains(context: click.Context) -> Iterable[str]:
    return get_current_environment(context).projects


def _list_feeds(context: click.Context) -> Iterable[str]:
    """Return the feeds of the source that the current command loads, or else all feeds."""
    feeds, command = load_feeds(get_current_environment(context)), context.info_name
    source_feeds = [name for name, feed in feeds.items() if feed.source == command]
    return source_feeds if source_feeds and command != "file" else feeds


def _load_pipelines(context: click.Context) -> dict[str, Pipeline]:
    environment = get_current_environment(context)
    return load_pipelines(environment, load_feeds(environment))


def _list_jobs(context: click.Context) -> Iterable[str]:
    pipeline_jobs = [job.name for pipeline in _load_pipelines(context).values() for job in pipeline.jobs]
    return [*pipeline_jobs, *(feed.job for feed in load_feeds(get_current_environment(context)).values())]


def _list_sql_files(context: click.Context) -> Iterable[Path]:
    return get_current_environment(context).root.glob("sql/*/*/*/*.sql")


def _list_objects(context: click.Context) -> Iterable[str]:
    return (f"{file.parent.name}.{file.stem}" for file in _list_sql_files(context))


def _list_datasets(context: click.Context) -> Iterable[str]:
    datasets = {file.parent.name for file in _list_sql_files(context)}
    return (f"{domain}.{dataset}" for domain in _list_domains(context) for dataset in datasets)


_PROVIDERS_BY_METAVAR: dict[str, list[Callable[[click.Context], Iterable[str]]]] = {
    "ENV": [_list_environments],
    "DOMAIN": [_list_domains],
    "DOMAIN.DATASET": [_list_datasets],
    "FEED": [_list_feeds],
    "PLAN": [_load_pipelines],
    "PIPELINE": [_load_pipelines],
    "JOB": [_list_jobs],
    "NAME": [_list_objects, _list_feeds, _load_pipelines, _list_jobs],
    **{metavar: [_list_objects] for metavar in ("TABLE", "OLD", "NEW")},
}


def list_completions(metavar: str, context: click.Context) -> list[str]:
    providers = [
        provider
        for word in metavar.strip("[].").split("|")
        for provider in _PROVIDERS_BY_METAVAR.get(word, ())
    ]
    return sorted({name for provider in providers for name in provider(context)})
