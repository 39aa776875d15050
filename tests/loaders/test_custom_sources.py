"""A project adds its own source without editing the `loaders` package."""

import sys

import pytest
from click.testing import CliRunner

from loaders.cli import main

SOURCE_MODULE = '''
"""Land the sales of Acme."""
from functools import partial

from loaders.extract import Extract
from loaders.readers.table import read_file


def extracts(target):
    yield extract_file(target, "acme", target.settings.require("store").encode())


def extract_file(target, name, content):
    table = b"store_id,sold_on,amount,note\\n%s,2024-01-31,5,\\n" % content
    return Extract(name, content, partial(read_file, target, table))
'''
COMMAND = """
import click
from loaders.command import loader


@click.command("acme")
@loader("acme")
@click.option("--store")
def command(landing, store):
    landing.load(lambda target: [extract_file(target, "acme", store.encode())])
"""


@pytest.fixture
def acme_project(project, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    project.edit_file("config/feeds/sales.toml", 'source = "file"', 'source = "acme"')
    yield project
    for name in ("own_sources", "own_sources.acme", "acme_plugin"):
        sys.modules.pop(name, None)


def configure_module(project, text, module="own_sources.acme"):
    project.write_file("own_sources/acme.py", text)
    with (project.root / "config/environments.toml").open("a") as file:
        file.write(f'\n[sources.acme]\nmodule = "{module}"\nstore = "007"\n')


def query_store_ids(project):
    return project.query_column("SELECT store_id FROM ODS.ODS_sales ORDER BY 1")


def test_configured_module_gets_a_command_and_reads_local_files(acme_project):
    configure_module(acme_project, SOURCE_MODULE)
    acme_project.run_loaders("acme", "--run")
    acme_project.land_file("sales", "008", "--run")
    assert query_store_ids(acme_project) == ["007", "008"]


def test_project_option_may_follow_the_subcommand(acme_project):
    configure_module(acme_project, SOURCE_MODULE)
    arguments = ["acme", "sales", "--dry-run", "-C", str(acme_project.root)]
    assert CliRunner().invoke(main, arguments).output == "sales: would land acme, 1 row.\n"
    assert "Land the sales of Acme." in acme_project.run_loaders("acme", "--help").stdout


def test_module_may_define_its_own_command(acme_project):
    configure_module(acme_project, SOURCE_MODULE + COMMAND)
    for store_id in ("1", "2"):
        acme_project.run_loaders("acme", "--store", store_id, "--run", "--env", "local")
    assert query_store_ids(acme_project) == ["1", "2"]


def test_installed_entry_point_is_a_source(acme_project, tmp_path, monkeypatch):
    (metadata := tmp_path / "site/acme_plugin-1.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: acme-plugin\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[data_ocean.sources]\nacme = acme_plugin\n")
    (tmp_path / "site/acme_plugin.py").write_text(SOURCE_MODULE)
    monkeypatch.syspath_prepend(tmp_path / "site")
    acme_project.run_loaders("acme", "--run", env={"OCEAN_ACME_STORE": "009"})
    assert query_store_ids(acme_project) == ["009"]


@pytest.mark.parametrize(
    ("text", "module", "message"),
    [
        (SOURCE_MODULE, "own_sources.acne", "sources.acme.module 'own_sources.acne' cannot be imported"),
        ("", "own_sources.acme", "defines neither `extracts` nor `command`"),
    ],
    ids=["missing", "empty"],
)
def test_invalid_module_is_named(acme_project, text, module, message):
    configure_module(acme_project, text, module)
    assert message in acme_project.run_loaders("acme", exit_code=1).stderr


def test_unknown_subcommand_is_still_a_usage_error(project):
    assert "Did you mean sheets?" in project.run_loaders("sheet", exit_code=2).stderr
