import pytest

from tests.support import ROOT
from tests.support.project import ProjectFixture
from tests.support.recorded import read_recorded_cases


@pytest.mark.parametrize("options", [(), ("--strict",)])
def test_repository_sql_passes(tmp_path, monkeypatch, options):
    monkeypatch.setenv("OCEAN_HOME", str(tmp_path))
    *unchecked, summary = (
        ProjectFixture(ROOT).run_deploy("check", "--unchecked", *options).stdout.splitlines()
    )
    assert ": 0 errors" in summary
    assert all("EXECUTE IMMEDIATE" in line for line in unchecked), unchecked


@pytest.mark.recorded
def test_scripts_that_ran_on_bigquery_have_no_errors(project):
    cases = [case for case in read_recorded_cases() if "error" not in case]
    for case in cases:
        scripts = (case[part].strip().rstrip(";") for part in ("setup", "query") if case.get(part))
        body = "".join(f"BEGIN\n{script}\n;END;\n" for script in scripts)
        project.write_procedure(case["name"], body.replace("${DATASET}", "${shop}.scratch"))
    project.edit_file("config/environments.toml", "prefixes = true", "prefixes = false")
    errors, unchecked = project.run_check(exit_code=0)
    assert errors == {}
    assert len(unchecked) < len(cases) / 10
