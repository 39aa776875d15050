"""Lets a test act before or after each step of a command: a statement on tables, or a bucket operation."""

import re
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from data_ocean.errors import WarehouseError
from data_ocean.googlesql import script
from data_ocean.googlesql.parser import parse_script
from warehouse.embedded.bucket import DirectoryBucket
from warehouse.embedded.interpreter import Interpreter

CONFLICT_MESSAGE = "Transaction is aborted due to concurrent update against table"

_BUCKET_OPERATIONS = {"list": False, "download": False, "put": True, "move": True, "create": True}
_READS_A_TABLE = re.compile(r"\bFROM\s+(?!UNNEST)[`\w]")
[_ROLL_BACK, _READ] = parse_script("ROLLBACK; SELECT COUNT(*) FROM STG.batches")


class SimulatedKill(BaseException):
    """The process is killed: no handler runs, and no further statement reaches the warehouse."""


class ExecutionStep(NamedTuple):
    text: str
    occurrence: int
    kind: str  # The first word of a statement, READ if it only reads, or BUCKET.
    in_transaction: bool
    is_durable: bool  # Its effect survives a crash.

    def __str__(self):
        return f"{' '.join(self.text.split())[:120]} (time {self.occurrence})"


class StepRecorder:
    """Records the steps. The steps of a command that a subclass starts are not among them."""

    def __init__(self):
        self.steps = []
        self._counts = Counter()
        self._interpreter = None  # The one that has a transaction open.
        self._is_paused = False

    def before(self, step):
        pass

    def after(self, step):
        pass

    @contextmanager
    def record_steps(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Interpreter, "step", self._wrap_statement(Interpreter.step))
            for name, writes in _BUCKET_OPERATIONS.items():
                patch.setattr(
                    DirectoryBucket, name, self._wrap_operation(getattr(DirectoryBucket, name), writes)
                )
            yield self

    def roll_back(self):
        self._interpreter.step(_ROLL_BACK)

    def _wrap_statement(self, run):
        def step(interpreter, statement):
            if self._is_paused or not (kind := _classify_statement(statement)):
                return run(interpreter, statement)

            def execute():
                jump = run(interpreter, statement)
                if isinstance(statement, script.Transaction):
                    self._interpreter = interpreter if kind == "BEGIN" else None
                if kind == "BEGIN":  # BigQuery takes its snapshot here, and DuckDB at the first read.
                    run(interpreter, _READ)
                return jump

            is_open = self._interpreter is interpreter
            is_durable = kind == "COMMIT" or not (is_open or kind in ("READ", "BEGIN", "ROLLBACK"))
            return self._run_step(execute, statement.source.text, kind, is_open, is_durable)

        return step

    def _wrap_operation(self, run, writes):
        def operation(*arguments, **options):
            if self._is_paused:
                return run(*arguments, **options)
            return self._run_step(lambda: run(*arguments, **options), run.__name__, "BUCKET", False, writes)

        return operation

    def _run_step(self, execute, text, *attributes):
        self._counts[text] += 1
        self.steps.append(step := ExecutionStep(text, self._counts[text], *attributes))
        self._call_hook(self.before, step)
        result = execute()
        self._call_hook(self.after, step)
        return result

    def _call_hook(self, hook, step):
        self._is_paused = True
        try:
            hook(step)
        finally:
            self._is_paused = False


class Fault(StepRecorder):
    """Is injected once, at one step."""

    def __init__(self, step):
        super().__init__()
        self.step, self.is_injected = step, False

    def __str__(self):
        return f"{type(self).__name__} at {self.step}"

    @staticmethod
    def applies_to(step):
        return True

    def before(self, step):
        if step == self.step:
            self.is_injected = True
            self.inject()


class ServiceError(Fault):
    def inject(self):
        raise WarehouseError("The service is unavailable.")


class Kill(Fault):
    def before(self, step):
        if self.is_injected:
            raise SimulatedKill
        super().before(step)

    def inject(self):
        raise SimulatedKill


class LostResponse(ServiceError):
    """The step succeeds, but its caller gets an error."""

    @staticmethod
    def applies_to(step):
        return step.is_durable

    before, after = StepRecorder.before, Fault.before


class Cancellation(Fault):
    """BigQuery ends the transaction, because another one changed the same table."""

    @staticmethod
    def applies_to(step):
        return step.in_transaction and step.kind in ("UPDATE", "DELETE", "MERGE", "TRUNCATE", "COMMIT")

    def inject(self):
        self.roll_back()
        table = re.search(r"`([\w-]+)\.([\w.]+)`", self.step.text)
        raise WarehouseError(f"{CONFLICT_MESSAGE} {table[1]}:{table[2]}." if table else CONFLICT_MESSAGE)


class ConcurrentAction(Fault):
    """Runs `action` to completion while the command is paused at `step`."""

    def __init__(self, step, action):
        super().__init__(step)
        self.inject = action


def _classify_statement(statement):
    match statement:
        case script.Sql():
            return "READ" if statement.kind == "QUERY" else statement.kind
        case script.Transaction():
            return statement.kind
        case script.Execute():
            return "EXECUTE"
        case script.Block() | script.Loop():
            return None
        case script.If():
            text = " ".join(branch.condition.text for branch in statement.branches)
        case script.For():
            text = statement.query.text
        case _:
            text = statement.source.text
    return "READ" if _READS_A_TABLE.search(text) else None
