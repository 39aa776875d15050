import re
from datetime import UTC, datetime

import pytest

from tests.support import ROOT
from tests.support.project import ProjectFixture

INDUSTRIAL = "prj-data-dm-industrial-local"
JOB = "J001_ODS_TO_DM_FACT_ENERGY_PRICE_FORECAST"


@pytest.fixture
def run_explain(tmp_path, monkeypatch):
    """Runs `deploy explain` on the repository's project, with no warehouse deployed."""
    monkeypatch.setenv("OCEAN_HOME", str(tmp_path / "home"))
    return lambda name, exit_code=0: (
        ProjectFixture(ROOT).run_deploy("explain", name, exit_code=exit_code).output
    )


def test_table_shows_file_schedule_sources_and_readers(run_explain, tmp_path):
    properties, sources, readers = re.split(
        "\nSources\n|\nReaders\n", run_explain("DM.FACT_energy_price_forecast")
    )
    assert "sql/tables/industrial/DM/FACT_energy_price_forecast.sql" in properties
    assert "PL_INDUS_METEOLOGICA: every 1 hours" in properties
    assert "no local warehouse" in properties
    assert f"{INDUSTRIAL}.ODS.ODS_MET_0000_F002_F_H_meteologica_italy" in sources
    assert "meteologica_italy  feed" in sources
    assert not re.search("spain_ens|batch|lock_|log_tables", sources)
    assert f"{INDUSTRIAL}.DM.V_FACT_energy_price_forecast_latest" in readers
    assert not (tmp_path / "home").exists()


def test_lineage_crosses_projects_upstream_and_downstream(run_explain):
    assert "prj-data-dm-marketing-local.ODS.ODS_SFC_" in run_explain("DPL.V_complaint_rate")
    assert "prj-data-robustify-local.DM.FACT_energy_price_hourly" in run_explain("energy_prices")


@pytest.mark.parametrize(
    "name", ["oee", "PL_INDUS_OEE", "F006_Gsheet_OEE_TO_BQ", "pl_indus_oee", "STG.load_oee"]
)
def test_pipeline_resolves_by_feed_job_procedure_or_own_name(run_explain, name):
    output = run_explain(name)
    assert f"{INDUSTRIAL}.DPL.V_FACT_oee_losses" in output
    assert "loaders sheets" in output
    assert "meteologica" not in output


def test_column_is_traced_to_source_headers(run_explain):
    assert re.findall('header "(.*)" of feed oee', run_explain("DPL.V_FACT_oee_main.oee_ratio")) == ["OEE %"]
    headers = re.findall('header "(.*)"', run_explain("`${industrial}.DM.FACT_oee_losses`.LOSS_VOLUME"))
    assert len(headers) == 6
    assert all(header.endswith("volume") for header in headers)
    assert 'header "series" of feed meteologica_france' in run_explain("meteologica_france.series")


def test_metadata_table_lists_writers_in_each_project(run_explain):
    output = run_explain("STG.log_tables")
    assert f"{INDUSTRIAL}.STG.write_log" in output
    assert "prj-data-dm-dt-local.STG.log_tables  table" in output


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("DM.FACT_oee_mian", "Did you mean DM.FACT_oee_main?"),
        ("DM.FACT_oee_main.oee_ration", "Did you mean oee_ratio?"),
        ("F006", "F006_Gsheet_OEE_TO_BQ"),
        ("PL_INDUS_OEE.site", "has no columns"),
        ("", "No object, feed, pipeline or job"),
    ],
)
def test_unknown_name_exits_2_with_suggestion(run_explain, name, hint):
    assert hint in run_explain(name, exit_code=2)


def test_last_run_is_read_from_the_log(deployed_repository):
    assert f"{JOB}: never" in deployed_repository.run_deploy("explain", JOB).stdout
    for day, status, rows, message in ((2, "ERROR", 0, "Out of quota.\\nat line 3"), (1, "OK", 1234, "")):
        deployed_repository.query_rows(
            f"CALL STG.write_log('e', TIMESTAMP '{datetime(2024, 1, day, 5, tzinfo=UTC)}', "
            f"[('r{day}', '{JOB}', 'ODS', 'ODS to DM', '{status}', {rows}, 0, '{message}')])"
        )
    output = deployed_repository.run_deploy("explain", "DM.V_FACT_energy_price_forecast_latest").stdout
    assert f"{JOB}: 2024-01-02 06:00 CET, ODS to DM ERROR, 0 rows: Out of quota.\n" in output


def test_invalid_files_give_partial_lineage_and_warning(project):
    project.write_view("v", "SELECT x FROM DM.w JOIN `other.d.t` USING (x)")
    project.write_view("w", "SELECT x FROM DM.v")
    project.write_view("invalid", "SELECT x FROM DM.a WHERE )")
    project.write_procedure("p", "SELEC 1;")
    result = project.run_deploy("explain", "DM.v")
    assert "may be incomplete" in result.stderr
    assert "other.d.t  external" in result.stdout
    assert "not traced further" in project.run_deploy("explain", "DM.invalid.x").stdout
    project.run_deploy("explain", "DM.v.x")


def test_plan_lists_objects_downstream_of_change(project):
    project.write_view("v", "SELECT x FROM DM.a")
    project.write_procedure("p", "INSERT DM.target (x) SELECT x FROM DM.v;")
    assert "affect" not in project.run_deploy("plan").stdout
    project.apply_changes()
    project.write_view("v", "SELECT y AS x FROM DM.a")
    affected = project.run_deploy("plan").stdout.partition("affect")[2]
    assert re.findall(r"DM\.\w+", affected) == ["DM.target"]
