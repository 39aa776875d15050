"""Executes a `DeploymentPlan`: each change runs once all its prerequisites have succeeded."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from graphlib import TopologicalSorter

from data_ocean.errors import OceanError
from deployer.change import EXECUTED_ACTIONS, Action, Change, ChangeSkippedError
from deployer.plan.display import format_change, format_failures, format_summary
from deployer.plan.options import PlanOptions
from deployer.plan.planner import DeploymentPlan, plan_deployment
from deployer.project import Project
from warehouse.interface import Warehouse

# Far below BigQuery's per-project limits. The statements of one object never run concurrently.
MAX_WORKERS = 8

ChangeResult = tuple[Change, OceanError | None]


def apply_project(project: Project, warehouse: Warehouse) -> None:
    """Deploy `project` to an empty warehouse for tests, without output or confirmation."""
    apply_deployment(
        plan_deployment(project, warehouse, PlanOptions(is_for_tests=True)), warehouse, lambda _: None
    )


def apply_deployment(
    plan: DeploymentPlan, warehouse: Warehouse, on_applied: Callable[[Change], None]
) -> None:
    """Execute `plan`, and call `on_applied` after each change, or with a SKIP in its place.

    Raises OceanError before the first statement if a change is refused. A failed change blocks only its
    dependents; the errors are raised together once all other changes have run.
    """
    if refused := plan.filter_changes(Action.REFUSE):
        raise OceanError("Nothing was changed, because of these refusals:", *map(format_change, refused))
    pending, failures = set(plan.filter_changes(*EXECUTED_ACTIONS)), []
    sorter = TopologicalSorter(plan.prerequisites)
    sorter.prepare()
    apply_changes = _apply_sequentially if warehouse.environment.is_local else _apply_concurrently
    with warehouse.batch_creates():
        for change, error in apply_changes(sorter):
            if error and not isinstance(error, ChangeSkippedError):
                failures.append((change, error))
                continue
            sorter.done(change)
            if change in pending:
                pending.remove(change)
                on_applied(replace(change, action=Action.SKIP, details=[str(error)]) if error else change)
    if failures:
        raise OceanError(
            *format_failures(failures),
            f"Apply failed with changes pending ({format_summary(pending)}). "
            "Fix the errors above and rerun `deploy apply`.",
        )


def _apply_sequentially(sorter: TopologicalSorter[Change]) -> Iterator[ChangeResult]:
    while ready := sorter.get_ready():
        yield from map(_apply_change, ready)


def _apply_concurrently(sorter: TopologicalSorter[Change]) -> Iterator[ChangeResult]:
    from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

    pool = ThreadPoolExecutor(MAX_WORKERS)
    running: dict[Future[ChangeResult], None] = {}  # An ordered set, so results follow submission order.
    try:
        while running := running | {
            pool.submit(_apply_change, change): None for change in sorter.get_ready()
        }:
            done = wait(running, return_when=FIRST_COMPLETED).done
            for future in [future for future in running if future in done]:
                del running[future]
                yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _apply_change(change: Change) -> ChangeResult:
    try:
        for step in change.steps:
            step()
    except OceanError as error:
        return change, error
    return change, None
