"""`deploy revert`, and `deploy release` as its inverse."""

from datetime import UTC, datetime
from typing import NamedTuple

import pytest

from sandbox.helix import Helix
from sandbox.samples.business import DELIVERY_HEADER, SHIPMENT_HEADER
from sandbox.samples.energy import CURVE_HEADER
from sandbox.samples.meteologica import generate_forecast
from sandbox.samples.oee import HEADER as OEE_HEADER
from tests.deployer.operations.helpers import (
    DEALS_QUERY,
    HUBS_HEADER,
    PRICES_HEADER,
    load_deals,
    load_rows,
    read_status_row,
)
from tests.integration.business.helpers import query_watermark, read_bucket_objects
from tests.integration.business.test_workbook import NAME, load_workbook, read_records
from tests.integration.faults.steps import Cancellation, Kill, SimulatedKill, StepRecorder
from tests.support.project import clone_project

HOUR = "2026-01-05T10:00:00Z"
WEATHER_CURVES_HEADER = (
    "curve_id,name,database_name,lc_group,asset_class,asset_sub_class,asset_type,capacity_unit,commodity,"
    "curve_publishing,curve_type,hub,market,object_type,owner,region,unit,volume_unit"
)


class FeedCase(NamedTuple):
    feed: str
    header: str
    row_format: str  # With the fields `key` and `value`.
    query: str  # Returns key and value.


FEED_CASES = {
    "mirror": FeedCase(
        "irm_hubs", HUBS_HEADER, "{key},gas,{value},EUR", "SELECT hub, country FROM DM.DIM_irm_hubs"
    ),
    "mirror in another project": FeedCase(
        "co2_emissions",
        "year,month,site,scope,emissions_t",
        "2025,1,{key},1,{value}",
        "SELECT site, emissions_t FROM DM.FACT_co2_emissions",
    ),
    "scd2": FeedCase(
        "vendohm_spot",
        ",".join(CURVE_HEADER),
        "{key},{value}" + "," * (len(CURVE_HEADER) - 2),
        "SELECT curve_id, IF(is_current, name, CONCAT('closed ', name)) FROM DM.DIM_energy_price_info",
    ),
    "newest": FeedCase(
        "helix_incident",
        "id,modified_at,submitted_at,status,priority,summary,assigned_group",
        "{key},2026-01-05T10:00:{value:02}Z,,{value},,,",
        "SELECT id, status FROM `${dt}.DM.FACT_helix_incident`",
    ),
    "oee": FeedCase(
        "oee",
        ",".join(OEE_HEADER[1:]),
        "2026-01-05,G,{key},U" + "," * 16 + "{value}" + "," * 5,
        "SELECT site, loss_volume FROM DPL.V_FACT_oee_losses INNER JOIN DPL.V_FACT_oee_main USING (site)",
    ),
    "prices in another project": FeedCase(
        "energy_prices",
        PRICES_HEADER,
        f"spot,{{key}},{HOUR},{{value}},EUR,MWh",
        "SELECT curve_id, price FROM `${robustify}.DM.FACT_energy_price_hourly`",
    ),
    "weather": FeedCase(
        "vendohm_meteo_values",
        "curve_id,observed_at,value",
        f"{{key}},{HOUR},{{value}}",
        "SELECT curve_id, value FROM DM.FACT_meteo_data",
    ),
    "kadiska": FeedCase(
        "kadiska_rum",
        "window_start,site,application,pages,requests,page_load_us",
        f"{HOUR},{{key}},app,{{value}},1,1",
        "SELECT site, pages FROM `${dt}.DM.FACT_kadiska_rum`",
    ),
    "bw view": FeedCase(
        "bw_deliveries",
        ",".join(DELIVERY_HEADER),
        "202601,{key},10,G,{key}{value},S,1,KG",
        "SELECT LEFT(plant, 1), SUBSTR(plant, 2) FROM `${industrial_dash}.DPL.V_BWH_no_of_delivery_orders`",
    ),
    "salesforce view": FeedCase(
        "sfc_case",
        "id,case_number,created_date,closed_date,status,type,reason,subject,gbu",
        f"{{key}},1,{HOUR},,{{value}},,,,",
        "SELECT id, status FROM `${industrial_dash}.DPL.V_sfc_case`",
    ),
}


def load_values(project, case, **values):
    rows = [case.row_format.format(key=key, value=value) for key, value in values.items()]
    return load_rows(project, case.feed, case.header, rows)


def query_values(project, case):
    rows = project.query_rows(case.query)
    return sorted((key, value if isinstance(value, str) else f"{float(value):g}") for key, value in rows)


def load_shipments(project, *rows):
    lines = [f"{row},Road,Lyon,Milan,1200.5,450,99.90,EUR" for row in rows]
    return load_rows(project, "bw_shipments", ",".join(SHIPMENT_HEADER), lines)


@pytest.fixture
def bad_batch(project):
    """The id of the second of three deal extracts, which has a wrong price and a test deal."""
    load_deals(project, D1=30, D2=31)
    batch_id = load_deals(project, D1=3000, TEST9=1)
    load_deals(project, D2=31, D3=32)
    return batch_id


BAD_DEALS = [("D1", 3000), ("D2", 31), ("D3", 32), ("TEST9", 1)]
GOOD_DEALS = [("D1", 30), ("D2", 31), ("D3", 32)]


def test_dry_run_lists_effects_and_revert_and_release_are_idempotent_inverses(project, bad_batch):
    result = project.run_deploy("revert", bad_batch[:6], "--dry-run")
    assert f"Batch {bad_batch} of irm_deals: export.csv, 2 rows" in result.stdout
    assert "DM.FACT_irm_energy_deals_daily is rebuilt. It has 4 rows, 2 written by" in result.stdout
    assert "DM.V_FACT_irm_energy_deals_daily\n" in result.stdout
    assert (result.stderr, project.query_rows(DEALS_QUERY)) == ("", BAD_DEALS)
    for command, expected in [("revert", GOOD_DEALS)] * 2 + [("release", BAD_DEALS)] * 2:
        project.run_deploy(command, bad_batch)
        assert project.query_rows(DEALS_QUERY) == expected


@pytest.mark.parametrize("case", FEED_CASES.values(), ids=FEED_CASES)
def test_revert_restores_changed_and_removed_keys_and_deletes_added_ones(project, case):
    first_batch = load_values(project, case, A=1, B=2)
    batch_id = load_values(project, case, A=9, X=9)
    values_with_batch = query_values(project, case)
    assert ("X", "9") in values_with_batch
    assert project.run_deploy("revert", batch_id).stderr == ""
    assert query_values(project, case) == [("A", "1"), ("B", "2")]
    project.run_deploy("release", batch_id)
    assert query_values(project, case) == values_with_batch
    project.run_deploy("revert", first_batch, batch_id)
    assert query_values(project, case) == []


def test_revert_of_corrected_forecast_restores_the_issue_and_spares_other_countries(project):
    def load_forecast(country, price):
        file = generate_forecast(country, datetime(2026, 1, 1, 5, tzinfo=UTC), days=1)
        lines = file.text.splitlines()
        lines[9] = f"{lines[9].rpartition(',')[0]},{price}"
        return load_rows(project, f"meteologica_{country.lower()}", lines[0], lines[1:], name=file.name)

    load_forecast("France", 1001)
    load_forecast("Italy", 1002)
    project.run_deploy("revert", load_forecast("France", 9999))
    query = "SELECT country, COUNT(*), MAX(price) FROM DM.FACT_energy_price_forecast GROUP BY 1 ORDER BY 1"
    assert project.query_rows(query) == [("FR", 24, 1001), ("IT", 24, 1002)]


def test_revert_of_dimension_updates_the_facts_that_copy_its_attributes(project):
    load_values(project, FEED_CASES["weather"], A=1)
    load_values(project, FEED_CASES["prices in another project"], A=1)
    weather_curves = FeedCase("vendohm_meteo", WEATHER_CURVES_HEADER, "{key},{value}" + "," * 16, "")
    batch_ids = [load_values(project, case, A="wrong") for case in (weather_curves, FEED_CASES["scd2"])]
    query = """
        SELECT name FROM DM.FACT_meteo_data
        UNION ALL SELECT name FROM `${robustify}.DM.FACT_energy_price_hourly`"""
    assert project.query_column(query) == ["wrong", "wrong"]
    output = project.run_deploy("revert", *batch_ids).stdout
    assert "prj-data-robustify-local.DM.FACT_energy_price_hourly is rebuilt. It has 1 row" in output
    assert project.query_column(query) == [None, None]


def test_revert_moves_watermark_back_so_that_loader_rereads_the_rows(project, monkeypatch):
    start, fact_query = 1_709_287_200, "SELECT id, status FROM `${dt}.DM.FACT_helix_incident` ORDER BY id"
    with Helix() as helix:
        for name, value in helix.get_variables().items():
            monkeypatch.setenv(name, value)
        form = helix.forms["HPD:Help Desk"]
        for number, status in enumerate(["New", "garbled"]):
            form.save_tickets((f"INC{number}", start + number * 3600, start, status, None, "Text", "Desk"))
            project.run_loaders("helix", "helix_incident", "--run")
        batch_id = project.run_deploy_json("logs", "helix_incident", "--batches")[-1]["batch_id"]

        output = project.run_deploy("revert", batch_id).stdout
        assert "HELIX_INCIDENT moves from 2024-03-01 11:00:00 UTC to 2024-03-01 10:00:00 UTC" in output
        assert query_watermark(project, "HELIX_INCIDENT") == start
        assert project.query_rows(fact_query) == [("INC0", "New")]

        form.save_tickets(("INC1", start + 3600, start, "Closed", None, "Text", "Desk"))
        project.run_loaders("helix", "helix_incident", "--run")
    assert project.query_rows(fact_query) == [("INC0", "New"), ("INC1", "Closed")]
    assert query_watermark(project, "HELIX_INCIDENT") == start + 3600


def test_workbook_follows_newest_accepted_batch_and_is_archived_when_none_is_left(project):
    def read_carriers(month):
        return [row["carrier"] for row in read_records(load_workbook(project, month))]

    first_batch = load_shipments(project, "202405,1,10,good")
    batch_id = load_shipments(project, "202405,1,10,bad", "202406,2,10,bad")
    output = project.run_deploy("revert", batch_id).stdout
    assert f"{NAME.format('202405')} is rewritten from batch {first_batch}." in output
    assert f"{NAME.format('202406')} is moved to CO2_Emission/Processed/Archive/" in output
    assert read_carriers("202405") == ["good"]
    assert NAME.format("202406") not in read_bucket_objects(project, "sustainability")

    project.run_deploy("release", batch_id)
    assert read_carriers("202405") == read_carriers("202406") == ["bad"]


def test_revert_warns_about_overwritten_rows_that_no_batch_wrote(project):
    project.query_rows("""
        INSERT DM.FACT_irm_energy_deals_daily (deal_id, delivery_date, price)
        VALUES ('D1', '2027-01-10', 30), ('D0', '2027-01-10', 29)""")
    warning = project.run_deploy("revert", load_deals(project, D1=3000)).stderr
    assert "J009_ODS_TO_DM_FACT_IRM_DEALS overwrote 1 row that no batch wrote" in warning
    assert project.query_rows(DEALS_QUERY) == [("D0", 29)]


def test_revert_warns_about_earlier_rows_that_expired_from_ods(project, repository_project):
    first_batch, batch_id = load_deals(project, D1=30, D2=31), load_deals(project, D1=3000)
    table = repository_project.feeds["irm_deals"].table
    project.query_rows(f"DELETE FROM {table.sql} WHERE meta_batch_id = '{first_batch}'")
    assert "no longer has 2 rows of 1 earlier batch" in project.run_deploy("revert", batch_id).stderr
    assert project.query_rows(DEALS_QUERY) == [("D2", 31)]


def test_protected_environment_requires_confirmation(project):
    batch_id = load_deals(project, D1=3000)
    project.edit_file(
        "config/environments.toml", 'engine = "embedded"', 'engine = "embedded"\nprotected = true'
    )
    for answer in ("n\n", ""):
        result = project.run_deploy("revert", batch_id, input=answer, exit_code=1)
        assert "is rebuilt" in result.stdout
        assert "Nothing was changed" in result.stderr
    assert project.query_rows(DEALS_QUERY) == [("D1", 3000)]
    project.run_deploy("revert", batch_id, input="y\n")
    assert project.query_rows(DEALS_QUERY) == []
    project.run_deploy("revert", batch_id, "--yes")


def test_unknown_or_held_batch_aborts_before_any_change(project):
    batch_id, held_batch = load_deals(project, D1=30), load_deals(project, D1="x", exit_code=1)
    assert "There is no batch 000000" in project.run_deploy("revert", batch_id, "000000", exit_code=1).stderr
    error = project.run_deploy("revert", batch_id, held_batch, exit_code=1).stderr
    assert f"is held, so it is not in DM. To drop it, run `deploy release {held_batch} --discard`" in error
    assert project.query_rows(DEALS_QUERY) == [("D1", 30)]


def test_revert_runs_job_without_reads_and_warns_about_table_without_job(project):
    for name in ("scheduled", "manual"):
        project.write_object("TABLE", f"industrial.DM.{name}", " (price NUMERIC);")
        body = f"""() BEGIN
            DELETE FROM `${{industrial}}.DM.{name}` WHERE TRUE;
            INSERT `${{industrial}}.DM.{name}` (price)
            SELECT price FROM `${{industrial}}.DM.FACT_irm_energy_deals_daily`;
            END;"""
        project.write_object("PROCEDURE", f"industrial.DM.fill_{name}", body)
    pipeline = """[plans.PL_COPY]
        domain = "industrial"
        jobs = [{ name = "copy_prices", procedure = "DM.fill_scheduled" }]
        [[cron]]"""
    project.edit_file("config/schedules.toml", "[[cron]]", pipeline)
    project.run_deploy("apply")
    load_deals(project, D1=30)
    batch_id = load_deals(project, D1=3000)
    project.run_deploy("run", "PL_COPY")
    assert "DM.manual is derived from these rows" in project.run_deploy("revert", batch_id).stderr
    assert project.query_column("SELECT price FROM DM.scheduled") == [30]
    project.run_deploy("release", batch_id)
    assert project.query_column("SELECT price FROM DM.scheduled") == [3000]


def record_revert_steps(project, directory, batch_id):
    directory.mkdir()
    with clone_project(project.warehouse, directory) as clone, StepRecorder().record_steps() as recorder:
        clone.run_deploy("revert", batch_id)
    return recorder.steps


@pytest.mark.parametrize("feed", ["energy_prices", pytest.param("bw_shipments", marks=pytest.mark.long)])
def test_rerun_completes_revert_that_was_killed_before_any_write(project, tmp_path, feed):
    case = FEED_CASES["prices in another project"]
    if feed == "bw_shipments":
        load_shipments(project, "202405,1,10,good")
        batch_id = load_shipments(project, "202405,1,10,bad", "202406,2,10,bad")
    else:
        load_values(project, case, A=1)
        batch_id = load_values(project, case, A=9, X=9)
    steps = [step for step in record_revert_steps(project, tmp_path / "all", batch_id) if step.is_durable]
    assert len(steps) >= 4
    for index, step in enumerate(steps):
        (directory := tmp_path / str(index)).mkdir()
        with clone_project(project.warehouse, directory) as clone:
            with pytest.raises(SimulatedKill), Kill(step).record_steps():
                clone.run_deploy("revert", batch_id)
            clone.run_deploy("revert", batch_id)
            if feed == "bw_shipments":
                assert [row["carrier"] for row in read_records(load_workbook(clone))] == ["good"], step
                assert NAME.format("202406") not in read_bucket_objects(clone, "sustainability"), step
            else:
                assert query_values(clone, case) == [("A", "1")], step


def test_revert_fails_if_a_concurrent_run_holds_the_lock_of_a_job(project, tmp_path):
    job, batch_id = "J009_ODS_TO_DM_FACT_IRM_DEALS", load_deals(project, D1=3000)
    steps = record_revert_steps(project, tmp_path / "all", batch_id)
    [lock_step] = [step for step in steps if f".lock_{job}" in step.text]
    with Cancellation(lock_step).record_steps():
        result = project.run_deploy("revert", batch_id, exit_code=1)
    assert f"The tables of {job} are not updated yet." in result.stderr
    assert read_status_row(project, job)["pending_batches"] == 1
    project.run_deploy("revert", batch_id)
    assert project.query_rows(DEALS_QUERY) == []
