"""`deploy release`."""

from collections.abc import Mapping

import click

from data_ocean.cli.group import pass_environment
from data_ocean.config.environment import Environment
from data_ocean.config.feeds import Feed, load_feeds
from data_ocean.config.pipelines import Pipeline, find_downstream_pipelines, load_pipelines
from data_ocean.googlesql.types import BOOL, STRING
from deployer.lineage.graph import build_graph
from deployer.operations.batches import (
    call_procedure,
    find_affected_pipelines,
    find_batch,
    propagate_change,
    require_up_to_date,
)
from deployer.project import read_project
from warehouse import connect
from warehouse.interface import Parameter

_OUTCOMES = {"HELD": "is released", "REVERTED": "is restored", "FAILED": "is retried"}


@click.command("release")
@click.argument("batch_id", metavar="BATCH")
@click.option("--discard", is_flag=True, help="Drop the batch permanently instead.")
@pass_environment
def command(environment: Environment, batch_id: str, discard: bool) -> None:
    """Accept a held BATCH, restore a reverted one or retry a failed one, and run the pipelines downstream.

    `deploy status` and `deploy logs --batches` list the ids. The first six characters are enough.

    \b
    Examples:
      deploy release 5f0c9a1be27d44c3
      deploy release 5f0c9a1be27d44c3 --discard
    """
    feeds = load_feeds(environment)
    pipelines = load_pipelines(environment, feeds)
    with connect(environment) as warehouse:
        batch = find_batch(warehouse, pipelines.values(), batch_id)
        feed, state = feeds[batch["feed"]], batch["state"]
        parameters = {"batch_id": Parameter(STRING, batch["batch_id"]), "discard": Parameter(BOOL, discard)}
        call_procedure(warehouse, feed.table.project, "STG.release_batch(@batch_id, @discard)", parameters)
        outcome = "is discarded" if discard else _OUTCOMES.get(state, f"was not held: it is {state.lower()}")
        click.echo(f"Batch {batch['batch_id']} of {feed.name} {outcome}.")
        if discard:
            return
        downstream = _find_pipelines_to_run(environment, pipelines, feed)
        if not propagate_change(warehouse, downstream, [feed]):
            raise click.exceptions.Exit(1)
        require_up_to_date(warehouse, downstream, [feed])


def _find_pipelines_to_run(
    environment: Environment, pipelines: Mapping[str, Pipeline], feed: Feed
) -> list[Pipeline]:
    """Return the pipelines downstream of `feed`. Only a job without `reads` requires the SQL's lineage."""
    if not all(job.reads for pipeline in pipelines.values() for job in pipeline.jobs):
        project = read_project(environment)
        if not project.diagnostics:
            return find_affected_pipelines(build_graph(project), [feed])
    return find_downstream_pipelines(pipelines, [feed.name])
