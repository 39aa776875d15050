"""Table and column lineage of DM.target.x, for each SQL construct."""

import pytest

from data_ocean.catalog import QualifiedName
from deployer.lineage.columns import ColumnTracer
from deployer.lineage.graph import Edge, build_graph, is_metadata_object
from deployer.lineage.subjects import find_subjects

DM = "acme-shop-local.DM."
TARGET = QualifiedName("acme-shop-local", "DM", "target")
INSERT_X = "INSERT DM.target (x)"

# The body of a procedure, the tables that flow into the target, and the columns that reach its x.
FLOWS = [
    ("INSERT INTO `${shop}.DM.target` (y, x) SELECT x, y FROM `${shop}.DM.a`;", "a", "a.y"),
    ("INSERT DM.target SELECT * FROM DM.a UNION ALL SELECT y, x FROM DM.b;", "a b", "a.x b.y"),
    (f"{INSERT_X} WITH a AS (SELECT y AS x FROM DM.b) SELECT a.X + c.x FROM a, DM.c;", "b c", "b.y c.x"),
    (f"{INSERT_X} VALUES ((SELECT MAX(y) FROM DM.a)), (1);", "a", "a.y"),
    (f"{INSERT_X} SELECT x FROM DM.a WHERE y IN (SELECT y FROM DM.b); /* FROM DM.c */", "a b", "a.x"),
    (f"{INSERT_X} SELECT n FROM DM.a UNPIVOT (n FOR name IN (x, y));", "a", "a.x a.y"),
    (f"{INSERT_X} SELECT s.n FROM DM.a, UNNEST([STRUCT(y AS n, x AS m), (y + 1, x)]) AS s;", "a", "a.y"),
    ("UPDATE DM.target AS t SET x = b.y FROM DM.a JOIN DM.b USING (x) WHERE t.y = a.y;", "a b", "b.y"),
    ("DELETE DM.target WHERE x IN (SELECT x FROM DM.a);", "a", ""),
    (
        "MERGE DM.target AS t USING (SELECT x, y FROM DM.a) AS s ON t.y = s.y "
        "WHEN MATCHED THEN UPDATE SET x = s.y WHEN NOT MATCHED THEN INSERT (x) VALUES (x);",
        *("a", "a.x a.y"),
    ),
    ("MERGE DM.target USING DM.a ON FALSE WHEN NOT MATCHED THEN INSERT ROW;", "a", "a.x"),
    ("CREATE OR REPLACE TABLE DM.target AS SELECT y AS x, x AS y FROM DM.a;", "a", "a.y"),
    # Temporary tables
    (
        f"CREATE TEMP TABLE t AS SELECT y AS n FROM DM.a; {INSERT_X} SELECT n FROM _SESSION.t;",
        "a",
        "a.y",
    ),
    (
        f"CREATE TEMP TABLE t (n INT64); INSERT t SELECT y FROM DM.b; {INSERT_X} SELECT * FROM t;",
        "b",
        "b.y",
    ),
    (
        "CREATE TEMP TABLE t AS SELECT x FROM DM.a; INSERT DM.c (x) SELECT x FROM t; "
        f"CREATE OR REPLACE TEMP TABLE t AS SELECT x FROM DM.b; {INSERT_X} SELECT x FROM t;",
        *("b", "b.x"),
    ),
    (
        "IF TRUE THEN CREATE TEMP TABLE t AS SELECT x FROM DM.a; "
        f"ELSE CREATE TEMP TABLE t AS SELECT y AS x FROM DM.b; END IF; {INSERT_X} SELECT x FROM t;",
        *("a b", "a.x b.y"),
    ),
    # Variables
    (
        f"DECLARE v_n DEFAULT (SELECT MAX(y) FROM DM.a); {INSERT_X} SELECT v_n + x FROM DM.b;",
        "a b",
        "a.y b.x",
    ),
    (
        f"DECLARE v_m, v_n INT64; SET (v_m, v_n) = (SELECT AS STRUCT x, y FROM DM.a); {INSERT_X} SELECT v_n;",
        "a",
        "a.y",
    ),
    (f"FOR v_row IN (SELECT x, y FROM DM.a) DO {INSERT_X} VALUES (v_row.y); END FOR;", "a", "a.y"),
    (f"IF EXISTS (SELECT 1 FROM DM.a) THEN {INSERT_X} SELECT x FROM DM.b; END IF;", "b", "b.x"),
    # Other routines
    ("CALL DM.store((SELECT MAX(y) FROM DM.a));", "a", "a.y"),
    (f"DECLARE v_n INT64; CALL DM.fetch(v_n); {INSERT_X} VALUES (v_n);", "c", "c.y"),
    (f"DECLARE v_n INT64; CALL DM.fetch(v_n); {INSERT_X} SELECT n FROM fetched;", "b", "b.x"),
    ("CREATE TEMP TABLE caller_rows AS SELECT y FROM DM.b; CALL DM.non_strict();", "b", "b.y"),
    (f"{INSERT_X} SELECT n FROM `${{shop}}.DM.rows_of`(1);", "rows_of", "rows_of.n"),
    (f"{INSERT_X} SELECT x FROM DM.a WHERE x = DM.highest();", "a c", "a.x"),
]


@pytest.mark.parametrize(("body", "tables", "columns"), FLOWS)
def test_source_tables_and_columns_are_found(project, body, tables, columns):
    project.write_procedure("p", body)
    project.write_procedure("store", f"{INSERT_X} VALUES (p_n);", "(p_n INT64)")
    fetch = "SET p_n = (SELECT MAX(y) FROM DM.c); CREATE TEMP TABLE fetched AS SELECT x AS n FROM DM.b;"
    project.write_procedure("fetch", fetch, "(OUT p_n INT64)")
    if "non_strict" in body:
        project.write_procedure(
            "non_strict", f"{INSERT_X} SELECT y FROM caller_rows;", "() OPTIONS (strict_mode = FALSE)"
        )
    project.write_routine("TABLE FUNCTION", "rows_of", "(p_n INT64) AS SELECT y + p_n AS n FROM DM.a")
    project.write_routine("FUNCTION", "highest", "() AS ((SELECT MAX(x) FROM DM.c))")
    graph = build_graph(project.load_definitions())
    assert graph.list_sources(str(TARGET)) == [DM + name for name in tables.split()]
    origins = ColumnTracer(graph).find_origins(TARGET, "x")
    assert (
        sorted(f"{origin.table.name}.{origin.column}" for origin in origins if origin.table)
        == columns.split()
    )


def test_change_affects_downstream_nodes_across_projects(project):
    project.write_routine("FUNCTION", "inner_f", "(p_n INT64) AS (p_n)")
    project.write_routine("FUNCTION", "outer_f", "(p_n INT64) AS (DM.inner_f(p_n))")
    project.write_procedure("p", f"{INSERT_X} SELECT DM.outer_f(x) FROM DM.a;")
    project.write_view("unrelated", "SELECT x FROM DM.b")
    project.write_file("sql/views/board/DPL/v.sql", "CREATE VIEW DPL.v AS SELECT x FROM `${shop}.DM.target`")
    graph = build_graph(project.load_definitions())
    assert Edge(f"{DM}a", str(TARGET), f"{DM}p") in graph.edges
    for name in ("DM.a", "DM.p", "DM.inner_f"):
        assert graph.find_affected_nodes(find_subjects(graph.project, name).subjects) == [
            "acme-board-local.DPL.v",
            str(TARGET),
        ]
    assert graph.find_affected_nodes(find_subjects(graph.project, "DPL.v").subjects) == []


@pytest.fixture(scope="module")
def graph(repository_project):
    return build_graph(repository_project)


def test_each_repository_feed_reaches_only_its_own_ods_table(graph):
    tables = {str(feed.table) for feed in graph.project.feeds.values()}
    for feed in graph.project.feeds.values():
        downstream_ids = graph.find_downstream([feed.name])
        assert tables.intersection(downstream_ids) == {str(feed.table)}
        assert not any(map(graph.is_metadata, downstream_ids))


def test_every_repository_column_is_traced(graph):
    tracer, staging = ColumnTracer(graph), {feed.staging_table for feed in graph.project.feeds.values()}
    for name, obj in graph.project.relations.items():
        if not is_metadata_object(obj) and name not in staging:
            assert tracer.list_columns(name), name
            for column in tracer.list_columns(name):
                origins = tracer.find_origins(name, column)
                assert origins, (name, column)
                assert all(origin.is_traced for origin in origins), (name, column)
                assert all(
                    origin.column in tracer.list_columns(origin.table) for origin in origins if origin.table
                )
