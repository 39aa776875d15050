"""Declarations, derived tables and access through Google's client. Live DDL is in BigQuery's format."""

import pytest

from sandbox.google.bigquery import Outcome

TABLE = ("DM", "t", "BASE TABLE", "CREATE TABLE `shop-dev.DM.t`\n(\n  n INT64\n);")
MATERIALIZED_VIEW = """ CLUSTER BY n
OPTIONS (max_staleness = INTERVAL 4 HOUR) AS SELECT n FROM DM.t"""
LIVE_MATERIALIZED_VIEW = """CREATE MATERIALIZED VIEW `shop-dev.DM.x`
CLUSTER BY n
OPTIONS(
  enable_refresh=true,
  refresh_interval_minutes=30.0,
  max_staleness=INTERVAL '0-0 0 4:0:0' YEAR TO SECOND
)
AS SELECT n FROM DM.t;"""
EXTERNAL_TABLE = """ (n INT64) WITH CONNECTION `shop-dev.EU.lake` WITH PARTITION COLUMNS (day DATE)
OPTIONS (format = 'json', uris = ['gs://lake/a/*'], hive_partition_uri_prefix = 'gs://lake/a')"""
LIVE_EXTERNAL_TABLE = """CREATE EXTERNAL TABLE `shop-dev.DM.x`
(
  n INT64
)
WITH PARTITION COLUMNS (day DATE)
WITH CONNECTION `1234.eu.lake`
OPTIONS(
  format="NEWLINE_DELIMITED_JSON",
  hive_partition_uri_prefix="gs://lake/a",
  uris=["gs://lake/a/*"]
);"""
REMOTE = "(p_n INT64) RETURNS INT64 REMOTE WITH CONNECTION `eu.run` OPTIONS (endpoint = 'https://a')"
LIVE_REMOTE = """CREATE FUNCTION `shop-dev`.DM.x(p_n INT64) RETURNS INT64
REMOTE WITH CONNECTION `shop-dev.eu.run`
OPTIONS(endpoint="https://a");"""
DEFINITIONS = {
    "MATERIALIZED VIEW": (MATERIALIZED_VIEW, "MATERIALIZED VIEW", LIVE_MATERIALIZED_VIEW),
    "EXTERNAL TABLE": (EXTERNAL_TABLE, "EXTERNAL", LIVE_EXTERNAL_TABLE),
    "FUNCTION": (REMOTE, "FUNCTION", LIVE_REMOTE),
    "VIEW": (
        " AS SELECT * FROM ML.PREDICT(MODEL DM.m, TABLE DM.t)",
        "VIEW",
        "CREATE VIEW `shop-dev.DM.x`\nAS SELECT * FROM ML.PREDICT(MODEL DM.m, TABLE DM.t);",
    ),
}
SCHEMA = """CREATE SCHEMA `${shop}.DM` OPTIONS (description = 'Marts.', default_table_expiration_days = 1.5);
GRANT `roles/bigquery.dataViewer` ON SCHEMA DM TO 'group:bi@example.com',
  'serviceAccount:a@b.iam.gserviceaccount.com';
CREATE ROW ACCESS POLICY small ON DM.t GRANT TO ('user:Ann@example.com') FILTER USING (n < 10);
"""
ACCESS = [
    {"role": "OWNER", "specialGroup": "projectOwners"},
    {"role": "WRITER", "userByEmail": "other@example.com"},
    {"role": "READER", "groupByEmail": "BI@example.com"},
    {"role": "READER", "userByEmail": "a@b.iam.gserviceaccount.com"},
]
CREATE_POLICY = (
    "CREATE OR REPLACE ROW ACCESS POLICY `small` ON `shop-dev.DM.t` "
    "GRANT TO ('user:ann@example.com') FILTER USING (n < 10)"
)
GRANT = "GRANT `roles/bigquery.dataViewer` ON SCHEMA `shop-dev.DM` TO 'group:bi@example.com'"


@pytest.fixture
def deploy(project, google):
    """Runs `deploy` against a catalog of `rows`, and returns its output and the statements that it sent."""
    project.write_table("t", "(n INT64)")
    google.bigquery.set_dataset("shop-dev", "DM", [])

    def run_deploy(*arguments, rows=(TABLE,), exit_code=0):
        fields = [{"name": f"f{index}", "type": "STRING"} for index in range(6)]
        google.bigquery.outcomes = [Outcome(fields, [[*row, None, None] for row in rows])]
        google.bigquery.jobs.clear()
        output = project.run_deploy(*arguments, exit_code=exit_code).output
        statements = [job["configuration"]["query"]["query"] for job, _ in google.bigquery.jobs.values()]
        return output, [sql for sql in statements if "INFORMATION_SCHEMA" not in sql]

    return run_deploy


@pytest.fixture
def live_schema(project, google, deploy):
    """The live dataset and policies, in the state that SCHEMA describes."""
    project.write_file("sql/schemas/shop/DM.sql", SCHEMA)
    dataset = google.bigquery.datasets["shop-dev", "DM"]
    dataset.update(access=list(ACCESS), description="Marts.", defaultTableExpirationMs="129600000")
    dataset.update(location="europe-west1", maxTimeTravelHours="168", labels={"cost": "bi"})
    policies = {"small": ("n<10", ["user:ann@example.com"])}
    google.bigquery.row_access_policies["shop-dev", "DM", "t"] = policies
    return dataset, policies


@pytest.mark.parametrize("kind", DEFINITIONS)
def test_object_is_created_and_then_matches(project, deploy, kind):
    definition, *live = DEFINITIONS[kind]
    project.write_object(kind, "shop.DM.x", definition)
    assert deploy("apply")[1] == [f"CREATE OR REPLACE {kind} `shop-dev.DM.x`{definition}"]
    assert "No changes" in deploy("plan", "--exit-code", rows=[TABLE, ("DM", "x", *live)])[0]


@pytest.mark.parametrize("kind", DEFINITIONS)
def test_adopted_object_matches(project, deploy, kind):
    rows = [TABLE, ("DM", "x", *DEFINITIONS[kind][1:])]
    assert "/shop/DM/x.sql" in deploy("adopt", "shop.DM", rows=rows)[0]
    assert "No changes: dev matches the files." in deploy("plan", "--exit-code", rows=rows)[0]


@pytest.mark.parametrize(
    ("kind", "old", "new", "expected"),
    [
        (
            "MATERIALIZED VIEW",
            "=true",
            "=false",
            ["ALTER MATERIALIZED VIEW `shop-dev.DM.x` SET OPTIONS (enable_refresh = TRUE)"],
        ),
        ("MATERIALIZED VIEW", "4:0:0", "4:30:0", ["ALTER MATERIALIZED VIEW"]),
        ("MATERIALIZED VIEW", "SELECT n", "SELECT 1 AS n", ["CREATE OR REPLACE MATERIALIZED VIEW"]),
        ("MATERIALIZED VIEW", "CLUSTER BY n", "", ["DROP MATERIALIZED VIEW IF EXISTS", "CREATE OR REPLACE"]),
        ("EXTERNAL TABLE", "a/*", "b/*", ["CREATE OR REPLACE EXTERNAL TABLE"]),
        ("EXTERNAL TABLE", "n INT64", "n STRING", ["CREATE OR REPLACE EXTERNAL TABLE"]),
        ("EXTERNAL TABLE", "eu.lake", "eu.other", ["CREATE OR REPLACE EXTERNAL TABLE"]),
        ("FUNCTION", "https://a", "https://b", ["CREATE OR REPLACE FUNCTION"]),
    ],
)
def test_difference_is_drift_and_is_applied(project, deploy, kind, old, new, expected):
    definition, live_kind, ddl = DEFINITIONS[kind]
    project.write_object(kind, "shop.DM.x", definition)
    rows = [TABLE, ("DM", "x", live_kind, ddl.replace(old, new))]
    assert deploy("plan", "--exit-code", rows=rows, exit_code=1)[1] == []
    statements = deploy("apply", rows=rows)[1]
    assert [sql[: len(prefix)] for sql, prefix in zip(statements, expected, strict=True)] == expected


def test_new_dataset_gets_options_then_policies_then_grants(deploy, live_schema, google):
    google.bigquery.datasets.clear()
    google.bigquery.outcomes = []
    statements = deploy("apply", rows=[])[1]
    assert statements == [
        "CREATE SCHEMA IF NOT EXISTS `shop-dev.DM` "
        "OPTIONS (location = 'europe-west1', description = 'Marts.', default_table_expiration_days = 1.5)",
        "CREATE TABLE IF NOT EXISTS `shop-dev.DM.t` (n INT64);\n",
        CREATE_POLICY,
        f"{GRANT}, 'serviceAccount:a@b.iam.gserviceaccount.com'",
    ]


def test_other_grants_and_policies_are_reported_and_stay(deploy, live_schema, google):
    live_schema[1].update({name: ("TRUE", []) for name in ("a", "b", "c")})
    output = deploy("plan", "--exit-code")[0]
    assert "roles/bigquery.dataEditor to user:other@example.com" in output and "c: TRUE for nobody" in output
    assert deploy("apply")[1] == []
    assert not google.find_requests("PATCH")


def test_conditional_grant_and_changed_option_are_drift(deploy, live_schema):
    dataset, _ = live_schema
    dataset["access"][2] = ACCESS[2] | {"condition": {"expression": "false"}}
    dataset["description"] = "Edited."
    assert deploy("apply")[1] == ["ALTER SCHEMA `shop-dev.DM` SET OPTIONS (description = 'Marts.')", GRANT]


def test_revoke_removes_only_the_named_grant(project, deploy, live_schema):
    revoke = "REVOKE `roles/bigquery.dataEditor` ON SCHEMA `shop-dev.DM` FROM 'user:other@example.com'"
    project.write_file("sql/schemas/shop/DM.sql", SCHEMA + revoke)
    assert deploy("apply")[1] == [revoke]


@pytest.mark.parametrize("live", [("n < 99", ["user:ann@example.com"]), ("n < 10", ["allUsers"])])
def test_only_policy_is_replaced_behind_a_guard(deploy, live_schema, live):
    live_schema[1]["small"] = live
    assert deploy("apply")[1] == [
        "CREATE OR REPLACE ROW ACCESS POLICY `data_ocean_guard` ON `shop-dev.DM.t` FILTER USING (FALSE)",
        CREATE_POLICY,
        "DROP ROW ACCESS POLICY IF EXISTS `data_ocean_guard` ON `shop-dev.DM.t`",
    ]


@pytest.mark.parametrize(
    ("fields", "exit_code", "expected"),
    [
        ([("ID", "INTEGER")], 0, "No changes"),
        ([("id", "INTEGER"), ("added", "DATE")], 0, "undeclared columns: added."),
        ([("id", "STRING")], 1, "column id is STRING, and is declared as INT64."),
        ([("key", "INTEGER")], 1, "column id does not exist."),
        (None, 1, "the table does not exist."),
    ],
)
def test_declaration_is_compared_and_never_deployed(project, deploy, google, fields, exit_code, expected):
    project.write_file("sql/declarations/crm/raw/deals.sql", "CREATE TABLE `crm.raw.deals` (id INT64)")
    if fields:
        google.bigquery.tables["crm", "raw", "deals"] = {
            "tableReference": {"projectId": "crm", "datasetId": "raw", "tableId": "deals"},
            "type": "VIEW",
            "schema": {"fields": [{"name": name, "type": data_type} for name, data_type in fields]},
        }
    assert expected in deploy("plan", "--exit-code", exit_code=exit_code)[0]
    assert deploy("apply", rows=[])[1] == ["CREATE TABLE IF NOT EXISTS `shop-dev.DM.t` (n INT64);\n"]
    assert {request.method for request in google.find_requests("/projects/crm/")} == {"GET"}
