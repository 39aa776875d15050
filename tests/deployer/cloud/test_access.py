import pytest

from data_ocean.catalog import QualifiedName
from deployer.cloud.access import compare_access
from sandbox.server import disconnect
from tests.support.google_cloud import RATE_LIMIT, execute_changes

UNMANAGED_ENTRIES = [
    {"role": "OWNER", "specialGroup": "projectOwners"},
    {"role": "READER", "groupByEmail": "analysts@example.com", "condition": {"expression": "true"}},
    {"view": {"projectId": "elsewhere", "datasetId": "d", "tableId": "v"}},
    {"dataset": {"dataset": {"projectId": "elsewhere", "datasetId": "d"}, "targetTypes": ["VIEWS"]}},
]


def build_dataset_entry(project, dataset):
    return {"dataset": {"dataset": {"projectId": project, "datasetId": dataset}, "targetTypes": ["VIEWS"]}}


@pytest.fixture
def plan_access(project, warehouse, google):
    project.write_object("table", "shop.ODS.sales", " (n INT64)")
    project.write_object("view", "shop.ODS.same", " AS SELECT n FROM `${shop}.ODS.sales`")
    project.write_object("view", "shop.DM.sales", " AS SELECT n FROM `${shop}.ODS.same`")
    project.write_object("view", "board.DPL.sales", " AS SELECT n FROM `${shop}.DM.sales`")
    for dataset in ("shop-dev", "ODS"), ("shop-dev", "DM"), ("board-dev", "DPL"):
        google.bigquery.set_dataset(*dataset, list(UNMANAGED_ENTRIES))
    return lambda *replaced: compare_access(project.load_definitions(), warehouse, replaced)


@pytest.fixture
def list_added_entries(google):
    def list_entries(dataset):
        access = google.bigquery.datasets["shop-dev", dataset]["access"]
        assert access[: len(UNMANAGED_ENTRIES)] == UNMANAGED_ENTRIES
        return access[len(UNMANAGED_ENTRIES) :]

    return list_entries


def test_each_hop_of_a_chain_is_authorized_once(plan_access, list_added_entries, google):
    assert execute_changes(plan_access()) == [("UPDATE", "shop-dev.DM"), ("UPDATE", "shop-dev.ODS")]
    assert list_added_entries("ODS") == [build_dataset_entry("shop-dev", "DM")]
    assert list_added_entries("DM") == [build_dataset_entry("board-dev", "DPL")]
    assert plan_access() == []
    assert len(google.find_requests("PATCH")) == 2


def test_access_can_be_planned_before_the_dataset_exists(plan_access, list_added_entries, google):
    later = google.bigquery.datasets.pop(("shop-dev", "ODS"))
    changes = plan_access()
    google.bigquery.datasets["shop-dev", "ODS"] = later
    execute_changes(changes)
    assert list_added_entries("ODS") == [build_dataset_entry("shop-dev", "DM")]


def test_concurrent_grant_is_not_overwritten(plan_access, list_added_entries, google):
    changes, grant = plan_access(), {"role": "READER", "userByEmail": "new@example.com"}
    google.inject_fault(
        "/ODS", lambda: google.bigquery.set_dataset("shop-dev", "ODS", [*UNMANAGED_ENTRIES, grant]), after=1
    )
    execute_changes(changes)
    assert list_added_entries("ODS") == [grant, build_dataset_entry("shop-dev", "DM")]
    assert len(google.find_requests("PATCH .*/ODS")) == 2


def test_a_rate_limit_and_a_lost_response_add_the_entry_once(plan_access, list_added_entries, google):
    changes = plan_access()
    google.inject_fault("/ODS", RATE_LIMIT.to_response(), after=1)
    google.run_after_request("PATCH .*/ODS", disconnect)
    execute_changes(changes)
    assert list_added_entries("ODS") == [build_dataset_entry("shop-dev", "DM")]


def test_a_function_is_authorized_again_when_it_is_replaced(plan_access, list_added_entries, project, google):
    project.write_object("table function", "board.DPL.top", "() AS SELECT n FROM `${shop}.ODS.sales`")
    project.write_object("view", "board.DPL.top", " AS SELECT n FROM `${board}.DPL.top`()")
    project.write_object("procedure", "board.DPL.peek", "() BEGIN SELECT n FROM `${shop}.ODS.sales`; END")
    function = {"routine": {"projectId": "board-dev", "datasetId": "DPL", "routineId": "top"}}
    execute_changes(plan_access())
    assert list_added_entries("ODS") == [
        build_dataset_entry("board-dev", "DPL"),
        function,
        build_dataset_entry("shop-dev", "DM"),
    ]
    changes = plan_access(QualifiedName("board-dev", "DPL", "top"))
    google.bigquery.datasets["shop-dev", "ODS"]["access"].remove(function)
    execute_changes(changes)
    assert function in list_added_entries("ODS")


def test_unused_entries_and_unmanaged_projects_are_only_reported(plan_access, project, google):
    execute_changes(plan_access())
    project.write_object("view", "board.DPL.sales", " AS SELECT n FROM `finance.DM.rates`")
    assert execute_changes(plan_access()) == [("NOTE", "finance.DM"), ("UNMANAGED", "shop-dev.DM")]
    assert (len(google.find_requests("PATCH")), google.find_requests("finance")) == (2, [])
