"""Real processes: killed after a random delay, on a full disk, and run concurrently."""

import resource
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from random import Random

import pytest

from tests.integration.faults import outcome
from tests.integration.faults.pipelines import PIPELINES
from tests.integration.faults.scenarios import annotate_failure, run_successfully
from tests.support import ROOT

# Prints a line after its imports, so that a signal interrupts the command and not Python's start-up.
_MAIN = """
import signal, sys, duckdb, loaders.command, warehouse.embedded.backend, warehouse.runs
from {package}.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
print(flush=True)
main(sys.argv[1:])
"""


@contextmanager
def start_command(project, command, max_file_bytes=None):
    """Start a command. A write past `max_file_bytes` bytes of a file fails, as on a full disk."""
    project.warehouse.close()
    program = _MAIN.format(package="deployer" if command[0] == "deploy" else "loaders")
    arguments = [sys.executable, "-c", program, "-C", project.root, *command[1:]]
    with subprocess.Popen(
        arguments, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            if max_file_bytes is not None:
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
            yield process
        finally:
            process.kill()


def measure_duration(scenario):
    with scenario.copy() as project, start_command(project, scenario.command) as process:
        process.stdout.readline()
        start = time.monotonic()
        _, errors = process.communicate()
        assert process.returncode == 0, errors
        return time.monotonic() - start


def kill_then_rerun(scenario, seconds, signal_number):
    """Return whether the signal arrived before the process exited."""
    with scenario.copy() as project, annotate_failure(f"{signal_number.name} after {seconds:.3f} s"):
        with start_command(project, scenario.command) as process:
            process.stdout.readline()
            time.sleep(seconds)
            process.send_signal(signal_number)
            process.communicate()
        scenario.assert_tables_are_atomic(project)
        run_successfully(project, scenario.command)
        assert scenario.read_outcome(project) == scenario.after
    return process.returncode != 0


def fill_disk_then_rerun(scenario, max_file_bytes):
    """Return whether the command ran out of disk space."""
    with scenario.copy() as project, annotate_failure(f"files of {max_file_bytes} bytes at most"):
        with start_command(project, scenario.command, max_file_bytes) as process:
            _, errors = process.communicate()
        actual = scenario.assert_tables_are_atomic(project)
        if process.returncode:
            assert process.returncode == 1, errors
            assert "is full" in errors or "File too large" in errors, errors
            assert "Traceback" not in errors and "unexpected" not in errors, errors
        else:
            assert actual == scenario.after
        run_successfully(project, scenario.command)
        assert scenario.read_outcome(project) == scenario.after
    return process.returncode != 0


def run_concurrently(project, commands):
    with ExitStack() as stack:
        for process in [stack.enter_context(start_command(project, command)) for command in commands]:
            _, errors = process.communicate()
            assert process.returncode == 0, errors


def test_rerun_recovers_from_sigkill(get_scenario):
    kill_then_rerun(get_scenario("prices"), 0.5, signal.SIGKILL)


@pytest.mark.long
@pytest.mark.parametrize("name", PIPELINES)
def test_rerun_recovers_from_signals_after_random_delays(get_scenario, name, counts):
    scenario, random = get_scenario(name), Random(name)
    seconds = measure_duration(scenario)
    for signal_number in [signal.SIGKILL] * 4 + [signal.SIGINT]:
        delay = random.uniform(0, seconds)
        assert any(kill_then_rerun(scenario, delay / divisor, signal_number) for divisor in (1, 2, 4, 100))
        counts[signal_number.name] += 1


@pytest.mark.long
def test_repeatedly_killed_first_apply_completes(project, tmp_path, monkeypatch, counts):
    monkeypatch.setenv("OCEAN_HOME", str(tmp_path / "empty"))
    random, seconds = Random(0), 0.3
    while True:
        with start_command(project, ("deploy", "apply")) as process:
            process.stdout.readline()
            with suppress(subprocess.TimeoutExpired):
                _, errors = process.communicate(timeout=seconds)
                assert process.returncode == 0, errors
                break
        counts["SIGKILL"] += 1
        seconds *= random.uniform(1, 1.5)
    assert counts["SIGKILL"]
    project.run_deploy("plan", "--exit-code")


needs_prlimit = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process.")


@needs_prlimit
def test_full_disk_is_reported_and_rerun_recovers(get_scenario):
    assert fill_disk_then_rerun(get_scenario("forecasts"), 9000)


@needs_prlimit
@pytest.mark.long
@pytest.mark.parametrize("name", ["forecasts", "prices", "shipments"])
def test_rerun_recovers_from_full_disk_at_many_sizes(get_scenario, name, counts):
    """The small sizes stop the bucket's files, the middle ones DuckDB's log, and the last its checkpoint."""
    scenario = get_scenario(name)
    for size in (0, 100, 1000, 2000, 4000, 6000, 9000, 12_000, 16_000, 24_000, 50_000, 1_000_000):
        counts["failed" if fill_disk_then_rerun(scenario, size) else "succeeded"] += 1
    assert counts["failed"] > 3


def test_two_concurrent_loaders_and_a_scheduled_run_load_once(get_scenario):
    scenario = get_scenario("prices")
    with scenario.copy() as project:
        run_concurrently(
            project, [scenario.command, scenario.command, ("deploy", "run", scenario.pipeline.plans[0])]
        )
        assert scenario.read_outcome(project) == scenario.after


@pytest.mark.long
def test_all_loaders_and_pipelines_run_concurrently(get_scenario, project, counts):
    scenarios = [get_scenario(name) for name in PIPELINES]
    expected = [scenario.after for scenario in scenarios]
    for number in (0, 1):
        loaders = [scenario.deliver(project, number) for scenario in scenarios]
        plans = {("deploy", "run", plan) for scenario in scenarios for plan in scenario.pipeline.plans}
        run_concurrently(project, commands := [*loaders, *loaders, *sorted(plans)])
        counts["processes"] += len(commands)
    for scenario, after in zip(scenarios, expected, strict=True):
        assert outcome.count_batch_states(project, scenario.feed) == after["batches"]
        actual = scenario.read_outcome(project)
        # Robustify's table also takes the attributes of the curves, which its own scenario does not load.
        for name in scenario.pipeline.outputs:
            assert actual[name] == after[name] or name.startswith("robustify."), name
