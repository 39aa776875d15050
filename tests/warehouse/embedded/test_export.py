import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data_ocean.errors import WarehouseError
from data_ocean.googlesql.types import STRING, make_array_type
from tests.warehouse.embedded.support import query_column
from warehouse.interface import Parameter

SCALARS = """SELECT 1 AS i, 2.0 AS f, NUMERIC '1.50' AS n, TRUE AS b, 'a<b,"c"' AS s, b'ab' AS y,
    DATE '2026-01-02' AS d, TIMESTAMP '2026-01-02 03:04:00.5' AS t, CAST(NULL AS STRING) AS z, '' AS e"""


def export_rows(engine, options, query):
    engine.query(f"EXPORT DATA OPTIONS (uri = 'gs://b/out/part-*.txt', {options}) AS {query}")
    return engine.get_bucket("main").get_path("out/part-000000000000.txt").read_bytes()


def test_csv_has_header_and_distinguishes_null_from_empty_string(engine):
    assert export_rows(engine, "format = 'CSV', header = TRUE", SCALARS).decode().splitlines() == [
        "i,f,n,b,s,y,d,t,z,e",
        '1,2,1.5,true,"a<b,""c""",YWI=,2026-01-02,2026-01-02 03:04:00.5 UTC,,""',
    ]


def test_json_quotes_integers_escapes_html_and_omits_nulls(engine):
    query = "SELECT 1 AS i, 'a&é' AS s, NULL AS z, [STRUCT(2.5 AS f, TRUE AS b)] AS a, JSON '{\"k\": 1}' AS j"
    content = gzip.decompress(export_rows(engine, "format = 'json', compression = 'GZIP'", query))
    assert content.decode() == '{"i":"1","s":"a\\u0026é","a":[{"f":2.5,"b":true}],"j":{"k":1}}\n'


def test_existing_destination_requires_overwrite(engine):
    export_rows(engine, "format = 'CSV'", "SELECT 1")
    for uri in "out/part-*.txt", "o*", "*":
        with pytest.raises(WarehouseError, match="is not empty"):
            engine.query(f"EXPORT DATA OPTIONS (uri = 'gs://b/{uri}', format = 'CSV') AS SELECT 1")
    query = "SELECT n, -n FROM UNNEST([1, 2]) AS n ORDER BY n DESC"
    assert (
        export_rows(engine, "format = 'CSV', overwrite = TRUE, field_delimiter = ';'", query)
        == b"2;-2\n1;-1\n"
    )


@settings(max_examples=10, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text('a,"\n é', max_size=4), min_size=1, max_size=4))
def test_exported_csv_loads_back_unchanged(engine, texts):
    script = """
        DECLARE v_uri STRING DEFAULT 'gs://b/round/*.csv';
        EXPORT DATA OPTIONS (uri = v_uri, format = 'CSV', overwrite = TRUE) AS
        SELECT i, s FROM UNNEST(@texts) AS s WITH OFFSET AS i;
        LOAD DATA OVERWRITE d.copy (i INT64, s STRING)
        FROM FILES (format = 'CSV', uris = [v_uri], allow_quoted_newlines = TRUE)"""
    engine.query(script, parameters={"texts": Parameter(make_array_type(STRING), texts)})
    assert query_column(engine, "SELECT s FROM d.copy ORDER BY i") == texts


@pytest.mark.parametrize(
    ("options", "query", "message"),
    [
        ("uri = 'gs://b/out.csv', format = 'CSV'", "SELECT 1", "one wildcard"),
        ("uri = 'gs://b/*'", "SELECT 1", "needs the option format"),
        ("uri = 'gs://b/*', format = 'CSV', headers = TRUE", "SELECT 1", "Unknown option: headers"),
        ("uri = 'gs://b/*', format = 'CSV'", "SELECT [1] AS a", "repeated column a"),
        ("uri = 'gs://b/*', format = 'CSV'", "SELECT table_id FROM d.__TABLES__", "metatable"),
        ("uri = 'gs://b/*', format = 'CSV'", "DELETE d.t WHERE TRUE", "Expected a query"),
        ("uri = 'gs://b/../*', format = 'CSV'", "SELECT 1", "Invalid object name"),
        ("uri = 'gs://missing/*', format = 'CSV'", "SELECT 1", "missing"),
    ],
)
def test_invalid_export_writes_nothing(engine, options, query, message):
    with pytest.raises(WarehouseError, match=message):
        engine.query(f"EXPORT DATA OPTIONS ({options}) AS {query}")
    assert not engine.get_bucket("main").list("")
