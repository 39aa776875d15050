"""An interrupted `deploy apply` loses no data, and a rerun completes it."""

import shutil
from random import Random

import pytest

from tests.integration.faults.scenarios import (
    annotate_failure,
    clone_warehouse,
    run_command,
    run_successfully,
)
from tests.integration.faults.steps import Kill, LostResponse, ServiceError, StepRecorder
from tests.support import ROOT
from tests.support.project import ProjectFixture
from warehouse import connect

APPLY = "deploy", "apply"
FAULTS = ServiceError, Kill, LostResponse
ENVIRONMENTS = """
location = "EU"
bucket = "${project}-files"
[domains]
shop = "acme-shop-${env}"
[environments.local]
"""
FEED = """
domain = "shop"
source = "file"
table = "ODS_stores"
plan = "PL_SHOP"
key = ["id"]
snapshot = true
"""
PLANS = """
[plans.PL_SHOP]
domain = "shop"
[[plans.PL_SHOP.jobs]]
name = "J_STORES"
pattern = "mirror"
table = "DM.DIM_stores"
reads = ["stores"]
"""
ODS_META = """meta_run_id STRING, meta_execution_id STRING, meta_business_date TIMESTAMP,
  meta_ods_insert_date TIMESTAMP, meta_batch_id STRING, meta_source_line INT64"""
OLD_COLUMNS = "id STRING,\n  town STRING,\n  staff INT64,"
MIGRATED_COLUMNS = "id STRING,\n  city STRING,  -- renamed from town\n  staff NUMERIC,\n  manager STRING,"
EXTENDED_COLUMNS = f"{OLD_COLUMNS}\n  manager STRING,"


def write_project(root, columns):
    for directory in ROOT.glob("sql/*/common"):
        shutil.copytree(directory, root / directory.relative_to(ROOT), dirs_exist_ok=True)
    table = "CREATE TABLE `${{shop}}.{}` (\n  {}\n  {}\n);"
    for name, text in {
        "config/environments.toml": ENVIRONMENTS,
        "config/feeds/stores.toml": FEED,
        "config/schedules.toml": PLANS,
        "sql/tables/shop/ODS/ODS_stores.sql": table.format("ODS.ODS_stores", columns, ODS_META),
        "sql/tables/shop/DM/DIM_stores.sql": table.format(
            "DM.DIM_stores", columns, "meta_batch_id STRING, meta_business_date TIMESTAMP"
        ),
        "sql/views/shop/DM/V_stores.sql": "CREATE VIEW `${shop}.DM.V_stores` AS "
        "SELECT * EXCEPT (meta_batch_id, meta_business_date) FROM `${shop}.DM.DIM_stores`;",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.fixture
def base_project(tmp_path, monkeypatch):
    monkeypatch.setenv("OCEAN_HOME", str(tmp_path / "home"))
    write_project(tmp_path / "shop", OLD_COLUMNS)
    with connect("local", tmp_path / "shop") as warehouse:
        project = ProjectFixture(tmp_path / "shop", warehouse=warehouse, temp_directory=tmp_path / "files")
        yield project


def build_load_command(project, text, *options):
    return "loaders", "file", "stores", project.write_input("stores.csv", text), *options


def deploy_and_load(base_project):
    """Deploy the project, load one snapshot, and leave a second one pending."""
    run_successfully(base_project, APPLY)
    run_successfully(base_project, build_load_command(base_project, "id,town,staff\n1,Lyon,4\n", "--run"))
    run_successfully(base_project, build_load_command(base_project, "id,town,staff\n1,Lyon,5\n2,Oslo,7\n"))


def iter_interrupted_applies(base_project, select_faults, counts):
    """For each fault that `select_faults` returns, yield a project copy with an interrupted apply."""
    with clone_warehouse(base_project.warehouse, base_project.temp_directory, base_project.root) as project:
        run_successfully(project, APPLY, recorder := StepRecorder())
    for fault in select_faults(
        [kind(step) for step in recorder.steps for kind in FAULTS if kind.applies_to(step)]
    ):
        with clone_warehouse(
            base_project.warehouse, base_project.temp_directory, base_project.root
        ) as project:
            result = run_command(project, APPLY, fault)
            assert fault.is_injected
            assert result is None or result.exit_code == 1, fault
            yield project, fault
        counts["apply"] += 1


def complete_apply(project):
    run_successfully(project, APPLY)
    run_successfully(project, ("deploy", "plan", "--exit-code"))


def select_one(faults):
    return Random(0).sample(faults, 1)


def select_kills(faults):
    return [fault for fault in faults if type(fault) is Kill]


def select_all(faults):
    return faults


@pytest.mark.parametrize("select_faults", [select_one, pytest.param(select_all, marks=pytest.mark.long)])
def test_interrupted_migration_keeps_every_value(base_project, select_faults, counts):
    deploy_and_load(base_project)
    write_project(base_project.root, MIGRATED_COLUMNS)
    for project, fault in iter_interrupted_applies(base_project, select_faults, counts):
        with annotate_failure(fault):
            run_command(project, ("deploy", "run", "PL_SHOP"))  # The schedule does not wait for a deployment.
            complete_apply(project)
            run_successfully(project, ("deploy", "run", "PL_SHOP"))
            rows = [("1", "Lyon", 4, None), ("1", "Lyon", 5, None), ("2", "Oslo", 7, None)]
            assert (
                project.query_rows("SELECT id, city, staff, manager FROM ODS.ODS_stores ORDER BY staff")
                == rows
            )
            assert (
                project.query_rows("SELECT id, city, staff, manager FROM DM.V_stores ORDER BY id") == rows[1:]
            )


@pytest.mark.long
def test_file_that_lands_while_a_new_column_is_half_deployed_keeps_its_values(base_project, counts):
    deploy_and_load(base_project)
    write_project(base_project.root, EXTENDED_COLUMNS)
    for project, fault in iter_interrupted_applies(base_project, select_kills, counts):
        with annotate_failure(fault):
            run_command(
                project,
                command := build_load_command(project, "id,town,staff,manager\n1,Lyon,5,Ada\n", "--run"),
            )
            complete_apply(project)
            run_successfully(project, command)
            assert project.query_rows("SELECT manager FROM ODS.ODS_stores WHERE manager IS NOT NULL") == [
                ("Ada",)
            ]
            assert project.query_rows("SELECT id, manager FROM DM.V_stores") == [("1", "Ada")]


@pytest.mark.long
def test_rerun_completes_interrupted_first_apply(base_project, counts):
    for project, fault in iter_interrupted_applies(base_project, select_all, counts):
        with annotate_failure(fault):
            complete_apply(project)
            locks = "SELECT 1 FROM STG.lock_stores UNION ALL SELECT 1 FROM STG.lock_J_STORES"
            assert len(project.query_rows(locks)) == 2
