"""docs/from-talend.md names every Talend job, plan and variable, and every target that it names exists."""

import re
import shlex
import tomllib
from functools import reduce
from operator import getitem
from pathlib import Path

import click
import pytest

import deployer.cli
import loaders.cli
from data_ocean.errors import UsageError
from deployer.lineage.subjects import find_subjects
from sandbox.salesforce import Salesforce
from tests.support import ROOT

PROGRAMS = {"deploy": deployer.cli.main, "loaders": loaders.cli.main}
ROWS = [
    (re.findall(r"`(.+?)`", old), new)
    for old, new in re.findall(r"(?m)^\| (.+) \| (.+) \|$", (ROOT / "docs/from-talend.md").read_text())
    if old not in ("Talend", "---")
]


def parse_targets(cell):
    """Return each code span of `cell`, paired with its file if it is a setting."""
    return re.findall(r"`(.+?)`(?: in `(.+?)`)?", cell)


def check_command(repository_project, words):
    group = PROGRAMS[words[0]]
    command = group.get_command(click.Context(group), words[1])
    assert command, f"there is no command {words[1]}"
    values = command.make_context(words[1], words[2:]).params
    if words[0] == "loaders":
        assert {repository_project.feeds[name].source for name in values["names"]} <= {words[1]}
    assert {word for word in words if word.startswith("PL_")} <= repository_project.pipelines.keys()


def check_target(repository_project, target, file=""):
    if file:
        reduce(getitem, target.split("."), tomllib.loads((ROOT / file).read_text()))
    elif target.split()[0] in PROGRAMS:
        check_command(repository_project, shlex.split(target))
    elif target.startswith("OCEAN_"):
        with Salesforce() as server:  # Whose tests log in with just these.
            assert target in server.get_variables("oauth") | server.get_variables("soap")
    else:
        assert find_subjects(repository_project, target).column is None


def test_every_documented_target_exists(repository_project):
    assert len(ROWS) > 50
    for _, cell in ROWS:
        assert parse_targets(cell), cell
        for target in parse_targets(cell):
            check_target(repository_project, *target)


@pytest.mark.parametrize(
    "target",
    [
        ("DM.FACT_oee_mane",),
        ("loaders bw sfc_case",),
        ("loaders helix --offset 5",),
        ("deploy run PL_GONE",),
        ("options.row_start", "config/feeds/oee.toml"),
    ],
)
def test_check_target_rejects_a_missing_target(repository_project, target):
    with pytest.raises((AssertionError, KeyError, UsageError, click.UsageError)):
        check_target(repository_project, *target)


def test_explain_resolves_each_job_and_plan_to_its_documented_target(repository_project):
    for names, cell in ROWS:
        for name in names:
            if not name.startswith("l_"):
                [subject] = find_subjects(repository_project, name).subjects
                plans = [plan.name for plan in repository_project.pipelines.values() if subject in plan.jobs]
                job_names = {subject.name, *plans, *getattr(subject, "feeds", ())}
                assert job_names.intersection(re.findall(r"\w+", cell)), name


def test_explain_accepts_an_extract_job_name(project):
    output = project.run_deploy("explain", "J1100_BW_Query_ods_to_Bucket").stdout
    assert "config/feeds/bw_shipments.toml" in output


def test_every_talend_name_is_documented():
    expected = set(Path(__file__).with_name("talend_names.txt").read_text().split())
    assert {name for names, _ in ROWS for name in names} == expected
