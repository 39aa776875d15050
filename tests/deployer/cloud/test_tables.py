"""Table changes as Google's client sends them, including attributes that the embedded engine lacks."""

import pytest

from data_ocean.catalog import Catalog, QualifiedName
from data_ocean.googlesql.parser import parse_ddl
from deployer.plan.resolvers.tables import compare_table
from sandbox.google.api import parse_body
from tests.support.google_cloud import execute_changes

TABLE = QualifiedName("shop-dev", "DM", "t")
REFERENCE = {"projectId": "shop-dev", "datasetId": "DM", "tableId": "t"}
HALF_EVEN = "OPTIONS (rounding_mode = 'ROUND_HALF_EVEN')"


@pytest.fixture
def plan_table(project, warehouse):
    def compare_definitions(live, desired):
        project.write_table("t", desired)
        catalog = Catalog(relations={TABLE: parse_ddl(f"CREATE TABLE DM.t {live}", "shop-dev").definition})
        return list(compare_table(warehouse, project.load_definitions().relations[TABLE], catalog, False))

    return compare_definitions


@pytest.mark.parametrize(
    ("live", "desired", "clause"),
    [
        (
            "(a INT64)",
            f"(a INT64, b ARRAY<STRING COLLATE 'und:ci'>, c STRUCT<n NUMERIC NOT NULL {HALF_EVEN}>)",
            "ADD COLUMN IF NOT EXISTS b ARRAY<STRING COLLATE 'und:ci'>, "
            f"ADD COLUMN IF NOT EXISTS c STRUCT<n NUMERIC NOT NULL {HALF_EVEN}>",
        ),
        ("(a NUMERIC)", f"(a NUMERIC {HALF_EVEN})", f"ALTER COLUMN a SET {HALF_EVEN}"),
        (
            "(a STRING(3) COLLATE 'und:ci')",
            "(a STRING(5) COLLATE 'und:ci')",
            "ALTER COLUMN a SET DATA TYPE STRING(5) COLLATE 'und:ci'",
        ),
        ("(a INT64)", "(a INT64) DEFAULT COLLATE 'und:ci'", "SET DEFAULT COLLATE 'und:ci'"),
    ],
)
def test_collation_and_rounding_mode_are_sent(plan_table, google, live, desired, clause):
    assert execute_changes(plan_table(live, desired)) == [("UPDATE", str(TABLE))]
    [(job, _)] = google.bigquery.jobs.values()
    assert job["configuration"]["query"]["query"] == f"ALTER TABLE `{TABLE}` {clause}"


@pytest.mark.parametrize(
    ("live", "desired", "note"),
    [
        ("(a STRING)", "(a STRING COLLATE 'und:ci')", "column a has COLLATE '', not 'und:ci'"),
        ("(s STRUCT<a STRING COLLATE 'und:ci'>)", "(s STRUCT<a STRING>)", "column s.a has COLLATE 'und:ci'"),
        (f"(a NUMERIC {HALF_EVEN})", "(a NUMERIC)", "keeps the rounding_mode ROUND_HALF_EVEN"),
        ("(a INT64) DEFAULT COLLATE 'und:ci'", "(a INT64)", "DEFAULT COLLATE 'und:ci' is kept"),
        ("(s STRUCT<a INT64>)", "(s STRUCT<a INT64 NOT NULL>)", "column s.a allows NULL"),
    ],
)
def test_difference_that_is_not_applied_is_noted(plan_table, live, desired, note):
    [change] = plan_table(live, desired)
    assert change.action.name == "NOTE"
    assert note in change.details[0]


def test_inherited_attributes_are_not_differences(plan_table):
    defaults = "DEFAULT COLLATE 'und:ci' OPTIONS (default_rounding_mode = 'ROUND_HALF_EVEN')"
    live = f"(a STRING COLLATE 'und:ci', s STRUCT<n NUMERIC {HALF_EVEN}>, b STRING) {defaults}"
    assert plan_table(live, f"(a STRING, s STRUCT<n NUMERIC>, b STRING COLLATE '') {defaults}") == []


def test_nested_fields_are_patched_without_losing_other_properties(plan_table, warehouse, google):
    tagged = {"name": "a", "type": "STRING", "mode": "REQUIRED", "policyTags": {"names": ["pii"]}}
    struct = {"name": "s", "type": "RECORD", "mode": "REPEATED", "fields": [tagged]}
    resource = {"tableReference": REFERENCE, "etag": "1", "schema": {"fields": [struct]}}
    google.bigquery.tables[TABLE] = resource
    desired = f"""(s ARRAY<STRUCT<
        a STRING OPTIONS (description = 'A'),
        b STRUCT<n NUMERIC(5, 2) {HALF_EVEN}, c STRING(3) COLLATE 'und:ci'>
    >>)"""
    changes = plan_table("(s ARRAY<STRUCT<a STRING NOT NULL>>)", desired)
    google.inject_fault("/tables/t", lambda: resource.update(etag="2"), after=1)  # A concurrent update.
    execute_changes(changes)
    assert [request.headers["If-Match"] for request in google.find_requests("PATCH")] == ["1", "2"]
    assert resource["schema"]["fields"][0]["fields"][0] == tagged | {"mode": "NULLABLE", "description": "A"}
    assert warehouse.read_table(TABLE) == parse_ddl(f"CREATE TABLE DM.t {desired}", "shop-dev").definition


def test_keys_are_patched_and_removed(plan_table, warehouse, google):
    google.bigquery.tables[TABLE] = {
        "tableReference": REFERENCE,
        "schema": {"fields": [{"name": "a", "type": "INT64"}]},
    }
    keyed = (
        "(a INT64 PRIMARY KEY NOT ENFORCED, CONSTRAINT fk FOREIGN KEY (a) REFERENCES DM.p (id) NOT ENFORCED)"
    )
    execute_changes(plan_table("(a INT64)", keyed))
    assert warehouse.read_table(TABLE) == parse_ddl(f"CREATE TABLE DM.t {keyed}", "shop-dev").definition
    execute_changes(plan_table(keyed, "(a INT64)"))
    foreign_key = {
        "name": "fk",
        "referencedTable": REFERENCE | {"tableId": "p"},
        "columnReferences": [{"referencingColumn": "a", "referencedColumn": "id"}],
    }
    assert list(map(parse_body, google.find_requests("PATCH"))) == [
        {"tableConstraints": {"primaryKey": {"columns": ["a"]}, "foreignKeys": [foreign_key]}},
        {"tableConstraints": None},
    ]
