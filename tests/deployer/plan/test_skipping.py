"""Objects that the embedded engine cannot run."""

import pytest

PREDICT = "SELECT * FROM ML.PREDICT(MODEL DM.churn, TABLE DM.t)"
REMOTE = "(p_text STRING) RETURNS STRING REMOTE WITH CONNECTION `eu.run` OPTIONS (endpoint = 'https://a')"


@pytest.fixture
def project(project):
    project.write_table("t", "(n INT64)")
    project.write_view("scores", PREDICT)
    project.write_view("top", "SELECT * FROM DM.scores")
    project.write_routine("FUNCTION", "translate", REMOTE)
    project.write_view("translated", "SELECT DM.translate('a') AS text")
    project.write_view("plain", "SELECT n FROM DM.t")
    project.write_procedure(
        "score", "IF p_all THEN SELECT * FROM DM.top; END IF; SELECT 1 AS n;", "(p_all BOOL)"
    )
    return project


def list_skipped(project):
    changes = project.run_deploy_json("plan")["changes"]
    return sorted(change["target"].split(".")[-1] for change in changes if change["action"] == "skip")


def test_unsupported_objects_and_dependents_are_skipped_by_name(project):
    output = project.apply_changes().stdout
    assert (
        "> view acme-shop-local.DM.top is skipped locally\n    acme-shop-local.DM.scores is skipped" in output
    )
    assert "    The embedded engine does not support remote functions.\n" in output
    assert "4 created, 0 updated, 4 skipped" in output
    assert list_skipped(project) == ["scores", "top", "translate", "translated"]
    assert sorted(project.read_catalog()) == ["plain", "score", "t"]
    assert "No changes" in project.run_deploy("apply").stdout
    assert "ML.PREDICT" in project.run_deploy("sql", "SELECT * FROM DM.top", exit_code=1).stderr
    assert "0 errors" in project.run_deploy("check").stdout


def test_skipping_follows_edits_in_both_directions(project):
    project.apply_changes()
    project.write_view("scores", "SELECT 1 AS n")
    project.apply_changes()
    assert project.query_records("SELECT * FROM DM.top") == [{"n": 1}]
    project.write_view("scores", PREDICT)
    project.apply_changes()
    assert "is skipped locally" in project.run_deploy("sql", "SELECT * FROM DM.top", exit_code=1).stderr


def test_reference_to_a_deleted_skipped_object_is_an_error(project):
    project.apply_changes()
    (project.root / "sql/views/shop/DM/scores.sql").unlink()
    assert "Not found: Table acme-shop-local.DM.scores" in project.run_deploy("apply", exit_code=1).stderr


def test_skipped_table_keeps_its_rows(project):
    project.apply_changes()
    project.run_deploy("sql", "INSERT DM.t VALUES (1)")
    project.write_table("t", "(n INT64, name STRING COLLATE 'und:ci')")
    project.apply_changes()
    assert {"t", "plain"} < set(list_skipped(project))
    project.write_table("t", "(n INT64)")
    project.apply_changes()
    assert project.query_records("SELECT * FROM DM.plain") == [{"n": 1}]


def test_only_cases_that_reach_an_unsupported_object_are_skipped(project):
    project.write_procedure("train", "CREATE OR REPLACE MODEL DM.churn AS SELECT * FROM DM.t;")
    project.write_procedure("spin", "LOOP END LOOP;")
    steps = {
        "other branch": "sql: CALL DM.score(FALSE)\n  rows: [{n: 1}]",
        "other view": "expect: DM.plain\n  rows: []",
        "call": "sql: CALL DM.score(TRUE)\n  error: skipped",
        "view": "expect: DM.translated\n  rows: []",
        "statement": "sql: CALL DM.train()\n  rows: []",
        "own SQL": f"sql: {PREDICT}\n  rows: []",
        "endless loop": "sql: CALL DM.spin()\n  rows: []",
    }
    cases = (f"name: {name}\nsteps:\n- {step}\n" for name, step in steps.items())
    project.write_file("tests/cases/all.yaml", "---\n".join(cases))
    lines = project.run_deploy("test", exit_code=1).stdout.splitlines()
    assert [line for line in lines if line.startswith(("SKIPPED", "FAILED"))] == [
        *("SKIPPED call", "SKIPPED view", "SKIPPED statement"),
        *("FAILED own SQL", "FAILED endless loop"),
    ]
    assert lines[-1] == "2 passed, 2 failed, 3 skipped"
    assert "0 failed, 1 skipped" in project.run_deploy("test", "statement").stdout
