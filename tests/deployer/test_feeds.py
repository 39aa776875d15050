"""The objects that `deploy apply` creates for a feed, in a new project and over legacy tables."""

import pytest
from click.testing import CliRunner

from loaders.cli import main as loaders
from tests.support.project import ENVIRONMENTS

FEED = """
domain = "shop"
source = "file"
table = "orders"
plan = "PL_ORDERS"
key = ["id"]
"""
ORDERS = """CREATE TABLE ODS.orders (
  id STRING NOT NULL OPTIONS (description = 'The order.'),
  amount NUMERIC,
  meta_run_id STRING NOT NULL,
  meta_execution_id STRING,
  meta_business_date TIMESTAMP,
  meta_ods_insert_date TIMESTAMP,
  meta_batch_id STRING NOT NULL,
  meta_source_line INT64
)
PARTITION BY DATE(meta_ods_insert_date)
OPTIONS (description = 'Orders.');
"""
LEGACY_TABLES_SQL = """
CREATE SCHEMA STG;
CREATE SCHEMA ODS;
CREATE TABLE ODS.orders (id STRING, amount INT64, meta_run_id STRING, meta_own STRING NOT NULL);
INSERT ODS.orders VALUES ('old', 5, 'r', 'kept');
CREATE TABLE STG.STG_orders (id STRING, amount INT64);
CREATE TABLE STG.incremental_loading (meta_file_name STRING, meta_last_process_date TIMESTAMP);
INSERT STG.incremental_loading VALUES ('ORDERS', '2021-12-22'), (NULL, NULL);
CREATE TABLE STG.run_jobs (job_name STRING, meta_run_id STRING, meta_start_date TIMESTAMP);
INSERT STG.run_jobs VALUES ('earlier', 'r', '2021-12-22');
"""
WATERMARKS_QUERY = """
SELECT meta_file_name, meta_last_process_date FROM STG.incremental_loading
WHERE meta_file_name IS NOT NULL ORDER BY meta_file_name
"""


@pytest.fixture
def orders(project):
    (project.root / "config/environments.toml").unlink()
    project.run_deploy("init", "--empty", project.root)
    project.write_file("config/environments.toml", ENVIRONMENTS)
    project.write_file("config/feeds/orders.toml", FEED)
    project.write_file("config/schedules.toml", '[plans.PL_ORDERS]\ndomain = "shop"\n')
    project.write_file("sql/tables/shop/ODS/orders.sql", ORDERS)
    return project


def load_orders(project, text):
    arguments = [
        "-C",
        str(project.root),
        "file",
        "orders",
        str(project.write_file("orders.csv", text)),
        "--run",
    ]
    result = CliRunner().invoke(loaders, arguments)
    assert result.exit_code == 0, result.output


def test_common_objects_and_bucket_are_created_only_in_domains_with_feeds(orders):
    output = orders.apply_changes().stdout
    assert "+ table acme-shop-local.STG.batches" in output
    assert "+ bucket acme-shop-local-files" in output
    assert "acme-board" not in output


def test_a_load_leaves_no_pending_change(orders):
    orders.apply_changes()
    load_orders(orders, "amount,id\n1.5,a\n")
    assert orders.run_deploy("plan").stdout == "No changes: local matches the files.\n"


def test_staging_table_ignores_extra_columns_and_regains_missing_ones(orders):
    orders.apply_changes()
    orders.query_records("ALTER TABLE STG.STG_orders ADD COLUMN older STRING OPTIONS (description = 'Gone')")
    orders.run_deploy("plan", "--exit-code")
    orders.query_records("ALTER TABLE STG.STG_orders DROP COLUMN amount")
    assert "+ column amount STRING" in orders.apply_changes().stdout


def test_watermarks_are_added_and_never_reset(orders):
    orders.write_file("config/feeds/orders.toml", f'{FEED}watermark = "ORDERS"')
    assert "+ ORDERS_RELOAD" in orders.run_deploy("plan").stdout
    orders.apply_changes()
    orders.query_records("""DELETE STG.incremental_loading WHERE meta_file_name = 'ORDERS_RELOAD';
        UPDATE STG.incremental_loading SET meta_last_process_date = '2021-12-22' WHERE TRUE""")
    orders.apply_changes()
    assert [tuple(row.values()) for row in orders.query_records(WATERMARKS_QUERY)] == [
        ("ORDERS", "2021-12-22T00:00:00+00:00"),
        ("ORDERS_RELOAD", None),
    ]


def test_adopted_tables_keep_their_rows_and_accept_loads(orders):
    orders.write_file("config/feeds/orders.toml", f'{FEED}watermark = "ORDERS"')
    orders.query_records(LEGACY_TABLES_SQL)
    assert "column meta_own STRING is not in" in orders.run_deploy("apply", exit_code=1).stderr
    orders.run_deploy("adopt", "shop.ODS", "--columns")
    assert "partitioned by nothing" in orders.apply_changes().stderr
    load_orders(orders, "id,amount\nnew,1.5\n")
    assert orders.query_records("SELECT id, amount, meta_own FROM ODS.orders ORDER BY id") == [
        {"id": "new", "amount": "1.5", "meta_own": None},
        {"id": "old", "amount": "5", "meta_own": "kept"},
    ]
    assert [row["meta_last_process_date"] for row in orders.query_records(WATERMARKS_QUERY)] == [
        "2021-12-22T00:00:00+00:00",
        None,
    ]
    assert orders.query_records("SELECT meta_run_id FROM STG.run_jobs WHERE job_name = 'earlier'") == [
        {"meta_run_id": "r"}
    ]
    orders.run_deploy("plan", "--exit-code")


def test_failed_apply_deduplicates_errors_across_projects(orders):
    orders.write_file(
        "config/schedules.toml", '[plans.PL_ORDERS]\ndomain = "shop"\n[plans.PL_B]\ndomain = "board"'
    )
    orders.write_file("config/feeds/b.toml", FEED.replace("shop", "board").replace("PL_ORDERS", "PL_B"))
    orders.write_file("sql/tables/board/ODS/orders.sql", ORDERS)
    orders.write_file(
        "sql/views/common/STG/v.sql", "CREATE VIEW STG.v AS SELECT x FROM `${project}.STG.nowhere`"
    )
    error = orders.run_deploy("apply", exit_code=1).stderr
    assert error.count("Not found: Table") == 1 and "STG.nowhere" in error
    assert "acme-shop-local.STG.v" in error and "acme-board-local.STG.v" in error


def test_plan_deduplicates_shared_changes_and_truncates_long_lines(orders):
    orders.write_file(
        "config/schedules.toml", '[plans.PL_ORDERS]\ndomain = "shop"\n[plans.PL_B]\ndomain = "board"'
    )
    view = (
        "CREATE VIEW STG.v AS SELECT " + "1 + " * 40 + "{} AS n" + ", 0 AS m" + " " * 99 + "FROM UNNEST([1])"
    )
    orders.write_file("sql/views/common/STG/v.sql", view.format(123))
    orders.run_deploy("apply")
    orders.write_file("sql/views/common/STG/v.sql", view.format(456))
    plan = orders.run_deploy("plan").stdout
    assert (plan.count("+ 123 AS n"), plan.count("+ 456 AS n"), plan.count("as in acme-")) == (1, 1, 1)
    assert max(map(len, plan.splitlines())) < 100


def test_retired_column_keeps_its_values_and_is_not_required_in_the_source(orders):
    job = '[[plans.PL_ORDERS.jobs]]\nname = "J"\nreads = ["orders"]\npattern = "union"\ntable = "DM.orders"'
    orders.write_file("config/schedules.toml", f'[plans.PL_ORDERS]\ndomain = "shop"\n{job}')
    orders.write_file("config/feeds/orders.toml", f"{FEED}snapshot = true")
    orders.write_table(
        "orders", "(id STRING, in_latest_extract BOOL, meta_batch_id STRING, meta_business_date TIMESTAMP)"
    )
    orders.query_records("""CREATE SCHEMA DM; CREATE TABLE DM.orders AS SELECT 'old' AS id, 7 AS talend_id;
        CREATE SCHEMA ODS; CREATE TABLE ODS.orders AS SELECT 'old' AS id, 'kept' AS note""")
    for dataset in ("ODS", "DM"):
        assert "Retired." in orders.run_deploy("adopt", f"shop.{dataset}", "--columns").stdout
    orders.apply_changes()
    load_orders(orders, "id,amount\nnew,1\n")
    for dataset, column, value in ("ODS", "note", "kept"), ("DM", "talend_id", 7):
        assert orders.query_records(f"SELECT id, {column} FROM {dataset}.orders ORDER BY id") == [
            {"id": "new", column: None},
            {"id": "old", column: value},
        ]
