"""Times and compares commands, and installs each peer tool in its own virtual environment."""

import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
BIN_DIRECTORY = Path(sys.executable).parent
ROUNDS = int(os.environ.get("ROUNDS", "3"))

PEERS = {
    "dlt": ("dlt[duckdb,filesystem,parquet]==1.31.0",),
    "dbt": ("dbt-core~=1.11.0", "dbt-duckdb"),
    "dbt2": ("dbt==2.0.0rc196",),
    "sqlmesh": ("sqlmesh",),
}
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
    "NO_GCE_CHECK": "true",
}
_KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # An installed program has cached bytecode.


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # Peak resident memory.
    output: str
    errors: str = ""


def install_peer(name: str) -> Path:
    """Install the peer `name` unless it is cached, and return its virtual environment's bin directory."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "data-ocean" / "peers"
    home = cache / f"{name}-{hashlib.sha256(repr(PEERS[name]).encode()).hexdigest()[:8]}"
    if not (home / "installed").exists():
        print(f"Installing {name} into {home} ...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin/python", "-m", "pip", "install", "--quiet", *PEERS[name]], check=True)
        (home / "installed").touch()
    return home / "bin"


def time_command(
    *command: str | Path, cwd: Path = ROOT, env: Mapping[str, str | Path] | None = None
) -> Timing:
    """Run `command` and return its wall time, start-up included. Exits if the command fails."""
    variables = {**os.environ, **_NO_TELEMETRY, **_KEEP_BYTECODE, **(env or {})}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=variables, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command[:6]))} failed:\n{output.read()}{errors.read()}")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Timing(seconds, megabytes, output.read(), errors.read())


def measure_candidates(
    candidates: Mapping[str, Callable[[Path], Timing]], rounds: int = ROUNDS
) -> dict[str, Timing]:
    """Return each candidate's median over `rounds` interleaved rounds, after one warm-up round.

    Each call of a candidate receives an empty temporary directory.
    """
    timings: dict[str, list[Timing]] = {name: [] for name in candidates}
    for _ in range(rounds + 1):
        for name, measure in candidates.items():
            with tempfile.TemporaryDirectory() as directory:
                timings[name].append(measure(Path(directory)))
    return {name: compute_median(runs[1:]) for name, runs in timings.items()}


def compute_median(runs: Sequence[Timing]) -> Timing:
    """Return the median time and peak memory of `runs`, with the output of the last."""
    seconds = statistics.median(timing.seconds for timing in runs)
    return runs[-1]._replace(seconds=seconds, megabytes=max(timing.megabytes for timing in runs))


def print_timings(title: str, timings: Mapping[str, Timing]) -> None:
    """Print each timing, and its ratio to the first one."""
    baseline = next(iter(timings.values()))
    print(title)
    for name, timing in timings.items():
        ratio = "" if timing is baseline else f"{timing.seconds / baseline.seconds:7.2f} x"
        print(f"  {name:<34}{timing.seconds:8.2f} s{timing.megabytes:7.0f} MB{ratio}", flush=True)


def require_equal_results(subject: str, results: Sequence[object]) -> None:
    """Exit unless all `results` are equal, since the tools would then not have done the same work."""
    if any(result != results[0] for result in results):
        sys.exit(f"The tools disagree on {subject}: {results}")
