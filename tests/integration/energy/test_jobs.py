"""Validation of pattern settings, the cron lines, and the atomicity of a job."""

import re
from datetime import date

import pytest

from data_ocean.config.pipelines import load_cron_lines
from sandbox.samples.oee import TAB, generate_oee_tab
from warehouse import WarehouseError
from warehouse.embedded.interpreter import Interpreter

SCHEDULES = "config/schedules.toml"
WAP = "sql/tables/industrial/DM/FACT_solid_fuel_wap.sql"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (SCHEDULES, 'pattern = "scd2"', 'pattern = "scd3"', "pattern must be one of"),
        (SCHEDULES, "DM.FACT_solid_fuel_wap", "DM.FACT_fuel", "writes FACT_fuel, which has no file"),
        (SCHEDULES, '["forward", "spot"]', '["spot", "spot"]', "its own value of feed_column"),
        (SCHEDULES, 'feed_column = "curve_kind"', "", "feed_column is missing"),
        (SCHEDULES, 'reads = ["wap_solid_fuels"]', 'reads = ["energy_prices"]', "snapshot = true"),
        ("config/feeds/vendohm_spot.toml", '["curve_id"]', '["name"]', "key columns differ"),
        (WAP, "  price NUMERIC", "  prize NUMERIC", "no such column. Did you mean price?"),
        (WAP, "meta_batch_id STRING", "batch STRING", "lacks meta_batch_id STRING"),
    ],
)
def test_invalid_pattern_configuration_is_reported(project, file, old, new, message):
    project.edit_file(file, old, new)
    assert message in project.run_deploy("plan", exit_code=1).stderr


def test_a_new_attribute_needs_only_its_two_table_files(project):
    for table in ("ODS/ODS_FIL_0000_F013_F_D_vendohm_meteo", "DM/DIM_meteo_info"):
        project.edit_file(
            f"sql/tables/industrial/{table}.sql",
            "  volume_unit STRING",
            "  height INT64,\n  volume_unit STRING",
        )
    project.run_deploy("apply")
    names = project.warehouse.query("SELECT * FROM STG.STG_FIL_0000_0000_F013_F_D_vendohm_meteo").columns
    others = [name for name in names if name not in ("curve_id", "height") and not name.startswith("meta_")]
    for height in (2, 10):
        text = f"curve_id,height,{','.join(others)}\n1,{height}\n"
        project.run_loaders("file", "vendohm_meteo", project.write_input("meteo.csv", text), "--run")
    assert project.query_rows("SELECT height, is_current FROM DM.DIM_meteo_info ORDER BY 1") == [
        (2, False),
        (10, True),
    ]


def test_every_feed_but_postgres_has_a_cron_line_that_runs_its_plans(repository_project):
    hours = {}
    for line in load_cron_lines(repository_project.environment):
        if line.command[0] == "loaders" and "--run" in line.command:
            source_feeds = [
                feed.name for feed in repository_project.feeds.values() if feed.source == line.command[1]
            ]
            hours |= dict.fromkeys(
                [name for name in source_feeds if name in line.command] or source_feeds, line.when.split()[1]
            )
    for feed in repository_project.feeds.values():
        if feed.source in ("sheets", "dataiku"):
            assert (hours[feed.name] == "*") == (feed.name in ("oee", "energy_prices", "irm_deals"))
    assert "vendohm_meteo_values" not in hours


def test_both_oee_facts_change_atomically(project, sheets, monkeypatch):
    def fail_losses_insert(self, statement, step=Interpreter.step):
        if re.match(r"INSERT INTO \S+FACT_oee_losses", statement.source.text):
            raise WarehouseError("out of service")
        return step(self, statement)

    def read_facts():
        return [
            sorted(project.query_rows(f"SELECT * FROM DM.FACT_oee_{name}"), key=repr)
            for name in ("main", "losses")
        ]

    sheets.write("sandbox-oee", TAB, generate_oee_tab(date(2024, 1, 1), 1))
    project.run_loaders("sheets", "oee", "--run")
    before = read_facts()
    sheets.write("sandbox-oee", TAB, generate_oee_tab(date(2024, 1, 1), 2))
    with monkeypatch.context() as patch:
        patch.setattr(Interpreter, "step", fail_losses_insert)
        project.run_loaders("sheets", "oee", "--run", exit_code=1)
    assert read_facts() == before
    project.run_deploy("run", "PL_INDUS_OEE")
    assert len(read_facts()[0]) == 8
