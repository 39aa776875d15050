"""`deploy plan`"""

import json
from typing import Any

import click

from data_ocean.cli.group import pass_environment
from data_ocean.config.environment import Environment
from deployer.change import Change
from deployer.plan.affected import find_affected_objects
from deployer.plan.display import build_json_plan, format_summary, print_changes
from deployer.plan.options import PlanCommand, PlanOptions, add_plan_options
from deployer.plan.planner import plan_deployment
from deployer.project import load_project
from warehouse import connect


@click.command(cls=PlanCommand)
@add_plan_options
@click.option("--exit-code", is_flag=True, help="Exit with 1 if anything would change.")
@click.option(
    "--verbose", "-v", is_flag=True, help="Also show generated and repeated diffs, and the SQL of notes."
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="The output format.",
)
@pass_environment
def command(
    environment: Environment, exit_code: bool, verbose: bool, output_format: str, **plan_options: Any
) -> None:
    """Show what `deploy apply` would change, by comparing the files with the live warehouse.

    \b
      +  would be created       !  would lose data, and aborts an apply
      ~  would be updated       #  differs harmlessly, and is left as it is
      -  would be dropped       ?  is live and has no file
      >  is skipped locally     x  is declared, and differs from the live table

    \b
    Examples:
      deploy plan --env prod
      deploy plan --env prod --select DM.sales marketing
      deploy plan --env prod --exit-code    # in CI, to detect drift
    """
    project = load_project(environment)
    with connect(environment) as warehouse:
        changes = plan_deployment(project, warehouse, PlanOptions(**plan_options)).changes
    affected = find_affected_objects(project, changes)
    if output_format == "json":
        click.echo(json.dumps(build_json_plan(environment.name, changes, affected), indent=2))
    else:
        print_changes(changes, verbose=verbose)
        _print_summary(environment, changes, affected, is_partial=bool(plan_options["select"]))
    if exit_code and any(change.is_pending for change in changes):
        raise click.exceptions.Exit(1)


def _print_summary(
    environment: Environment, changes: list[Change], affected: list[str], is_partial: bool
) -> None:
    if affected:
        click.echo("\nThese stay as they are, but the changes can affect their rows:")
        click.echo("\n".join(f"  {name}" for name in affected))
    if any(change.is_pending for change in changes):
        click.echo(f"\nPlan for {environment.name}: {format_summary(changes)}.")
    else:
        files, summary = "selected files" if is_partial else "files", format_summary(changes)
        click.echo(f"No changes: {environment.name} matches the {files}{f' ({summary})' if summary else ''}.")
