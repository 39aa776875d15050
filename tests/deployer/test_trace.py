"""`--trace` on `deploy sql` and `deploy run`, on both back ends."""

import re

import pytest

from sandbox.google.api import ApiError
from sandbox.google.bigquery import Outcome

FILE = "sql/procedures/shop/DM/fill.sql"
FILL = """-- Fills DM.numbers.
CREATE PROCEDURE `${shop}.DM.fill`(p_count INT64, OUT p_rows INT64)
BEGIN
  IF p_count < 0 THEN
    RAISE USING MESSAGE = 'Negative.';
  ELSEIF p_count > 0 THEN
    INSERT DM.numbers SELECT * FROM UNNEST(GENERATE_ARRAY(1, p_count));
    SET p_rows = @@row_count;
  END IF;
  DELETE DM.numbers WHERE n = 1;
  DELETE DM.numbers WHERE n = 1;
END;
"""


def write_fill_procedure(project):
    project.write_table("numbers", "(n INT64)")
    project.write_file(FILE, FILL)
    return project


def parse_trace(result):
    """Return each line's indented location and its details, without the times."""
    lines = re.findall(r"(?m)^( *\S+:\d+): .*?(?:  \[(.*)\])?$", result.stderr)
    return [(location, re.sub(r"(; )?[\d,]+ ms", "", details).lstrip("; ")) for location, details in lines]


@pytest.fixture
def applied_project(project):
    write_fill_procedure(project).run_deploy("apply")
    return project


def test_trace_has_locations_row_counts_branches_and_variables(applied_project):
    script = "DECLARE v_rows INT64;\nCALL DM.fill(3, v_rows);\nSELECT n FROM DM.numbers ORDER BY n"
    result = applied_project.run_deploy("sql", script, "--trace", "--format", "csv")
    assert result.stdout == "n\n2\n3\n"
    assert parse_trace(result) == [
        ("<script>:1", "v_rows = NULL"),
        ("<script>:2", ""),
        (f"  {FILE}:4", "takes branch 2"),
        (f"  {FILE}:7", "3 rows"),
        (f"  {FILE}:8", "p_rows = 3"),
        (f"  {FILE}:10", "1 row"),
        (f"  {FILE}:11", "0 rows"),
        ("<script>:2", "returned; v_rows = 3"),
        ("<script>:3", "2 rows"),
    ]


def test_trace_has_handled_errors_and_iterations_and_escapes_values(applied_project):
    script = r"""BEGIN DECLARE v INT64; CALL DM.fill(-1, v);
        EXCEPTION WHEN ERROR THEN FOR r IN (SELECT '\u009b' AS s) DO RAISE; END FOR; END"""
    trace = parse_trace(applied_project.run_deploy("sql", script, "--trace", exit_code=1))
    assert trace[3:] == [
        (f"  {FILE}:5", "error: Negative."),
        ("<script>:2", r'iteration 1; r = {"s": "\x9b"}'),
        ("<script>:2", "error: Negative."),
    ]


def test_trace_follows_an_edited_file_and_names_a_statement_that_it_lacks(applied_project):
    applied_project.edit_file(FILE, "    SET p_rows = @@row_count;\n", "")
    applied_project.edit_file(FILE, "-- Fills", "--\n--\n-- Fills")
    trace = parse_trace(applied_project.run_deploy("sql", "DECLARE v INT64; CALL DM.fill(1, v)", "--trace"))
    assert [location.strip() for location, _ in trace[3:5]] == [f"{FILE}:9", "acme-shop-local.DM.fill:6"]


def test_run_traces_the_generated_pipeline_procedure(deployed_repository):
    result = deployed_repository.run_deploy("run", "PL_INDUS_OEE", "--trace")
    assert result.stdout == "PL_INDUS_OEE: nothing to do.\n"
    files = {location.strip().rpartition(":")[0] for location, _ in parse_trace(result)} - {"<script>"}
    assert "sql/procedures/industrial/STG/PL_INDUS_OEE.sql" in files
    assert all((deployed_repository.root / file).is_file() for file in files)


def build_child_job(line, text, row_count, status=None):
    frames = [
        {"procedureId": "shop-dev.DM.fill", "startLine": line, "startColumn": 3, "text": text},
        {"startLine": 1, "startColumn": 1, "text": "CALL DM.fill(3, v)"},
    ]
    return {
        "configuration": {"query": {"query": text}},
        "status": {"state": "DONE", **(status or {})},
        "statistics": {
            "startTime": "1000",
            "endTime": "3500",
            "scriptStatistics": {"evaluationKind": "STATEMENT", "stackFrames": frames},
            "query": {"totalBytesBilled": "10485760", "numDmlAffectedRows": row_count},
        },
    }


@pytest.mark.parametrize("fails", [False, True])
def test_bigquery_trace_reads_every_page_of_child_jobs(cloud_project, google, fails):
    error, delete = ApiError(400, "invalidQuery", "Denied."), "DELETE DM.numbers WHERE n = 1"
    children = [
        build_child_job(5, "INSERT DM.numbers SELECT * FROM UNNEST(GENERATE_ARRAY(1, p_count))", "3"),
        build_child_job(8, delete, "1"),
        build_child_job(9, delete, "0", {"errorResult": error.detail} if fails else None),
    ]
    google.bigquery.outcomes = [
        Outcome(statement_type="SCRIPT", children=children, error=error if fails else None)
    ]
    project = write_fill_procedure(cloud_project)
    result = project.run_deploy("sql", "CALL DM.fill(3, v)", "--trace", exit_code=int(fails))
    assert parse_trace(result) == [
        (f"  {FILE}:7", "3 rows; 10,485,760 bytes billed"),
        (f"  {FILE}:10", "1 row; 10,485,760 bytes billed"),
        (f"  {FILE}:11", "0 rows; 10,485,760 bytes billed" + "; error: Denied." * fails),
    ]
    assert "2,500 ms" in result.stderr
    assert "Total: 31,457,280 bytes billed." in result.stderr
    assert len(google.find_requests("GET .*/jobs$")) > 1


def test_bigquery_trace_of_a_single_statement_is_its_own_job(cloud_project, google):
    assert parse_trace(cloud_project.run_deploy("sql", "SELECT 1", "--trace")) == [("<script>:1", "")]


def test_script_succeeds_if_child_jobs_cannot_be_listed(cloud_project, google):
    denial = ApiError(403, "accessDenied", "No bigquery.jobs.list permission.").to_response()
    google.inject_fault(
        "/jobs", lambda: denial if "parentJobId" in google.requests[-1].query else None, times=99
    )
    google.bigquery.outcomes = [
        Outcome(statement_type="SCRIPT", children=[build_child_job(1, "SELECT 1", "0")])
    ]
    assert "bigquery.jobs.list" in cloud_project.run_deploy("sql", "SELECT 1; SELECT 2", "--trace").stderr
