"""A source column may have the name of any alias or column in the generated SQL."""

import re
from pathlib import Path

import pytest

from deployer import codegen
from tests.support.project import ENVIRONMENTS

TEMPLATES = Path(codegen.__file__).with_name("templates")
SQL = re.sub(
    r"--.*|\{\{.*?\}\}|\{%.*?%\}|(?s:\{#.*?#\})|'[^'\n]*'",
    "",
    "\n".join(path.read_text() for path in TEMPLATES.rglob("*.j2")),
)
RESERVED_PREFIXES = (
    "meta_",
    "p_",
    "v_",
    "valid_",
    "applies_",
    "is_current",
    "surrogate_key",
    "in_latest_extract",
)
WORDS = sorted(
    {word for word in re.findall(r"(?<![\w@.])[a-z][a-z_]+\b", SQL) if not word.startswith(RESERVED_PREFIXES)}
)
ODS = (
    "meta_run_id STRING, meta_execution_id STRING, meta_business_date TIMESTAMP, "
    "meta_ods_insert_date TIMESTAMP, meta_batch_id STRING, meta_source_line INT64"
)
ORIGIN = "meta_batch_id STRING, meta_business_date TIMESTAMP"
PATTERN_COLUMNS = {
    "mirror": ORIGIN,
    "newest": ORIGIN,
    "union": f"in_latest_extract BOOL, {ORIGIN}",
    "scd2": "surrogate_key STRING, valid_from TIMESTAMP, valid_to TIMESTAMP, is_current BOOL, "
    "meta_batch_id STRING",
}


@pytest.mark.parametrize(
    "key",
    [pytest.param(["id"], id="as attributes"), pytest.param(WORDS, id="as keys", marks=pytest.mark.long)],
)
def test_every_word_of_the_templates_can_name_a_column(project, key):
    project.root, names = project.temp_directory / "shop", ["id", *WORDS]
    project.root.mkdir()
    project.run_deploy("init", "--empty", project.root)
    columns = ", ".join(f"`{name}` STRING" for name in names)
    feed = f'domain = "shop"\nsource = "file"\ntable = "odd"\nplan = "PL_ODD"\nsnapshot = true\nkey = {key}\n'
    plan = '[plans.PL_ODD]\ndomain = "shop"\n'
    for kind, pattern_columns in PATTERN_COLUMNS.items():
        project.write_input(
            f"shop/sql/tables/shop/DM/by_{kind}.sql",
            f"CREATE TABLE DM.by_{kind} ({columns}, {pattern_columns})",
        )
        plan += f'[[plans.PL_ODD.jobs]]\nname = "{kind}"\npattern = "{kind}"\ntable = "DM.by_{kind}"\n'
        plan += 'reads = ["odd"]\n' + 'newest_by = "id"\n' * (kind == "newest")
    project.write_input("shop/config/environments.toml", ENVIRONMENTS)
    project.write_input("shop/config/feeds/odd.toml", feed)
    project.write_input("shop/config/schedules.toml", plan)
    project.write_input("shop/sql/tables/shop/ODS/odd.sql", f"CREATE TABLE ODS.odd ({columns}, {ODS})")
    project.run_deploy("apply")

    for numbers in (1, 2), (2, 3):
        rows = [",".join(names), *(",".join(f"{name}{n}" for name in names) for n in numbers)]
        project.run_loaders("file", "odd", project.write_input("odd.csv", "\n".join(rows)), "--run")
    project.run_deploy("run", "PL_ODD", "--reload")
    for kind, numbers in {
        "mirror": (2, 3),
        "newest": (1, 2, 3),
        "union": (1, 2, 3),
        "scd2": (1, 2, 3),
    }.items():
        records = project.run_deploy_json("sql", f"SELECT * FROM DM.by_{kind} ORDER BY id")
        assert [[row[name] for name in names] for row in records] == [
            [f"{name}{n}" for name in names] for n in numbers
        ]
    project.run_deploy("run", "PL_ODD", "--reload", "--history")
    assert project.run_deploy_json("sql", "SELECT id FROM DM.by_mirror ORDER BY id") == [
        {"id": f"id{n}"} for n in "123"
    ]
