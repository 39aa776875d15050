"""Relates tables and procedures to their feeds and jobs, and describes their schedules and last runs."""

from collections.abc import Iterable, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from data_ocean.cli.terminal import format_count
from data_ocean.config.feeds import Feed
from data_ocean.config.jobs import Job
from data_ocean.config.pipelines import Pipeline, load_cron_lines
from data_ocean.errors import OceanError
from data_ocean.googlesql.types import STRING, make_array_type
from deployer.lineage.graph import LineageGraph, list_callees
from deployer.lineage.traversal import find_reachable
from deployer.project import Project, ProjectObject
from warehouse import connect
from warehouse.interface import Parameter
from warehouse.project_queries import query_projects

Task = Feed | Job  # One step of a pipeline. It has its own job name in the logs.

# For the latest run of each job, the failed log entry if there is one, and otherwise the last.
_LAST_RUNS_QUERY = """
WITH runs AS (
  SELECT job_name, meta_run_id, meta_start_date
  FROM STG.run_jobs
  WHERE job_name IN UNNEST(@jobs)
)
SELECT job_name, meta_start_date, meta_step, meta_status, meta_num_lines, meta_error_lines, message
FROM runs
INNER JOIN STG.log_tables USING (meta_run_id)
QUALIFY ROW_NUMBER() OVER (
  PARTITION BY job_name ORDER BY meta_start_date DESC, meta_status = 'OK', meta_step DESC
) = 1
"""


def list_tasks(pipeline: Pipeline, project: Project) -> list[Task]:
    """Return the feeds of `pipeline`, followed by its jobs."""
    return [*(project.feeds[name] for name in pipeline.feeds), *pipeline.jobs]


def find_pipeline(task: Task, project: Project) -> Pipeline:
    """Return the pipeline that runs `task`."""
    return next(pipeline for pipeline in project.pipelines.values() if task.name in pipeline.outputs)


def get_logged_job_name(task: Task) -> str:
    """Return the `job_name` under which `task` appears in STG.run_jobs."""
    return task.job if isinstance(task, Feed) else task.name


def find_task_procedures(task: Task, project: Project) -> list[ProjectObject]:
    """Return the procedures generated for `task`, followed by their transitive callees."""
    generated = [
        obj for obj in project.routines.values() if obj.origin == task.name and obj.kind == "procedure"
    ]
    return [*generated, *find_reachable(generated, list_callees)]


def find_calling_tasks(procedures: Iterable[ProjectObject], project: Project) -> list[Task]:
    """Return the tasks that run at least one of `procedures`."""
    procedure_set = set(procedures)
    tasks = (task for pipeline in project.pipelines.values() for task in list_tasks(pipeline, project))
    return [task for task in tasks if procedure_set.intersection(find_task_procedures(task, project))]


def find_writing_tasks(node_id: str, graph: LineageGraph) -> list[Task]:
    """Return the tasks that write the table `node_id` or, for a view, its base tables."""

    def list_view_sources(node_id: str) -> list[str]:
        return [] if graph.nodes[node_id].kind == "table" else graph.list_sources(node_id)

    base_ids = {node_id, *find_reachable([node_id], list_view_sources)}
    writers = (step.owner for name, steps in graph.writes.items() if str(name) in base_ids for step in steps)
    feeds = [feed for feed in graph.project.feeds.values() if str(feed.staging_table) in base_ids]
    return [*feeds, *(task for task in find_calling_tasks(writers, graph.project) if task not in feeds)]


def describe_schedules(tasks: list[Task], pipelines: list[Pipeline], project: Project) -> list[str]:
    """Return a line for the schedule of each of `pipelines`, and for each cron line that loads a task."""
    lines = []
    for pipeline in pipelines:
        schedule = f"{pipeline.schedule} (UTC)" if pipeline.schedule else "no schedule"
        lines.append(f"{pipeline.name}: {schedule}{', paused' if pipeline.paused else ''}")
    for cron_line in load_cron_lines(project.environment):
        command = cron_line.command
        selected_feeds = project.feeds.keys() & command  # If empty, it loads every feed of its source.
        for feed in (task for task in tasks if isinstance(task, Feed)):
            if command[:2] == ("loaders", feed.source) and (
                not selected_feeds or feed.name in selected_feeds
            ):
                lines.append(f"{' '.join(command)}: {cron_line.when} ({project.environment.time_zone})")
    return list(dict.fromkeys(lines))


def describe_last_runs(tasks: list[Task], project: Project) -> list[str]:
    """Return a line for the last run of each of `tasks`.

    Lineage does not need a warehouse, so a failure to read the logs is returned as a line and not raised.
    """
    if project.environment.is_local and not any(project.environment.home.glob("*.duckdb")):
        return ["never: there is no local warehouse yet. Run `deploy apply` to create it."]
    job_names = list(dict.fromkeys(map(get_logged_job_name, tasks)))
    parameters = {"jobs": Parameter(make_array_type(STRING), job_names)}
    try:
        with connect(project.environment) as warehouse:
            pipelines = [find_pipeline(task, project) for task in tasks]
            rows = query_projects(warehouse, pipelines, _LAST_RUNS_QUERY, parameters)
    except OceanError as error:
        return [f"unknown: {error}"]
    time_zone = ZoneInfo(project.environment.time_zone)
    last_runs = {row["job_name"]: _format_run(row, time_zone) for row in rows}
    return [f"{name}: {last_runs.get(name, 'never')}" for name in job_names]


def _format_run(row: Mapping[str, Any], time_zone: ZoneInfo) -> str:
    rejected = f", {row['meta_error_lines']:,} rejected" if row["meta_error_lines"] else ""
    error = f": {row['message'].splitlines()[0]}" if row["message"] and row["meta_status"] != "OK" else ""
    return (
        f"{row['meta_start_date'].astimezone(time_zone):%Y-%m-%d %H:%M %Z}, "
        f"{row['meta_step']} {row['meta_status']}, "
        f"{format_count(row['meta_num_lines'] or 0, 'row')}{rejected}{error}"
    )
