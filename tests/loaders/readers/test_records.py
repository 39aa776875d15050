"""Parquet and newline-delimited JSON."""

import gzip
import json
from datetime import date
from decimal import Decimal

import duckdb
import pytest

from loaders.sample import read_sample
from loaders.sources import file
from tests.loaders.readers.support import read_content, read_error

BOLT = '{"code": "A1", "label": "bolt", "amount": 1}\n'


@pytest.fixture
def build_parquet(tmp_path):
    def build(query):
        with duckdb.connect() as connection:
            connection.sql(query).write_parquet(str(tmp_path / "built.parquet"))
        return (tmp_path / "built.parquet").read_bytes()

    return build


def test_parquet_and_json_lines_in_a_directory_reach_ods(project, build_parquet, monkeypatch):
    monkeypatch.setattr(file, "MAX_IN_MEMORY_BYTES", 0)
    query = "SELECT '{}' AS Store, DATE '2024-02-01' AS sold_on, 1.234 AS amount, {{'id': [1]}} AS note"
    project.write_input("a*.parquet", build_parquet(query.format("007")))
    project.write_input("ab.parquet", build_parquet(query.format("008")))
    record = {"store_id": "009", "Journée": "2024-02-01", "amount": 1.234, "note": {"id": [1]}}
    project.write_input("c.jsonl.gz", gzip.compress(json.dumps(record).encode()))

    project.run_loaders("file", "sales", project.temp_directory, "--run")

    rows = project.query_rows("SELECT store_id, sold_on, amount, note FROM ODS.ODS_sales ORDER BY 1")
    assert [(*row[:3], json.loads(row[3])) for row in rows] == [
        (store_id, date(2024, 2, 1), Decimal("1.234"), {"id": [1]}) for store_id in ("007", "008", "009")
    ]


@pytest.mark.parametrize(
    ("expression", "data_type", "expected"),
    [
        ("12345678901234567890.123456789::DECIMAL(38, 9)", "NUMERIC", "12345678901234567890.123456789E0"),
        ("0.1::DOUBLE + 0.2::DOUBLE", "FLOAT64", "0.30000000000000004E0"),
        ("0.1::FLOAT", "NUMERIC", "0.1E0"),
        ("7::DOUBLE", "STRING", "7"),
        ("9007199254740993", "STRING", "9007199254740993"),
        ("19753", "DATE", "19753"),
        ("TIMESTAMPTZ '2024-01-31 00:30:00+01'", "TIMESTAMP", "2024-01-30 23:30:00+00:00"),
        ("TIMESTAMP '2024-01-31 00:00:00'", "DATE", "2024-01-31"),
        ("TIMESTAMP_NS '2024-01-31 10:00:00.123456789'", "TIMESTAMP", "2024-01-31 10:00:00.123456"),
        ("TIME '14:30:05'", "TIME", "14:30:05"),
        ("TRUE", "BOOL", "TRUE"),
        ("encode('Crème')", "STRING", "Crème"),
        ("{'a': [1, NULL], 'b': MAP {'k': 'é'}}", "JSON", '{"a":[1,null],"b":{"k":"é"}}'),
        ("NULL::INT[]", "JSON", ""),
        ("NULL::DOUBLE", "NUMERIC", ""),
    ],
)
def test_parquet_value_is_exact(build_parquet, expression, data_type, expected):
    content = build_parquet(f"SELECT 'A1' AS code, {expression} AS value")
    assert read_content(content, {"code": "STRING", "value": data_type}).rows == [["A1", expected]]


def test_parquet_records_are_numbered_from_1(build_parquet):
    result = read_content(build_parquet("SELECT range AS code FROM range(12000)"), {"code": "INT64"})
    assert result.rows == [[str(number)] for number in range(12_000)]
    assert result.line_numbers == list(range(1, 12_001))


@pytest.mark.parametrize("header", [True, False])
def test_parquet_file_without_a_column_fails(build_parquet, header):
    content = build_parquet("SELECT 'A1' AS code, 'bolt' AS label, 1 AS price")
    assert read_error(content, header=header).message == "its list of fields lacks 'amount'."


def test_truncated_parquet_file_fails(build_parquet):
    content = build_parquet("SELECT 'A1' AS code, 'bolt' AS label, 1 AS amount")
    assert "truncated, corrupt or encrypted Parquet" in read_error(content[:-20]).message


@pytest.mark.parametrize(
    ("value", "data_type", "expected"),
    [
        ("12345678901234567890.123456789", "NUMERIC", "12345678901234567890.123456789E0"),
        ("9007199254740993", "STRING", "9007199254740993"),
        ("1.10", "STRING", "1.10"),
        ("19753", "DATE", "19753"),
        ('{"a": [1.5, null], "b": "\\u00e9"}', "JSON", '{"a": [1.5, null], "b": "é"}'),
        ('"7"', "JSON", '"7"'),
        ("true", "JSON", "true"),
        ("true", "BOOL", "TRUE"),
        ("null", "JSON", ""),
    ],
)
def test_json_value_is_exact(value, data_type, expected):
    content = f'{{"code": "A1", "value": {value}}}\n'
    assert read_content(content, {"code": "STRING", "value": data_type}).rows == [["A1", expected]]


def test_json_key_may_first_appear_at_the_end_of_the_file():
    result = read_content('{"code": "A0", "amount": 1}\r\n' * 9000 + "\r\n" + BOLT.strip())
    assert (result.rows[0], result.rows[-1]) == (["A0", "", "1"], ["A1", "bolt", "1"])
    assert result.line_numbers[-2:] == [9000, 9002]


@pytest.mark.parametrize(
    "line",
    ['{"code": "A2",}', "[1]", '{"code": "A2", "code": "A3"}', "[" * 100_000],
    ids=lambda line: line[:30],
)
def test_invalid_json_line_is_rejected_and_the_others_load(line):
    result = read_content(f"{BOLT}{line}\n{BOLT}")
    assert (result.line_numbers, list(result.errors)) == ([1, 2, 3], [2])


def test_every_cut_inside_the_last_json_line_fails():
    for end in range(1, len(BOLT) - 1):
        assert "is truncated: line 2" in read_error(BOLT + BOLT[:end]).message


@pytest.mark.parametrize(
    "content", [f"[{BOLT}]", json.dumps(json.loads(BOLT), indent=2), "[]", "<?xml version='1.0'?>"]
)
def test_json_or_xml_document_is_refused(content):
    assert "not a table" in read_error(content, header=False).message


@pytest.mark.parametrize("is_parquet", [True, False])
def test_sample_takes_field_names_as_its_header(build_parquet, tmp_path, is_parquet):
    content = (
        build_parquet("""SELECT 'A1' AS "2023", 1.5 AS "2024" """)
        if is_parquet
        else b'{"2023": "A1", "2024": 1.5}'
    )
    (path := tmp_path / "sample").write_bytes(content)
    columns = read_sample(path, None, None, pytest.fail).columns
    assert {column.header: column.values for column in columns} == {"2023": ["A1"], "2024": ["1.5E0"]}
