"""Materialized views and external tables on the embedded engine."""

import pytest

from warehouse import connect

TOTALS = "sql/views/shop/DM/totals.sql"
RATES = "sql/tables/shop/DM/rates.sql"
EXTERNAL = """ (code STRING NOT NULL, rate NUMERIC, day DATE)
OPTIONS (format = 'CSV', uris = ['gs://${shop_bucket}/rates/*.csv'], skip_leading_rows = 1)"""


@pytest.fixture
def project(project):
    project.write_table("t", "(k STRING, n INT64)")
    query = " OPTIONS (refresh_interval_minutes = 20) AS SELECT k, SUM(n) AS n FROM DM.t GROUP BY k"
    project.write_object("MATERIALIZED VIEW", "shop.DM.totals", query)
    project.write_object("EXTERNAL TABLE", "shop.DM.rates", EXTERNAL)
    project.write_view("codes", "SELECT code FROM DM.rates")
    project.apply_changes()
    return project


def put_file(project, name, content):
    with connect("local", project.root) as warehouse:
        bucket = warehouse.get_bucket("shop")
        if not bucket.exists():
            bucket.create()
        bucket.put(name, content, replace=True)


def test_materialized_view_follows_its_table_and_its_file(project):
    project.run_deploy("sql", "INSERT DM.t VALUES ('a', 1), ('a', 2)")
    assert project.query_records("SELECT n FROM DM.totals") == [{"n": 3}]
    project.edit_file(TOTALS, "refresh_interval_minutes = 20", "description = 'Sums.'")
    output = project.apply_changes().stdout
    assert "~ refresh_interval_minutes: 20 -> 30" in output and "replaced" not in output
    project.edit_file(TOTALS, "SUM", "MAX")
    assert "replaced" in project.apply_changes().stdout
    project.edit_file(TOTALS, "OPTIONS", "CLUSTER BY k OPTIONS")
    assert "dropped and recreated" in project.apply_changes().stdout
    project.write_table("t", "(k STRING, n NUMERIC)")
    assert "refreshed, as DM.t changes" in project.apply_changes().stdout
    assert project.query_records("SELECT CAST(n AS STRING) AS n FROM DM.totals") == [{"n": "2"}]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "ALTER MATERIALIZED VIEW DM.totals SET OPTIONS (enable_refresh = FALSE)",
            "enable_refresh: FALSE -> TRUE",
        ),
        ("DROP MATERIALIZED VIEW DM.totals", "+ materialized view"),
        ("DROP EXTERNAL TABLE DM.rates", "+ external table"),
        (
            "CREATE OR REPLACE EXTERNAL TABLE DM.rates" + EXTERNAL.replace("= 1", "= 2"),
            "skip_leading_rows: 2 -> 1",
        ),
    ],
)
def test_drift_is_detected_and_reverted(project, sql, expected):
    project.run_deploy("sql", sql)
    assert expected in project.run_deploy("plan", "--exit-code", exit_code=1).stdout
    project.apply_changes()


def test_external_table_reads_the_current_files(project):
    query = "SELECT code, CAST(rate AS STRING) AS rate FROM DM.rates ORDER BY code"
    assert project.query_records(query) == []
    put_file(project, "rates/1.csv", b"code,rate,day\nEUR,1.5,2026-01-02\n")
    assert project.query_records(query) == [{"code": "EUR", "rate": "1.5"}]
    put_file(project, "rates/2.csv", b'code,rate,day\n"U,SD",,\n')
    assert project.query_records(query)[1:] == [{"code": "U,SD", "rate": None}]
    assert len(project.query_records("SELECT * FROM DM.codes")) == 2
    project.edit_file(RATES, "*.csv", "2.csv")
    project.apply_changes()
    assert project.query_records("SELECT * FROM DM.codes") == [{"code": "U,SD"}]


@pytest.mark.parametrize(
    ("row", "message"),
    [(b"EUR,many,", "many"), (b",1,", "Missing required field: code"), (b"EUR,1,,4", "Too many values")],
)
def test_invalid_file_fails_the_query(project, row, message):
    put_file(project, "rates/1.csv", b"header\n" + row)
    assert message in project.run_deploy("sql", "SELECT * FROM DM.rates", exit_code=1).stderr


def test_json_files_are_read_by_name(project):
    columns = "(code STRING, n NUMERIC, tags ARRAY<STRING>, "
    columns += "parts ARRAY<STRUCT<id INT64, ok BOOL>>, s STRUCT<j JSON>)"
    project.write_object(
        "EXTERNAL TABLE",
        "shop.DM.rates",
        f" {columns} OPTIONS (format = 'JSON', uris = ['gs://${{shop_bucket}}/*'])",
    )
    project.apply_changes()
    row = b'{"N": 12345678901234567890.10, "code": 7, '
    row += b'"parts": [{"ok": true, "id": "2"}, {}], "s": {"j": {"a": [1.5]}}}'
    put_file(project, "1.json", row + b'\n\n{"tags": ["b", "a"], "code": "x"}')
    query = (
        "SELECT code, CAST(n AS STRING) AS n, tags, parts, TO_JSON_STRING(s) AS s FROM DM.rates ORDER BY code"
    )
    parts = [{"id": 2, "ok": True}, {"id": None, "ok": None}]
    assert project.query_records(query) == [
        {"code": "7", "n": "12345678901234567890.1", "tags": [], "parts": parts, "s": '{"j":{"a":[1.5]}}'},
        {"code": "x", "n": None, "tags": ["b", "a"], "parts": [], "s": "null"},
    ]
    for content, message in (
        (b'{"tags": 1}', "must be an array"),
        (b"{", "1.json, line 1"),
        (b'{"z": 1}', "No such field: z"),
    ):
        put_file(project, "1.json", content)
        assert message in project.run_deploy("sql", query, exit_code=1).stderr
    project.edit_file(RATES, "format", "ignore_unknown_values = TRUE, format")
    project.apply_changes()
    assert project.query_records("SELECT * FROM DM.codes") == [{"code": None}]


def test_both_kinds_are_type_checked_and_read_only(project):
    assert "0 errors, 0 unchecked" in project.run_deploy("check").stdout
    assert "not allowed" in project.run_deploy("sql", "DELETE DM.rates WHERE TRUE", exit_code=1).stderr
    project.write_procedure(
        "p", "DELETE DM.rates WHERE TRUE;\nDELETE DM.totals WHERE TRUE;\nSELECT cod FROM DM.rates;"
    )
    assert "3 errors" in project.run_deploy("check", exit_code=1).stdout


def test_unreadable_format_is_skipped_but_filled_by_given(project):
    project.edit_file(RATES, "'CSV'", "'AVRO'")
    assert "format = AVRO" in project.apply_changes().stdout
    case = "steps:\n- given: DM.rates\n  rows: [{code: EUR}]\n- expect: DM.codes\n  rows: [{code: EUR}]"
    project.write_file("tests/cases/codes.yaml", case)
    assert "1 passed, 0 failed\n" in project.run_deploy("test").stdout


def test_table_is_never_replaced_by_another_kind(project):
    project.write_object("EXTERNAL TABLE", "shop.DM.t", EXTERNAL)
    assert "RENAME TO `t_old`" in project.run_deploy("apply", exit_code=1).stderr


def test_adopted_files_give_an_empty_plan(project):
    for file in TOTALS, RATES:
        (project.root / file).unlink()
    assert "with --select to drop it" in project.run_deploy("plan", "--prune", "--exit-code").stdout
    assert project.run_deploy("adopt", "shop.DM").stdout.split() == [RATES, TOTALS]
    assert "gs://${shop_bucket}/rates" in (project.root / RATES).read_text()
    project.run_deploy("plan", "--exit-code")
