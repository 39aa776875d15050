"""Finds batches by id, changes their state, and propagates the change downstream."""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence

from data_ocean.config.feeds import Feed
from data_ocean.config.pipelines import Pipeline, find_downstream_pipelines
from data_ocean.errors import Diagnostic, OceanError
from data_ocean.googlesql.types import STRING, make_array_type
from deployer.lineage.graph import LineageGraph
from deployer.lineage.pipelines import find_task_procedures
from warehouse.interface import Parameter, Warehouse
from warehouse.project_queries import (
    Record,
    format_env_option,
    query_project,
    query_projects,
    try_query_projects,
)
from warehouse.runs import run_pipelines

_CANDIDATES_QUERY = """
SELECT batch_id, feed, state, source_name, scope, accepted_rows, extracted_at, landed_at, is_match
FROM (
  SELECT *, batch_id = @prefix OR LENGTH(@prefix) >= 6 AND STARTS_WITH(batch_id, @prefix) AS is_match
  FROM STG.V_batches
)
WHERE feed IN UNNEST(@feeds) AND (is_match OR needs_attention)
ORDER BY is_match DESC, landed_at
LIMIT 20
"""
_CALL_SCRIPT = """
DECLARE v_error STRING;
BEGIN
  CALL {call};
EXCEPTION WHEN ERROR THEN
  SET v_error = @@error.message;
  CALL STG.roll_back();
END;
SELECT v_error AS error
"""
_BACKLOG_QUERY = """
SELECT DISTINCT job_name FROM STG.V_job_backlog WHERE job_name IN UNNEST(@jobs) ORDER BY job_name
"""


def find_batch(warehouse: Warehouse, pipelines: Collection[Pipeline], prefix: str) -> Record:
    """Return the batch whose id is `prefix`, or starts with it if it has six characters or more.

    Raises OceanError if no batch matches, or several do.
    """
    loading_pipelines = [pipeline for pipeline in pipelines if pipeline.feeds]
    feeds = [feed for pipeline in loading_pipelines for feed in pipeline.feeds]
    parameters = {"prefix": Parameter(STRING, prefix), "feeds": Parameter(make_array_type(STRING), feeds)}
    rows, failures = try_query_projects(warehouse, loading_pipelines, _CANDIDATES_QUERY, parameters)
    matches = [row for row in rows if row["batch_id"] == prefix] or [row for row in rows if row["is_match"]]
    if len(matches) == 1:
        return matches[0]
    for error in failures.values():
        raise error
    if matches:
        raise OceanError(f"Several batches start with {prefix}:{_format_batch_list(matches)}")
    hint = f"`deploy logs --batches{format_env_option(warehouse.environment)}` lists the batches."
    if rows:
        hint += f" These require action:{_format_batch_list(rows)}"
    raise OceanError(Diagnostic(f"There is no batch {prefix}.", hint=hint))


def _format_batch_list(batches: Iterable[Record]) -> str:
    return "".join(
        f"\n  {batch['batch_id']}  {batch['state']}  {batch['feed']}: {batch['source_name']}"
        for batch in batches
    )


def call_procedure(
    warehouse: Warehouse, project: str, call: str, parameters: Mapping[str, Parameter]
) -> None:
    """Run `CALL call` in `project`. Raises OceanError with the procedure's message, without a stack trace."""
    [result] = query_project(warehouse, project, _CALL_SCRIPT.format(call=call), parameters)
    if result["error"]:
        raise OceanError(result["error"])


def find_affected_pipelines(graph: LineageGraph, feeds: Collection[Feed]) -> list[Pipeline]:
    """Return, in execution order, the pipelines that update a table downstream of `feeds`.

    A job without `reads` declares no input, so its pipeline is found by lineage, and runs last.
    """
    project = graph.project
    pipelines = find_downstream_pipelines(project.pipelines, [feed.name for feed in feeds])
    downstream_ids = graph.find_downstream(str(feed.table) for feed in feeds)
    depths = {}
    for pipeline in project.pipelines.values():
        for job in (job for job in pipeline.jobs if not job.reads):
            written_ids = set(graph.find_written_tables(find_task_procedures(job, project)))
            if written_ids.intersection(downstream_ids):
                depths[pipeline.name] = len(written_ids.union(graph.find_downstream(written_ids)))
    # An upstream job has more tables downstream of it than the jobs that read its tables.
    for name in sorted(depths, key=depths.__getitem__, reverse=True):
        if project.pipelines[name] not in pipelines[-1:]:
            pipelines.append(project.pipelines[name])
    return pipelines


def propagate_change(warehouse: Warehouse, pipelines: Sequence[Pipeline], feeds: Iterable[Feed]) -> bool:
    """Run `pipelines`, and then the `after_run` hook of each feed's source. Return whether all succeeded."""
    from loaders.landing import Landing
    from loaders.reporter import ConsoleReporter
    from loaders.source_modules import find_source_hook

    is_successful = run_pipelines(warehouse, pipelines, "incremental", str(uuid.uuid4()), quiet=False)
    for feed in feeds:
        if after_run := find_source_hook(warehouse.environment, feed.source, "after_run"):
            landing = Landing(warehouse, [feed], ConsoleReporter())
            after_run(landing)
            is_successful &= not landing.has_failed
    return is_successful


def require_up_to_date(warehouse: Warehouse, pipelines: Collection[Pipeline], feeds: Iterable[Feed]) -> None:
    """Raise OceanError if a job downstream of `feeds` still has an input to apply or withdraw.

    A run that yields its lock to a concurrent one reports no error, but that one may have started earlier.
    """
    names = {feed.name for feed in feeds}
    for job in (job for pipeline in pipelines for job in pipeline.jobs):
        if names.intersection(job.reads):
            names.add(job.name)
    parameters = {"jobs": Parameter(make_array_type(STRING), sorted(names))}
    if rows := query_projects(warehouse, pipelines, _BACKLOG_QUERY, parameters):
        message = f"The tables of {', '.join(row['job_name'] for row in rows)} are not updated yet."
        raise OceanError(Diagnostic(message, hint="Fix any error above, and rerun this command."))
