"""Runs the queries of `config/charts.toml` and converts their rows to data series."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from data_ocean.cli.output import to_json_value
from data_ocean.config.section import Section
from data_ocean.errors import OceanError
from data_ocean.googlesql.tokens import tokenize
from warehouse.interface import Result, Warehouse

CHARTS_FILE = "config/charts.toml"
MAX_ROWS = 50_000
MAX_SERIES = 24

_NUMERIC_TYPES = ("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")
_TEMPORAL_TYPES = ("DATE", "DATETIME", "TIMESTAMP")


@dataclass
class Chart:
    title: str
    description: str = ""
    kind: str = "line"
    unit: str = ""
    axis: str = "category"  # The type of the x-axis: category, date or linear.
    series: list[dict[str, Any]] = field(default_factory=list)  # Each has the keys name, x and y.
    error: str | None = None


def read_charts(warehouse: Warehouse) -> list[Chart]:
    """Return the configured charts. A failed chart has its `error` set, and does not affect the others."""
    root = warehouse.environment.root
    if not (root / CHARTS_FILE).exists():
        return []
    try:
        sections = Section.read(root, CHARTS_FILE).allow("charts").get_sections("charts")
    except OceanError as error:
        return [Chart("Charts", error=str(error))]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda section: _read_chart(section, warehouse), sections))


def _read_chart(section: Section, warehouse: Warehouse) -> Chart:
    environment, chart = warehouse.environment, Chart("Untitled")
    try:
        chart.title = section.require("title", str)
        section.allow("title", "description", "domain", "kind", "unit", "query")
        chart.description, chart.unit = section.get("description", ""), section.get("unit", "")
        chart.kind = section.get_choice("kind", ("line", "bar", "stacked"), "line")
        domain = section.get_choice("domain", environment.projects, next(iter(environment.projects)))
        result = _run_query(section, warehouse, environment.projects[domain])
        x_type = result.types[0].name
        chart.axis = (
            "date" if x_type in _TEMPORAL_TYPES else "linear" if x_type in _NUMERIC_TYPES else "category"
        )
        chart.series = _build_series(section, result, ZoneInfo(environment.time_zone), chart.axis)
    except OceanError as error:
        chart.error = str(error)
    return chart


def _run_query(section: Section, warehouse: Warehouse, project: str) -> Result:
    sql = section.require("query", str)
    try:
        result = warehouse.execute(
            _add_row_limit(warehouse.environment.render(sql, file="query")), project, {}
        )
    except OceanError as error:
        raise section.build_error("query", f"failed: {error}") from None
    if len(result.rows) > MAX_ROWS:
        raise section.build_error("query", f"returns over {MAX_ROWS:,} rows.", "Filter or aggregate them.")
    return result


def _add_row_limit(sql: str) -> str:
    """Append a LIMIT to the query `sql`, unless it has one. A wrapping query would lose its ORDER BY."""
    tokens = list(tokenize(sql))
    if tokens and tokens[-1].key == ";":
        tokens.pop()
    keys = [token.key for token in tokens]
    if not keys or keys[0] not in ("SELECT", "WITH", "(") or ";" in keys:
        raise OceanError("a chart query must be a single SELECT statement.")
    has_limit = keys[-2:-1] == ["LIMIT"] or keys[-4::2] == ["LIMIT", "OFFSET"]
    return sql[: tokens[-1].end] + ("" if has_limit else f"\nLIMIT {MAX_ROWS + 1}")


def _build_series(section: Section, result: Result, time_zone: ZoneInfo, axis: str) -> list[dict[str, Any]]:
    """Group the points by series. A non-finite y becomes a gap, and a point without a usable x is dropped."""
    y_by_series: dict[str, dict[Any, float | None]] = {}
    for x, name, y in _extract_points(section, result):
        if axis == "category":
            x = "NULL" if x is None else str(to_json_value(x))
        y_by_x = y_by_series.setdefault(name, {})
        if x in y_by_x:
            message = f"returns two values for the series {name} at {to_json_value(x)}."
            raise section.build_error("query", message, "Aggregate them.")
        if x is not None and (axis != "linear" or math.isfinite(x)):
            y_by_x[x] = float(y) if y is not None and math.isfinite(y) else None
    if len(y_by_series) > MAX_SERIES:
        raise section.build_error(
            "query", f"returns {len(y_by_series)} series, but the limit is {MAX_SERIES}."
        )
    series = []
    for name, y_by_x in y_by_series.items():
        xs = list(y_by_x) if axis == "category" else sorted(y_by_x)
        series.append(
            {"name": name, "x": [_serialize_x(x, time_zone) for x in xs], "y": [y_by_x[x] for x in xs]}
        )
    return series


def _extract_points(section: Section, result: Result) -> list[tuple[Any, str, Any]]:
    """Return (x, series name, y) for a long result (x, name, y) or a wide one (x, y1, y2, ...)."""
    kinds = [
        "number" if data_type.name in _NUMERIC_TYPES else data_type.name for data_type in result.types[1:]
    ]
    if kinds == ["STRING", "number"]:
        return [(x, "NULL" if name is None else name, y) for x, name, y in result.rows]
    if set(kinds) == {"number"}:
        return [
            (x, name, y) for x, *ys in result.rows for name, y in zip(result.columns[1:], ys, strict=True)
        ]
    raise section.build_error(
        "query",
        f"returns {', '.join(map(str, result.types))}.",
        "After the x-axis column, select numeric columns, or a STRING series name and one numeric column.",
    )


def _serialize_x(x: Any, time_zone: ZoneInfo) -> str | float:
    """Return the JSON value of `x`. A TIMESTAMP becomes local time, because Plotly ignores offsets."""
    if isinstance(x, datetime) and x.tzinfo:
        x = x.astimezone(time_zone).replace(tzinfo=None)
    return str(x) if isinstance(x, str | date) else float(x)
