"""Times 2 million prices from Dataiku to Robustify against plain DuckDB, and 20 million to the bucket."""

import gzip
import shutil
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random
from sys import executable
from tempfile import TemporaryDirectory

from benchmarks.harness import (
    BIN_DIRECTORY,
    ROOT,
    Timing,
    measure_candidates,
    print_timings,
    require_equal_results,
    time_command,
)
from data_ocean.config.environment import load_environment
from sandbox.samples.energy import PRICE_HEADER

CURVES, HOURS = 200, 10_000
_TOTALS_QUERY = (
    "SELECT COUNT(*) AS n, CAST(ROUND(SUM(price)) AS INT64) AS total FROM DM.FACT_energy_price_hourly"
)


def write_prices(path: Path, curves: int) -> Path:
    random, first = Random(0), datetime(2026, 1, 1)
    hours = [f"{first + timedelta(hours=hour):%Y-%m-%dT%H:%M:%S}.000Z" for hour in range(HOURS)]
    with gzip.open(path, "wt", compresslevel=4) as file:
        file.write(",".join(PRICE_HEADER) + "\n")
        for curve in range(curves):
            key = f"{'spot' if curve % 4 else 'forward'},{curve:05}"
            file.write("".join(f"{key},{hour},{random.uniform(-20, 180):.2f},EUR,MWh\n" for hour in hours))
    return path


def load_extract(file: Path, home: Path, *options: str) -> Timing:
    time_command(BIN_DIRECTORY / "deploy", "apply", env={"OCEAN_HOME": home})
    inbox = home / "buckets" / load_environment("local", ROOT).buckets["industrial"] / "in/enr"
    inbox.mkdir(parents=True)
    shutil.copy(file, inbox)
    return time_command(
        BIN_DIRECTORY / "loaders", "dataiku", "energy_prices", *options, env={"OCEAN_HOME": home}
    )


def measure_ocean(file: Path, home: Path) -> Timing:
    timing = load_extract(file, home, "--run")
    query = "sql", _TOTALS_QUERY, "--domain", "robustify", "--format", "csv"
    return timing._replace(
        output=time_command(BIN_DIRECTORY / "deploy", *query, env={"OCEAN_HOME": home}).output.split()[-1]
    )


def measure_duckdb(file: Path, home: Path) -> Timing:
    command = executable, ROOT / "benchmarks/peers/duckdb_prices.py", home
    return time_command(*command, file)._replace(output=time_command(*command).output.strip())


def main() -> None:
    with TemporaryDirectory() as name:
        directory = Path(name)
        file = write_prices(directory / "out-s0.csv.gz", CURVES)
        timings = measure_candidates(
            {
                "bare DuckDB, five steps": partial(measure_duckdb, file),
                "Data Ocean": partial(measure_ocean, file),
            }
        )
        require_equal_results("the rows and their sum", [timing.output for timing in timings.values()])
        print_timings(f"A gzip of {CURVES * HOURS:,} prices, to Robustify", timings)
        landed = load_extract(write_prices(file, 10 * CURVES), directory / "home")
        print_timings(f"A gzip of {10 * CURVES * HOURS:,} prices, to the bucket", {"Data Ocean": landed})
