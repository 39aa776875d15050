"""`deploy revert`."""

from zoneinfo import ZoneInfo

import click

from data_ocean.cli.group import pass_environment, print_warning
from data_ocean.cli.terminal import escape_control_characters, format_count
from data_ocean.config.environment import Environment
from data_ocean.errors import ConfigError, OceanError
from deployer.lineage.graph import build_graph
from deployer.operations.batches import find_batch, propagate_change, require_up_to_date
from deployer.operations.revert import RevertPlan, mark_reverted, plan_revert
from deployer.project import read_project
from warehouse import connect
from warehouse.project_queries import format_env_option


@click.command("revert")
@click.argument("batch_ids", metavar="BATCH...", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Show what would change, but write nothing.")
@click.option("--yes", is_flag=True, help="Skip the confirmation for a protected environment.")
@pass_environment
def command(environment: Environment, batch_ids: tuple[str, ...], dry_run: bool, yes: bool) -> None:
    """Undo a bad load: rebuild every table downstream of each BATCH as if it had never arrived.

    `deploy logs --batches` lists the ids; the first six characters are enough. The rows stay in ODS, so
    `deploy release BATCH` undoes a revert. It is idempotent: if it is interrupted, rerun it.

    \b
    Examples:
      deploy revert 5f0c9a1be27d44c3 --dry-run
      deploy revert 5f0c9a 77d1e0 --env prod --yes
    """
    project = read_project(environment)
    if project.diagnostics:  # The lineage would be incomplete.
        raise ConfigError(*project.diagnostics)
    with connect(environment) as warehouse:
        matches = (find_batch(warehouse, project.pipelines.values(), prefix) for prefix in batch_ids)
        batches = list({batch["batch_id"]: batch for batch in matches}.values())
        plan = plan_revert(warehouse, build_graph(project), batches)
        _print_plan(plan, environment)
        if dry_run:
            click.echo("\nDry run: nothing was changed.")
            return
        batch_count = format_count(len(batches), "batch", "batches")
        if environment.is_protected and not yes:
            _confirm_revert(batch_count, environment)
        click.echo()
        mark_reverted(warehouse, plan)
        is_successful = propagate_change(warehouse, plan.pipelines, plan.feeds)
        require_up_to_date(warehouse, plan.pipelines, plan.feeds)
    if not is_successful:
        raise OceanError(
            f"Marked {batch_count} as reverted, but there were errors. Fix them and rerun this command."
        )
    click.echo(f"Reverted {batch_count}. To undo that:")
    for batch in batches:
        click.echo(f"  deploy release {batch['batch_id']}{format_env_option(environment)}")


def _print_plan(plan: RevertPlan, environment: Environment) -> None:
    for batch in plan.batches:
        landed_at = batch["landed_at"].astimezone(ZoneInfo(environment.time_zone))
        heading = (
            f"Batch {batch['batch_id']} of {batch['feed']}: {batch['source_name']}, "
            f"{format_count(batch['accepted_rows'], 'row')}, landed {landed_at:%Y-%m-%d %H:%M}"
            f"{' (already reverted)' if batch['state'] == 'REVERTED' else ''}"
        )
        click.secho(escape_control_characters(heading), bold=True)
    for effect in plan.effects:
        click.echo(f"  {effect.kind:<9} {effect.name} {effect.description}".rstrip())
    for warning in plan.warnings:
        print_warning(warning)


def _confirm_revert(batch_count: str, environment: Environment) -> None:
    try:
        click.confirm(f"\nRevert {batch_count} in {environment.name}?", abort=True, err=True)
    except click.Abort:
        raise OceanError(
            f"Nothing was changed. Answer y, or add --yes, to revert in {environment.name}."
        ) from None
