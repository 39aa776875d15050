import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

from deployer.codegen.header import parse_header
from tests.support import ROOT
from tests.support.project import ProjectFixture


def read_project_files(root):
    paths = (path for directory in ("sql", "config", "tests/cases") for path in (root / directory).rglob("*"))
    texts = {path.relative_to(root): path.read_text() for path in paths if path.is_file()}
    # A project's copy of `common` has a header, and the original does not.
    return {path: parsed.body if (parsed := parse_header(text)) else text for path, text in texts.items()}


def test_init_writes_the_template_and_never_overwrites(project, tmp_path):
    project.run_deploy("init", tmp_path / "new")
    assert read_project_files(tmp_path / "new") == read_project_files(ROOT)
    assert "deploy apply --env prod" in (tmp_path / "new/.github/workflows/data-ocean.yml").read_text()
    assert "Wrote 0 files" in project.run_deploy("init", tmp_path / "new").stdout
    before = read_project_files(project.root)
    assert (
        "environments.toml exists and differs" in project.run_deploy("init", project.root, exit_code=1).stderr
    )
    assert read_project_files(project.root) == before


def test_an_empty_project_has_only_the_shared_sql_and_applies(project, tmp_path):
    project.run_deploy("init", "--empty", tmp_path / "new")
    files = read_project_files(tmp_path / "new")
    assert {path.parts[2] for path in files if path.parts[0] == "sql"} == {"common"}
    assert [str(path) for path in files if path.parts[0] != "sql"] == ["config/environments.toml"]
    environments = files[Path("config/environments.toml")]
    assert not re.search("sources|prj-data|industrial|Paris", environments)
    assert "No changes" in ProjectFixture(tmp_path / "new").apply_changes().stdout


def test_wheel_contains_the_files_for_init_and_render(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    ZipFile(wheel).extractall(tmp_path / "installed")
    packages = (ROOT / name for name in ("warehouse", "deployer", "loaders"))
    sources = [path for package in packages for path in package.rglob("*.*") if path.suffix != ".pyc"]
    assert [path for path in sources if not (tmp_path / "installed" / path.relative_to(ROOT)).exists()] == []
    script = "import deployer.cli as cli; assert 'installed' in cli.__file__; cli.main()"
    for arguments in (["init", tmp_path / "new"], ["render", "-C", tmp_path / "new"]):
        command = [sys.executable, "-c", script, *arguments]
        subprocess.run(command, cwd=tmp_path / "installed", check=True, stdout=subprocess.DEVNULL)
    assert read_project_files(tmp_path / "new") == read_project_files(ROOT)
