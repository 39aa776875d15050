"""`deploy render --crontab`. Bash runs its output."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deployer.cloud.crontab import _quote_argument


def unescape_cron_command(command, is_debian):
    """Emulate cron: an unescaped % ends the command, and escaping is removed (in Debian, of \\ too)."""
    command = re.match(r"(?:\\.|[^\\%])*", command, re.S)[0]
    return re.sub(
        r"\\(.)", lambda match: match[1] if match[1] in "%\\"[: 1 + is_debian] else match[0], command
    )


def run_shell(script):
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout


@given(st.lists(st.text("a %\\'\"$`;#*~é", max_size=6), min_size=1, max_size=5), st.booleans())
def test_quoted_arguments_round_trip_through_cron_and_the_shell(arguments, is_debian):
    command = unescape_cron_command(" ".join(map(_quote_argument, arguments)), is_debian)
    assert run_shell(f"printf '%s\\0' {command}").split("\0")[:-1] == arguments


def test_cron_line_has_the_environment_and_project_directory(project):
    command = ["loaders", "helix", "--where", "%20and%20Status='Closed'", "--run"]
    project.write_file(
        "config/schedules.toml", f'[[cron]]\nwhen = "0 5 1 * *"\ncommand = {json.dumps(command)}'
    )
    lines = project.run_deploy("render", "--crontab", exit_code=None).stdout.splitlines()
    assert "CRON_TZ=Europe/Paris" in lines
    [line] = [line.removeprefix("0 5 1 * * ") for line in lines if line.startswith("0 5 1 * * ")]
    arguments = run_shell(f"printf '%s\\n' {unescape_cron_command(line, True)}").splitlines()
    assert arguments == [*command, "--env", "dev", "-C", str(project.root)]


@pytest.mark.parametrize(("hour", "expects_warning"), [(12, False), (13, True)])
def test_time_zone_guard_warns_when_cron_ignores_cron_tz(project, hour, expects_warning):
    guard = (
        project.run_deploy("render", "--crontab", exit_code=None)
        .stdout.splitlines()[-1]
        .removeprefix("0 12 * * * ")
    )
    output = run_shell(f"date() {{ [ $1 = +%H ] && echo {hour}; }}; {unescape_cron_command(guard, True)}")
    assert ("set-timezone Europe/Paris" in output) == expects_warning


@pytest.mark.parametrize(
    ("when", "command", "message"),
    [
        ("0 5 * *", ["loaders"], "cron[1].when"),
        ("60 * * * *", ["loaders"], "cron[1].when"),
        ("0 5 * * monday", ["loaders"], "cron[1].when"),
        ("*/0 * * * *", ["loaders"], "cron[1].when"),
        ("*/15 1-5,7 * jan mon-fri", ["loaders bw --run"], "cron[1].command must be a list of arguments"),
        ("0 5 * * *", ["loaders", "a\nb"], "line break"),
    ],
)
def test_invalid_cron_entry_is_rejected(project, when, command, message):
    project.write_file("config/schedules.toml", f'[[cron]]\nwhen = "{when}"\ncommand = {json.dumps(command)}')
    result = project.run_deploy("render", "--crontab", exit_code=None)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
