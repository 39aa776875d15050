"""`deploy apply`"""

from collections import Counter
from typing import Any

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.terminal import format_count
from data_ocean.config.environment import Environment
from data_ocean.errors import OceanError
from deployer.change import EXECUTED_ACTIONS, Action, Change
from deployer.plan.display import ChangePrinter, format_header, format_summary, print_changes
from deployer.plan.executor import apply_deployment
from deployer.plan.options import PlanCommand, PlanOptions, add_plan_options
from deployer.plan.planner import DeploymentPlan, plan_deployment
from deployer.project import load_project, read_project
from deployer.project.generation import update_generated_files
from warehouse import connect

_REPORTED_ACTIONS = (Action.NOTE, Action.SKIP, Action.MISMATCH)


@click.command(cls=PlanCommand)
@add_plan_options
@click.option("--yes", is_flag=True, help="Skip the confirmation for a protected environment.")
@pass_environment
def command(environment: Environment, yes: bool, **plan_options: Any) -> None:
    """Make the warehouse match the files.

    No table is replaced and no data is dropped: a change that would lose data aborts the apply before it
    starts. It is idempotent: if it is interrupted, rerun it. An apply to BigQuery first runs
    `deploy check --strict`.

    \b
    Examples:
      deploy apply
      deploy apply --env dev --select DM.sales
      deploy apply --env prod --yes
    """
    if environment.is_local:
        project = load_project(environment)
    else:
        from deployer.check.checker import require_valid_project

        require_valid_project(project := read_project(environment))
    if file_count := update_generated_files(project):
        click.echo(f"Updated {format_count(file_count, 'generated file')} in sql/.", err=True)
    options = PlanOptions(**plan_options)
    with connect(environment) as warehouse:
        plan = plan_deployment(project, warehouse, options)
        if refused := plan.filter_changes(Action.REFUSE):
            print_changes(refused, err=True)
            raise OceanError(
                "Nothing was changed, because of the refusals above. Use --select to deploy other objects."
            )
        if not plan.prerequisites:
            print_changes(plan.filter_changes(*_REPORTED_ACTIONS), err=True)
            click.echo(
                f"No changes: {environment.name} matches the {'selected ' * bool(options.select)}files."
            )
            return
        is_confirmed = environment.is_protected and not yes
        if is_confirmed:
            _confirm_plan(environment, plan)
        printer, counts = (
            ChangePrinter(),
            Counter(change.action for change in plan.filter_changes(Action.SKIP)),
        )

        def report_change(change: Change) -> None:
            counts[change.action] += 1
            if is_confirmed and change.action is not Action.SKIP:
                click.echo(format_header(change))
            else:
                printer.print_change(change)

        apply_deployment(plan, warehouse, report_change)
        if not is_confirmed:
            print_changes(plan.filter_changes(*_REPORTED_ACTIONS), err=True)
    summary = f"{counts[Action.CREATE]} created, {counts[Action.UPDATE]} updated"
    for action, label in (Action.DROP, "dropped"), (Action.SKIP, "skipped"):
        summary += f", {counts[action]} {label}" if counts[action] else ""
    click.echo(f"Applied to {environment.name}: {summary}.")


def _confirm_plan(environment: Environment, plan: DeploymentPlan) -> None:
    """Print `plan` and ask for confirmation. Raises OceanError unless the user confirms."""
    changes = plan.filter_changes(*EXECUTED_ACTIONS, *_REPORTED_ACTIONS)
    print_changes(changes, err=True)
    try:
        click.confirm(f"\n{format_summary(changes)}. Apply to {environment.name}?", abort=True, err=True)
    except click.Abort:
        raise OceanError(
            f"Nothing was changed. Answer y, or add --yes, to apply to {environment.name}."
        ) from None
