"""A warehouse that version 0.1.0 filled upgrades with every row intact, and continues to load."""

import shutil
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from data_ocean.catalog import Table
from tests.integration.upgrade.build_format_1 import format_items, format_oee
from tests.support import ROOT
from tests.support.project import ProjectFixture
from warehouse import connect

VERSIONS = "SELECT name, is_current, surrogate_key FROM DM.DIM_energy_price_info"


@pytest.fixture
def project(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("OCEAN_HOME", str(tmp_path / "project/.ocean"))
    with connect("local", tmp_path / "project") as warehouse:
        yield ProjectFixture(tmp_path / "project", warehouse=warehouse)


def list_tables(warehouse):
    catalogs = map(warehouse.read_catalog, warehouse.environment.projects.values())
    return [table for catalog in catalogs for table in catalog.relations.values() if isinstance(table, Table)]


def read_rows(warehouse, tables):
    """Return the rows of `tables`, in the columns that these definitions have."""
    queries = {
        table.name: f"SELECT `{'`, `'.join(column.name for column in table.columns)}` FROM {table.name.sql}"
        for table in tables
    }
    return {name: Counter(warehouse.query(query).rows) for name, query in queries.items()}


def land_file(project, feed, text, exit_code=0):
    (file := project.root.parent / f"{feed}.csv").write_text(text)
    return project.run_loaders("file", feed, file, "--run", exit_code=exit_code)


@pytest.mark.parametrize("files", [pytest.param("own", marks=pytest.mark.long), "current"])
def test_upgrade_keeps_every_row_and_continues_loading(project, files):
    tables = list_tables(project.warehouse)
    rows, versions = read_rows(project.warehouse, tables), set(project.query_rows(VERSIONS))
    assert sum(map(Counter.total, rows.values())) > 200

    if files == "current":
        for directory in "sql", "config":
            shutil.rmtree(project.root / directory)
            shutil.copytree(ROOT / directory, project.root / directory)
    project.run_deploy("generate")
    project.run_deploy("apply", "--prune")
    project.run_deploy("plan", "--exit-code")
    assert read_rows(project.warehouse, tables) == rows

    # The pending batches load, and the held one is still held until it is released.
    project.run_deploy("run", "PL_INDUS_VENDOHM")
    assert "is held" in project.run_deploy("run", "PL_INDUS_IRM", exit_code=1).stderr
    deals = "SELECT deal_id, price, in_latest_extract FROM DM.FACT_irm_energy_deals_daily ORDER BY deal_id"
    assert project.query_rows(deals) == [("D1", 30, False), ("D2", 32, True), ("D3", 33, True)]
    project.run_deploy(
        "release", *project.query_column("SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'")
    )
    assert project.query_column("SELECT hub FROM DM.DIM_irm_hubs ORDER BY hub") == ["H0", "H1"]
    new_versions = set(project.query_rows(VERSIONS))
    assert {(name, is_current) for name, is_current, _ in new_versions - versions} == {
        ("Three", False),
        ("Tre", True),
    }
    assert {key for *_, key in versions} < {key for *_, key in new_versions}

    # A reload of the old batches changes nothing, not even a surrogate key.
    for plan in "PL_INDUS_VENDOHM", "PL_INDUS_OEE", "PL_INDUS_ENERGY_PRICE":
        project.run_deploy("run", plan, "--reload")
    assert set(project.query_rows(VERSIONS)) == new_versions
    assert project.query_column("SELECT price FROM DM.FACT_energy_price_data") == [2]

    # New deliveries are compared with the old ones: a trim is accepted, and a shrunken month is held.
    land_file(project, "oee", format_oee(range(15, 22)))
    assert project.query_column("SELECT COUNT(*) FROM DM.FACT_oee_main") == [21]
    assert (
        "would replace 20"
        in land_file(project, "bw_deliveries", format_items("202604", 1), exit_code=1).stderr
    )


def test_generate_replaces_the_old_common_files_but_not_an_edited_one(project):
    edited = project.root / "sql/functions/common/STG/parse_time.sql"
    edited.write_text(text := f"-- Ours.\n{edited.read_text()}")
    output = project.run_deploy("generate").stdout
    assert "deleted sql/procedures/common/STG/stage_files.sql" in output
    assert "wrote sql/procedures/common/STG/release_batch.sql" in output
    assert edited.read_text() == text
    project.run_deploy("generate", "--check")
