"""`deploy verify`: tests our assumptions about BigQuery in a temporary dataset."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import Enum
from typing import NamedTuple

from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql.literals import quote_identifier, quote_string
from deployer.cloud.verify.probe import Probe
from deployer.cloud.verify.runner import NotProbedError, ProbeRunner
from warehouse.interface import Warehouse


class Verdict(Enum):
    HOLDS = "holds"
    FAILS = "FAILS"
    NOTED = "noted"  # An informational probe: nothing depends on its result.
    NOT_PROBED = "not probed"


class ProbeResult(NamedTuple):
    probe: Probe
    verdict: Verdict
    detail: str


def run_probes(runner: ProbeRunner, probes: Sequence[Probe]) -> Iterator[ProbeResult]:
    """Yield the results in the order of `probes`. On BigQuery, the probes run concurrently."""
    pool = ThreadPoolExecutor(1 if runner.warehouse.environment.is_local else 4)
    try:
        yield from pool.map(lambda probe: _run_probe(runner, probe), probes)
    finally:
        pool.shutdown(cancel_futures=True)


def _run_probe(runner: ProbeRunner, probe: Probe) -> ProbeResult:
    try:
        observation = runner.run(probe)
    except (NotProbedError, UnsupportedError) as reason:
        return ProbeResult(probe, Verdict.NOT_PROBED, str(reason))
    except WarehouseError as error:
        return ProbeResult(probe, Verdict.FAILS if probe.needed_by else Verdict.NOTED, str(error))
    return ProbeResult(probe, Verdict.HOLDS if probe.needed_by else Verdict.NOTED, observation)


@contextmanager
def create_temporary_dataset(warehouse: Warehouse, domain: str) -> Iterator[ProbeRunner]:
    """Yield a runner for a new dataset in the project of `domain`, and drop the dataset on exit."""
    runner = ProbeRunner(warehouse, domain, f"ocean_verify_{os.urandom(4).hex()}")
    name = quote_identifier(f"{runner.project}.{runner.dataset}")
    # The default expiration removes the tables of a run that is killed.
    options = f"location = {quote_string(warehouse.environment.location)}, default_table_expiration_days = 1"
    warehouse.execute(f"CREATE SCHEMA {name} OPTIONS ({options})", runner.project, {})
    try:
        yield runner
    finally:
        warehouse.execute(f"DROP SCHEMA {name} CASCADE", runner.project, {})
