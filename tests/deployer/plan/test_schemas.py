"""Dataset options, grants and row access policies on the embedded engine."""

import pytest

from data_ocean.catalog import QualifiedName
from tests.deployer.output import extract_manual_sql
from warehouse import connect

FILE = "sql/schemas/shop/DM.sql"
VIEWER = "`roles/bigquery.dataViewer` ON SCHEMA DM"
POLICY = (
    "CREATE ROW ACCESS POLICY eu ON DM.t GRANT TO ('group:eu@example.com') FILTER USING (region = 'EU');\n"
)
SCHEMA = f"""CREATE SCHEMA `${{shop}}.DM` OPTIONS (description = 'Marts.');
GRANT {VIEWER} TO 'group:Analysts@example.com';
{POLICY}"""


@pytest.fixture
def project(project):
    project.write_table("t", "(region STRING)")
    project.write_file(FILE, SCHEMA)
    return project


def read_access(project):
    """Return the members with a grant on DM, and the predicates of DM.t by policy name."""
    with connect("local", project.root) as warehouse:
        bindings = warehouse.read_dataset("acme-shop-local", "DM").bindings
        policies = warehouse.read_row_access_policies(QualifiedName("acme-shop-local", "DM", "t"))
    return sorted(binding.member for binding in bindings), {
        policy.name: policy.predicate for policy in policies
    }


def test_policies_are_created_before_grants(project):
    output = project.apply_changes().stdout
    assert output.index("+ eu: region = 'EU' for group:eu@example.com") < output.index("~ grants on")
    assert read_access(project) == (["group:analysts@example.com"], {"eu": "region = 'EU'"})
    assert "0 errors, 0 unchecked" in project.run_deploy("check").stdout
    assert "GRANT `roles/bigquery.dataViewer`" in project.run_deploy("render").stdout
    project.run_deploy("format")
    project.run_deploy("plan", "--exit-code")


def test_migration_sql_keeps_the_table_protected(project):
    project.write_table("t", "(region STRING, address STRUCT<city STRING, country STRING>)")
    project.apply_changes()
    project.write_table("t", "(region STRING, address STRUCT<city INT64, country STRING>)")
    sql = extract_manual_sql(project.run_deploy("plan").output)
    assert sql.index("ROW ACCESS POLICY `eu` ON `acme-shop-local.DM.t_new`") < sql.index("RENAME TO")
    project.query_records(sql)
    assert read_access(project)[1] == {"eu": "region = 'EU'"}
    project.run_deploy("plan", "--exit-code")


def test_migration_sql_for_a_changed_seed_recreates_the_policies(project):
    project.write_table("t", "(region STRING) AS SELECT 'EU'")
    project.apply_changes()
    project.write_table("t", "(region STRING) AS SELECT 'US'")
    project.query_records(extract_manual_sql(project.run_deploy("plan", "--verbose").output))
    assert read_access(project)[1] == {"eu": "region = 'EU'"}


def test_invalid_policy_fails_the_check_and_blocks_the_grants(project):
    project.edit_file(FILE, "(region", "(regio")
    assert f"{FILE}:3:85: Unrecognized name: regio" in project.run_deploy("check", exit_code=1).stdout
    project.run_deploy("apply", exit_code=1)
    assert read_access(project) == ([], {})


def test_written_table_needs_a_policy_for_all_rows(project):
    project.write_procedure("read", "SELECT * FROM DM.t;")
    project.run_deploy("check")
    project.write_procedure("clear", "DELETE DM.t WHERE TRUE;")
    assert "DM.clear writes t, which needs access to all" in project.run_deploy("check", exit_code=1).stdout
    project.write_file(
        FILE, SCHEMA + POLICY.replace("POLICY eu", "POLICY jobs").replace("region = 'EU'", "true")
    )
    project.run_deploy("check")


def test_changes_are_applied(project):
    project.apply_changes()
    project.write_file(
        FILE, SCHEMA.replace("Marts", "Facts").replace("'EU'", "'FR'").replace("Analysts", "all")
    )
    assert "~ description: 'Marts.' -> 'Facts.'" in project.apply_changes().stdout
    assert read_access(project) == (
        ["group:all@example.com", "group:analysts@example.com"],
        {"eu": "region = 'FR'"},
    )
    assert "add a REVOKE" in project.run_deploy("plan", "--prune", "--exit-code").stdout
    project.edit_file(FILE, "GRANT `", f"REVOKE {VIEWER} FROM 'group:analysts@example.com';\nGRANT `")
    project.apply_changes()
    assert read_access(project)[0] == ["group:all@example.com"]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("ALTER SCHEMA DM SET OPTIONS (default_table_expiration_days = 3)", "days: 3 -> NULL"),
        (
            f"REVOKE {VIEWER} FROM 'group:analysts@example.com'",
            "+ roles/bigquery.dataViewer to group:analysts",
        ),
        ("DROP ALL ROW ACCESS POLICIES ON DM.t", "+ eu"),
        ("CREATE OR REPLACE TABLE DM.t (region STRING)", "+ eu"),
        ("ALTER TABLE DM.t RENAME TO t_old", "+ eu"),
        (
            POLICY.replace("CREATE", "CREATE OR REPLACE").replace("group:eu", "user:eve"),
            "- user:eve@example.com",
        ),
        (POLICY.replace("POLICY eu", "POLICY data_ocean_guard"), "left by an interrupted apply"),
    ],
)
def test_drift_is_detected_and_reverted(project, sql, expected):
    project.apply_changes()
    expected_access = read_access(project)
    project.query_records(sql)
    assert expected in project.run_deploy("plan", "--exit-code", exit_code=1).stdout
    project.apply_changes()
    assert read_access(project) == expected_access


def test_prune_drops_a_policy_but_never_the_last(project):
    project.write_file(FILE, SCHEMA + POLICY.replace("POLICY eu", "POLICY other"))
    project.apply_changes()
    project.write_file(FILE, SCHEMA)
    assert "unless you pass --prune" in project.run_deploy("plan", "--exit-code").stdout
    project.run_deploy("apply", "--prune")
    project.write_file(FILE, SCHEMA.replace(POLICY, ""))
    assert "all rows are readable" in project.run_deploy("plan", "--prune", "--exit-code").stdout
    assert list(read_access(project)[1]) == ["eu"]


def test_selected_table_gets_its_policies_and_no_dataset_grant(project):
    project.run_deploy("apply", "--select", "DM.t")
    assert read_access(project) == ([], {"eu": "region = 'EU'"})
    project.run_deploy("apply", "--select", "shop.DM")
    project.run_deploy("plan", "--exit-code")


@pytest.mark.parametrize("option", ["default_partition_expiration_days = 30", "max_time_travel_hours = 48"])
def test_earlier_deletion_is_refused(project, option):
    project.apply_changes()
    project.edit_file(FILE, "description", f"{option}, description")
    error = project.run_deploy("apply", exit_code=1).stderr
    project.run_deploy("sql", next(line for line in error.splitlines() if "ALTER SCHEMA" in line))
    project.run_deploy("plan", "--exit-code")


def test_external_table_with_policies_is_not_replaced(project):
    definition = " (region STRING) OPTIONS (format = 'CSV', uris = ['gs://files/a*'])"
    project.write_object("EXTERNAL TABLE", "shop.DM.t", definition)
    project.apply_changes()
    project.write_object("EXTERNAL TABLE", "shop.DM.t", definition.replace("a*", "b*"))
    assert "exposes all its rows" in project.run_deploy("apply", exit_code=1).stderr


def test_unsupported_option_and_table_are_skipped_locally(project):
    project.edit_file(FILE, "description", "is_case_insensitive = TRUE, description")
    project.write_table("t", "(region STRING COLLATE 'und:ci')")
    project.apply_changes()
    assert "is_case_insensitive" in project.run_deploy("plan").stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("}.DM`", "}.ODS`", "1:1: The file must start with CREATE SCHEMA `${shop}.DM`"),
        ("description", "descripton", "Did you mean description?"),
        ("description = 'Marts.'", "location = 'US'", "location is EU"),
        ("SCHEMA DM", "SCHEMA ODS", "2:1: Expected GRANT or REVOKE ON SCHEMA DM"),
        ("SCHEMA DM", "TABLE DM.t", "2:1: Expected GRANT"),
        ("roles/", "", "Invalid role"),
        ("group:Analysts", "Analysts", "Invalid principal"),
        ("ON DM.t", "ON DM.other", "needs a hand-written file for its table"),
        (POLICY, POLICY * 2, "already has a policy eu"),
        (POLICY, f"REVOKE {VIEWER} FROM 'group:analysts@example.com'", "both grants and revokes"),
        (POLICY, "DELETE DM.t WHERE TRUE", "3:1: Expected GRANT"),
    ],
)
def test_invalid_file_is_reported(project, old, new, message):
    project.edit_file(FILE, old, new)
    assert message in project.run_deploy("plan", exit_code=1).stderr
