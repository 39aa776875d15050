"""Reading the live catalog. The live DDL is formatted as in BigQuery's documentation."""

from dataclasses import replace

import pytest

from data_ocean.catalog import Column, QualifiedName, get_ddl_kind
from data_ocean.googlesql.parser import parse_ddl
from data_ocean.googlesql.types import INT64
from sandbox.google.api import parse_body
from sandbox.google.bigquery import Outcome

SALES = QualifiedName("shop-dev", "DM", "sales")
FILE_DDL = """CREATE TABLE DM.sales (
  id INTEGER NOT NULL OPTIONS (description = 'Say "hi".'), amount DECIMAL(12, 2), whole NUMERIC(10, 0),
  state STRING(3) DEFAULT 'new', parts ARRAY<STRUCT<n INT, ok BOOLEAN>>, sold_at TIMESTAMP
)
PARTITION BY TIMESTAMP_TRUNC(sold_at, DAY) CLUSTER BY state, id
OPTIONS (description = 'Sales.', require_partition_filter = true, labels = [('team', 'shop')])"""
LIVE_DDL = """CREATE TABLE `shop-dev.DM.sales`
(
  id INT64 NOT NULL OPTIONS(description="Say \\"hi\\"."),
  amount NUMERIC(12, 2),
  whole NUMERIC(10),
  state STRING(3) DEFAULT 'new',
  parts ARRAY<STRUCT<n INT64, ok BOOL>>,
  sold_at TIMESTAMP
)
PARTITION BY DATE(sold_at)
CLUSTER BY state, id
OPTIONS(
  description="Sales.",
  labels=[("team", "shop")],
  require_partition_filter=true
);"""
PARTS_FIELDS = [{"name": "n", "type": "INTEGER"}, {"name": "ok", "type": "BOOLEAN"}]
TABLE_RESOURCE = {
    "tableReference": {"projectId": "shop-dev", "datasetId": "DM", "tableId": "sales"},
    "description": "Sales.",
    "labels": {"team": "shop"},
    "requirePartitionFilter": True,
    "timePartitioning": {"type": "DAY", "field": "sold_at"},
    "clustering": {"fields": ["state", "id"]},
    "schema": {
        "fields": [
            {"name": "id", "type": "INTEGER", "mode": "REQUIRED", "description": 'Say "hi".'},
            {"name": "amount", "type": "NUMERIC", "precision": "12", "scale": "2"},
            {"name": "whole", "type": "NUMERIC", "precision": "10", "scale": "0"},
            {"name": "state", "type": "STRING", "maxLength": "3", "defaultValueExpression": "'new'"},
            {"name": "parts", "type": "RECORD", "mode": "REPEATED", "fields": PARTS_FIELDS},
            {"name": "sold_at", "type": "TIMESTAMP"},
        ]
    },
}


def parse_definition(sql):
    return parse_ddl(sql, "shop-dev").definition


@pytest.fixture
def read_live_catalog(warehouse, google):
    def read(*rows):
        for dataset in "DM", "ODS", "STG":
            google.bigquery.set_dataset("shop-dev", dataset, [])
        fields = [{"name": f"f{n}", "type": "STRING"} for n in range(6)]
        google.bigquery.outcomes = [Outcome(fields, [[*row, None, None][:6] for row in rows])]
        return warehouse.read_catalog("shop-dev")

    return read


def test_table_from_ddl_or_api_equals_its_file_definition(warehouse, google, read_live_catalog):
    google.bigquery.tables[SALES] = TABLE_RESOURCE
    assert read_live_catalog(("DM", "sales", "BASE TABLE", LIVE_DDL)).relations[SALES] == parse_definition(
        FILE_DDL
    )
    assert warehouse.read_table(SALES) == parse_definition(FILE_DDL)
    assert warehouse.read_table(SALES._replace(name="none")) is None


def test_views_and_routines_equal_their_file_definitions(read_live_catalog):
    body = "BEGIN\n  -- Why.\n  SET p_n = 1;\nEND"
    live = read_live_catalog(
        ("DM", "v", "VIEW", 'CREATE VIEW `shop-dev.DM.v`\n(\n  n OPTIONS(description="N.")\n)\nAS SELECT 1;'),
        ("DM", "v", "COLUMN", "INT64", "n"),
        ("DM", "v", "PROCEDURE", f"CREATE PROCEDURE `shop-dev`.DM.v(OUT p_n INT64)\n{body};"),
        ("DM", "f", "FUNCTION", "CREATE FUNCTION `shop-dev`.DM.f(x INT64) RETURNS INT64\nAS (\nx * 3\n);"),
    )
    view = replace(
        parse_definition("CREATE VIEW DM.v AS SELECT 1"), columns=(Column("n", INT64, description="N."),)
    )
    assert list(live.relations.values()) == [view]
    assert list(live.routines.values()) == [
        parse_definition(f"CREATE OR REPLACE PROCEDURE DM.v(OUT p_n INTEGER) {body}"),
        parse_definition("CREATE FUNCTION DM.f(x INT) RETURNS INT AS (x * 3)"),
    ]
    assert not live.unsupported_kinds


def test_unsupported_object_kinds_are_listed(read_live_catalog, google):
    google.bigquery.tables[SALES] = TABLE_RESOURCE
    live = read_live_catalog(
        ("DM", "sales", "CLONE", "CREATE TABLE `shop-dev.DM.sales`\nCLONE `shop-prod.DM.sales`;"),
        ("DM", "sheet", "EXTERNAL", "CREATE EXTERNAL TABLE `shop-dev.DM.sheet` OPTIONS(uris=[]);"),
        ("DM", "sheet", "COLUMN", "STRUCT<n INT64 NOT NULL>", "s"),
        ("DM", "fast", "MATERIALIZED VIEW", "CREATE MATERIALIZED VIEW `shop-dev.DM.fast` AS SELECT 1;"),
        ("DM", "py", "FUNCTION", 'CREATE FUNCTION DM.py() RETURNS INT64 LANGUAGE python AS r"""pass""";'),
        ("DM", "spark", "PROCEDURE", "CREATE PROCEDURE DM.spark() WITH CONNECTION `c` LANGUAGE PYTHON"),
        ("deleted", "ghost", "BASE TABLE", "CREATE TABLE deleted.ghost (n INT64);"),
    )
    assert live.relations[SALES] == parse_definition(FILE_DDL)
    assert [name.name for name in live.relations] == ["sales", "sheet", "fast"]
    assert list(map(get_ddl_kind, live.relations.values())) == [
        "TABLE",
        "EXTERNAL TABLE",
        "MATERIALIZED VIEW",
    ]
    assert list(live.unsupported_kinds.values()) == ["PROCEDURE"]


def test_catalog_takes_one_query_and_none_for_an_empty_project(warehouse, read_live_catalog, google):
    live = read_live_catalog(
        *(("DM", f"t{n}", "BASE TABLE", f"CREATE TABLE DM.t{n} (n INT64);") for n in range(20))
    )
    assert (live.datasets, len(live.relations)) == ({"DM", "ODS", "STG"}, 20)
    assert not warehouse.read_catalog("board-dev").datasets
    [job] = map(parse_body, google.find_requests("POST"))
    assert "`shop-dev`.`region-europe-west1`.INFORMATION_SCHEMA" in job["configuration"]["query"]["query"]
    assert not google.find_requests("/tables")


@pytest.mark.parametrize(("columns", "clustering"), [(["id"], {"fields": ["id"]}), ([], None)])
def test_set_clustering_patches_only_that_field(warehouse, google, columns, clustering):
    google.bigquery.tables[SALES] = dict(TABLE_RESOURCE)
    warehouse.set_clustering(SALES, columns)
    assert list(map(parse_body, google.requests)) == [{"clustering": clustering}]
