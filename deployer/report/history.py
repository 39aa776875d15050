"""Reads the run and reject history, aggregated in the warehouse so that the page size is bounded."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from typing import Any, NamedTuple

from data_ocean.errors import OceanError
from data_ocean.googlesql.types import DATE, INT64, STRING, TIMESTAMP
from deployer.operations.logs import LogFilter, compute_step_sort_key
from deployer.operations.rejects import FeedRejects, read_rejects
from deployer.project import Project
from warehouse.interface import Parameter, Warehouse
from warehouse.project_queries import Record, try_query_projects

HOURLY_CELL_COUNT = 48
MAX_DAILY_CELLS = 92  # A longer timeline has one cell per week.
MAX_STEPS = 40  # Per job. The limit applies separately to steps with and without problems.
MAX_REJECTS = 100  # Per feed.

_HISTORY_QUERY = f"""
WITH steps AS (
  SELECT
    job_name, meta_run_id, meta_start_date, meta_step, meta_status, meta_num_lines, meta_error_lines, message,
    logged_at, meta_status != 'OK' OR IFNULL(meta_error_lines, 0) > 0 AS has_problem
  FROM STG.run_jobs
  INNER JOIN STG.log_tables USING (meta_run_id)
  WHERE meta_start_date >= @since AND (logged_at >= @since OR logged_at IS NULL)  -- NULL in Talend's rows.
),
buckets AS (
  SELECT
    job_name,
    IF(meta_start_date >= @first_hour, TIMESTAMP_DIFF(meta_start_date, @first_hour, HOUR), NULL) AS hour,
    DIV(DATE_DIFF(DATE(meta_start_date, @time_zone), @first_day, DAY), @days_per_cell) AS day,
    COUNT(DISTINCT meta_run_id) AS runs,
    -- A run logs the same rows at several steps. Count only its last step.
    SUM(IF(meta_step IN ('Staging to ODS', 'ODS to DM'), IFNULL(meta_num_lines, 0), 0)) AS loaded,
    SUM(IF(meta_step = 'ODS to DM', 0, IFNULL(meta_error_lines, 0))) AS rejected,
    SUM(IF(meta_step = 'ODS to DM', IFNULL(meta_error_lines, 0), 0)) AS violations,
    COUNTIF(meta_status = 'HELD') AS held,
    COUNTIF(meta_status NOT IN ('OK', 'HELD')) AS errors
  FROM steps
  GROUP BY job_name, hour, day
),
latest_steps AS (
  SELECT *
  FROM steps
  QUALIFY ROW_NUMBER() OVER (PARTITION BY job_name, has_problem ORDER BY meta_start_date DESC) <= {MAX_STEPS}
)
SELECT
  ARRAY(
    SELECT AS STRUCT job_name, hour, day, runs, loaded, rejected, violations, held, errors FROM buckets
  ) AS buckets,
  ARRAY(
    SELECT AS STRUCT
      job_name AS job, meta_start_date AS started_at, meta_step AS step, meta_status AS status,
      meta_num_lines AS loaded, meta_error_lines AS rejected, meta_run_id AS run, logged_at,
      SUBSTR(message, 1, 2000) AS message
    FROM latest_steps
  ) AS steps,
  ARRAY(SELECT DISTINCT feed FROM STG.get_open_rejects(@since)) AS feeds_with_rejects
"""
_METRICS = ("runs", "loaded", "rejected", "violations", "held", "errors")


class TimeScale(NamedTuple):
    """The time buckets (cells) of a timeline."""

    label: str
    edges: list[datetime]  # The start of each cell, followed by the end of the last.


@dataclass
class History:
    scales: dict[str, TimeScale]  # The keys are `hour` and `day`.
    cells: dict[str, dict[str, dict[int, Counter[str]]]]  # Metrics by scale, job name and cell index.
    steps: list[Record] = field(default_factory=list)  # Newest first.
    rejects: dict[str, FeedRejects] = field(default_factory=dict)  # By feed.
    failures: dict[str, OceanError] = field(
        default_factory=dict
    )  # By what could not be read, such as a project.

    def sum_recent(self, metric: str) -> int:
        """Return the total of `metric` over the hourly timeline."""
        return sum(cell[metric] for cells in self.cells["hour"].values() for cell in cells.values())


def read_history(warehouse: Warehouse, project: Project, now: datetime, days: int) -> History:
    """Read the last `days` of history, in days of `now.tzinfo`. A failed query is not raised."""
    days_per_cell = 1 if days <= MAX_DAILY_CELLS else 7
    scales = {"hour": _build_hourly_scale(now), "day": _build_daily_scale(now, days, days_per_cell)}
    first_hour, first_day = scales["hour"].edges[0], scales["day"].edges[0]
    parameters = {
        "since": Parameter(TIMESTAMP, first_day),
        "first_hour": Parameter(TIMESTAMP, first_hour),
        "first_day": Parameter(DATE, first_day.date()),
        "days_per_cell": Parameter(INT64, days_per_cell),
        "time_zone": Parameter(STRING, project.environment.time_zone),
    }
    results, failures = try_query_projects(warehouse, project.pipelines.values(), _HISTORY_QUERY, parameters)

    def iter_records(column: str) -> Iterator[Any]:
        return (record for result in results for record in result[column])

    history = History(scales, {scale: {} for scale in scales}, failures=failures)
    for bucket in iter_records("buckets"):
        for scale, cells_by_job in history.cells.items():
            if bucket[scale] is not None:
                cell = cells_by_job.setdefault(bucket["job_name"] or "", {}).setdefault(
                    bucket[scale], Counter()
                )
                cell += {metric: bucket[metric] for metric in _METRICS}
    history.steps = sorted(iter_records("steps"), key=compute_step_sort_key, reverse=True)
    feeds = [
        project.feeds[name] for name in sorted(project.feeds.keys() & iter_records("feeds_with_rejects"))
    ]
    reject_filter = LogFilter(first_day, scales["day"].edges[-1], MAX_REJECTS)
    try:
        rejects = read_rejects(warehouse, project.pipelines, feeds, reject_filter)
        history.rejects = {name: feed_rejects for name, feed_rejects in rejects.items() if feed_rejects.rows}
    except OceanError as error:
        history.failures["The rejected rows"] = error
    return history


def _build_hourly_scale(now: datetime) -> TimeScale:
    # Computed in UTC, so that a daylight saving transition neither merges nor skips a cell.
    end = now.replace(minute=0, second=0, microsecond=0).astimezone(UTC) + timedelta(hours=1)
    edges = [(end - timedelta(hours=age)).astimezone(now.tzinfo) for age in range(HOURLY_CELL_COUNT, -1, -1)]
    return TimeScale(f"{HOURLY_CELL_COUNT} hours", edges)


def _build_daily_scale(now: datetime, days: int, days_per_cell: int) -> TimeScale:
    end = datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)
    cell_count = math.ceil(days / days_per_cell)
    edges = [end - timedelta(days=age * days_per_cell) for age in range(cell_count, -1, -1)]
    return TimeScale(f"{cell_count} {'days' if days_per_cell == 1 else 'weeks'}", edges)
