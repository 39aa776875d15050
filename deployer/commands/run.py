"""`deploy run`."""

import uuid
from contextlib import ExitStack

import click

from data_ocean.cli.group import pass_environment
from data_ocean.config.environment import Environment
from data_ocean.config.feeds import load_feeds
from data_ocean.config.pipelines import load_pipelines
from data_ocean.errors import Diagnostic, UsageError, format_suggestion
from warehouse import connect
from warehouse.runs import Mode, run_pipelines


@click.command("run")
@click.argument("pipeline")
@click.option("--reload", is_flag=True, help="Full refresh: rebuild the pipeline's DM tables from ODS.")
@click.option(
    "--history", is_flag=True, help="With --reload: also restore keys that later snapshots removed."
)
@click.option("--trace", is_flag=True, help="Print each statement that runs, to standard error.")
@pass_environment
def command(environment: Environment, pipeline: str, reload: bool, history: bool, trace: bool) -> None:
    """Run PIPELINE now, as its scheduled query does.

    It loads pending batches into ODS and applies them to DM. It is idempotent.

    \b
    Examples:
      deploy run PL_INDUS_METEOLOGICA
      deploy run PL_INDUS_OEE --reload --env prod
    """
    if history and not reload:
        raise UsageError("Option --history requires --reload.")
    pipelines = load_pipelines(environment, load_feeds(environment))
    if pipeline not in pipelines:
        parent_names = [name for name, parent in pipelines.items() if pipeline in parent.outputs]
        hint = f"It is part of {parent_names[0]}." if parent_names else format_suggestion(pipeline, pipelines)
        default_hint = f"The pipelines are: {', '.join(sorted(pipelines)) or 'none yet'}."
        raise UsageError(Diagnostic(f"There is no pipeline {pipeline}.", hint=hint or default_hint))
    mode: Mode = "history" if history else "reload" if reload else "incremental"
    with connect(environment) as warehouse, ExitStack() as stack:
        if trace:
            from deployer.trace import trace_scripts

            stack.enter_context(trace_scripts(warehouse))
        if not run_pipelines(warehouse, [pipelines[pipeline]], mode, str(uuid.uuid4()), quiet=False):
            raise click.exceptions.Exit(1)
