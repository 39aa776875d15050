"""Builds the output of `deploy explain` for an object, a column, a feed, a job or a pipeline."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import click

from data_ocean.catalog import Table
from data_ocean.cli.terminal import escape_control_characters
from data_ocean.config.feeds import Feed
from data_ocean.config.jobs import Job
from data_ocean.config.pipelines import SCHEDULES_FILE, Pipeline
from data_ocean.errors import Diagnostic, UsageError, format_suggestion
from deployer.lineage.graph import LineageGraph, index_dependents, list_callees
from deployer.lineage.pipelines import (
    Task,
    describe_last_runs,
    describe_schedules,
    find_calling_tasks,
    find_pipeline,
    find_task_procedures,
    find_writing_tasks,
    list_tasks,
)
from deployer.lineage.subjects import Subject
from deployer.lineage.traversal import find_reachable
from deployer.lineage.trees import render_column_tree, render_table_tree
from deployer.project import Project, ProjectObject

_LABEL_WIDTH = 13


@dataclass
class Explanation:
    """`str()` formats it for the terminal. A property without values is omitted."""

    title: str
    kind: str
    description: str = ""
    properties: dict[str, list[str]] = field(default_factory=dict)
    trees: dict[str, list[str]] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"{click.style(escape_control_characters(self.title), bold=True)}  {self.kind}"]
        lines += [escape_control_characters(self.description)] if self.description else []
        lines.append("")
        for label, values in self.properties.items():
            lines += (
                f"{'' if index else label:<{_LABEL_WIDTH}}{escape_control_characters(value)}"
                for index, value in enumerate(values)
            )
        for label, tree in self.trees.items():
            lines += ["", click.style(label, bold=True), *(tree or ["none"])]
        return "\n".join(lines)


def explain_subject(graph: LineageGraph, subject: Subject) -> Explanation:
    """Return the files, schedule, last run and table-level lineage of `subject`."""
    if isinstance(subject, Pipeline):
        return _explain_pipeline(graph, subject)
    if isinstance(subject, Job):
        return _explain_job(graph, subject)
    if isinstance(subject, Feed):
        return _explain_feed(graph, subject)
    if str(subject.name) in graph.nodes:
        return _explain_relation(graph, subject)
    return _explain_routine(graph, subject)


def explain_column(graph: LineageGraph, subject: Subject, column_name: str) -> Explanation:
    """Return the lineage of a column of a table, view or feed. Raises UsageError if it has no such column."""
    from deployer.lineage.columns import ColumnTracer

    relation = graph.project.relations.get(subject.table) if isinstance(subject, Feed) else subject
    if not isinstance(relation, ProjectObject) or str(relation.name) not in graph.nodes:
        hint = f"Name a table, a view or a feed before .{column_name}."
        raise UsageError(Diagnostic(f"{subject.name} has no columns.", hint=hint))
    tracer = ColumnTracer(graph)
    column_names = tracer.list_columns(relation.name)
    matches = [name for name in column_names or [column_name] if name.lower() == column_name.lower()]
    if not (matches and column_name):
        hint = format_suggestion(column_name, column_names) or f"Its columns are: {', '.join(column_names)}."
        raise UsageError(Diagnostic(f"{relation.name} has no column {column_name}.", hint=hint))
    column_name = matches[0]
    explanation = Explanation(f"{relation.name}.{column_name}", "column")
    for column in relation.definition.columns if isinstance(relation.definition, Table) else ():
        if column.name == column_name:
            explanation.kind, explanation.description = f"column {column.type}", column.description
    explanation.properties["File"] = [_describe_file(relation)]
    explanation.trees["Sources"] = render_column_tree(graph, tracer, relation.name, column_name)
    return explanation


def _explain_pipeline(graph: LineageGraph, pipeline: Pipeline) -> Explanation:
    tasks = list_tasks(pipeline, graph.project)
    properties = {
        "File": [SCHEDULES_FILE],
        "Procedure": [str(pipeline.procedure)],
        "Runs": [f"{'feed' if isinstance(task, Feed) else 'job'} {task.name}" for task in tasks],
        **_describe_runs(graph.project, tasks, pipeline),
    }
    explanation = Explanation(pipeline.name, "pipeline", pipeline.description, properties)
    procedures = [procedure for task in tasks for procedure in find_task_procedures(task, graph.project)]
    _add_procedure_lineage(explanation, graph, procedures)
    return explanation


def _explain_job(graph: LineageGraph, job: Job) -> Explanation:
    procedure = graph.project.routines.get(job.procedure)
    properties = {
        "File": [SCHEDULES_FILE, *([procedure.file] if procedure else [])],
        "Procedure": [str(job.procedure)],
        "Waits for": list(job.reads),
        **_describe_runs(graph.project, [job]),
    }
    explanation = Explanation(job.name, "job", "", properties)
    _add_procedure_lineage(explanation, graph, find_task_procedures(job, graph.project))
    return explanation


def _explain_feed(graph: LineageGraph, feed: Feed) -> Explanation:
    project = graph.project
    table = project.relations.get(feed.table)
    properties = {
        "File": [feed.file, *([table.file] if table else [])],
        "Job": [feed.job],
        "Source": [f"loaders {feed.source} {feed.name}"],
        "Landing zone": [f"gs://{project.environment.buckets[feed.domain]}/{feed.folder}/"],
        "Table": [str(feed.table)],
        **_describe_runs(project, [feed]),
    }
    trees = {"Readers": render_table_tree(graph, [feed.name], is_upstream=False)}
    return Explanation(feed.name, "feed", table.definition.description if table else "", properties, trees)


def _explain_relation(graph: LineageGraph, relation: ProjectObject) -> Explanation:
    node_id = str(relation.name)
    writers = {step.owner for step in graph.writes.get(relation.name, ())}
    dependents = index_dependents(graph.project).get(relation, ())
    dependent_routines = {obj for obj in dependents if str(obj.name) not in graph.nodes}
    all_sources = {edge.source for edge in graph.incoming_edges.get(node_id, ())}
    tasks = [] if graph.is_metadata(node_id) else find_writing_tasks(node_id, graph)
    properties = {
        "File": [_describe_file(relation)],
        "Written by": _list_names(writers),
        "Used by": _list_names(dependent_routines - writers),
        "Functions": _list_names(obj for obj in relation.dependencies if obj.kind == "function"),
        "Metadata": sorted(all_sources.difference(graph.list_sources(node_id))),
        **_describe_runs(graph.project, tasks),
    }
    trees = {
        "Sources": render_table_tree(graph, [node_id], is_upstream=True),
        "Readers": render_table_tree(graph, [node_id], is_upstream=False),
    }
    return Explanation(node_id, relation.kind, relation.definition.description, properties, trees)


def _explain_routine(graph: LineageGraph, routine: ProjectObject) -> Explanation:
    project = graph.project
    properties = {
        "File": [_describe_file(routine)],
        "Calls": _list_names(obj for obj in routine.dependencies if obj.kind in ("procedure", "function")),
        "Used by": _list_names(index_dependents(project).get(routine, ())),
    }
    explanation = Explanation(str(routine.name), routine.kind, routine.definition.description, properties)
    if routine.kind == "procedure":
        pipeline = {pipeline.procedure: pipeline for pipeline in project.pipelines.values()}.get(routine.name)
        tasks = list_tasks(pipeline, project) if pipeline else find_calling_tasks([routine], project)
        properties |= _describe_runs(project, tasks, pipeline)
        _add_procedure_lineage(explanation, graph, [routine, *find_reachable([routine], list_callees)])
    else:
        properties["Reads"] = _list_names(obj for obj in routine.dependencies if str(obj.name) in graph.nodes)
        properties["Affects"] = graph.find_affected_nodes([routine])
    return explanation


def _add_procedure_lineage(
    explanation: Explanation, graph: LineageGraph, procedures: list[ProjectObject]
) -> None:
    """Add the tables that `procedures` write, and their upstream and downstream trees, to `explanation`."""
    origins = {procedure.origin for procedure in procedures}
    staging_ids = [str(feed.staging_table) for feed in graph.project.feeds.values() if feed.name in origins]
    written_ids = [*staging_ids, *graph.find_written_tables(procedures)]
    target_ids = [node_id for node_id in written_ids if not graph.is_metadata(node_id)]

    source_ids = {str(name) for procedure in procedures for name in procedure.references} & graph.nodes.keys()
    source_ids |= {source for node_id in target_ids for source in graph.list_sources(node_id)}
    # A node between two targets appears only in the downstream tree.
    source_ids -= {*target_ids, *graph.find_downstream(target_ids)}
    source_roots = sorted(node_id for node_id in source_ids if not graph.is_metadata(node_id))
    target_roots = _find_most_upstream(graph, target_ids)

    explanation.properties["Writes"] = target_ids or written_ids
    explanation.trees["Sources"] = render_table_tree(
        graph, source_roots, is_upstream=True, include_roots=True
    )
    explanation.trees["Readers"] = render_table_tree(
        graph, target_roots, is_upstream=False, include_roots=True
    )


def _find_most_upstream(graph: LineageGraph, node_ids: list[str]) -> list[str]:
    """Return a subset of `node_ids` from which all the others are downstream."""
    root_ids: list[str] = []
    for node_id in sorted(node_ids, key=lambda node_id: -len(graph.find_downstream([node_id]))):
        if node_id not in graph.find_downstream(root_ids):
            root_ids.append(node_id)
    return root_ids


def _describe_runs(
    project: Project, tasks: list[Task], pipeline: Pipeline | None = None
) -> dict[str, list[str]]:
    pipelines = [pipeline] if pipeline else [find_pipeline(task, project) for task in tasks]
    return {
        "Schedule": describe_schedules(tasks, pipelines, project),
        "Last run": describe_last_runs(tasks, project) if tasks else [],
    }


def _describe_file(obj: ProjectObject) -> str:
    return f"{obj.file}, generated for {obj.origin}" if obj.origin else obj.file


def _list_names(objects: Iterable[ProjectObject]) -> list[str]:
    return sorted({str(obj.name) for obj in objects})
