"""The names and schedules that Talend's descriptions fix, and on which dashboards depend."""

import pytest

from data_ocean.config.environment import load_environment
from data_ocean.config.feeds import load_feed
from deployer.cloud.access import AuthorizedResource, find_required_authorizations
from tests.support import ROOT

MARKETING, DASHBOARD = "prj-data-dm-marketing-local", "prj-data-industrial-dash-local"


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("ODS_BWH_0000_F001_F_M_qvbw_qry_mvsdso57_0002", "BWH_no_of_delivery_orders"),
        ("ODS_SFC_0000_F001_F_M_case", "sfc_case"),
    ],
)
def test_each_view_of_a_chain_selects_from_the_previous_one(repository_project, table, name):
    chain = [
        *(f"{MARKETING}.ODS.{relation}" for relation in (table, f"V_{table}", f"VB_{name}")),
        f"{MARKETING}.DS_prj_industrial_dash.V_{name}",
        *(f"{DASHBOARD}.{dataset}.V_{name}" for dataset in ("DataOcean", "DPL")),
    ]
    read = {
        str(obj.name): [str(source) for source in obj.references if source.dataset != "STG"]
        for obj in repository_project.objects
    }
    assert [read[link] for link in chain[1:]] == [[link] for link in chain[:-1]]


def test_dashboard_readers_need_permissions_only_on_dpl(repository_project):
    datasets = [
        *((MARKETING, dataset) for dataset in ("STG", "ODS", "DS_prj_industrial_dash")),
        *((DASHBOARD, dataset) for dataset in ("DataOcean", "DPL")),
    ]
    needed = find_required_authorizations(repository_project)
    assert [needed[dataset] for dataset in datasets[:-1]] == [
        {AuthorizedResource(*dataset)} for dataset in datasets[1:]
    ]


@pytest.mark.parametrize(
    ("feed", "staging_table", "prefix"),
    [
        (
            "bw_deliveries",
            "STG_BWH_0000_0000_F001_F_M_qvbw_qry_mvsdso57_0002",
            "cs-ew1-prj-data-dm-marketing-ppd-staging/TALEND_PRE_PROD_QVBW_QRY_MVSDSO57_0002",
        ),
        ("sfc_case", "STG_SFC_0000_0000_F001_F_M_case", "cs-ew1-prj-data-dm-marketing-ppd-staging/Case"),
        (
            "bw_shipments",
            "STG_BWH_0000_0000_F1000_F_W_CO_MVSDTR01_0010",
            "cs-ew1-prj-data-dm-sust-ppd-staging/CO2_Emission/Processed",
        ),
    ],
)
def test_staging_tables_and_bucket_prefixes_keep_talend_names(feed, staging_table, prefix):
    environment = load_environment("ppd", ROOT)
    feed_config = load_feed(feed, environment)
    assert feed_config.staging_table.name == staging_table
    assert f"{environment.buckets[feed_config.domain]}/{feed_config.folder}" == prefix


def test_cron_schedule_matches_talend(project):
    lines = project.run_deploy("render", "--crontab").stdout.splitlines()
    for command, when in {
        "bw bw_deliveries": "0 5 1 * *",
        "salesforce": "0 5 1 * *",
        "bw bw_shipments": "0 5 3 * *",
        "helix": " * * * *",
        "kadiska": " * * * *",
    }.items():
        [line] = [line for line in lines if f" {command} --run" in line]
        assert " ".join(line.split()[:5]).endswith(when)
