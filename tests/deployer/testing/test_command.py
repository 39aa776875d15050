"""`deploy test`: isolation of cases, failure output and invalid case files."""

import pytest

from deployer.testing.cases import load_cases
from deployer.testing.scratch import ScratchWarehouse
from deployer.testing.steps import run_case
from tests.support import ROOT

GIVEN = "steps:\n- given: DM.sales\n  rows: [{store: 007, amount: 1.50}, {store: '', amount: 2}]\n"


@pytest.fixture
def run_cases(project):
    """Runs `deploy test` on the given YAML, in a project with one table and one procedure."""
    project.write_table("sales", "(store STRING, amount NUMERIC, at_ TIMESTAMP)")
    project.write_procedure("double", "UPDATE DM.sales SET amount = amount * 2 WHERE TRUE;")

    def run_yaml(text, exit_code):
        project.write_file("tests/cases/sales.yaml", text)
        return project.run_deploy("test", exit_code=exit_code).output

    return run_yaml


def test_cases_are_isolated_and_uncovered_procedures_are_listed(run_cases):
    case = f"{GIVEN}- expect: DM.sales\n  rows: [{{store: 007, amount: 1.5}}, {{store: '', amount: 2}}]\n"
    output = run_cases(f"{case}---\n{case}", 0)
    assert "2 passed, 0 failed" in output
    assert "No test case covers these procedures:\n  DM.double" in output


@pytest.mark.parametrize(
    "change",
    [
        "INSERT DM.sales (store) VALUES ('left behind')",
        "CREATE TABLE DM.other AS SELECT 1 AS n",
        "DROP TABLE DM.sales",
        "CREATE OR REPLACE TABLE DM.sales AS SELECT * FROM DM.sales UNION ALL SELECT 'x', 1, NULL",
        "BEGIN TRANSACTION; INSERT DM.sales (store) VALUES ('never committed')",
    ],
)
def test_changes_of_one_case_are_invisible_to_the_next(run_cases, change):
    case = f"steps:\n- expect: DM.sales\n  rows: []\n- sql: |\n    {change}\n"
    assert "9 passed, 0 failed" in run_cases("---\n".join([case] * 9), 0)


def test_failure_shows_step_and_row_diff(run_cases):
    expected = "- expect: DM.sales\n  rows: |\n    store, amount\n    007, 3\n    , 4\n"
    output = run_cases(f"{GIVEN}- sql: CALL DM.double()\n{expected}", 1)
    assert "tests/cases/sales.yaml:5: expect DM.sales: the rows differ." in output
    assert [line.split() for line in output.splitlines()[2:5]] == [
        ["store", "amount"],
        ["+", '""', "4"],
        ["-", "NULL", "4"],
    ]
    assert "No test case covers" not in output


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("- expect: DM.sales\n  rows: []", "the rows differ"),
        ("- expect: DM.sales\n  rows: [{store: 007}, {store: 007}, {store: ''}]", "the rows differ"),
        ("- expect: DM.sales\n  rows: [{stor: 1}]", "Did you mean store?"),
        (
            "- expect: DM.sales\n  rows: [{amount: many}]",
            "'many' is not a valid NUMERIC for the column amount",
        ),
        ("- sql: SELECT 1\n  error: division", "succeeded, but should fail"),
        ("- sql: SELECT 1 / 0\n  error: overflow", "but failed with"),
        ("- sql: SELECT 1", "has no assertion"),
        ("- expect: DM.sales\n  row: []", "sales.yaml:5:3: Unknown key row. Did you mean rows?"),
        ("- expect: DM.sales\n  rows: |\n    store\n    1,5", "has 2 cells, but the header has 1"),
        ("- expct: DM.sales", "Did you mean expect?"),
        ("- expect: [", "Invalid YAML"),
    ],
)
def test_failing_or_invalid_case_reports_reason(run_cases, step, message):
    assert message in run_cases(GIVEN + step, 1)


def test_scratch_warehouse_does_not_modify_deployed_datasets(deployed_repository, repository_project):
    project = deployed_repository
    project.query_rows("INSERT DM.FACT_energy_price_forecast (country) VALUES ('XX')")
    project_ids = repository_project.environment.projects.values()
    catalogs = [project.warehouse.read_catalog(project_id) for project_id in project_ids]
    cases = [case for case in load_cases(ROOT) if case.file.endswith("forecasts.yaml")][:2]
    assert len(cases) == 2

    with ScratchWarehouse(project.warehouse, repository_project) as scratch:
        for case in cases:
            with scratch.isolate_case(drop_afterwards=False):
                assert run_case(case, repository_project, scratch) is None

    assert project.query_rows("SELECT country FROM DM.FACT_energy_price_forecast") == [("XX",)]
    assert project.query_rows("SELECT * FROM STG.batches") == []
    assert [project.warehouse.read_catalog(project_id) for project_id in project_ids] == catalogs
