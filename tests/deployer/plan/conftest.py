import pytest

from tests.support.project import ENVIRONMENTS

FEED = """
domain = "shop"
source = "file"
table = "{name}"
plan = "PL_{name}"
key = ["id"]
"""
ODS_TABLE = """ (
  id STRING,
  amount NUMERIC,
  meta_run_id STRING,
  meta_execution_id STRING,
  meta_business_date TIMESTAMP,
  meta_ods_insert_date TIMESTAMP,
  meta_batch_id STRING,
  meta_source_line INT64
);
"""


@pytest.fixture
def chain(project):
    """A dependency chain across two projects, named so that alphabetical order would be wrong."""
    project.write_routine(
        "PROCEDURE", "a", "(p_n INTEGER)\nBEGIN\n  -- Adds.\n  INSERT DM.t (n) VALUES (DM.f(p_n));\nEND"
    )
    project.write_object("VIEW", "board.DM.b", " AS SELECT * FROM `${shop}.DM.c`")
    project.write_view("c", "SELECT * FROM DM.d")
    project.write_view("d", "/* All. */ SELECT *\nFROM DM.t -- of it\n")
    project.write_routine("FUNCTION", "f", "(x BIGINT) AS (x * 2)")
    project.write_table("t", "(n INT64)")
    return project


@pytest.fixture
def feeds(project):
    """A project with the feeds `orders` and `returns`, each in a pipeline of its own and with a DM view."""
    (project.root / "config/environments.toml").unlink()
    project.run_deploy("init", "--empty", project.root)
    project.write_file("config/environments.toml", ENVIRONMENTS)
    for name in "orders", "returns":
        project.write_file(f"config/feeds/{name}.toml", FEED.format(name=name))
        project.write_object("TABLE", f"shop.ODS.{name}", ODS_TABLE)
        project.write_view(name, f"SELECT id FROM ODS.{name}")
    project.write_file(
        "config/schedules.toml", '[plans.PL_orders]\ndomain = "shop"\n[plans.PL_returns]\ndomain = "shop"\n'
    )
    return project
