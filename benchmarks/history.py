"""Times one day's incremental load of forecasts and of prices, on one and on ten months of history."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import BIN_DIRECTORY, Timing, measure_candidates, print_timings, time_command
from sandbox.samples.energy import PRICE_HEADER, write_gzip
from sandbox.samples.meteologica import generate_forecast

DAYS, CURVES = 30, 200
TODAY = datetime(2026, 11, 1, tzinfo=UTC)


def generate_prices(day: datetime) -> Iterator[list[object]]:
    yield list(PRICE_HEADER)
    for hour in range(48):  # Each extract overlaps half of the previous one.
        start = f"{day + timedelta(hours=hour):%Y-%m-%dT%H:%M:%S}.000Z"
        for curve in range(CURVES):
            yield ["spot", f"{curve:05}", start, (day.day * 37 + curve * hour) % 15_000 / 100, "EUR", "MWh"]


def write_days(directory: Path, days: range) -> dict[str, Path]:
    """Write the files for `days`, which are offsets from TODAY, and return each feed's directory."""
    for day in (TODAY + timedelta(days=offset) for offset in days):
        write_gzip(directory / f"energy_prices/{day:%Y%m%d}.csv.gz", generate_prices(day))
        for hour in range(0, 24, 6):
            generate_forecast("France", day + timedelta(hours=hour)).write(directory / "meteologica_france")
    return {feed: directory / feed for feed in ("meteologica_france", "energy_prices")}


def load_files(home: Path, feed: str, files: Path, as_of: datetime) -> Timing:
    options = "--as-of", as_of.isoformat(), "--run"
    return time_command(BIN_DIRECTORY / "loaders", "file", feed, files, *options, env={"OCEAN_HOME": home})


def build_history(directory: Path, days: int) -> Path:
    time_command(BIN_DIRECTORY / "deploy", "apply", env={"OCEAN_HOME": directory / "home"})
    for feed, files in write_days(directory, range(-days, 0)).items():
        load_files(directory / "home", feed, files, TODAY - timedelta(days=1))
    return directory / "home"


def measure_incremental_load(history: Path, feed: str, files: Path, home: Path) -> Timing:
    shutil.copy(history / "warehouse.duckdb", home)
    for bucket in (history / "buckets").iterdir():
        (home / "buckets" / bucket.name).mkdir(parents=True)
    return load_files(home, feed, files, TODAY)


def main() -> None:
    with TemporaryDirectory() as name:
        histories = {
            f"{days} days of history": build_history(Path(name, str(days)), days)
            for days in (DAYS, 10 * DAYS)
        }
        for feed, files in write_days(Path(name, "today"), range(1)).items():
            candidates = {
                label: partial(measure_incremental_load, home, feed, files)
                for label, home in histories.items()
            }
            print_timings(f"A day of {feed}", measure_candidates(candidates))
