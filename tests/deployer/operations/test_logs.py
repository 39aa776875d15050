from datetime import UTC, datetime

from sandbox.samples.meteologica import generate_forecast
from tests.integration.pipelines.forecast_files import JOB, PLAN, land_issues


def test_steps_are_listed_in_order_and_can_be_filtered(project):
    land_issues(project, 1)
    project.run_deploy("run", PLAN)
    steps = project.run_deploy_json("logs")
    assert [(step["step"], step["rows"]) for step in steps] == [
        ("Source to Bucket", 24),
        ("Bucket to Staging", 24),
        ("Staging to ODS", 24),
        ("ODS to DM", 24),
    ]
    assert (
        project.run_deploy_json("logs", "--pipeline", PLAN)
        == project.run_deploy_json("logs", "--since", "5m")
        == steps
    )
    assert project.run_deploy_json("logs", "meteologica_france") == steps[:3]
    assert (
        project.run_deploy_json("logs", "--job", JOB)
        == project.run_deploy_json("logs", "--limit", 1)
        == steps[3:]
    )
    assert project.run_deploy_json("logs", "--run", steps[1]["run_id"][:8]) == steps[1:3]
    assert (
        project.run_deploy_json("logs", "--until", "2026-01-01")
        == project.run_deploy_json("logs", "--problems")
        == []
    )


def test_rejects_show_source_line_column_value_and_reason(project):
    file = generate_forecast("France", datetime(2026, 1, 1, 5, tzinfo=UTC), days=1)
    lines = file.text.splitlines()
    lines[9] = lines[9].rpartition(",")[0] + ",=cmd()"
    warning = project.run_loaders(
        "file", "meteologica_france", project.write_input("a.csv", "\n".join(lines)), "--run"
    ).stderr
    assert "rejected 1 row. First rejected row: a.csv line 10, value '=cmd()': not a number" in warning

    [reject] = project.run_deploy_json("logs", "--rejects", "meteologica_france")
    actual = [reject[field] for field in ("source", "line", "column", "value", "reason")]
    assert actual == ["a.csv", 10, "value", "=cmd()", "not a number"]
    [(execution,)] = project.query_rows("SELECT meta_execution_id FROM STG.batches")
    [step] = project.run_deploy_json("logs", "--problems")
    project.query_rows("UPDATE STG.rejected_rows SET rejected_at = TIMESTAMP '2020-01-01' WHERE TRUE")
    for options in (["--run", step["run_id"]], ["--run", execution], ["meteologica_france"]):
        assert len(project.run_deploy_json("logs", "--rejects", PLAN, *options)) == 1
    assert project.run_deploy("logs", "--rejects", "meteologica_italy").output == "No rejected row matches.\n"
    assert (
        ",'=cmd()," in project.run_deploy("logs", "--rejects", "meteologica_france", "--format", "csv").stdout
    )


def test_invalid_names_and_times_are_usage_errors(project):
    assert f"Did you mean {PLAN}?" in project.run_deploy("logs", PLAN[:-1], exit_code=2).stderr
    assert "is not a valid time" in project.run_deploy("logs", "--since", "01/02/2026", exit_code=2).stderr
    assert "Swap them" in project.run_deploy("logs", "--since", "1h", "--until", "2h", exit_code=2).stderr
    assert "loads no feed" in project.run_deploy("logs", "--rejects", JOB, exit_code=2).stderr


def test_old_run_is_found_by_its_id_or_by_until_alone(project):
    project.query_rows("""
        INSERT STG.run_jobs VALUES ('TALEND_JOB', 'old-run', 'x', TIMESTAMP '2020-01-01');
        INSERT STG.log_tables (meta_run_id, meta_step, meta_status) VALUES ('old-run', 'ODS to DM', 'OK')""")
    assert project.run_deploy("logs").stderr.startswith("No step matches since ")
    for options in (["--run", "old"], ["--until", "2020-01-31"], ["--since", "0001-01-01"]):
        assert "TALEND_JOB" in project.run_deploy("logs", *options).stdout


def test_load_steps_and_batch_list_show_batch_ids(project):
    land_issues(project, 1, 2)
    assert [batch["state"] for batch in project.run_deploy_json("logs", "--batches")] == ["PENDING"] * 2
    project.run_deploy("run", PLAN)
    batch_ids = project.query_column("SELECT batch_id FROM STG.batches ORDER BY landed_at")
    steps = project.run_deploy_json("logs")
    assert [step["batch_ids"] for step in steps] == [[], sorted(batch_ids), sorted(batch_ids), []]
    assert f"{min(batch_ids)} and 1 more" in project.run_deploy("logs").stdout
    for options in ([PLAN], [JOB], ["meteologica_france"], ["--run", steps[1]["run_id"]]):
        batches = project.run_deploy_json("logs", "--batches", *options)
        assert [(batch["batch_id"], batch["rows"]) for batch in batches] == [(id_, 24) for id_ in batch_ids]
    for option in ("meteologica_italy", "--problems"):
        assert project.run_deploy("logs", "--batches", option).output == "No batch matches.\n"
