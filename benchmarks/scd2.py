"""Times an SCD2 load of 100,000 curves with 10% changed, from CSV to the dimension, against dlt."""

import csv
from collections.abc import Sequence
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
from sandbox.samples.energy import CURVE_HEADER

CURVES = 100_000
_TOTALS_QUERY = "SELECT COUNT(*) AS versions, COUNTIF(is_current) AS curves FROM DM.DIM_energy_price_info"


def write_snapshot(path: Path, *, is_changed: bool) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(CURVE_HEADER)
        for index in range(CURVES):
            contract = "peak" if is_changed and index % 10 == 0 else "base"
            commodity = ("power", "gas", "coal")[index % 3]
            writer.writerow(
                [f"{index:07}", f"Curve {index}", commodity, contract, "no", "month", "yes", "Europe/Paris"]
            )
    return path


def measure_ocean(files: Sequence[Path], home: Path) -> Timing:
    env = {"OCEAN_HOME": home}
    time_command(BIN_DIRECTORY / "deploy", "apply", env=env)
    timings = [
        time_command(BIN_DIRECTORY / "loaders", "file", "vendohm_forwards", file, "--run", env=env)
        for file in files
    ]
    totals = time_command(
        BIN_DIRECTORY / "deploy", "sql", _TOTALS_QUERY, "--format", "csv", env=env
    ).output.split()[-1]
    return timings[-1]._replace(output=totals)


def measure_dlt(files: Sequence[Path], home: Path) -> Timing:
    command = install_peer("dlt") / "python", ROOT / "benchmarks/peers/dlt_scd2.py", home
    timings = [time_command(*command, file, cwd=home) for file in files]
    return timings[-1]._replace(output=time_command(*command).output.strip())


def main() -> None:
    with TemporaryDirectory() as directory:
        files = [write_snapshot(Path(directory, f"{index}.csv"), is_changed=index == 2) for index in (1, 2)]
        timings = measure_candidates(
            {"Data Ocean": partial(measure_ocean, files), "dlt with Arrow": partial(measure_dlt, files)}
        )
    require_equal_results("the number of versions", [timing.output for timing in timings.values()])
    print_timings(f"A second snapshot of {CURVES:,} curves, 10% changed", timings)
