"""A pipeline that has loaded one delivery and has a second at its source, copied for each fault."""

import shutil
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from click.testing import CliRunner

import deployer.cli
import loaders.cli
from tests.integration.faults import outcome
from tests.integration.faults.steps import SimulatedKill, StepRecorder
from tests.support import ROOT
from tests.support.project import clone_project

PROGRAMS = {"deploy": deployer.cli.main, "loaders": loaders.cli.main}


def run_command(project, command, recorder=None):
    """Run a command that may fail. Return its result, or None if it was killed."""
    program, *arguments = command
    try:
        with recorder.record_steps() if recorder else nullcontext():
            result = CliRunner().invoke(
                PROGRAMS[program], ["-C", str(project.root), *map(str, arguments)], catch_exceptions=False
            )
    except SimulatedKill:
        return None
    assert "unexpected" not in result.stderr, result.stderr
    return result


def run_successfully(project, command, recorder=None):
    result = run_command(project, command, recorder)
    assert result.exit_code == 0, result.output


@contextmanager
def clone_warehouse(warehouse, directory, root=ROOT, *, keep=False):
    directory = Path(mkdtemp(dir=directory))
    with clone_project(warehouse, directory, root) as project:
        yield project
    if not keep:
        shutil.rmtree(directory)


class FaultScenario:
    def __init__(self, pipeline, feed, project, server):
        self.pipeline, self.feed, self._project, self._server = pipeline, feed, project, server
        run_successfully(project, self.deliver(project, 0))
        self.before = self.read_outcome(project)
        self.command = self.deliver(project, 1)

    def deliver(self, project, number):
        return "loaders", *self.pipeline.deliver(project, self._server, number), "--run"

    def copy(self):
        if self._server:  # An earlier test may have advanced it to delivery 2.
            self.deliver(self._project, 1)
        return clone_warehouse(self._project.warehouse, self._project.temp_directory)

    def read_outcome(self, project):
        states = outcome.count_batch_states(project, self.feed)
        tables = outcome.read_tables(project, self.feed, self.pipeline.outputs)
        return {**tables, "batches": states, "files": outcome.list_files(project, self.feed)}

    @cached_property
    def baseline(self):
        """The steps of the second load, its outcome, and the rows that the log has counted by then."""
        with self.copy() as project:
            run_successfully(project, self.command, recorder := StepRecorder())
            after = self.read_outcome(project)
            assert all(after[name] != self.before[name] for name in self.pipeline.outputs)
            assert set(after["batches"]) == {"ACCEPTED"}
            return recorder.steps, after, outcome.read_logged_counts(project, self.feed)

    @property
    def steps(self):
        return self.baseline[0]

    @property
    def after(self):
        return self.baseline[1]

    def assert_tables_are_atomic(self, project):
        """Assert that each table equals its state before or after the load, unless only some files landed."""
        actual = self.read_outcome(project)
        if actual["batches"].total() in (self.before["batches"].total(), self.after["batches"].total()):
            for name in actual.keys() - {"batches", "files"}:
                if actual[name] != self.before[name]:
                    assert actual[name] == self.after[name], f"{name} is half written."
        return actual


@contextmanager
def annotate_failure(fault):
    try:
        yield
    except AssertionError as error:
        error.add_note(f"Injected fault: {fault}")
        raise
