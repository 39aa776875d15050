"""The GitHub workflow and the requirements.txt that `deploy init` writes."""

import json
import shlex
from importlib.metadata import PathDistribution

import pytest
import yaml

COMMIT = {"vcs": "git", "commit_id": "0a1b2c", "requested_revision": "main"}
PLACEHOLDER = "git+https://git.invalid/data-ocean.git@v1.2.3"


@pytest.mark.parametrize(
    ("origin", "expected_url"),
    [
        (
            {"url": "https://git.example/ocean.git", "vcs_info": COMMIT},
            "git+https://git.example/ocean.git@0a1b2c",
        ),
        ({"url": "https://files.example/ocean.whl", "archive_info": {}}, "https://files.example/ocean.whl"),
        ({"url": "file:///home/me/ocean", "vcs_info": COMMIT}, PLACEHOLDER),
        (None, PLACEHOLDER),
    ],
)
def test_requirements_pin_the_installed_version(project, tmp_path, monkeypatch, origin, expected_url):
    (metadata := tmp_path / "data_ocean.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: data-ocean\nVersion: 1.2.3\n")
    if origin:
        (metadata / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr("deployer.cloud.requirements.distribution", lambda _: PathDistribution(metadata))
    project.run_deploy("init", "--empty", tmp_path / "new", "--env", "local")
    lines = (tmp_path / "new/requirements.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == [f"data-ocean @ {expected_url}"]


def test_workflow_installs_the_pinned_version_and_runs_valid_commands(project, tmp_path):
    project.run_deploy("init", "--empty", tmp_path / "new", "--env", "local")
    workflow = yaml.safe_load((tmp_path / "new/.github/workflows/data-ocean.yml").read_text())
    install, *commands = [step["run"] for step in workflow["jobs"]["test"]["steps"] if "run" in step]
    assert install == "pip install --requirement requirements.txt"
    assert "deploy generate --check" in commands
    assert "deploy check --strict" in commands
    for command in commands:
        project.run_deploy(*shlex.split(command)[1:], "--help")
