"""Times 500 forecast files from disk to DM, and an idle rerun, against dlt filling one raw table."""

import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import (
    BIN_DIRECTORY,
    ROOT,
    Timing,
    install_peer,
    measure_candidates,
    print_timings,
    require_equal_results,
    time_command,
)
from sandbox.samples.meteologica import generate_forecast

FILE_COUNT = 500
_PEERS = ROOT / "benchmarks/peers"
_TOTALS_QUERY = (
    "SELECT COUNT(*) AS n, CAST(ROUND(SUM(price)) AS INT64) AS total FROM DM.FACT_energy_price_forecast"
)


def measure_ocean(files: Path, run_count: int, home: Path) -> Timing:
    env = {"OCEAN_HOME": home}
    time_command(BIN_DIRECTORY / "deploy", "apply", env=env)
    timings = [
        time_command(BIN_DIRECTORY / "loaders", "file", "meteologica_france", files, "--run", env=env)
        for _ in range(run_count)
    ]
    totals = time_command(
        BIN_DIRECTORY / "deploy", "sql", _TOTALS_QUERY, "--format", "csv", env=env
    ).output.split()[-1]
    return timings[-1]._replace(output=totals)


def measure_peer(python: Path, script: str, files: Path, run_count: int, home: Path) -> Timing:
    timings = [time_command(python, _PEERS / script, files, home, cwd=home) for _ in range(run_count)]
    return timings[-1]._replace(
        output=time_command(python, _PEERS / script, files, home, "totals").output.strip()
    )


def main() -> None:
    dlt = partial(measure_peer, install_peer("dlt") / "python", "dlt_forecasts.py")
    duckdb = partial(measure_peer, Path(sys.executable), "duckdb_forecasts.py")
    with TemporaryDirectory() as directory:
        files, first = Path(directory), datetime(2026, 4, 1, 5, 33, tzinfo=UTC)
        for issue in range(FILE_COUNT):
            generate_forecast("France", first + timedelta(hours=6 * issue)).write(files)
        loaded = measure_candidates(
            {
                "Data Ocean, to DM": partial(measure_ocean, files, 1),
                "dlt with Arrow, to one raw table": partial(dlt, files, 1),
                "bare DuckDB, four steps": partial(duckdb, files, 1),
            }
        )
        idle = measure_candidates(
            {"Data Ocean": partial(measure_ocean, files, 2), "dlt": partial(dlt, files, 2)}
        )
    require_equal_results(
        "the rows and their sum", [timing.output for timing in (*loaded.values(), *idle.values())]
    )
    print_timings(f"{FILE_COUNT} forecast files of 360 rows", loaded)
    print_timings("The same files again, so nothing new", idle)
