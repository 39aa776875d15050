"""Describes every pipeline, feed, job and object for the catalog and lineage views of the report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from data_ocean.catalog import Routine, Table
from data_ocean.config.feeds import Feed
from data_ocean.config.jobs import Job
from data_ocean.config.pipelines import SCHEDULES_FILE, Pipeline
from deployer.lineage.aliases import read_aliases
from deployer.lineage.graph import LineageGraph, is_metadata_object
from deployer.lineage.pipelines import find_task_procedures, list_tasks
from deployer.project import Project, ProjectObject


@dataclass
class CatalogEntry:
    """Serialized to JSON for catalog.js and lineage.js."""

    id: str  # The qualified name of an object, or the name of a pipeline, feed or job.
    kind: str
    name: str
    domain: str
    dataset: str = ""
    description: str = ""
    role: str = "data"  # data, generated, or metadata (logs, the batch registry and locks).
    properties: dict[str, str] = field(default_factory=dict)
    columns: list[tuple[str, str, str]] = field(default_factory=list)  # Name, type and description.
    sources: list[str] | None = None  # Its predecessors in the lineage graph; None if it is not a node.
    # The lineage of an entry that is not a node starts at its `feeds` and at the tables that it `writes`.
    feeds: tuple[str, ...] = ()
    writes: list[str] = field(default_factory=list)
    written_by: list[str] = field(default_factory=list)  # Feeds and jobs.
    aliases: list[str] = field(default_factory=list)  # Legacy job names.


def build_catalog(graph: LineageGraph) -> list[CatalogEntry]:
    """Return the entries in display order: objects, feeds, pipelines with their jobs, and external tables."""
    project = graph.project
    entries = {entry.id: entry for entry in _iter_entries(graph)}
    for node_id, node in graph.nodes.items():
        entries.setdefault(
            node_id, CatalogEntry(node_id, node.kind, node_id, "", description="Not defined in sql/.")
        )
        entries[node_id].sources = [source for source in graph.list_sources(node_id) if source in graph.nodes]
    for pipeline in project.pipelines.values():
        for task in list_tasks(pipeline, project):
            table_ids = _find_written_data_tables(graph, find_task_procedures(task, project))
            entries[task.name].writes = table_ids
            entries[pipeline.name].writes += table_ids
            for table_id in table_ids:
                entries[table_id].written_by.append(task.name)
    for feed in project.feeds.values():
        entries[feed.name].aliases += [feed.job] if feed.job != feed.name else []
    # A feed's own job name can be the target of an alias too.
    ids_by_name = {feed.job: feed.name for feed in project.feeds.values()} | {name: name for name in entries}
    for alias, name in read_aliases(project.environment, ids_by_name).items():
        entries[ids_by_name[name]].aliases.append(alias)
    return list(entries.values())


def _find_written_data_tables(graph: LineageGraph, procedures: list[ProjectObject]) -> list[str]:
    table_ids = graph.find_written_tables(procedures)
    return [table_id for table_id in table_ids if table_id in graph.nodes and not graph.is_metadata(table_id)]


def _iter_entries(graph: LineageGraph) -> Iterator[CatalogEntry]:
    project = graph.project
    for obj in sorted(project.objects, key=_compute_sort_key):
        entry = _describe_object(obj)
        if obj.kind == "procedure" and entry.role == "data":
            entry.writes = _find_written_data_tables(graph, [obj])
        yield entry
    yield from (_describe_feed(feed, project) for feed in project.feeds.values())
    for _, pipeline in sorted(project.pipelines.items()):
        yield _describe_pipeline(pipeline)
        yield from (_describe_job(job, pipeline) for job in pipeline.jobs)


def _compute_sort_key(obj: ProjectObject) -> tuple[bool, bool, str, str]:
    """Order relations before routines, and data marts before STG and ODS."""
    dataset = obj.name.dataset
    return isinstance(obj.definition, Routine), dataset in ("STG", "ODS"), dataset, obj.name.name


def _describe_pipeline(pipeline: Pipeline) -> CatalogEntry:
    schedule = (
        f"{pipeline.schedule} (UTC){', paused' if pipeline.paused else ''}" if pipeline.schedule else "none"
    )
    entry = CatalogEntry(pipeline.name, "pipeline", pipeline.name, pipeline.domain, feeds=pipeline.feeds)
    entry.description, entry.properties = pipeline.description, {"Schedule": schedule, "File": SCHEDULES_FILE}
    return entry


def _describe_job(job: Job, pipeline: Pipeline) -> CatalogEntry:
    properties = {"Pipeline": pipeline.name, "Procedure": str(job.procedure), "File": SCHEDULES_FILE}
    description = f"Reads {', '.join(job.reads)}." if job.reads else "Runs at every scheduled run."
    properties["Assertions"] = ", ".join(
        f"{view.dataset}.{view.name} ({severity})" for view, severity in job.assertions
    )
    return CatalogEntry(job.name, "job", job.name, job.domain, description=description, properties=properties)


def _describe_feed(feed: Feed, project: Project) -> CatalogEntry:
    properties = {
        "Loader": feed.source,
        "Pipeline": feed.plan,
        "Key": ", ".join(feed.key),
        "File": feed.file,
    }
    table = project.relations.get(feed.table)
    description = table.definition.description if table else ""
    return CatalogEntry(
        feed.name, "feed", feed.name, feed.domain, description=description, properties=properties
    )


def _describe_object(obj: ProjectObject) -> CatalogEntry:
    definition = obj.definition
    entry = CatalogEntry(str(obj.name), obj.kind, obj.name.name, obj.domain, obj.name.dataset)
    entry.description = definition.description or _extract_header_comment(obj.sql)
    entry.role = "metadata" if is_metadata_object(obj) else "generated" if obj.origin else "data"
    entry.properties = {"Full name": entry.id, "File": obj.file, "Generated for": obj.origin or ""}
    if isinstance(definition, Table):
        entry.columns = [(column.name, str(column.type), column.description) for column in definition.columns]
        entry.properties["Partitioned by"] = definition.partition_by or ""
        entry.properties["Clustered by"] = ", ".join(definition.cluster_by)
    elif isinstance(definition, Routine):
        arguments = (f"{argument.name} {argument.type or 'ANY TYPE'}" for argument in definition.arguments)
        entry.properties["Arguments"] = ", ".join(arguments)
    else:
        entry.properties["Query"] = definition.query if entry.role == "data" else ""
    return entry


def _extract_header_comment(sql: str) -> str:
    lines = takewhile(lambda line: line.startswith("--"), sql.splitlines())
    return " ".join(line.removeprefix("--").strip() for line in lines)
