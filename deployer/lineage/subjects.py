"""Resolves a name typed by the user to an object, a column, a feed, a pipeline or a job."""

from typing import NamedTuple

from data_ocean.config.feeds import Feed
from data_ocean.config.jobs import Job
from data_ocean.config.pipelines import Pipeline
from data_ocean.errors import Diagnostic, UsageError, find_closest_match, format_suggestion
from deployer.lineage.aliases import read_aliases
from deployer.project import Project, ProjectObject

Subject = ProjectObject | Feed | Job | Pipeline
_SubjectIndex = dict[str, list[Subject]]
_MAX_SUGGESTIONS = 8


class SearchResult(NamedTuple):
    subjects: list[Subject]  # More than one if the name exists in several projects or datasets.
    column: str | None = None


def find_subjects(project: Project, name: str) -> SearchResult:
    """Resolve `name`, optionally followed by `.COLUMN`. Raises UsageError if nothing matches."""
    config_index = _index_config_entries(project)
    index = _index_objects(project) | config_index  # A pipeline or job shadows the procedure of its name.
    name = project.environment.render(name.strip()).replace("`", "")
    parent_name, _, column = name.rpartition(".")
    if subjects := _look_up_name(name, index):
        return SearchResult(subjects)
    if subjects := _look_up_name(parent_name, index):
        return SearchResult(subjects, column)

    hint = format_suggestion(name, index)
    if parent_name and not hint and (closest_parent := find_closest_match(parent_name, index)):
        hint = f"Did you mean {closest_parent}.{column}?"
    # Users often type only part of a long legacy job name, such as its number.
    substring_matches = sorted(candidate for candidate in config_index if name.lower() in candidate.lower())
    if name and 0 < len(substring_matches) <= _MAX_SUGGESTIONS:
        hint = f"Did you mean {' or '.join(substring_matches)}?"
    raise UsageError(Diagnostic(f"No object, feed, pipeline or job is named {name}.", hint=hint))


def _look_up_name(name: str, index: _SubjectIndex) -> list[Subject]:
    """Return the exact matches of `name`, or else its case-insensitive matches."""
    return index.get(name) or [
        subject for key, subjects in index.items() if key.lower() == name.lower() for subject in subjects
    ]


def _index_objects(project: Project) -> _SubjectIndex:
    """Index the SQL objects by file path and by each partially or fully qualified name."""
    index: _SubjectIndex = {}
    for obj in project.objects:
        dataset_name = f"{obj.name.dataset}.{obj.name.name}"
        for key in {obj.name.name, dataset_name, f"{obj.domain}.{dataset_name}", str(obj.name), obj.file}:
            index.setdefault(key, []).append(obj)
    return index


def _index_config_entries(project: Project) -> _SubjectIndex:
    """Index the pipelines, jobs and feeds by name, job name and alias."""
    index: _SubjectIndex = {}
    for pipeline in project.pipelines.values():
        index.setdefault(pipeline.name, []).append(pipeline)
        for job in pipeline.jobs:
            index.setdefault(job.name, []).append(job)
    for feed in project.feeds.values():
        for key in {feed.name, feed.job}:
            index.setdefault(key, []).append(feed)
    aliases = read_aliases(project.environment, index)
    return index | {alias: index[name] for alias, name in aliases.items()}
