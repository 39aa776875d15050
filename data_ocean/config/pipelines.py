"""Pipelines (`[plans]`) and the loaders' cron lines, as `config/schedules.toml` describes them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from data_ocean.catalog import QualifiedName
from data_ocean.config.environment import Environment
from data_ocean.config.feeds import Feed
from data_ocean.config.jobs import Job, parse_job
from data_ocean.config.section import Section
from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import ConfigError, Diagnostic, format_suggestion

SCHEDULES_FILE = "config/schedules.toml"


@dataclass(frozen=True)
class Pipeline:
    """One scheduled query, which loads `feeds` and then runs `jobs` in order."""

    name: str
    domain: str
    procedure: QualifiedName
    description: str
    schedule: str | None  # In the grammar of scheduled queries, in UTC.
    paused: bool
    feeds: tuple[str, ...]
    jobs: tuple[Job, ...]

    @property
    def outputs(self) -> set[str]:
        return {*self.feeds, *(job.name for job in self.jobs)}

    @property
    def inputs(self) -> set[str]:
        return {name for job in self.jobs for name in job.reads}


@dataclass(frozen=True)
class CronLine:
    when: str  # The five cron fields, in the environment's time zone.
    command: tuple[str, ...]


def load_pipelines(environment: Environment, feeds: Mapping[str, Feed]) -> dict[str, Pipeline]:
    """Return the pipelines by name, each after those whose feeds or jobs it reads. Raises ConfigError."""
    section = _read_file(environment).get_section("plans")
    pipelines = {name: _parse_pipeline(name, section, environment, feeds) for name in section.values}
    for feed in feeds.values():
        if feed.plan not in pipelines or pipelines[feed.plan].domain != feed.domain:
            hint = (
                format_suggestion(feed.plan, pipelines.keys() - {feed.plan})
                or f"Add [plans.{feed.plan}] there."
            )
            message = f"{SCHEDULES_FILE} has no plan {feed.plan} in the domain {feed.domain}."
            raise ConfigError(Diagnostic(message, locate_setting(environment.root, feed.file, "plan"), hint))
    _validate_job_inputs(section, pipelines, feeds)
    upstream = {
        name: [
            other.name
            for other in pipelines.values()
            if other is not pipeline and other.outputs & pipeline.inputs
        ]
        for name, pipeline in pipelines.items()
    }
    try:
        return {name: pipelines[name] for name in TopologicalSorter(upstream).static_order()}
    except CycleError as error:
        message = f"these plans read each other: {' > '.join(error.args[1])}."
        raise ConfigError(Diagnostic(message, section.locate(error.args[1][0]))) from None


def find_downstream_pipelines(pipelines: Mapping[str, Pipeline], feeds: Collection[str]) -> list[Pipeline]:
    """Return, in execution order, every pipeline that new rows of `feeds` pass through."""
    reached, downstream = set(feeds), []
    for pipeline in pipelines.values():
        for job in pipeline.jobs:
            if reached.intersection(job.reads):
                reached.add(job.name)
        if reached & pipeline.outputs:
            downstream.append(pipeline)
    return downstream


def load_cron_lines(environment: Environment) -> list[CronLine]:
    """Return the `[[cron]]` entries. Raises ConfigError."""
    lines = [line.allow("when", "command") for line in _read_file(environment).get_sections("cron")]
    return [CronLine(line.require("when", str), line.get_strings("command")) for line in lines]


def _read_file(environment: Environment) -> Section:
    if not (environment.root / SCHEDULES_FILE).exists():
        return Section({}, SCHEDULES_FILE)
    return Section.read(environment.root, SCHEDULES_FILE).allow("plans", "cron")


def _parse_pipeline(
    name: str, parent: Section, environment: Environment, feeds: Mapping[str, Feed]
) -> Pipeline:
    section = parent.get_section(parent.validate_identifier(name, name))
    section.allow("domain", "description", "schedule", "paused", "jobs")
    domain = section.get_choice("domain", environment.projects)
    project = environment.projects[domain]
    return Pipeline(
        name=name,
        domain=domain,
        procedure=QualifiedName(project, "STG", name),
        description=section.get("description", ""),
        schedule=section.get_optional("schedule", str),
        paused=section.get("paused", False),
        feeds=tuple(feed.name for feed in feeds.values() if feed.plan == name),
        jobs=tuple(parse_job(job, domain, project) for job in section.get_sections("jobs")),
    )


def _validate_job_inputs(
    section: Section, pipelines: Mapping[str, Pipeline], feeds: Mapping[str, Feed]
) -> None:
    def build_error(job: Job, message: str, hint: str = "") -> ConfigError:
        return ConfigError(Diagnostic(message, section.locate(job.name), hint))

    domains = {feed.name: feed.domain for feed in feeds.values()}
    for job in (job for pipeline in pipelines.values() for job in pipeline.jobs):
        if job.name in domains or job.name in pipelines:
            raise build_error(job, f"the name {job.name} is used twice.", "Rename that job.")
        domains[job.name] = job.domain
    unconditional = {job.name for pipeline in pipelines.values() for job in pipeline.jobs if not job.reads}
    for pipeline in pipelines.values():
        for index, job in enumerate(pipeline.jobs):
            for name in job.reads:
                if name not in domains:
                    message = f"{job.name} reads {name}, which is no feed or job."
                    raise build_error(job, message, format_suggestion(name, domains))
                if any(name == later.name for later in pipeline.jobs[index:]):
                    raise build_error(job, f"{job.name} reads {name}, so it must come after it.")
                if name in unconditional:
                    message = f"{job.name} reads {name}, which has no reads and so runs every time."
                    raise build_error(
                        job, message, f"Remove the reads of {job.name}, and list it after {name}."
                    )
            if len({domains[name] for name in job.reads}) > 1:
                raise build_error(
                    job, f"{job.name} reads from several domains.", "Split it, one job a domain."
                )
