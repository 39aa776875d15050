"""Runs a pipeline as its scheduled query does, and reports the result."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import click

from data_ocean.cli.group import print_warning
from data_ocean.cli.terminal import escape_control_characters, format_count
from data_ocean.config.pipelines import Pipeline
from data_ocean.googlesql.types import STRING
from warehouse.interface import Parameter, Warehouse

Mode = Literal["incremental", "reload", "history"]

_RUN_SCRIPT = """
DECLARE v_started_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP();
DECLARE v_error STRING;
BEGIN
  CALL {procedure}(@mode, @execution_id);
EXCEPTION WHEN ERROR THEN
  SET v_error = @@error.message;
END;
SELECT v_error AS error, ARRAY(
  SELECT AS STRUCT job_name, meta_step, meta_status, meta_num_lines, meta_error_lines, message
  FROM STG.run_jobs
  INNER JOIN STG.log_tables USING (meta_run_id)
  WHERE meta_execution_id = @execution_id AND meta_start_date >= v_started_at AND logged_at >= v_started_at
    AND meta_step != 'Source to Bucket' AND NOT (meta_step = 'Bucket to Staging' AND meta_status = 'OK')
  ORDER BY logged_at
) AS steps
"""


class StepResult(NamedTuple):
    """One row of STG.log_tables."""

    job: str
    step: str
    status: str
    rows: int | None
    rejected_rows: int  # For a DM job: the violations of its assertions of severity "warning".
    message: str | None


@dataclass(frozen=True)
class PipelineResult:
    pipeline: Pipeline
    steps: list[StepResult]
    error: str | None  # Names each step that failed and each batch that is held.


def format_scheduled_call(pipeline: Pipeline) -> str:
    """Return the text of the scheduled query of `pipeline`."""
    return f"CALL {pipeline.procedure.sql}('incremental', GENERATE_UUID());"


def run_pipeline(warehouse: Warehouse, pipeline: Pipeline, mode: Mode, execution_id: str) -> PipelineResult:
    """Call `pipeline` and read its log rows, in one request. Its error is returned, not raised."""
    parameters = {"mode": Parameter(STRING, mode), "execution_id": Parameter(STRING, execution_id)}
    script = _RUN_SCRIPT.format(procedure=pipeline.procedure.sql)
    [(error, steps)] = warehouse.execute(script, pipeline.procedure.project, parameters).rows
    return PipelineResult(pipeline, [StepResult(*step.values()) for step in steps], error)


def run_pipelines(
    warehouse: Warehouse, pipelines: Iterable[Pipeline], mode: Mode, execution_id: str, *, quiet: bool
) -> bool:
    """Run and report every pipeline, even after one fails. Returns whether none had an error."""
    is_successful = True
    for pipeline in pipelines:
        result = run_pipeline(warehouse, pipeline, mode, execution_id)
        _print_result(result, quiet)
        is_successful &= not result.error
    return is_successful


def _print_result(result: PipelineResult, quiet: bool) -> None:
    if not (result.steps or result.error or quiet):
        click.echo(f"{result.pipeline.name}: nothing to do.")
    for step in result.steps:
        if not quiet:
            row_count = "" if step.rows is None else f", {format_count(step.rows, 'row')}"
            click.echo(f"{step.status:<5} {step.job}: {step.step}{row_count}")
        if step.step == "ODS to DM":
            if step.rejected_rows:
                print_warning(f"{step.job}: {step.message}")
        elif step.rejected_rows:
            print_warning(f"{step.job} rejected {format_count(step.rejected_rows, 'row')}. {step.message}")
        elif step.status == "OK" and step.message:
            print_warning(f"{step.job}: {step.message}")
    if result.error:
        click.echo(
            f"Error: {result.pipeline.name}: {escape_control_characters(result.error, lines=True)}", err=True
        )
