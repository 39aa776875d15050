"""`deploy check` on feed options, source settings and the loaders of cron lines."""

import pytest

FEED_FILE = "config/feeds/helix_incident.toml"


@pytest.fixture
def project(deployed_repository):
    return deployed_repository


def list_warnings(project, feed):
    lines = project.run_deploy("check", "--env", "prod").stdout.splitlines()
    return [line for line in lines if "warning:" in line and feed in line]


def test_all_missing_settings_of_a_feed_are_listed_at_once(project, monkeypatch):
    [warning] = list_warnings(project, "helix_incident")
    assert (
        "lacks url, user, password. Set OCEAN_HELIX_URL, OCEAN_HELIX_USER, OCEAN_HELIX_PASSWORD." in warning
    )
    for key in ("URL", "USER", "PASSWORD_FILE"):
        monkeypatch.setenv(f"OCEAN_HELIX_{key}", "set")
    assert list_warnings(project, "helix_incident") == []


def test_unknown_loader_and_invalid_options_are_errors(project):
    project.edit_file("config/feeds/oee.toml", 'source = "sheets"', 'source = "gsheets"')
    project.edit_file("config/schedules.toml", '"sheets", "oee"', '"gsheets", "oee"')
    project.edit_file("config/schedules.toml", '"loaders", "salesforce"', '"loaders", "sftp", "sfc_case"')
    project.edit_file("config/feeds/bw_deliveries.toml", "extraction =", "# extraction =")
    project.edit_file("config/feeds/bw_deliveries.toml", "months =", "# months =")
    project.edit_file(FEED_FILE, "[options]", '[options]\nmasks = ["summary"]')
    output = project.run_deploy("check", exit_code=1).stdout
    assert "names gsheets, which is not a loader. Did you mean sheets?" in output
    assert "[options] lacks files, which `loaders sftp` requires" in output
    assert "[options] lacks extraction, months, which `loaders bw` requires" in output
    assert "options.masks is not a setting. Did you mean mask?" in output
    assert ": 4 errors" in output


def test_all_missing_keys_of_a_feed_file_are_listed_at_once(project):
    project.write_file("config/feeds/meters.toml", 'source = "file"\n')
    output = project.run_deploy("check", exit_code=1).output
    assert "these settings are missing: domain, table, plan." in output
