"""Runs test cases in isolation, and reports the procedures that they do not cover."""

import re
from collections.abc import Callable, Iterator, Sequence

from data_ocean.catalog import QualifiedName
from deployer.project import Project, ProjectObject
from deployer.project.references import find_references
from deployer.testing.cases import Case
from deployer.testing.results import CaseResult, Recording, run_and_record_case
from warehouse import connect

_PERMANENT_DDL = re.compile(r"\b(ALTER|DROP|LOAD|CREATE(?!(\s+OR\s+REPLACE)?\s+TEMP))\s", re.IGNORECASE)


def run_cases(
    project: Project, cases: Sequence[Case], create_recording: Callable[[], Recording | None]
) -> Iterator[CaseResult]:
    """Yield the results in the order of `cases`. The deployed datasets are not modified."""
    if project.environment.is_local:
        from deployer.testing.local import run_cases_locally

        yield from run_cases_locally(project, cases, create_recording)
        return
    from deployer.testing.scratch import ScratchWarehouse

    with connect(project.environment) as warehouse, ScratchWarehouse(warehouse, project) as scratch:
        for case in cases:
            has_ddl = any(
                step.action == "sql" and _PERMANENT_DDL.search(step.argument) for step in case.steps
            )
            with scratch.isolate_case(drop_afterwards=has_ddl):
                yield run_and_record_case(case, project, scratch, create_recording())


def find_uncovered_procedures(project: Project, cases: Sequence[Case]) -> list[ProjectObject]:
    """Return the hand-written procedures that no case calls, directly or indirectly, one for each file."""
    covered = {
        project.routines[name] for name in _collect_entry_points(project, cases) & project.routines.keys()
    }
    for obj in reversed(project.objects):  # Dependents before their dependencies.
        if obj in covered:
            covered.update(obj.dependencies)
    covered_files = {obj.file for obj in covered}
    procedures = (obj for obj in project.objects if obj.kind == "procedure" and not obj.origin)
    return list(
        {
            procedure.file: procedure for procedure in procedures if procedure.file not in covered_files
        }.values()
    )


def _collect_entry_points(project: Project, cases: Sequence[Case]) -> set[QualifiedName]:
    """Return the names that the `run` and `sql` steps of `cases` reference."""
    environment, names = project.environment, set()
    for step in (step for case in cases for step in case.steps):
        if step.action == "run" and step.argument in project.pipelines:
            names.add(project.pipelines[step.argument].procedure)
        elif step.action == "sql":
            default_project = environment.get_project(step.options.get("domain"))
            references = find_references(environment.render(step.argument), default_project)
            names.update(reference.name for reference in references)
    return names
