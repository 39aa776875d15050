from datetime import UTC, datetime
from itertools import cycle

import pytest

from sandbox import salesforce as fake_salesforce
from sandbox.samples.business import generate_cases
from sandbox.server import Response, build_json_response, disconnect
from tests.integration.business.helpers import count_batches, query_logged_errors, read_bucket_objects

SECRETS = (fake_salesforce.CLIENT_SECRET, fake_salesforce.PASSWORD, fake_salesforce.TOKEN)


@pytest.fixture(autouse=True)
def add_cases(salesforce):
    salesforce.cases = generate_cases(20, datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 6, 1, tzinfo=UTC))
    salesforce.page_sizes = cycle([5, 2, 4])


@pytest.fixture
def soap(salesforce, monkeypatch):
    monkeypatch.delenv("OCEAN_SALESFORCE_CLIENT_ID")
    for name, value in salesforce.get_variables("soap").items():
        monkeypatch.setenv(name, value)


def query_dashboard(project):
    return project.query_rows("SELECT id, subject FROM DPL.V_sfc_case ORDER BY id", "industrial_dash")


def query_row_counts(project):
    return project.query_rows("SELECT row_count FROM STG.batches", "marketing")


def test_all_pages_matching_the_filter_reach_the_dashboard(project, salesforce):
    salesforce.cases[0]["PO2_CASE_Organization__c"] = "OTHER"
    salesforce.cases[1]["CreatedDate"] = "2019-12-31T23:59:59.000+0000"
    project.run_loaders("salesforce", "--run")
    assert query_dashboard(project) == [(case["Id"], case["Subject"]) for case in salesforce.cases[2:]]
    assert any("\r\n" in subject for _, subject in query_dashboard(project))
    project.run_loaders("salesforce")
    assert count_batches(project, "marketing") == 1
    assert {name.rpartition("/")[0] for name in read_bucket_objects(project, "marketing")} == {
        "Case",
        "Case/Archive",
    }


def test_soap_login_accepts_the_soap_endpoint_as_url(project, salesforce, soap, monkeypatch):
    monkeypatch.setenv("OCEAN_SALESFORCE_URL", f"{salesforce.login_host.url}/services/Soap/u/52.0")
    project.run_loaders("salesforce")
    assert query_row_counts(project) == [(20,)]


def test_retired_soap_login_suggests_oauth(project, salesforce, soap):
    salesforce.is_soap_retired = True
    assert "Set OCEAN_SALESFORCE_CLIENT_ID" in project.run_loaders("salesforce", exit_code=1).stderr


@pytest.mark.parametrize("variable", ["OCEAN_SALESFORCE_CLIENT_SECRET", "OCEAN_SALESFORCE_PASSWORD"])
def test_wrong_secret_is_not_retried_or_printed(project, salesforce, monkeypatch, request, variable):
    if "PASSWORD" in variable:
        request.getfixturevalue("soap")
    monkeypatch.setenv(variable, "not-the-secret")
    output = (
        project.run_loaders("salesforce", exit_code=1).output + query_logged_errors(project, "marketing")[0]
    )
    assert variable in output
    assert not any(secret in output for secret in ("not-the-secret", *SECRETS))
    assert len(salesforce.login_host.requests) == 1


@pytest.mark.parametrize("expiring", ["sessions", "cursors"])
def test_session_or_cursor_expiry_between_pages_loads_each_record_once(project, salesforce, expiring):
    salesforce.inject_fault("/query", getattr(salesforce, expiring).clear, after=2)
    project.run_loaders("salesforce")
    assert query_row_counts(project) == [(20,)]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Response(503, "<html>"), "returned HTTP 503"),
        pytest.param(disconnect, "returned no complete response", marks=pytest.mark.long),
        (
            fake_salesforce.build_error_response(403, "REQUEST_LIMIT_EXCEEDED", "Limit exceeded"),
            "API calls for 24 hours",
        ),
    ],
)
def test_failure_on_the_third_page_lands_nothing(project, salesforce, fault, message):
    project.run_loaders("salesforce")
    before = read_bucket_objects(project, "marketing")
    salesforce.cases[0]["Subject"] = "changed"
    salesforce.inject_fault("/query", fault, after=2, times=99)
    assert message in project.run_loaders("salesforce", exit_code=1).stderr
    assert (read_bucket_objects(project, "marketing"), query_row_counts(project)) == (before, [(20,)])
    salesforce.clear_faults()
    project.run_loaders("salesforce", "--run")
    assert query_dashboard(project) == [(case["Id"], case["Subject"]) for case in salesforce.cases]


def test_fewer_records_than_total_size_land_nothing(project, salesforce):
    salesforce.unsent_record_count = 1
    assert "announced 21 records and sent 20" in project.run_loaders("salesforce", exit_code=1).stderr
    assert query_row_counts(project) == []


def test_pagination_cycle_fails_the_run(project, salesforce):
    page = {"totalSize": 20, "done": False, "records": [], "nextRecordsUrl": "/services/data/v59.0/query/a"}
    salesforce.inject_fault("/query", build_json_response(page), times=9)
    assert "announced 20 records and sent 0" in project.run_loaders("salesforce", exit_code=1).stderr


def test_field_of_a_nullable_parent_loads(project):
    project.edit_file("config/feeds/sfc_case.toml", "Subject =", '"Account.Name" =')
    project.run_loaders("salesforce", "--run")
    assert [subject for _, subject in query_dashboard(project)[:2]] == [None, "Verrerie du Nord"]


def test_soap_login_without_api_permission_names_the_permission(project, salesforce, soap):
    salesforce.has_api_auth_permission = False
    error = project.run_loaders("salesforce", exit_code=1).stderr
    assert 'the permission "Use Any API Auth"' in error
    assert "OCEAN_SALESFORCE_PASSWORD" not in error
