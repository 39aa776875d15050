"""Counts what BigQuery would bill: each pipeline's statements and table reads, idle and loaded."""

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.harness import ROOT
from data_ocean.config.feeds import load_feeds
from data_ocean.config.pipelines import load_pipelines
from data_ocean.googlesql.script import Call
from sandbox.__main__ import run_demo
from warehouse import connect
from warehouse.embedded.interpreter import Interpreter
from warehouse.embedded.session import BoundStatement, Session, WriteOperation
from warehouse.runs import format_scheduled_call

_TABLE = re.compile(r'(?<!INSERT INTO )"([^"]+)~[0-9a-f]{8}"')


@dataclass
class Bill:
    """The billable statements of one pipeline call. Those that access no table are free, and omitted."""

    plan: str
    reads: list[set[str]] = field(default_factory=list)  # For each statement, the tables that it reads.

    @property
    def tables(self) -> int:
        """The number of table reads. BigQuery bills at least 10 MiB for each."""
        return sum(map(len, self.reads))


@contextmanager
def record_bills() -> Iterator[list[Bill]]:
    """Collect the bill of every pipeline that this process calls."""
    bills: list[Bill] = []
    running: list[Bill] = []
    call, query, write = Interpreter.call_procedure, Session.query, Session.write

    def record_reads(steps: Sequence[WriteOperation]) -> None:
        bounds = [step for step in steps if isinstance(step, BoundStatement)]
        for bill in running:
            bill.reads.append({name for bound in bounds for name in _TABLE.findall(bound.compiled.sql)})

    def record_call(self: Interpreter, statement: Call) -> None:
        if not statement.path[-1].startswith("PL_"):
            return call(self, statement)
        running.append(Bill(statement.path[-1]))
        try:
            return call(self, statement)
        finally:
            bills.append(running.pop())

    def record_query(self: Session, bound: BoundStatement) -> Any:
        if bound.reads_tables:
            record_reads([bound])
        return query(self, bound)

    def record_write(
        self: Session, steps: Sequence[WriteOperation], changes: Mapping[Any, Any] | None = None
    ) -> Any:
        record_reads(steps)
        return write(self, steps, changes)

    with (
        patch.object(Interpreter, "call_procedure", record_call),
        patch.multiple(Session, query=record_query, write=record_write),
    ):
        yield bills


def measure_demo_bills() -> dict[str, tuple[Bill, Bill]]:
    """Return each pipeline's idle bill, and its largest bill in the demo."""
    with TemporaryDirectory() as home, patch.dict(os.environ, OCEAN_HOME=home), chdir(ROOT):
        with record_bills() as loaded, redirect_stdout(io.StringIO()):
            run_demo.main([], standalone_mode=False)
        with record_bills() as idle, connect("local") as warehouse:
            for plan in load_pipelines(warehouse.environment, load_feeds(warehouse.environment)).values():
                warehouse.query(format_scheduled_call(plan), domain=plan.domain)
    return {
        bill.plan: (bill, max((run for run in loaded if run.plan == bill.plan), key=lambda run: run.tables))
        for bill in idle
    }


def main() -> None:
    print(f"{'Statements, and tables read':<36}{'idle':>10}{'loaded':>12}")
    for plan, (idle, loaded) in measure_demo_bills().items():
        print(f"  {plan:<34}{len(idle.reads):>5}{idle.tables:>5}{len(loaded.reads):>7}{loaded.tables:>5}")
