import re
from dataclasses import replace

import pytest

from deployer.report.charts import read_charts
from warehouse import connect


@pytest.fixture
def read_chart(repository_project, tmp_path):
    (tmp_path / "config").mkdir()

    def write_and_read_chart(query, settings="title = 'T'"):
        (tmp_path / "config/charts.toml").write_text(f"[[charts]]\n{settings}\nquery = '''{query} '''")
        with connect(replace(repository_project.environment, root=tmp_path, home=tmp_path)) as warehouse:
            [chart] = read_charts(warehouse)
        return chart

    return write_and_read_chart


@pytest.mark.parametrize(
    ("query", "axis", "series"),
    [
        (
            "SELECT TIMESTAMP '2026-07-01 10:00:00', 'FR', NUMERIC '1.5'; -- In Paris time.",
            "date",
            [("FR", ["2026-07-01 12:00:00"], [1.5])],
        ),
        (
            "SELECT n, n AS a, IEEE_DIVIDE(1, n) AS b FROM UNNEST([2, NULL, 0]) AS n LIMIT 5 OFFSET 0",
            "linear",
            [("a", [0, 2], [0, 2]), ("b", [0, 2], [None, 0.5])],
        ),
        (
            "SELECT x, 1 AS n FROM UNNEST(['007', 'b', NULL]) AS x ORDER BY x DESC LIMIT 3",
            "category",
            [("n", ["b", "007", "NULL"], [1, 1, 1])],
        ),
        ("SELECT 'a', 1 LIMIT 0", "category", []),
    ],
)
def test_rows_are_converted_to_series(read_chart, query, axis, series):
    chart = read_chart(query)
    assert (chart.error, chart.axis, [tuple(item.values()) for item in chart.series]) == (None, axis, series)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1, 'a'", "returns INT64, STRING. After the x-axis column"),
        ("SELECT 1", "returns INT64. After the x-axis column"),
        ("SELECT 1, n FROM UNNEST([1, 2]) AS n", "returns two values for the series n at 1"),
        ("SELECT 1, CAST(n AS STRING), n FROM UNNEST(GENERATE_ARRAY(1, 25)) AS n", "returns 25 series"),
        ("SELECT n, 1 FROM UNNEST(GENERATE_ARRAY(1, 60000)) AS n", "returns over 50,000 rows"),
        ("CREATE SCHEMA mine", "failed: a chart query must be a single SELECT"),
        ("SELECT 1, 1; CREATE SCHEMA mine", "failed: a chart query must be a single SELECT"),
        ("", "failed: a chart query must be a single SELECT"),
        ("SELECT 'open", "failed: Syntax error"),
        ("SELECT '${nope}', 1", "failed: query:1:9: unknown placeholder"),
    ],
)
def test_invalid_query_sets_located_chart_error(read_chart, query, message):
    assert re.match(
        rf"config/charts.toml:\d+:\d+: charts\[1\].query {re.escape(message)}", read_chart(query).error
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("title = 'T'\nuint = '%'", "Did you mean unit?"),
        ("title = 'T'\nkind = 'pie'", "must be one of"),
        ("", "title is missing"),
        ("title = T", "not valid TOML"),
    ],
)
def test_invalid_setting_sets_chart_error(read_chart, settings, message):
    assert message in read_chart("SELECT 1, 1", settings).error
