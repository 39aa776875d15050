"""Runs the local-bigquery emulator on loopback."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support import skip_unless_ci

EMULATOR_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "data-ocean" / "emulator"


@contextmanager
def run_emulator(data_directory, bucket_directory):
    """Yield the emulator's URL. It maps `gs://bucket/name` to a file under `bucket_directory`."""
    if not (EMULATOR_HOME / "installed").exists():
        skip_unless_ci("The BigQuery emulator is not installed. Run .ci/install-emulator.")
    command = [EMULATOR_HOME / "bin" / "python", "-I", Path(__file__).with_name("emulator_server.py")]
    variables = {"HOME": EMULATOR_HOME, "DATA_DIR": data_directory, "GCS_LOCAL_ROOT": bucket_directory}
    variables |= {"NO_GCE_CHECK": "true", "OTEL_SDK_DISABLED": "true"}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()
