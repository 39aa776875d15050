"""The callbacks through which a back end reports the statements of a script. See `Warehouse.observer`."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Position(NamedTuple):
    """A position in the script, or in the body of `procedure`, whose BEGIN is at line 1, column 1."""

    procedure: str | None  # project.dataset.name
    line: int
    column: int


class TraceEvent(NamedTuple):
    """A statement that has finished, a branch or iteration that starts, or a procedure that is called."""

    position: Position
    text: str  # The source text at `position`.
    depth: int  # The number of enclosing procedure calls.
    seconds: float | None = None
    row_count: int | None = None  # Rows that DML affected, or that a query returned.
    variables: Mapping[str, Any] = {}  # The values that it assigned.
    bytes_billed: int | None = None
    error: str | None = None
    note: str | None = None  # Such as the branch that an IF takes.


class ScriptObserver:
    """Every callback does nothing by default. BigQuery calls only `on_event`, after the script ends."""

    needs_events = False
    needs_temporary_tables = False

    def on_statement(self, position: Position) -> None:
        """Called before each statement, at any depth."""

    def on_branch(self, position: Position, index: int) -> None:
        """Called when the IF or CASE at `position` takes its branch `index`. The last one is the ELSE."""

    def on_event(self, event: TraceEvent) -> None:
        """Called in execution order, if `needs_events`."""

    def on_temporary_table(self, name: str, records: list[dict[str, Any]], row_count: int) -> None:
        """Called with the first rows of a table that a statement may have written, if they are needed."""
