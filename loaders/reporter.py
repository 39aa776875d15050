"""A loader's console output: results on stdout; progress, warnings and errors on stderr."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from data_ocean.cli.group import print_warning
from data_ocean.cli.terminal import escape_control_characters
from data_ocean.config.environment import Environment

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")


class ConsoleReporter:
    """`quiet` suppresses results and progress bars. `silent` also suppresses warnings and errors."""

    def __init__(self, *, quiet: bool = False, silent: bool = False, debug: bool = False) -> None:
        self.quiet, self.debug, self._silent = quiet or silent, debug, silent
        self.is_interactive = not self.quiet and sys.stdout.isatty()
        self._printed_warnings: set[str] = set()
        self._progress: Progress | None = None

    def print_result(self, line: str) -> None:
        if not self.quiet:
            click.echo(escape_control_characters(line))

    def warn(self, message: str) -> None:
        """Print a warning, unless the same one was already printed."""
        if not self._silent and message not in self._printed_warnings:
            self._printed_warnings.add(message)
            with self._pause_progress():
                print_warning(escape_control_characters(message))

    def print_error(self, message: str) -> None:
        if not self._silent:
            with self._pause_progress():
                click.echo(f"Error: {escape_control_characters(message, lines=True)}", err=True)

    @contextmanager
    def manage_progress(self) -> Iterator[None]:
        """Remove the progress bars that `track` started when the context exits."""
        try:
            yield
        finally:
            if self._progress:
                self._progress.stop()
                self._progress = None

    def track(self, items: Iterable[T], label: str) -> Iterator[T]:
        """Yield `items`, and show a progress bar if stderr is a terminal."""
        if self.quiet or not sys.stderr.isatty() or not items:
            yield from items
            return
        progress = self._progress = self._progress or _start_progress()
        task = progress.add_task(
            escape_control_characters(label), total=len(items) if isinstance(items, Sized) else None
        )
        for item in items:
            yield item
            progress.advance(task)
        progress.remove_task(task)

    @contextmanager
    def _pause_progress(self) -> Iterator[None]:
        if self._progress:
            self._progress.stop()
        yield
        if self._progress:
            self._progress.start()


def format_environment_option(environment: Environment) -> str:
    """Return the text to append to a suggested command so that it runs in `environment`."""
    return "" if environment.name == "local" else f" --env {environment.name}"


def _start_progress() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    progress.start()
    return progress
