"""Reports the child jobs of a finished script to a ScriptObserver."""

from typing import Any

from google.cloud.bigquery import Client, QueryJob

from data_ocean.cli.group import print_warning
from data_ocean.errors import WarehouseError
from warehouse.bigquery.errors import REQUEST_OPTIONS, translate_api_errors
from warehouse.tracing import Position, ScriptObserver, TraceEvent


def report_child_jobs(client: Client, job: QueryJob, observer: ScriptObserver) -> None:
    """Emit an event for each child of `job`, or for `job` if it has none. Never raises an API error."""
    try:
        with translate_api_errors(f"list the child jobs of {job.job_id}"):
            job.reload(**REQUEST_OPTIONS)
            children: list[Any] = []
            if job.num_child_jobs:
                children = list(client.list_jobs(job.project, parent_job=job, **REQUEST_OPTIONS))
    except WarehouseError as error:  # The script has run, so its result must still reach the caller.
        print_warning(f"The trace is incomplete. {error}")
        return
    for child in reversed(children or [job]):  # jobs.list returns the newest job first.
        observer.on_event(_build_event(child))


def _build_event(job: Any) -> TraceEvent:
    """`job` is a QueryJob, or the LoadJob or ExtractJob of a LOAD DATA or EXPORT DATA statement."""
    frames = job.script_statistics.stack_frames if job.script_statistics else []  # Innermost first.
    position, text = Position(None, 1, 1), getattr(job, "query", None) or ""
    if frames:
        frame = frames[0]
        position = Position(frame.procedure_id or None, frame.start_line or 1, frame.start_column or 1)
        text = frame.text or text
    return TraceEvent(
        position,
        text,
        depth=max(len(frames) - 1, 0),
        seconds=(job.ended - job.started).total_seconds() if job.started and job.ended else None,
        row_count=getattr(job, "num_dml_affected_rows", getattr(job, "output_rows", None)),
        bytes_billed=getattr(job, "total_bytes_billed", None),
        error=(job.error_result or {}).get("message"),
    )
