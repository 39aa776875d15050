"""Collects the data of the report, and renders it as one HTML page."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import jinja2

from data_ocean.errors import OceanError
from deployer.lineage.graph import build_graph
from deployer.lineage.pipelines import get_logged_job_name, list_tasks
from deployer.operations.rejects import format_column, format_key, format_rejects_command
from deployer.operations.status import (
    find_problems,
    format_age,
    format_duration,
    read_status,
    resolve_recent_rejects,
)
from deployer.project import Project
from deployer.report.catalog import build_catalog
from deployer.report.charts import Chart, read_charts
from deployer.report.history import MAX_STEPS, History, read_history
from warehouse.interface import Warehouse
from warehouse.project_queries import Record, format_env_option

_WEB_DIRECTORY = Path(__file__).with_name("web")
_SCRIPT_FILES = ("dom.js", "timeline.js", "lineage.js", "catalog.js", "charts.js", "main.js")


@dataclass
class ReportData:
    project: Project
    now: datetime
    status: list[Record]
    history: History
    charts: list[Chart]
    warnings: list[str]  # Why the page may be incomplete.


def collect_report_data(project: Project, warehouse: Warehouse, days: int) -> ReportData:
    """Query the status, the last `days` of history and the charts. A failed query is not raised."""
    now = datetime.now(ZoneInfo(project.environment.time_zone))
    status, failures = read_status(warehouse, project.pipelines)
    history, charts = read_history(warehouse, project, now, days), read_charts(warehouse)
    with suppress(OceanError):  # `read_history` reports the same failure.
        incremental_feeds = (feed for feed in project.feeds.values() if not feed.snapshot)
        resolve_recent_rejects(warehouse, project.pipelines, incremental_feeds, status, 1)
    warnings = [
        *(
            f"The project has errors (run `deploy check`). The first: {error}"
            for error in project.diagnostics[:1]
        ),
        *(f"{name} could not be read: {error}" for name, error in (history.failures | failures).items()),
    ]
    return ReportData(project, now, status, history, charts, warnings)


def render_report(report: ReportData) -> str:
    """Return the page, with its scripts and styles inlined."""
    environment = report.project.environment
    scripts = {"layout": _read_package_file("xstatic-dagre", "xstatic/pkg/dagre/data/dagre.min.js")}
    if any(chart.series for chart in report.charts):
        scripts["plotting"] = _read_package_file("plotly", "plotly/package_data/plotly.min.js")
    scripts["page"] = "\n".join((_WEB_DIRECTORY / name).read_text(encoding="utf-8") for name in _SCRIPT_FILES)

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_WEB_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": _serialize_json}
    templates.filters |= {
        "age": format_age,
        "duration": format_duration,
        "count": lambda number: f"{number or 0:,}",
        "local": lambda time: f"{time.astimezone(report.now.tzinfo):%Y-%m-%d %H:%M}",
        "column": lambda reject: format_column(reject, report.project.feeds[reject["feed"]]),
        "key": format_key,
        "rejects_command": lambda feed, limit: format_rejects_command(feed, environment, limit),
    }
    return templates.get_template("page.html").render(
        vars(report),
        environment=environment,
        findings=find_problems(report.status, environment),
        data=_build_page_data(report),
        max_steps=MAX_STEPS,
        scripts=scripts,
        script_hashes=[b64encode(sha256(script.encode()).digest()).decode() for script in scripts.values()],
    )


def _read_package_file(package: str, file: str) -> str:
    """Return the text of `file` in the installed `package`, without importing it."""
    return Path(str(distribution(package).locate_file(file))).read_text(encoding="utf-8")


def _build_page_data(report: ReportData) -> dict[str, Any]:
    project, history = report.project, report.history
    job_names: dict[str, list[str]] = {}  # The logged job names of each pipeline, feed and job.
    for pipeline in project.pipelines.values():
        task_jobs = {task.name: [get_logged_job_name(task)] for task in list_tasks(pipeline, project)}
        job_names |= task_jobs | {pipeline.name: list(dict.fromkeys(name for [name] in task_jobs.values()))}
    return {
        "generatedAt": report.now,
        "timeZone": project.environment.time_zone,
        "envOption": format_env_option(project.environment),
        "scales": {name: scale.edges for name, scale in history.scales.items()},
        "cells": history.cells,
        "steps": history.steps,
        "jobNames": job_names,
        "problemStatuses": {row["name"]: row["status"] for row in report.status if row["problem"]},
        "entries": build_catalog(build_graph(project)),
        "charts": report.charts,
    }


def _serialize_json(value: object) -> object:
    return value.isoformat(timespec="milliseconds") if isinstance(value, datetime) else vars(value)
