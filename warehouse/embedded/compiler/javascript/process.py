"""Starts the V8 worker process and exchanges requests with it.

A separate process keeps a fatal V8 error away from the engine, bounds the memory outside V8's heap, and lets
scripts run in UTC, as they do in BigQuery.
"""

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from data_ocean.errors import UnsupportedError, WarehouseError

TIMEOUT_SECONDS = 60.0  # For one call, or for loading one library.
MAX_HEAP_BYTES = 512 << 20
MAX_PROCESS_BYTES = 2 << 30

_workers: dict[int, subprocess.Popen[str]] = {}  # By parent process id, since a fork must start its own.


class LimitExceededError(WarehouseError):
    """A script exceeded the time or memory limit. The worker was stopped, and all its contexts are lost."""


def _start_worker() -> subprocess.Popen[str]:
    if find_spec("py_mini_racer") is None:
        raise UnsupportedError.for_feature(
            "LANGUAGE js without mini-racer. Install it with: pip install 'data-ocean[javascript]'"
        )
    return subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), str(MAX_PROCESS_BYTES)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "TZ": "UTC", "LC_ALL": "C"},
        encoding="ascii",
    )


@atexit.register
def stop_worker() -> None:
    """Terminate this process's worker, if it has one."""
    if worker := _workers.pop(os.getpid(), None):
        with suppress(BrokenPipeError), worker:
            worker.kill()


def _send_request(context: int, script: str | None) -> dict[str, str | None]:
    if os.getpid() not in _workers:
        _workers[os.getpid()] = _start_worker()
    worker = _workers[os.getpid()]
    assert worker.stdin and worker.stdout
    request = {"context": context, "script": script, "timeout": TIMEOUT_SECONDS, "memory": MAX_HEAP_BYTES}
    try:
        print(json.dumps(request), file=worker.stdin, flush=True)
        line = worker.stdout.readline()
    except BrokenPipeError:
        line = ""
    except BaseException:  # After an interrupt, the pending response would be read by the next request.
        stop_worker()
        raise
    return json.loads(line) if line else {"limit": "process"}


def run_script(context: int, script: str) -> str | None:
    """Run `script` in the global scope numbered `context`, and return its value if that is a string.

    Waits if the value is a promise. Raises WarehouseError for an uncaught exception, and LimitExceededError.
    """
    response = _send_request(context, script)
    if limit := response.get("limit"):
        stop_worker()
        messages = {
            "time": f"UDF timed out after {TIMEOUT_SECONDS:g} seconds",
            "memory": f"UDF out of memory: the limit is {MAX_HEAP_BYTES >> 20} MB",
            "process": "UDF out of memory, or the JavaScript process was terminated",
        }
        raise LimitExceededError(messages[limit])
    if message := response.get("error"):
        raise WarehouseError(message)
    return response["value"]


def close_context(context: int) -> None:
    """Free the global scope numbered `context`, if it exists."""
    if os.getpid() in _workers and "limit" in _send_request(context, None):
        stop_worker()
