import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from data_ocean.errors import SqlError, WarehouseError
from data_ocean.googlesql.types import INT64, parse_type
from sandbox.google.api import ApiError, parse_body
from sandbox.google.bigquery import Outcome
from sandbox.server import disconnect
from tests.support.google_cloud import OUTAGE, RATE_LIMIT
from warehouse.interface import Parameter

INTEGER_SCHEMA = [{"name": "n", "type": "INTEGER"}]


def test_job_has_project_location_labels_and_timeout(warehouse, google):
    warehouse.query("SELECT * FROM `${shop}.DM.t`", domain="board")
    [job] = map(parse_body, google.find_requests("POST .*/projects/board-dev/jobs"))
    assert job["jobReference"]["location"] == "europe-west1"
    assert job["configuration"] == {
        "labels": {"tool": "data-ocean", "environment": "dev"},
        "jobTimeoutMs": "21600000",
        "query": {"query": "SELECT * FROM `shop-dev.DM.t`", "useLegacySql": False},
    }
    assert not any("Authorization" in request.headers for request in google.requests)


def test_parameters_keep_their_types_when_empty_or_null(warehouse, google):
    data_type = parse_type("ARRAY<STRUCT<`at` TIMESTAMP, amount NUMERIC, tags ARRAY<STRING>>>")
    rows = [(datetime(2024, 1, 2, tzinfo=UTC), Decimal("1.50"), ["a"]), (None, None, [])]
    parameters = {
        "rows": Parameter(data_type, rows),
        "none": Parameter(data_type, []),
        "n": Parameter(INT64, None),
    }
    warehouse.query("SELECT 1", parameters=parameters)
    full, empty, null = parse_body(google.requests[0])["configuration"]["query"]["queryParameters"]
    assert [row["structValues"] for row in full["parameterValue"]["arrayValues"]] == [
        {
            "at": {"value": "2024-01-02 00:00:00+00:00"},
            "amount": {"value": "1.50"},
            "tags": {"arrayValues": [{"value": "a"}]},
        },
        {"at": {"value": None}, "amount": {"value": None}, "tags": {"arrayValues": []}},
    ]
    assert empty["parameterType"] == full["parameterType"]
    assert empty["parameterType"]["arrayType"]["structTypes"][0] == {
        "name": "at",
        "type": {"type": "TIMESTAMP"},
    }
    assert null == {"name": "n", "parameterType": {"type": "INT64"}, "parameterValue": {"value": None}}


def test_result_values_are_converted_to_python_types(warehouse, google):
    fields = [
        {"name": "x", "type": "FLOAT"},
        {"name": "at", "type": "TIMESTAMP"},
        {"name": "days", "type": "RECORD", "mode": "REPEATED", "fields": [{"name": "day", "type": "DATE"}]},
    ]
    google.bigquery.outcomes = [Outcome(fields, [["0.5", "1000001", [{"v": {"f": [{"v": "2024-01-31"}]}}]]])]
    result = warehouse.query("SELECT 1")
    assert result.rows == [(0.5, datetime(1970, 1, 1, 0, 0, 1, 1, UTC), [{"day": date(2024, 1, 31)}])]
    assert result.types == list(map(parse_type, ["FLOAT64", "TIMESTAMP", "ARRAY<STRUCT<day DATE>>"]))


def test_dml_result_has_no_columns(warehouse, google):
    google.bigquery.outcomes = [Outcome(INTEGER_SCHEMA, statement_type="INSERT")]
    assert warehouse.query("INSERT INTO DM.t VALUES (1)").columns == []


@pytest.mark.parametrize("fault", [disconnect, OUTAGE.to_response(), RATE_LIMIT.to_response()])
@pytest.mark.parametrize("request_index", range(8))
def test_retrying_any_request_runs_the_job_once(warehouse, google, fault, request_index):
    google.bigquery.outcomes = [Outcome(INTEGER_SCHEMA, [[str(n)] for n in range(5)], polls=2)]
    google.inject_fault("/", fault, after=request_index)
    assert warehouse.query("CALL STG.load()").rows == [(n,) for n in range(5)]
    assert len(google.bigquery.jobs) == 1
    assert len(google.requests) > request_index + 1


def test_lost_response_does_not_duplicate_the_job(warehouse, google):
    google.bigquery.outcomes = [Outcome(INTEGER_SCHEMA, [["1"]])]
    google.run_after_request("POST", disconnect)
    assert warehouse.query("CALL STG.load()").rows == [(1,)]
    assert (len(google.find_requests("POST")), len(google.bigquery.jobs)) == (2, 1)


@pytest.mark.parametrize("error", [RATE_LIMIT, OUTAGE, ApiError(400, "jobRateLimitExceeded", "Too quick.")])
@pytest.mark.parametrize("polls", [0, 2])
@pytest.mark.parametrize(
    "sql", ["CALL STG.load()", "CREATE TABLE a.b (n INT64); INSERT a.b VALUES (1)", "INSERT a.b VALUES (1)"]
)
def test_failed_script_is_not_restarted(warehouse, google, google_retry_delays, sql, error, polls):
    google.bigquery.outcomes = [Outcome(error=error, polls=polls)]
    with pytest.raises(WarehouseError, match=r"rerun the command\. \(job shop-dev:europe-west1\.ocean_"):
        warehouse.query(sql)
    assert (len(google.bigquery.jobs), google_retry_delays) == (1, [])


@pytest.mark.parametrize(
    "sql",
    ["ALTER TABLE a.b ADD COLUMN n INT64;", "-- Why.\nCREATE PROCEDURE a.p() BEGIN SELECT 1; SELECT 2; END"],
)
def test_single_ddl_statement_is_retried_after_a_rate_limit(warehouse, google, google_retry_delays, sql):
    google.bigquery.outcomes = [Outcome(error=RATE_LIMIT), Outcome(error=RATE_LIMIT, polls=1)]
    warehouse.query(sql)
    assert (len(google.bigquery.jobs), len(google_retry_delays)) == (3, 2)


def test_persistent_rate_limit_is_reported(warehouse, google):
    google.bigquery.outcomes = [Outcome(error=RATE_LIMIT)] * 99
    with pytest.raises(WarehouseError, match=r"^Exceeded rate limits"):
        warehouse.query("DROP VIEW a.b")


@pytest.mark.parametrize(
    ("error", "hint"),
    [
        (ApiError(403, "accessDenied", "Access Denied: Table a.b"), "deploy render --iam"),
        (ApiError(404, "notFound", "Not found: Table a.b"), "run `deploy apply`"),
        (
            ApiError(404, "notFound", "Dataset a was not found in location europe-west1"),
            "not in the location",
        ),
        (ApiError(403, "quotaExceeded", "Quota exceeded: imports per table"), "Wait for the quota"),
        (ApiError(400, "timeout", "Job execution was cancelled: Job timed out"), "job_timeout_minutes"),
    ],
)
def test_job_error_has_the_server_message_and_a_hint(project, google, error, hint):
    google.bigquery.outcomes = [Outcome(error=error)]
    result = project.run_deploy("sql", "SELECT 1", exit_code=None)
    assert result.exit_code == 1
    assert re.fullmatch(f"Error: {error.detail['message']}\\. .*{hint}.*\n", result.stderr)


def test_sql_error_has_line_and_column(warehouse, google):
    google.bigquery.outcomes = [Outcome(error=ApiError(400, "invalidQuery", "Unrecognized name: x at [2:8]"))]
    with pytest.raises(SqlError) as raised:
        warehouse.query("\nSELECT x")
    assert (raised.value.message, raised.value.line, raised.value.column) == ("Unrecognized name: x", 2, 8)


@pytest.mark.parametrize(
    ("path", "action"), [("/jobs", "start a job in"), ("/jobs/", "poll job .* may still be running")]
)
def test_retries_stop_when_the_server_keeps_disconnecting(warehouse, google, path, action):
    google.inject_fault(path, disconnect, times=999)
    with pytest.raises(WarehouseError, match=f"Could not {action}.*: no response from {google.url} "):
        warehouse.query("SELECT 1")


def test_outage_after_a_long_poll_is_retried(warehouse, google, google_retry_delays):
    google.bigquery.outcomes = [Outcome(INTEGER_SCHEMA, [["1"]], polls=3)]
    google.inject_fault("/queries/", lambda: google_retry_delays.append(120))
    google.inject_fault("/queries/", OUTAGE.to_response(), after=1, times=3)
    assert warehouse.query("CALL STG.load()").rows == [(1,)]


def test_ctrl_c_cancels_the_job(warehouse, google, monkeypatch):
    def interrupt(job):
        raise KeyboardInterrupt

    monkeypatch.setattr("warehouse.bigquery.jobs._fetch_result", interrupt)
    with pytest.raises(KeyboardInterrupt):
        warehouse.query("CALL STG.load()")
    assert google.find_requests("POST .*/cancel")


def test_session_id_is_reused_and_the_session_is_aborted_on_exit(warehouse, google):
    with warehouse.open_session("shop-dev") as session:
        session.execute("BEGIN TRANSACTION")
    first_query, *others = (job["configuration"]["query"] for job, _ in google.bigquery.jobs.values())
    first_id = next(iter(google.bigquery.jobs))
    assert first_query["createSession"]
    assert [(query["query"], query["connectionProperties"][0]["value"]) for query in others] == [
        ("BEGIN TRANSACTION", f"session of {first_id}"),
        ("CALL BQ.ABORT_SESSION()", f"session of {first_id}"),
    ]
