"""The loaders' test project: the repository's Meteologica feeds, and three file feeds."""

import shutil
from dataclasses import replace

import pytest

from data_ocean.config.environment import load_environment
from tests.support import ROOT
from tests.support.project import ProjectFixture, clone_project
from warehouse import connect

REPOSITORY_FILES = [
    "config/environments.toml",
    "config/feeds/meteologica_*.toml",
    "sql/*/common/STG/*.sql",
    "sql/*/industrial/*/*meteologica*.sql",
    "sql/*/industrial/DM/*energy_price_forecast*.sql",
]
PLANS = """
[plans.PL_SHOP]
domain = "industrial"

[plans.PL_INDUS_METEOLOGICA]
domain = "industrial"

[[plans.PL_INDUS_METEOLOGICA.jobs]]
name = "J001_ODS_TO_DM_FACT_ENERGY_PRICE_FORECAST"
procedure = "DM.apply_energy_price_forecast"
reads = ["meteologica_france", "meteologica_italy", "meteologica_germany", "meteologica_spain"]
"""
METADATA_COLUMNS = """meta_run_id STRING, meta_execution_id STRING, meta_business_date TIMESTAMP,
  meta_ods_insert_date TIMESTAMP, meta_batch_id STRING, meta_source_line INT64"""
FEEDS = {
    "sales": (
        "store_id STRING, sold_on DATE, amount NUMERIC, note STRING",
        'key = ["store_id", "sold_on"]\n[headers]\n"Store" = "store_id"\n"Journée" = "sold_on"',
    ),
    "stores": ("store_id STRING, city STRING", 'key = ["store_id"]\nsnapshot = true'),
    "counts": (
        "month STRING, store_id STRING, visits INT64",
        'key = ["month", "store_id"]\nscope_column = "month"\n[format]\nheader = false',
    ),
}


def write_project_files(root):
    for pattern in REPOSITORY_FILES:
        for file in ROOT.glob(pattern):
            (copy := root / file.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    (root / "config/schedules.toml").write_text(PLANS)
    for feed, (columns, settings) in FEEDS.items():
        common_settings = f'domain = "industrial"\nsource = "file"\ntable = "ODS_{feed}"\nplan = "PL_SHOP"\n'
        (root / f"config/feeds/{feed}.toml").write_text(common_settings + settings, encoding="utf-8")
        table = f"CREATE TABLE `${{industrial}}.ODS.ODS_{feed}` (\n  {columns},\n  {METADATA_COLUMNS}\n);"
        (root / f"sql/tables/industrial/ODS/ODS_{feed}.sql").write_text(table)


@pytest.fixture(scope="session")
def template_warehouse(tmp_path_factory):
    write_project_files(root := tmp_path_factory.mktemp("loaders"))
    ProjectFixture(root).run_deploy("apply", env={"OCEAN_HOME": str(root / ".ocean")})
    with connect(replace(load_environment("local", root), home=root / ".ocean")) as warehouse:
        yield warehouse


@pytest.fixture
def project(template_warehouse, tmp_path):
    with clone_project(template_warehouse, tmp_path, template_warehouse.environment.root) as project:
        yield project
