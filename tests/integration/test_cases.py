"""The SQL test cases of tests/cases/, one pytest test each. Select one with `pytest -k WORD`."""

from fnmatch import fnmatch

import pytest

from deployer.testing.cases import load_cases
from deployer.testing.coverage import compute_coverage
from deployer.testing.results import Recording, run_and_record_case
from deployer.testing.runner import find_uncovered_procedures, run_cases
from tests.support import ROOT

CASES = load_cases(ROOT)


@pytest.fixture(scope="module")
def recordings():
    """The recording of each case that has run in this process, by `str(case)`."""
    return {}


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case).removeprefix("tests/cases/"))
def test_sql_case_passes(case, repository_project, project, recordings):
    recordings[str(case)] = recording = Recording()
    if failure := run_and_record_case(case, repository_project, project.warehouse, recording).failure:
        pytest.fail(str(failure), pytrace=False)


def test_every_procedure_is_covered_by_a_case(repository_project):
    assert [procedure.file for procedure in find_uncovered_procedures(repository_project, CASES)] == []


def test_every_statement_of_every_transformation_is_covered(repository_project, recordings):
    remaining_cases = [case for case in CASES if str(case) not in recordings]
    results = run_cases(repository_project, remaining_cases, Recording)
    files = compute_coverage(
        repository_project, [*recordings.values(), *(result.recording for result in results)]
    )
    transformations = [file for file in files if fnmatch(file.file, "sql/procedures/*/DM/*")]
    assert len(transformations) == len(list(ROOT.glob("sql/procedures/*/DM/*.sql")))
    assert {file.file: file.list_missed() for file in transformations if not all(file.statement_counts)} == {}
