"""Times the BW, Salesforce and Helix loaders and pipelines, at production size and at ten times that.

`python -m benchmarks.business 1` runs only the production size.
"""

import multiprocessing
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.harness import BIN_DIRECTORY, Timing, print_timings, require_equal_results, time_command

DELIVERIES_PER_MONTH, CASES, TICKETS = 52_200, 18_576, 200_000

_START_TIME, _END_TIME = datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 7, 1, tzinfo=UTC)


class Load(NamedTuple):
    description: str
    row_count: int  # At production size.
    arguments: Sequence[str]
    plan: str
    domain: str
    query: str  # Returns the number of loaded rows.


LOADS = (
    Load(
        "delivery items of six months",
        6 * DELIVERIES_PER_MONTH,
        ("bw", "bw_deliveries", "--from", "202401", "--to", "202406"),
        "PL_MKT_QVBW_QRY_MVSDSO57_0002",
        "industrial_dash",
        "SELECT SUM(no_of_delivery_items) AS n FROM DPL.V_BWH_no_of_delivery_orders",
    ),
    Load(
        "Salesforce cases",
        CASES,
        ("salesforce",),
        "PL_MKT_SFC_CASE",
        "industrial_dash",
        "SELECT COUNT(*) AS n FROM DPL.V_sfc_case",
    ),
    Load(
        "Helix tickets",
        TICKETS,
        ("helix", "helix_incident", "--nloop", "10000"),
        "PL_DT_HELIX",
        "dt",
        "SELECT COUNT(*) AS n FROM DM.FACT_helix_incident",
    ),
)


def serve_sources(scale: int, pipe: Connection) -> None:
    """Start the fake servers, send their environment variables through `pipe`, and serve until terminated."""
    from sandbox.helix import Helix
    from sandbox.salesforce import Salesforce
    from sandbox.samples import business as samples
    from sandbox.xtract import Xtract

    with Xtract() as xtract, Salesforce() as salesforce, Helix() as helix:
        xtract.extractions = samples.generate_extractions("LOCAL", DELIVERIES_PER_MONTH * scale, 0)
        xtract.polls_while_running = 0
        salesforce.cases = samples.generate_cases(CASES * scale, _START_TIME, _END_TIME)
        span = int(_START_TIME.timestamp()), int(_END_TIME.timestamp())
        helix.forms["HPD:Help Desk"].tickets = samples.Tickets("INC", TICKETS * scale, *span)
        pipe.send(xtract.get_variables() | salesforce.get_variables() | helix.get_variables())
        pipe.recv()


@contextmanager
def start_sources(scale: int) -> Iterator[dict[str, str]]:
    """Run the fake servers in a child process, and yield their environment variables.

    In this process they would inflate each command's peak memory, which starts at that of its parent.
    """
    parent_pipe, child_pipe = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(
        target=serve_sources, args=(scale, child_pipe), daemon=True
    )
    server.start()
    child_pipe.close()
    try:
        yield parent_pipe.recv()
    finally:
        server.terminate()
        server.join()


def measure_load(load: Load, scale: int, settings: dict[str, str]) -> dict[str, Timing]:
    with TemporaryDirectory() as home:
        env = {**settings, "OCEAN_HOME": home}
        time_command(BIN_DIRECTORY / "deploy", "apply", env=env)
        loader = time_command(BIN_DIRECTORY / "loaders", *load.arguments, env=env)
        plan = time_command(BIN_DIRECTORY / "deploy", "run", load.plan, env=env)
        count = time_command(
            BIN_DIRECTORY / "deploy", "sql", "--domain", load.domain, "--format", "csv", load.query, env=env
        )
    require_equal_results(
        f"the number of {load.description}", [int(count.output.split()[-1]), load.row_count * scale]
    )
    return {"loader": loader, "plan": plan}


def main() -> None:
    scales = [int(argument) for argument in sys.argv[1:] if argument.isdecimal()] or [1, 10]
    timings: dict[tuple[Load, int], dict[str, Timing]] = {}
    for scale in scales:
        with start_sources(scale) as settings:
            timings |= {(load, scale): measure_load(load, scale, settings) for load in LOADS}
    for load in LOADS:
        for step, title in (
            ("loader", "source to bucket, the fake server's time included"),
            ("plan", "in SQL"),
        ):
            by_size = {f"{load.row_count * scale:,} rows": timings[load, scale][step] for scale in scales}
            print_timings(f"{load.description[0].upper()}{load.description[1:]}, {title}", by_size)


if __name__ == "__main__":
    main()
