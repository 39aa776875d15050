"""Runs the demo's commands, and prints each as a user would type it."""

import io
import os
import re
import shlex
import sys
from contextlib import AbstractContextManager, ExitStack, nullcontext, redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

import click

import deployer.cli
import loaders.cli
from data_ocean.config.environment import load_environment

T = TypeVar("T")

_PROGRAMS = {"deploy": deployer.cli.main, "loaders": loaders.cli.main}
_SECRET_NAME = re.compile(r"PASSWORD|SECRET|TOKEN|DSN")


class DemoContext:
    """The local environment, the fake servers and the terminal output of one demo."""

    def __init__(self, servers: ExitStack) -> None:
        self._servers = servers
        self.environment = load_environment("local")
        self.today = datetime.now(ZoneInfo(self.environment.time_zone)).date()
        self.directory = self.environment.home / "sandbox"  # For the fake servers' files.
        self.directory.mkdir(parents=True, exist_ok=True)

    def is_first_run(self, scenario: str) -> bool:
        """Return whether `scenario` has never completed. It loads past days only once."""
        return not (self.directory / f"{scenario}.played").exists()

    def mark_completed(self, scenario: str) -> None:
        (self.directory / f"{scenario}.played").touch()

    def start_server(self, server: AbstractContextManager[T]) -> T:
        """Start `server`, and keep it running until the demo ends."""
        return self._servers.enter_context(server)

    def print_heading(self, text: str) -> None:
        click.secho(f"\n# {text}", bold=True)

    def export_variables(self, **variables: object) -> None:
        for name, value in variables.items():
            os.environ[name] = str(value)
            click.secho(
                f"$ export {name}={'...' if _SECRET_NAME.search(name) else _quote_argument(str(value))}",
                fg="cyan",
            )

    def run_command(
        self, program: str, *arguments: str, exit_code: int = 0, last_lines: int | None = None
    ) -> None:
        """Run a command in this process, to save start-up time. Raises unless it exits with `exit_code`."""
        click.secho(f"$ {' '.join(map(_quote_argument, (program, *arguments)))}", fg="cyan")
        output = io.StringIO()
        with redirect_stdout(output) if last_lines else nullcontext():
            try:
                _PROGRAMS[program].main(arguments, prog_name=program)
            except SystemExit as system_exit:
                actual_exit_code = system_exit.code or 0
        if last_lines:
            click.echo("\n".join(output.getvalue().splitlines()[-last_lines:]))
        if actual_exit_code != exit_code:
            raise click.ClickException(f"That command exited with {actual_exit_code}, not {exit_code}.")

    def build_shell_environment(self) -> dict[str, str]:
        return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def _quote_argument(argument: str) -> str:
    argument = argument.removeprefix(f"{Path.cwd()}{os.sep}")
    return (
        f'"{argument}"'
        if "'" in argument and not re.search(r'["$`\\!]', argument.replace("!=", ""))
        else shlex.quote(argument)
    )
