"""`python -m sandbox demo`."""

import importlib
import os
import subprocess
from contextlib import ExitStack

import click

from sandbox.demo import SCENARIOS
from sandbox.demo.context import DemoContext


@click.group()
def main() -> None:
    """Fake source servers with sample data."""


@main.command("demo")
@click.argument("scenarios", nargs=-1, type=click.Choice(SCENARIOS))
@click.option("--shell", is_flag=True, help="Then open a shell in which the fake servers are still running.")
def run_demo(scenarios: tuple[str, ...], shell: bool) -> None:
    """Deploy to the local warehouse and run the pipelines, all or some, against fake servers.

    \b
    Examples:
      python -m sandbox demo
      python -m sandbox demo forecasts --shell
    """
    with ExitStack() as servers:
        demo = DemoContext(servers)
        demo.print_heading("Deploy the SQL to the embedded engine")
        demo.run_command("deploy", "apply", last_lines=1)
        for scenario in scenarios or SCENARIOS:
            importlib.import_module(f"sandbox.demo.{scenario}").run_scenario(demo)
            demo.mark_completed(scenario)
        demo.print_heading("The run log")
        demo.run_command("deploy", "logs", "--limit", "12")
        if not scenarios:
            demo.print_heading("The status of every pipeline")
            demo.run_command("deploy", "status")
        demo.print_heading("Health, runs, lineage and charts on one page")
        report = demo.environment.home / "report.html"
        demo.run_command("deploy", "report", "--out", str(report))
        click.echo(f"Open {report.as_uri()}")
        if shell:
            demo.print_heading("The servers run until you leave this shell. Try `deploy --help`.")
            subprocess.run([os.environ.get("SHELL", "sh")], env=demo.build_shell_environment(), check=False)
        else:
            demo.print_heading(
                "Continue with `. .venv/bin/activate`, or `make shell` to keep the servers running."
            )


if __name__ == "__main__":
    main()
