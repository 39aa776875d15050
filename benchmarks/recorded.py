"""Times the queries recorded on BigQuery, on the embedded engine and on the local-bigquery emulator.

The environment variable RECORDED names a JSON Lines file, whose cases have `setup` and `query`.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import ROOT, Timing, measure_candidates, print_timings, time_command
from data_ocean.cache import get_cache_directory

CASES = Path(os.environ.get("RECORDED", "")).absolute()
_CLIENT = sys.executable, ROOT / "benchmarks/peers/recorded_client.py", CASES


def _find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def start_emulator(data: Path) -> Iterator[str]:
    home, port = get_cache_directory("emulator"), _find_free_port()
    options = (
        f"--host 127.0.0.1 --port {port} --grpc-port {_find_free_port()} --project bench --data-dir".split()
    )
    command: list[str | Path] = [home / "bin/local-bigquery", *options, data]
    settings = {"HOME": str(home), "NO_GCE_CHECK": "true", "OTEL_SDK_DISABLED": "true"}
    with subprocess.Popen(
        command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def measure_embedded_engine(directory: Path) -> Timing:
    return time_command(*_CLIENT, env={"OCEAN_HOME": directory})


def measure_emulator(directory: Path) -> Timing:
    with start_emulator(directory) as address:
        return time_command(*_CLIENT, address)


def main() -> None:
    if not CASES.is_file():
        print("Recorded queries: skipped. Set RECORDED to a file of cases.")
        return
    time_command(ROOT / ".ci/install-emulator")
    timings = measure_candidates(
        {"embedded engine": measure_embedded_engine, "local-bigquery, once started": measure_emulator},
        rounds=1,
    )
    counts, other_counts = (json.loads(timing.output) for timing in timings.values())
    equal_count = sum(count == other for count, other in zip(counts, other_counts, strict=True))
    # The emulator has bugs, so a mismatch is not an error. `make test-recorded` checks the engine's results.
    print_timings(
        f"{len(counts)} recorded scripts and queries, {equal_count} of them with as many rows on both",
        timings,
    )
