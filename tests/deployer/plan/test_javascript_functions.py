"""JavaScript functions are applied, compared, checked and adopted like SQL functions."""

import pytest

from data_ocean.config.environment import load_environment
from warehouse.embedded.bucket import DirectoryBucket

DEFINITION = '''(p_name STRING) RETURNS STRING DETERMINISTIC LANGUAGE js
OPTIONS (library = ['gs://${shop_bucket}/greeting.js'])
AS r"""
  return `${greeting}  $${p_name}`.replace(/\\s+$/, ''); // It's not SQL.
"""'''


@pytest.fixture
def function_file(project):
    file = project.write_routine("FUNCTION", "greet", DEFINITION)
    project.write_view("v", "SELECT DM.greet('Ada') AS text")
    project.apply_changes()
    environment = load_environment("local", project.root)
    bucket = DirectoryBucket(environment.home, environment.buckets["shop"])
    bucket.create()
    bucket.put("greeting.js", b"var greeting = 'Hello'")
    return file


def test_function_is_applied_checked_and_callable(project, function_file):
    project.run_deploy("check")
    assert project.query_records("SELECT text FROM DM.v") == [{"text": "Hello  Ada"}]
    project.write_view("v", "SELECT DM.greet(1) AS text")
    assert "greet" in project.run_deploy("check", exit_code=1).output


@pytest.mark.parametrize(
    ("old", "new"),
    [("}  $", "} $"), ("greeting.js", "other.js"), (" DETERMINISTIC", " NOT DETERMINISTIC")],
)
def test_change_of_code_library_or_determinism_is_planned(project, function_file, old, new):
    function_file.write_text(function_file.read_text().replace(old, new))
    assert "DM.greet" in project.run_deploy("plan").stdout
    project.apply_changes()


@pytest.mark.parametrize("body", ["'return `$${1}\\\\n`'", """'return "\\\\"\"\"'""", "'return 1\\r\\n'"])
def test_adopted_function_gives_an_empty_plan(project, body):
    project.query_records(
        "CREATE SCHEMA DM; CREATE FUNCTION DM.f() RETURNS STRING NOT DETERMINISTIC LANGUAGE js "
        f"OPTIONS (library = 'gs://b/a.js', library = 'gs://b/b.js') AS {body}"
    )
    project.run_deploy("adopt", "shop.DM")
    project.run_deploy("check")
    project.run_deploy("plan", "--exit-code")


def test_aggregate_function_is_applied_checked_and_callable(project):
    file = project.write_routine(
        "FUNCTION",
        "total",
        '''(p_x FLOAT64) RETURNS FLOAT64 LANGUAGE js AS """
          export const initialState = () => ({sum: 0});
          export function aggregate(state, x) { state.sum += x }
          export function merge(state, partial) { state.sum += partial.sum }
          export const finalize = (state) => state.sum;
        """''',
    )
    file.write_text(file.read_text().replace("CREATE", "CREATE AGGREGATE"))
    project.write_view("v", "SELECT DM.total(x) AS total FROM UNNEST([1.5, 2]) AS x")
    project.apply_changes()
    project.run_deploy("check")
    assert project.query_records("SELECT total FROM DM.v") == [{"total": 3.5}]
