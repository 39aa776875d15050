"""`deploy render --iam` and the documented CI set-up. Bash runs them against a fake gcloud."""

import re
import shutil

import pytest

from tests.deployer.cloud.fake_gcloud import FakeGcloud
from tests.support import ROOT

DATASETS = {f"shop-dev.{name}" for name in ("STG", "ODS", "RAW", "DPL")} | {
    f"board-dev.{name}" for name in ("STG", "DM", "REF")
}


def format_account(name, project="shop-dev"):
    return f"{name}@{project}.iam.gserviceaccount.com"


def run_iam_script(project, cloud):
    result = cloud.run_script(project.run_deploy("render", "--iam").stdout)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def cloud():
    return FakeGcloud("shop-dev", "board-dev")


@pytest.fixture
def two_projects(project):
    """A job in `board` copies what a feed loads in `shop`."""
    for directory in ROOT.glob("sql/*/common"):
        shutil.copytree(directory, project.root / directory.relative_to(ROOT))
    ods = (ROOT / "sql/tables/industrial/ODS/ODS_MET_0000_F001_F_H_meteologica_france.sql").read_text()
    project.write_object("table", "shop.ODS.prices", ods.partition("france`")[2])
    project.write_file(
        "config/feeds/prices.toml", 'domain = "shop"\nsource = "file"\ntable = "prices"\nplan = "LOAD"'
    )
    project.write_object("table", "shop.RAW.rates", " (n INT64)")
    project.write_object("view", "shop.DPL.rates", " AS SELECT n FROM `${shop}.RAW.rates`")
    project.write_object("table", "board.DM.copy", " (n INT64)")
    project.write_object("table", "board.REF.limits", " (n INT64)")
    project.write_object(
        "procedure",
        "board.DM.fill",
        """(p_run_id STRING, p_since TIMESTAMP, p_mode STRING, OUT p_rows INT64) BEGIN
        SELECT n FROM `${board}.DM.copy`, `${board}.REF.limits`, `finance.DM.rates`;
        INSERT INTO `${board}.DM.copy` SELECT n FROM `${shop}.DPL.rates`;
        END""",
    )
    job = '{ name = "J1", procedure = "DM.fill", reads = ["prices"] }'
    project.write_file(
        "config/schedules.toml",
        f'[plans]\nLOAD.domain = "shop"\nCOPY = {{ domain = "board", jobs = [{job}] }}',
    )
    return project


def test_first_run_lets_each_project_schedule_queries(two_projects, cloud):
    assert "again after `deploy apply` has created shop-dev.ODS" in run_iam_script(two_projects, cloud)
    for name in "shop-dev", "board-dev":
        scheduler = format_account("scheduler", name)
        cloud.check_scheduled_query(name, scheduler)
        assert (scheduler, "iam.serviceAccountUser") in cloud.list_roles(format_account("deployer"))
        assert cloud.list_roles(cloud.format_transfer_agent(name)) == {
            (name, "bigquerydatatransfer.serviceAgent"),
            (f"projects/{name}/topics/runs", "pubsub.publisher"),
        }
    assert "iamcredentials" in cloud.apis["shop-dev"]  # Impersonating the deployer calls it.


def test_second_run_grants_each_account_only_what_its_pipelines_need(two_projects, cloud):
    run_iam_script(two_projects, cloud)
    cloud.resources |= DATASETS
    assert "again after" not in run_iam_script(two_projects, cloud)
    shop_roles = {
        ("shop-dev", "bigquery.jobUser"),
        ("shop-dev.STG", "bigquery.dataEditor"),
        ("shop-dev.ODS", "bigquery.dataEditor"),
        ("gs://shop-dev-staging", "storage.legacyBucketReader"),
    }
    board_roles = {
        ("board-dev", "bigquery.jobUser"),
        ("board-dev.STG", "bigquery.dataEditor"),
        ("board-dev.DM", "bigquery.dataEditor"),
        ("board-dev.REF", "bigquery.dataViewer"),
        ("shop-dev.DPL", "bigquery.dataViewer"),
    }
    assert cloud.list_roles(format_account("scheduler")) == shop_roles | {
        ("gs://shop-dev-staging", "storage.objectViewer")
    }
    assert cloud.list_roles(format_account("scheduler", "board-dev")) == board_roles
    assert cloud.list_roles(format_account("loader")) == shop_roles | board_roles | {
        ("gs://shop-dev-staging", "storage.objectUser")
    }


def test_grant_on_external_dataset_is_a_comment(two_projects):
    lines = [
        line for line in two_projects.run_deploy("render", "--iam").stdout.splitlines() if "finance" in line
    ]
    assert lines
    assert all(
        line.startswith("# ") and "`roles/bigquery.dataViewer` ON SCHEMA `finance.DM`" in line
        for line in lines
    )


def test_shared_scheduler_account_gets_cross_project_grant_and_warning(two_projects, cloud):
    two_projects.edit_file("config/environments.toml", "scheduler@${project}", "scheduler@shop-${env}")
    assert "iam.disableCrossProjectServiceAccountUsage" in run_iam_script(two_projects, cloud)
    token_creator = format_account("scheduler"), "iam.serviceAccountTokenCreator"
    assert token_creator in cloud.list_roles(cloud.format_transfer_agent("board-dev"))
    assert token_creator not in cloud.list_roles(cloud.format_transfer_agent("shop-dev"))


@pytest.mark.parametrize("source", ["file", "sheets"])
def test_sheets_api_is_enabled_in_the_project_of_the_loader_account(two_projects, source):
    cloud = FakeGcloud("shop-dev", "board-dev", "tools")
    two_projects.edit_file("config/environments.toml", "loader@shop-${env}", "loader@tools")
    two_projects.edit_file("config/feeds/prices.toml", '"file"', f'"{source}"')
    run_iam_script(two_projects, cloud)
    expected = ["tools"] if source == "sheets" else []
    assert [name for name, apis in cloud.apis.items() if "sheets" in apis] == expected


def test_deployer_can_write_the_bucket_of_deploy_verify_without_any_feed(project, cloud):
    run_iam_script(project, cloud)
    assert ("gs://shop-dev-staging", "storage.objectUser") in cloud.list_roles(format_account("deployer"))


def test_script_stops_at_a_permanent_error(project):
    result = FakeGcloud("shop-dev").run_script(project.run_deploy("render", "--iam").stdout)
    assert result.returncode == 1


def test_documented_github_binding_uses_immutable_ids_and_not_the_subject(cloud):
    text = (ROOT / "docs/going-live.md").read_text()
    [script] = [block for block in re.findall(r"(?s)```sh\n(.*?)```", text) if "create-oidc" in block]
    planner, deployer = format_account("planner"), format_account("deployer")
    cloud.resources |= {planner, deployer}
    values = {
        "PLANNER_ACCOUNT": planner,
        "DEPLOYER_ACCOUNT": deployer,
        "PROJECT": "shop-dev",
        "REPOSITORY_ID": "77",
    }
    result = cloud.run_script(
        "set -eu\n" + re.sub(r"\w+", lambda match: values.get(match[0], match[0]), script)
    )
    assert result.returncode == 0, result.stderr
    provider = cloud.providers["github"]
    mapping = dict(item.split("=", 1) for item in provider["attribute-mapping"].split(","))
    assert provider["attribute-condition"] == "assertion.repository_id == '77'"
    # A pull request's token has no `environment` claim.
    assert mapping["attribute.environment"].startswith("has(assertion.environment) ?")
    pool = "principalSet://iam.googleapis.com/projects/100/locations/global/workloadIdentityPools/github"
    assert {binding[:2] for binding in cloud.bindings} == {
        (planner, f"{pool}/attribute.repository_id/77"),
        (deployer, f"{pool}/attribute.environment/prod"),
    }
    assert "attribute.repository_id" in mapping


def test_missing_service_account_error_names_the_setting(project):
    path = project.root / "config/environments.toml"
    path.write_text(re.sub("loader_account.*", "", path.read_text()))
    assert (
        "bigquery.loader_account must name a service account"
        in project.run_deploy("render", "--iam", exit_code=None).stderr
    )
