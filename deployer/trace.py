"""Prints the output of `--trace`: one line for each statement, located in the project's files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from data_ocean.cli.output import to_json_value
from data_ocean.cli.terminal import escape_control_characters, format_count
from data_ocean.errors import ConfigError
from data_ocean.googlesql.tokens import get_line_and_column
from deployer.project import Project, read_project
from warehouse.interface import Warehouse
from warehouse.tracing import ScriptObserver, TraceEvent

_MAX_STATEMENT_LENGTH, _MAX_VALUE_LENGTH = 80, 200


class TracePrinter(ScriptObserver):
    """Prints each event to standard error. `script_name` locates the statements outside procedures."""

    needs_events = True

    def __init__(self, project: Project, script_name: str = "<script>") -> None:
        self._script_name = script_name
        self._procedures = {str(name): routine for name, routine in project.routines.items()}
        self.total_bytes_billed: int | None = None

    def on_event(self, event: TraceEvent) -> None:
        details = [
            event.note,
            None if event.row_count is None else format_count(event.row_count, "row"),
            None if event.seconds is None else f"{1000 * event.seconds:,.0f} ms",
            None if event.bytes_billed is None else f"{format_count(event.bytes_billed, 'byte')} billed",
            *(f"{name} = {format_value(value)}" for name, value in event.variables.items()),
            event.error and f"error: {event.error}",
        ]
        if event.bytes_billed is not None:
            self.total_bytes_billed = (self.total_bytes_billed or 0) + event.bytes_billed
        statement = _truncate(
            " ".join(event.text[: 10 * _MAX_STATEMENT_LENGTH].split()), _MAX_STATEMENT_LENGTH
        )
        summary = f"  [{'; '.join(filter(None, details))}]" if any(details) else ""
        line = f"{'  ' * event.depth}{self._locate_event(event)}: {statement}{summary}"
        click.secho(escape_control_characters(line), fg="red" if event.error else None, err=True)

    def print_total(self) -> None:
        """Print the bytes that BigQuery billed for all events, if it reported any."""
        if self.total_bytes_billed is not None:
            click.echo(f"Total: {format_count(self.total_bytes_billed, 'byte')} billed.", err=True)

    def _locate_event(self, event: TraceEvent) -> str:
        """Return FILE:LINE of the nearest occurrence of the event's text, since the file may be newer."""
        name, line, column = event.position
        if name is None:
            return f"{self._script_name}:{line}"
        procedure = self._procedures.get(name)
        if procedure and (body := procedure.create.body):

            def compute_distance(offset: int) -> tuple[int, int]:
                other_line, other_column = get_line_and_column(body.text, offset)
                return abs(other_line - line), abs(other_column - column)

            if offsets := [match.start() for match in re.finditer(re.escape(event.text), body.text)]:
                location = procedure.locate_offset(body.offset + min(offsets, key=compute_distance))
                return f"{location.file}:{location.line}"
        return f"{name}:{line}"


@contextmanager
def trace_scripts(warehouse: Warehouse, script_name: str = "<script>") -> Iterator[None]:
    """Print the statements of every script that `warehouse` runs inside the block."""
    try:
        project = read_project(warehouse.environment)
    except ConfigError:  # Statements are then located by procedure name.
        project = Project(warehouse.environment)
    warehouse.observer = printer = TracePrinter(project, script_name)
    try:
        yield
    finally:
        warehouse.observer = None
        printer.print_total()


def format_value(value: Any) -> str:
    """Return `value` as JSON, truncated to a length that suits one line."""
    text = "NULL" if value is None else json.dumps(to_json_value(value), ensure_ascii=False)
    return _truncate(text, _MAX_VALUE_LENGTH)


def _truncate(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 3]}..."
