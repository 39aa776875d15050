"""Times the other commands, on the demo's warehouse and on one with ten times its rows."""

import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import BIN_DIRECTORY, Timing, measure_candidates, time_command
from data_ocean.config.environment import load_environment
from deployer.project import load_project
from warehouse import connect

_FACT = "DM.FACT_energy_price_forecast"
_ID_COLUMNS = ("batch_id", "meta_batch_id", "meta_run_id")
_NON_HISTORY_PREFIXES = ("lock_", "STG_", "incremental_loading")
COMMANDS = {
    "check": ["check"],
    "plan": ["plan"],
    "render": ["render"],
    "status": ["status"],
    "logs": ["logs"],
    "logs --rejects": ["logs", "--rejects", "oee"],
    "explain": ["explain", _FACT],
    "explain a column": ["explain", f"{_FACT}.price"],
    "sql": ["sql", f"SELECT country, AVG(price) FROM {_FACT} GROUP BY country"],
    "compare": ["compare", _FACT, _FACT, "--key", "meta_batch_id,period_start"],
    "run, idle": ["run", "PL_INDUS_METEOLOGICA"],
    "run --reload": ["run", "PL_INDUS_METEOLOGICA", "--reload"],
    "report": ["report", "--out", "{directory}/report.html"],
}


def multiply_history(home: Path) -> None:
    """Add nine copies of every batch and run, under new ids."""
    environment = replace(load_environment("local"), home=home)
    with connect(environment) as warehouse:
        for name, table in load_project(environment).tables.items():
            ids = [column.name for column in table.columns if column.name in _ID_COLUMNS]
            is_history = name.dataset == "ODS" or name.name.startswith("FACT_energy_price")
            if ids and (
                is_history or (name.dataset == "STG" and not name.name.startswith(_NON_HISTORY_PREFIXES))
            ):
                copies = ", ".join(
                    f"CONCAT({column}, '-', CAST(copy AS STRING)) AS {column}" for column in ids
                )
                warehouse.query(
                    f"INSERT INTO {name.sql} SELECT t.* REPLACE ({copies}) "
                    f"FROM {name.sql} AS t CROSS JOIN UNNEST(GENERATE_ARRAY(1, 9)) AS copy"
                )


def measure_on_copy(arguments: list[str], home: Path, directory: Path) -> Timing:
    shutil.copy(home / "warehouse.duckdb", directory)
    (directory / "buckets").symlink_to(home / "buckets")
    resolved_arguments = (argument.replace("{directory}", str(directory)) for argument in arguments)
    return time_command(BIN_DIRECTORY / "deploy", *resolved_arguments, env={"OCEAN_HOME": directory})


def main() -> None:
    with TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        for label, chapters, home in (
            ("The demo's forecasts", ["forecasts"], "first"),
            ("The demo", [], small),
        ):
            timing = time_command(
                sys.executable, "-m", "sandbox", "demo", *chapters, env={"OCEAN_HOME": Path(name, home)}
            )
            print(f"{label:<36}{timing.seconds:8.2f} s{timing.megabytes:7.0f} MB")
        multiply_history(shutil.copytree(small, large))
        print(f"{'deploy ...':<36}{'the demo':>10}{'ten times':>12}")
        for label, arguments in COMMANDS.items():
            timings = measure_candidates(
                {home.name: partial(measure_on_copy, arguments, home) for home in (small, large)}
            )
            print(
                f"  {label:<32}" + "".join(f"{timing.seconds:10.2f} s" for timing in timings.values()),
                flush=True,
            )
