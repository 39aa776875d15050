"""Checks that involve feeds, jobs, templates and the domain `common`."""

import shutil

import pytest

from tests.deployer.check.annotated_project import AnnotatedProject
from tests.support import ROOT

COLUMNS = """(
  sale_id STRING, price NUMERIC, meta_run_id STRING, meta_execution_id STRING, meta_business_date TIMESTAMP,
  meta_ods_insert_date TIMESTAMP, meta_batch_id STRING, meta_source_line INT64
)"""
FEED = 'domain = "{}"\nsource = "file"\ntable = "sales"\nplan = "PL_{}"\n{}\n'
SCHEDULES = """
[plans.PL_board]
domain = "board"
[plans.PL_shop]
domain = "shop"
[[plans.PL_shop.jobs]]
name = "J1"
procedure = "{}"
reads = ["shop_sales"]
"""
JOB_SIGNATURE = "(p_run_id STRING, p_since TIMESTAMP, p_mode STRING, OUT p_rows INT64)"
UPDATE_WATERMARK = "UPDATE STG.incremental_loading SET meta_last_process_date = NULL WHERE TRUE;"


def write_feed(project, domain, settings=""):
    project.write_file(f"config/feeds/{domain}_sales.toml", FEED.format(domain, domain, settings))


@pytest.fixture(scope="module")
def valid_project_root(tmp_path_factory):
    project = AnnotatedProject(tmp_path_factory.mktemp("pipelines"))
    for directory in (ROOT / "sql").glob("*/common"):
        shutil.copytree(directory, project.root / directory.relative_to(ROOT))
    for domain in ("shop", "board"):
        write_feed(project, domain)
        project.write_file(f"sql/tables/{domain}/ODS/sales.sql", f"CREATE TABLE ODS.sales {COLUMNS}")
    project.write_file("config/schedules.toml", SCHEDULES.format("DM.apply_sales"))
    project.write_routine("PROCEDURE", "apply_sales", f"{JOB_SIGNATURE} BEGIN SET p_rows = 0; END")
    project.assert_errors_at_markers()
    return project.root


@pytest.fixture
def project(valid_project_root, tmp_path):
    return AnnotatedProject(shutil.copytree(valid_project_root, tmp_path / "shop"))


def test_only_insert_into_shared_table_is_allowed_in_transaction(project):
    project.write_procedure(
        "p",
        f"""{UPDATE_WATERMARK}
        BEGIN TRANSACTION;
        INSERT STG.run_jobs (job_name) VALUES ('a');
        DELETE DM.orders WHERE TRUE;
        §{UPDATE_WATERMARK}
        §DELETE FROM `${{shop}}.STG.log_tables` WHERE TRUE;
        §TRUNCATE TABLE STG.rejected_rows;
        §MERGE INTO STG.run_jobs USING DM.orders ON FALSE WHEN MATCHED THEN DELETE;
        CALL DM.middle(p_day);
        COMMIT TRANSACTION;
        {UPDATE_WATERMARK}""",
    )
    project.write_procedure("middle", "IF TRUE THEN CALL DM.inner_most(p_day); END IF;")
    project.write_procedure("inner_most", f"§{UPDATE_WATERMARK}")
    messages = project.assert_errors_at_markers()
    assert "UPDATE of the shared table STG.incremental_loading" in messages
    assert "begins at sql/procedures/shop/DM/p.sql:4" in messages


def test_job_procedure_runs_inside_transaction(project):
    body = f"§{UPDATE_WATERMARK} §CREATE TABLE DM.t (n INT64); §BEGIN TRANSACTION; COMMIT;"
    project.write_routine("PROCEDURE", "apply_sales", f"{JOB_SIGNATURE} BEGIN {body} END")
    assert project.assert_errors_at_markers().count("the transaction of the job J1") == 3


def test_job_procedure_signature_is_checked(project):
    project.write_routine("PROCEDURE", "apply_sales", "(§p_run_id STRING) BEGIN SELECT 1; END")
    assert f"must take {JOB_SIGNATURE}" in project.assert_errors_at_markers()


def test_missing_job_procedure_is_reported(project):
    project.write_file("config/schedules.toml", SCHEDULES.format("§DM.apply_sale"))
    assert "Did you mean DM.apply_sales?" in project.assert_errors_at_markers()


def test_unknown_feed_column_is_reported_at_its_setting(project):
    write_feed(project, "shop", 'key = ["§sale_idd"]')
    write_feed(project, "board", '[headers]\n"Unit price" = "§prise"')
    project.write_view("typed", "SELECT price FROM STG.V_typed_shop_sales")
    assert "Did you mean sale_id?" in project.assert_errors_at_markers()


def test_feed_check_error_is_located_in_feed_file(project):
    write_feed(project, "shop", '[checks]\nprice = "price > 0 AND §prise < 100"')
    assert "Did you mean price?" in project.assert_errors_at_markers()


def test_invalid_table_causes_no_error_in_its_feed(project):
    project.write_file("sql/tables/shop/ODS/sales.sql", "CREATE TABLE ODS.sales (price §NUMERC)")
    project.assert_errors_at_markers()


def test_error_in_common_is_reported_once(project):
    project.write_file(
        "sql/views/common/STG/V_x.sql", "CREATE VIEW `${project}.STG.V_x` AS FROM §`${project}.STG.nope`"
    )
    project.assert_errors_at_markers()


def test_changed_common_signature_is_reported_once_at_its_caller(project):
    project.edit_file("sql/procedures/common/STG/roll_back.sql", "roll_back`()", "roll_back`(p_unused INT64)")
    errors, _ = project.run_check()
    [(file, [((line, _), _)])] = errors.items()
    assert file == "sql/procedures/common/STG/handle_step_error.sql"
    assert "STG.roll_back`();" in (project.root / file).read_text().split("\n")[line - 1]
