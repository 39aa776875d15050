"""`deploy test` with --junit, --coverage, --lcov, --trace and --show-state."""

from xml.etree import ElementTree

import pytest

from tests.deployer.test_trace import FILE, parse_trace, write_fill_procedure

PASSING_CASE = """name: fills
steps:
- sql: DECLARE v INT64; CALL DM.fill(2, v); CALL DM.fill(0, v)
- expect: DM.numbers
  rows: [{n: 2}]
"""
FAILING_CASE = r"""name: "<stages> & \e fails"
steps:
- sql: CALL DM.stage()
- expect: DM.numbers
  rows: [{n: 7}]
"""


@pytest.fixture
def project(project):
    write_fill_procedure(project).write_procedure(
        "stage",
        """DECLARE v_rows INT64;
        BEGIN TRANSACTION;
        CREATE TEMP TABLE staged AS SELECT n, STRUCT('x' AS s) AS extra
        FROM UNNEST(GENERATE_ARRAY(1, 30)) AS n;
        DELETE staged WHERE n <= 5;
        SET v_rows = @@row_count;
        DROP TABLE staged;
        COMMIT TRANSACTION;""",
    )
    project.write_file("tests/cases/a.yaml", PASSING_CASE)
    return project


def test_coverage_counts_statements_and_branches_by_line(project, tmp_path):
    output = project.run_deploy("test", "--coverage", "--lcov", tmp_path / "reports/lcov.info").stdout
    assert [" ".join(line.split()) for line in output.splitlines()[1:]] == [
        f"{FILE} 5/6 83% 2/3 66% 4:1, 5",
        "sql/procedures/shop/DM/stage.sql 0/7 0% - all",
        "Total 5/13 38% 2/3 66%",
        "1 passed, 0 failed",
    ]
    first_record = (tmp_path / "reports/lcov.info").read_text().partition("end_of_record")[0]
    assert first_record.split() == [
        *("TN:", f"SF:{FILE}", "BRDA:4,0,0,0", "BRDA:4,0,1,1", "BRDA:4,0,2,1", "BRF:3", "BRH:2"),
        *("DA:4,2", "DA:5,0", "DA:7,1", "DA:8,1", "DA:10,2", "DA:11,2", "LF:6", "LH:5"),
    ]
    assert "stage.sql" not in project.run_deploy("test", "fills", "--coverage").stdout


def test_coverage_distinguishes_statements_on_the_line_of_create(project, tmp_path):
    project.write_routine(
        "PROCEDURE", "line", "(p BOOL) BEGIN CASE WHEN p THEN SELECT 1; ELSE SELECT 2; END CASE; END"
    )
    project.write_file("tests/cases/a.yaml", "steps:\n- sql: CALL DM.line(TRUE)\n  rows: [{f0_: 1}]")
    output = project.run_deploy("test", "a.yaml", "--lcov", tmp_path / "lcov.info").stdout
    assert output.splitlines()[1].split()[1:] == ["2/3", "66%", "1/2", "50%", "1:else,", "1"]
    assert "DA:1,0\nLF:1\nLH:0" in (tmp_path / "lcov.info").read_text()


def test_junit_file_is_valid_xml_with_totals_and_failure(project, tmp_path):
    project.write_file("tests/cases/b.yaml", f"{FAILING_CASE}---\n{PASSING_CASE}")
    project.run_deploy("test", "--junit", tmp_path / "junit.xml", exit_code=1)
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [(suite.get("name"), suite.get("tests"), suite.get("failures")) for suite in (root, *root)] == [
        ("deploy test", "3", "1"),
        ("tests/cases/a.yaml", "1", "0"),
        ("tests/cases/b.yaml", "2", "1"),
    ]
    [failed] = root.findall(".//testcase[failure]")
    assert failed.get("name") == r"<stages> & \x1b fails"
    assert failed[0].get("message") == "expect DM.numbers: the rows differ."
    assert failed[0].text.startswith("tests/cases/b.yaml:4: ")


def test_junit_file_marks_a_skipped_case(project, tmp_path):
    project.write_procedure("sample", "SELECT * FROM DM.numbers FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP();")
    project.write_file("tests/cases/a.yaml", "steps:\n- sql: CALL DM.sample()\n  rows: []")
    assert "0 failed, 1 skipped" in project.run_deploy("test", "--junit", tmp_path / "junit.xml").stdout
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (root.get("skipped"), root.get("failures")) == ("1", "0")


def test_unwritable_report_is_an_error(project):
    result = project.run_deploy("test", "--junit", project.root / FILE / "junit.xml", exit_code=None)
    assert result.exit_code != 0
    assert "junit.xml" in result.stderr


def test_show_state_prints_dropped_tables_and_variables_of_failed_cases_only(project):
    assert project.run_deploy("test", "a.yaml", "--show-state").stdout == "1 passed, 0 failed\n"
    project.write_file("tests/cases/b.yaml", FAILING_CASE)
    output = project.run_deploy("test", "--show-state", exit_code=1).stdout
    assert "Variables of acme-shop-local.DM.stage:\n  v_rows = 5\n" in output
    table = output.partition("Temporary table staged (25 rows, the first 20 shown)\n")[2].splitlines()
    assert (table[0].split(), len(table)) == (["n", "extra"], 2 + 20 + 1)
    assert '{"s": "x"}' in table[2]
    assert "DM.fill" not in output


def test_trace_is_printed_case_by_case(project):
    project.write_file("tests/cases/a.yaml", "---\n".join([PASSING_CASE] * 3))
    result = project.run_deploy("test", "--trace")
    trace = parse_trace(result)
    assert result.stderr.count("Trace of tests/cases/a.yaml: fills\n") == 3
    assert trace == trace[: len(trace) // 3] * 3
    assert (f"  {FILE}:7", "2 rows") in trace


def test_coverage_is_refused_on_bigquery(cloud_project):
    assert "embedded engine" in cloud_project.run_deploy("test", "--coverage", exit_code=2).stderr
