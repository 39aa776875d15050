"""Installs the package into a new virtual environment, and runs its commands outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support import ROOT, skip_unless_ci

pytestmark = pytest.mark.long


def find_python(version):
    if sys.version.startswith(f"{version}."):
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    executable = next(pyenv.glob(f"versions/{version}.*/bin/python"), None) or shutil.which(
        f"python{version}"
    )
    return executable or skip_unless_ci(f"needs Python {version}: `pyenv install {version}`")


def install_package(python, requirement, venv):
    if uv := shutil.which("uv"):
        subprocess.run([uv, "venv", "--quiet", "--python", python, venv], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", venv, requirement], check=True)
    else:
        subprocess.run([python, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", requirement], check=True)


@pytest.mark.parametrize(
    ("version", "source"), [("3.11", "wheel"), ("3.12", "wheel"), ("3.13", "wheel"), ("3.11", "git")]
)
def test_installed_package_runs_the_documented_workflow(version, source, tmp_path):
    if source == "wheel":
        (requirement,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    elif (ROOT / ".git").exists() and shutil.which("git"):
        requirement = f"git+{ROOT.as_uri()}"
    else:
        skip_unless_ci("needs git, and a clone of the repository")
    install_package(find_python(version), requirement, tmp_path / "venv")

    def run_command(line, *extra_arguments):
        program, *words = line.split()
        command = [tmp_path / "venv/bin" / program, *words, *extra_arguments]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout + process.stderr
        assert "Warning" not in process.stderr
        return process.stdout

    (tmp_path / "hubs.csv").write_text("Hub;Commodity;Country;Currency\n007;gas;NL;EUR\n")
    run_command("deploy init ocean")
    run_command("deploy -C ocean apply")
    run_command("loaders -C ocean file irm_hubs hubs.csv --run")
    assert json.loads(
        run_command("deploy -C ocean sql --format json", "SELECT hub FROM DM.DIM_irm_hubs")
    ) == [{"hub": "007"}]
    assert ", 0 failed" in run_command("deploy -C ocean test oee/")
    run_command("deploy -C ocean report --out report.html")

    run_command("deploy init --empty empty")
    run_command("deploy -C empty new-source hubs --domain trading --from hubs.csv --key hub --snapshot")
    assert ": 0 errors" in run_command("deploy -C empty check")
    assert "1 passed" in run_command("deploy -C empty test")
    run_command("deploy -C empty apply")
    run_command("loaders -C empty file hubs hubs.csv --run")
    assert json.loads(run_command("deploy -C empty sql --format json", "SELECT hub FROM ODS.ODS_hubs")) == [
        {"hub": "007"}
    ]
