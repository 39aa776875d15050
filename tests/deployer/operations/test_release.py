import shlex

import pytest

from tests.deployer.operations.helpers import HUBS_HEADER, load_rows

HUB_COUNT_QUERY = "SELECT COUNT(*) FROM DM.DIM_irm_hubs"


@pytest.fixture
def held_batch(project):
    """The id of a snapshot of 2 hubs that follows one of 10."""
    rows = [f"H{number},gas,FR,EUR" for number in range(10)]
    load_rows(project, "irm_hubs", HUBS_HEADER, rows)
    return load_rows(project, "irm_hubs", HUBS_HEADER, rows[:2], exit_code=1)


@pytest.mark.parametrize(("fix_index", "expected_count"), [(0, 2), (1, 10)])
def test_each_fix_that_status_shows_ends_the_hold(project, held_batch, fix_index, expected_count):
    output = project.run_deploy("status", "--quiet", exit_code=1).stdout
    assert "export.csv: It has 2 valid rows, and would replace 10." in output
    assert "--rejects" not in output
    fixes = [shlex.split(line, comments=True) for line in output.splitlines() if held_batch in line]
    project.run_deploy(*fixes[fix_index][2:])
    assert project.query_column(HUB_COUNT_QUERY) == [expected_count]
    assert "HELD" not in project.run_deploy("status", exit_code=1).stdout


def test_release_accepts_id_prefix_and_is_idempotent(project, held_batch):
    error = project.run_deploy("release", held_batch[:5], exit_code=1).stderr
    assert f"These require action:\n  {held_batch}  HELD  irm_hubs" in error
    assert (
        f"Batch {held_batch} of irm_hubs is released." in project.run_deploy("release", held_batch[:6]).stdout
    )
    assert "was not held: it is accepted." in project.run_deploy("release", held_batch).stdout
    error = project.run_deploy("release", held_batch, "--discard", exit_code=1).stderr
    assert error.endswith(f"run: deploy revert {held_batch}\n")
    assert project.run_deploy("release", "nothing", exit_code=1).stderr.endswith("lists the batches.\n")
    assert project.query_column(HUB_COUNT_QUERY) == [2]
