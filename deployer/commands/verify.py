"""`deploy verify`"""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from data_ocean.cli.group import pass_environment
from data_ocean.cli.terminal import escape_control_characters
from data_ocean.config.environment import Environment
from data_ocean.errors import Diagnostic, OceanError, UsageError, format_suggestion
from deployer.cloud.verify import ProbeResult, Verdict, create_temporary_dataset, run_probes
from deployer.cloud.verify.probe import load_probes
from warehouse import connect

_COLORS = {Verdict.HOLDS: "green", Verdict.FAILS: "red", Verdict.NOT_PROBED: "yellow"}


@click.command()
@click.argument("names", metavar="[PROBE]...", nargs=-1)
@click.option("--domain", help="The domain whose project and bucket to use.  [default: the first domain]")
@pass_environment
def command(environment: Environment, names: tuple[str, ...], domain: str | None) -> None:
    """Test each assumption about BigQuery in a temporary dataset, which is then dropped.

    Prints each probe's verdict and what depends on it. Exits 1 if a required assumption fails.
    Three small files stay in the bucket, under ocean_verify/.

    \b
    Examples:
      deploy verify --env dev
      deploy verify P3 P5c --env dev
      deploy verify
    """
    probes, domain = load_probes(), domain or next(iter(environment.projects))
    for name in names:
        if not any(probe.matches_name(name) for probe in probes):
            known = [probe.name for probe in probes]
            hint = f"{format_suggestion(name, known)} The probes are: {', '.join(known)}."
            raise UsageError(Diagnostic(f"There is no probe {name}.", hint=hint))
    probes = [probe for probe in probes if not names or any(map(probe.matches_name, names))]
    verdicts: Counter[Verdict] = Counter()
    with ExitStack() as stack:
        if environment.is_local:
            environment = replace(environment, home=Path(stack.enter_context(TemporaryDirectory())))
        warehouse = stack.enter_context(connect(environment))
        if not (bucket := warehouse.get_bucket(domain)).exists():
            bucket.create()
        for result in run_probes(stack.enter_context(create_temporary_dataset(warehouse, domain)), probes):
            _print_result(result)
            verdicts[result.verdict] += 1
    summary = ", ".join(f"{verdict.value}: {verdicts[verdict]}" for verdict in Verdict if verdicts[verdict])
    click.echo(
        f"\n{'On the embedded engine, not BigQuery' if environment.is_local else 'On BigQuery'}: {summary}."
    )
    if verdicts[Verdict.FAILS]:
        raise OceanError("A required assumption failed. Do not deploy the features listed under `Needed by`.")
    if not environment.is_local and not names:
        target = "dev" if environment.is_protected else environment.name
        click.echo(f"Next, run the project's own SQL on BigQuery: deploy test --env {target}")


def _print_result(result: ProbeResult) -> None:
    probe, verdict, detail = result
    label = click.style(f"{verdict.value:<10}", fg=_COLORS.get(verdict))
    click.echo(f"{label} {probe.name:<5} {probe.assumption}")
    for line in filter(None, (*detail.splitlines(), probe.needed_by and f"Needed by {probe.needed_by}")):
        click.echo(f"{'':<17}{escape_control_characters(line)}")
