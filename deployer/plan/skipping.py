"""Skips the objects that the embedded engine cannot create, so that all others still apply.

The engine records each with a fingerprint. While that matches, a plan does not try to create it again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from hashlib import sha256

from data_ocean.catalog import Catalog, QualifiedName, Routine, SkippedObject
from data_ocean.errors import UnsupportedError
from deployer.change import Action, Change, ChangeSkippedError
from deployer.project import Project, ProjectObject
from deployer.project.model import collect_dependencies
from warehouse.interface import Warehouse


def plan_skippable_changes(
    warehouse: Warehouse, source: ProjectObject, catalog: Catalog, compare: Callable[[], Iterable[Change]]
) -> list[Change]:
    """Return a SKIP if `source` is known to be unsupported, or else the skippable result of `compare`."""
    skipped = catalog.skipped.get(_get_key(source))
    if skipped is None:
        return [make_skippable(warehouse, source, change) for change in compare()]
    if skipped.fingerprint == _compute_fingerprint(source):
        return [Change(Action.SKIP, source.kind, str(source.name), [skipped.reason])]
    changes = list(compare())
    if not any(change.steps for change in changes):
        changes.append(
            Change(Action.UPDATE, source.kind, str(source.name), ["no longer skipped"], changes_schema=True)
        )
    remove_record = partial(warehouse.set_skipped, *_get_key(source), None)
    return [
        make_skippable(warehouse, source, replace(change, steps=[remove_record, *change.steps]))
        if change.action in (Action.CREATE, Action.UPDATE)
        else change
        for change in changes
    ]


def make_skippable(warehouse: Warehouse, source: ProjectObject | None, change: Change) -> Change:
    """Return `change`, which a local apply skips if it is unsupported. It then records `source`."""

    def run_steps() -> None:
        try:
            for step in change.steps:
                step()
        except UnsupportedError as error:
            while isinstance(error.__cause__, UnsupportedError):  # The innermost has no stack trace.
                error = error.__cause__
            reason = error.diagnostics[0].text
            if source:
                warehouse.set_skipped(*_get_key(source), SkippedObject(reason, _compute_fingerprint(source)))
            raise ChangeSkippedError(reason) from None

    return replace(change, steps=[run_steps]) if change.steps and warehouse.environment.is_local else change


def plan_record_cleanup(
    project: Project, warehouse: Warehouse, catalogs: Mapping[str, Catalog]
) -> Iterator[Change]:
    """Yield the removal of each record whose file is gone, so that a reference to it is an error again."""
    for name, is_routine in (key for catalog in catalogs.values() for key in catalog.skipped):
        if name not in (project.routines if is_routine else project.relations):
            remove_record = partial(warehouse.set_skipped, name, is_routine, None)
            yield Change(Action.DROP, "skipped object", str(name), steps=[remove_record])


def _get_key(source: ProjectObject) -> tuple[QualifiedName, bool]:
    return source.name, isinstance(source.definition, Routine)


def _compute_fingerprint(source: ProjectObject) -> str:
    from warehouse.embedded.compilation_cache import get_engine_version

    texts = sorted(member.sql for member in collect_dependencies([source]))
    return sha256("\0".join([get_engine_version(), *texts]).encode()).hexdigest()[:20]
