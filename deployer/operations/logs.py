"""Reads the logged steps and the batch registry of several projects."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from data_ocean.config.pipelines import Pipeline
from data_ocean.googlesql.types import BOOL, STRING, TIMESTAMP, make_array_type
from warehouse.interface import Parameter, Warehouse
from warehouse.project_queries import Record, query_projects

STEP_COLUMNS = ("started_at", "job", "step", "status", "rows", "rejected", "run_id", "message", "batch_ids")
BATCH_COLUMNS = ("landed_at", "feed", "batch_id", "state", "source", "scope", "rows", "rejected", "message")

_STEP_ORDER = {"Source to Bucket": 1, "Bucket to Staging": 2, "Staging to ODS": 3, "ODS to DM": 4}
_STEPS_QUERY = """
WITH run_batches AS (
  SELECT meta_run_id, ARRAY_AGG(DISTINCT batch_id ORDER BY batch_id) AS batch_ids
  FROM STG.batch_events
  WHERE event IN ('IN_ODS', 'FAILED', 'LOAD_FAILED')
  GROUP BY meta_run_id
)
SELECT
  meta_start_date AS started_at, job_name AS job, meta_step AS step, meta_status AS status,
  meta_num_lines AS `rows`, meta_error_lines AS rejected, meta_run_id AS run_id, message,
  IFNULL(batch_ids, []) AS batch_ids, logged_at
FROM STG.run_jobs
INNER JOIN STG.log_tables USING (meta_run_id)
LEFT JOIN run_batches USING (meta_run_id)
WHERE meta_start_date BETWEEN @since AND @until
  AND (logged_at >= @since OR logged_at IS NULL)  -- NULL in Talend's rows.
  AND (ARRAY_LENGTH(@jobs) = 0 OR job_name IN UNNEST(@jobs))
  AND (STARTS_WITH(meta_run_id, @run) OR STARTS_WITH(meta_execution_id, @run))
  AND (NOT @only_problems OR meta_status != 'OK' OR meta_error_lines > 0)
ORDER BY meta_start_date DESC, logged_at DESC, meta_step DESC
LIMIT {limit:d}
"""
_BATCHES_QUERY = """
SELECT
  landed_at, feed, batch_id, state, source_name AS source, scope, IFNULL(accepted_rows, row_count) AS `rows`,
  rejected_rows AS rejected, IF(state IN ('ACCEPTED', 'REVERTED'), NULL, message) AS message
FROM STG.V_batches
WHERE landed_at BETWEEN @since AND @until AND feed IN UNNEST(@feeds)
  AND (STARTS_WITH(meta_run_id, @run) OR STARTS_WITH(meta_execution_id, @run))
  AND (NOT @only_problems OR state NOT IN ('ACCEPTED', 'PENDING') OR rejected_rows > 0 OR failures > 0)
ORDER BY landed_at DESC
LIMIT {limit:d}
"""


@dataclass(frozen=True)
class LogFilter:
    """Selects the newest `limit` rows between `since` and `until`."""

    since: datetime
    until: datetime
    limit: int
    run_id_prefix: str = ""  # Matches a run id or an execution id.
    only_problems: bool = False

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {
            "since": Parameter(TIMESTAMP, self.since),
            "until": Parameter(TIMESTAMP, self.until),
            "run": Parameter(STRING, self.run_id_prefix),
            "only_problems": Parameter(BOOL, self.only_problems),
        }


def read_steps(
    warehouse: Warehouse, pipelines: Iterable[Pipeline], log_filter: LogFilter, jobs: Collection[str] = ()
) -> list[Record]:
    """Return the logged steps of `jobs`, or of all jobs if it is empty, oldest first."""
    parameters = log_filter.parameters | {"jobs": Parameter(make_array_type(STRING), list(jobs))}
    rows = query_projects(warehouse, pipelines, _STEPS_QUERY.format(limit=log_filter.limit), parameters)
    return sorted(rows, key=compute_step_sort_key)[-log_filter.limit :]


def compute_step_sort_key(step: Record) -> tuple[datetime, datetime, str, int]:
    """Order by start time, and then by log time, since all runs of one pipeline call start together."""
    logged_at = step["logged_at"] or step["started_at"]
    return step["started_at"], logged_at, step["job"] or "", _STEP_ORDER.get(step["step"], 0)


def read_batches(
    warehouse: Warehouse, pipelines: Iterable[Pipeline], log_filter: LogFilter, feeds: Collection[str]
) -> list[Record]:
    """Return the batches of `feeds` with their states, oldest first."""
    parameters = log_filter.parameters | {"feeds": Parameter(make_array_type(STRING), list(feeds))}
    rows = query_projects(warehouse, pipelines, _BATCHES_QUERY.format(limit=log_filter.limit), parameters)
    return sorted(rows, key=lambda row: row["landed_at"])[-log_filter.limit :]
