import re

import pytest

from data_ocean.googlesql.parser import parse_script
from deployer.cloud.verify.probe import Probe, ProbeStep, load_probes
from sandbox.google.api import ApiError
from sandbox.google.bigquery import Outcome
from tests.support import ROOT


def parse_verdicts(result):
    return {name: verdict for verdict, name in re.findall(r"(?m)^(\w[\w ]+?) +(P\d+[a-z]?) ", result.stdout)}


def list_queries(google):
    return [job["configuration"]["query"] for job, _ in google.bigquery.jobs.values()]


def test_embedded_engine_passes_every_probe_that_it_can_run(project):
    result = project.run_deploy("verify", "--env", "local", exit_code=None)
    assert result.exit_code == 0, result.output
    skipped = {name for name, verdict in parse_verdicts(result).items() if verdict == "not probed"}
    assert skipped - {"P6"} == {
        probe.name for probe in load_probes() if re.search("session|hand|schedule", join_step_modes(probe))
    }
    assert "An unquoted field is NULL, a quoted field is ''" in result.stdout
    assert "On the embedded engine, not BigQuery" in result.stdout
    assert not (project.root / ".ocean").exists()


def test_probes_create_distinct_objects():
    sql = "".join(step.sql for probe in load_probes() for step in probe.steps)
    names = re.findall(r"CREATE (?:TABLE|VIEW|PROCEDURE|(?:TABLE )?FUNCTION) `\$\{scratch}\.(\w+)", sql)
    assert len(set(names)) == len(names) > 20


def test_probes_name_existing_objects(repository_project):
    names = {name for probe in load_probes() for name in re.findall(r"STG\.(\w+)\b(?!<)", probe.needed_by)}
    assert names
    assert names <= {obj.name.name for obj in repository_project.objects}


def test_every_error_pattern_of_the_common_procedures_is_probed():
    procedures = "".join(path.read_text() for path in ROOT.glob("sql/procedures/common/STG/*.sql"))
    patterns = re.findall(r"REGEXP_CONTAINS\((?:@@error\.|p_)message, (?:CONCAT\()?r'(.+?)'", procedures)
    probes = "".join(step.sql for probe in load_probes() for step in probe.steps)
    assert len(patterns) >= 2
    assert [pattern for pattern in patterns if pattern not in probes] == []


def join_step_modes(probe):
    return " ".join(step.mode for step in probe.steps)


@pytest.mark.parametrize("probe", load_probes(), ids=lambda probe: probe.name)
def test_every_step_is_a_script_or_manual_instructions(probe):
    for mode, sql in probe.steps:
        assert bool(parse_script(sql)) == (mode != "by hand")


@pytest.mark.parametrize(("needed_by", "verdict", "code"), [("the loads.", "FAILS", 1), ("", "noted", 0)])
def test_a_failure_counts_only_if_something_depends_on_it(project, monkeypatch, needed_by, verdict, code):
    probes = [
        Probe("P1", "Two is one.", needed_by, (ProbeStep("", "ASSERT 2 = 1 AS 'It is not.'"),)),
        Probe("P2", "One is one.", "all.", (ProbeStep("", "SELECT 'It is.' AS result"),)),
    ]
    monkeypatch.setattr("deployer.commands.verify.load_probes", lambda: probes)
    result = project.run_deploy("verify", "--env", "local", exit_code=None)
    assert (parse_verdicts(result), result.exit_code) == ({"P1": verdict, "P2": "holds"}, code)
    assert all(text in result.stdout for text in ("It is not.", "It is.", needed_by))


def test_race_probe_uses_two_sessions_and_cleans_up(project, google):
    google.bigquery.outcomes = [Outcome()] * 5 + [Outcome(error=ApiError(400, "invalidQuery", "No."))]
    assert parse_verdicts(project.run_deploy("verify", "p3a", exit_code=None)) == {"P3a": "FAILS"}
    create, *steps, drop = list_queries(google)
    [dataset] = re.findall(r"CREATE SCHEMA (`shop-dev.ocean_verify_\w+`) .*'europe-west1'", create["query"])
    assert drop["query"] == f"DROP SCHEMA {dataset} CASCADE"
    ended = {step["connectionProperties"][0]["value"] for step in steps if "ABORT_SESSION" in step["query"]}
    assert len(ended) == 2


@pytest.mark.parametrize(("stored", "verdict"), [({}, "holds"), ({"schedule": "every 5 mins"}, "FAILS")])
def test_probe_schedule_is_paused_read_back_and_deleted(project, google, stored, verdict):
    def rewrite():
        [config] = google.transfers.configs.values()
        config.update(stored)

    google.run_after_request("POST .*transferConfigs", rewrite)
    assert parse_verdicts(project.run_deploy("verify", "P9", "P8", exit_code=None)) == {
        "P8": "not probed",
        "P9a": verdict,
        "P9b": "not probed",
    }
    assert b'"disabled": true' in google.find_requests("POST .*transferConfigs")[0].body
    assert not google.transfers.configs


def test_missing_definition_fails_the_round_trip_probe(project, google):
    result = project.run_deploy("verify", "P7a", exit_code=None)
    assert (parse_verdicts(result), result.exit_code) == ({"P7a": "FAILS"}, 1)


def test_unknown_probe_is_a_usage_error(project):
    result = project.run_deploy("verify", "P99", "--env", "local", exit_code=None)
    assert result.exit_code == 2
    assert "P1a, P1b" in result.stderr
