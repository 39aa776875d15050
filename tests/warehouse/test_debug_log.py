"""`--debug` logs the SQL, job ids and retries on stderr, and never parameter values or upload URLs."""

import re

import pytest

from data_ocean.cli.debug_log import enable_debug_log
from data_ocean.googlesql.types import STRING
from sandbox.google.bigquery import Outcome
from tests.support.google_cloud import OUTAGE, RATE_LIMIT
from warehouse import connect
from warehouse.interface import Parameter


def test_debug_logs_sql_job_ids_and_retries(cloud_project, google):
    google.inject_fault("/jobs", OUTAGE.to_response())
    google.bigquery.outcomes = [Outcome(error=RATE_LIMIT)]
    result = cloud_project.run_deploy("sql", "SELECT 41 + 1", "--debug")
    assert "SELECT 41 + 1" in result.stderr
    assert "Retrying after ServiceUnavailable (HTTP 503)" in result.stderr
    assert "failed: rateLimitExceeded" in result.stderr
    assert len(google.bigquery.jobs) == 2
    assert re.findall(r"Started job shop-dev:europe-west1\.(\S+)", result.stderr) == list(
        google.bigquery.jobs
    )
    assert "DEBUG" not in result.stdout


def test_debug_logs_each_record_once_and_ends_with_the_command(deployed_repository):
    result = deployed_repository.run_deploy("--debug", "sql", "SELECT 1 -- \x1b[2J", "--debug")
    assert re.search(r"Running job local_\w+", result.stderr)
    assert result.stderr.count("SELECT 1 -- \\x1b[2J") == 1
    assert "DEBUG" not in deployed_repository.run_deploy("sql", "SELECT 1").stderr


@pytest.mark.parametrize("environment_name", ["dev", "local"])
def test_parameter_values_are_not_logged(cloud_project, google, capsys, environment_name):
    with connect(environment_name, cloud_project.root) as warehouse, enable_debug_log():
        warehouse.query("SELECT @ticket", parameters={"ticket": Parameter(STRING, "s3cret")})
    log = capsys.readouterr().err
    assert "with parameters ['ticket']" in log
    assert "s3cret" not in log


def test_upload_retry_is_logged_without_its_url(warehouse, google, capsys):
    bucket = warehouse.get_bucket("shop")
    bucket.create()
    google.inject_fault(
        "/upload", OUTAGE.to_response(), after=1
    )  # The first request opens the upload session.
    with enable_debug_log():
        bucket.put("in/a", bytes(9 << 20))
    log = capsys.readouterr().err
    assert "Retrying after" in log
    assert google.url not in log
