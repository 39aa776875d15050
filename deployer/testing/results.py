"""What running one test case produces: its outcome and, on request, a recording of its scripts."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from data_ocean.errors import Diagnostic
from deployer.project import Project
from deployer.testing.cases import Case
from deployer.testing.steps import SkipReason, run_case
from warehouse.interface import Warehouse
from warehouse.tracing import Position, ScriptObserver, TraceEvent

_TEMPORARY_DATASET_SUFFIX = re.compile(r"_test_[0-9a-f]{8}(?=[.`])")  # Added by ScratchWarehouse.


@dataclass
class Recording(ScriptObserver):
    needs_events: bool = False
    needs_temporary_tables: bool = False
    statement_counts: Counter[Position] = field(default_factory=Counter)
    branch_counts: Counter[tuple[Position, int]] = field(default_factory=Counter)
    events: list[TraceEvent] = field(default_factory=list)
    # The first rows and the row count of each table as last written, even if it was dropped later.
    temporary_tables: dict[str, tuple[list[dict[str, Any]], int]] = field(default_factory=dict)

    def on_statement(self, position: Position) -> None:
        self.statement_counts[position] += 1

    def on_branch(self, position: Position, index: int) -> None:
        self.branch_counts[position, index] += 1

    def on_event(self, event: TraceEvent) -> None:
        procedure = event.position.procedure and _TEMPORARY_DATASET_SUFFIX.sub("", event.position.procedure)
        text = _TEMPORARY_DATASET_SUFFIX.sub("", event.text)
        self.events.append(event._replace(position=event.position._replace(procedure=procedure), text=text))

    def on_temporary_table(self, name: str, records: list[dict[str, Any]], row_count: int) -> None:
        self.temporary_tables[name] = records, row_count

    def collect_variables(self) -> dict[str | None, dict[str, Any]]:
        """Return the last value of each variable, by procedure. The key None is the case's own scripts."""
        variables: dict[str | None, dict[str, Any]] = {}
        for event in self.events:
            if event.variables:
                variables.setdefault(event.position.procedure, {}).update(event.variables)
        return variables


class CaseResult(NamedTuple):
    case: Case
    failure: Diagnostic | None
    seconds: float
    recording: Recording | None

    @property
    def outcome(self) -> Literal["passed", "failed", "skipped"]:
        return "skipped" if isinstance(self.failure, SkipReason) else "failed" if self.failure else "passed"


def run_and_record_case(
    case: Case, project: Project, warehouse: Warehouse, recording: Recording | None
) -> CaseResult:
    """Run `case`, with `recording` as the observer of `warehouse`."""
    started_at, warehouse.observer = time.perf_counter(), recording
    try:
        failure = run_case(case, project, warehouse)
    finally:
        warehouse.observer = None
    return CaseResult(case, failure, time.perf_counter() - started_at, recording)
