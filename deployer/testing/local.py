"""Runs test cases on the embedded engine, each on an empty copy of the deployed warehouse."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from data_ocean.cache import FileCache, get_cache_directory
from deployer.project import Project
from deployer.testing.cases import Case
from deployer.testing.results import CaseResult, Recording, run_and_record_case
from warehouse.embedded.backend import EmbeddedWarehouse
from warehouse.embedded.compilation_cache import get_engine_version
from warehouse.embedded.resettable import ResettableWarehouse

_MAX_THREADS = 4  # More threads would only contend for the GIL.


def run_cases_locally(
    project: Project, cases: Sequence[Case], create_recording: Callable[[], Recording | None]
) -> Iterator[CaseResult]:
    """Yield the results in the order of `cases`. Each thread resets its own warehouse between cases."""
    thread_local = threading.local()

    def run_on_thread(case: Case) -> CaseResult:
        if hasattr(thread_local, "database"):
            thread_local.database.reset()
        else:
            home = Path(mkdtemp(dir=temporary_directory))
            thread_local.database = stack.enter_context(closing(ResettableWarehouse(template, home)))
        return run_and_record_case(case, project, thread_local.database.warehouse, create_recording())

    with ExitStack() as stack:
        template = stack.enter_context(open_applied_warehouse(project))
        temporary_directory = stack.enter_context(TemporaryDirectory())
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
        try:
            yield from pool.map(run_on_thread, cases)
        finally:
            pool.shutdown(cancel_futures=True)


def open_applied_warehouse(project: Project) -> EmbeddedWarehouse:
    """Return a cached, empty warehouse to which `project` is applied. Clone it before writing."""
    environment = project.environment
    key_parts = [
        get_engine_version(),
        *sorted(f"{environment.buckets[feed.domain]} {feed.watermark}" for feed in project.feeds.values()),
        *(obj.sql for obj in project.objects),
        *map(".".join, project.schemas),
    ]
    return FileCache(get_cache_directory("applied")).load_artifact(
        hashlib.sha256("\0".join(key_parts).encode()).hexdigest()[:20],
        load=lambda home: EmbeddedWarehouse(replace(environment, home=home)),
        build=lambda home: _build_applied_warehouse(project, home),
    )


def _build_applied_warehouse(project: Project, home: Path) -> None:
    from deployer.plan.executor import apply_project

    with EmbeddedWarehouse(replace(project.environment, home=home)) as warehouse:
        apply_project(project, warehouse)
