"""Reads rejected rows, and looks up what DM has for the key of each."""

import json
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from data_ocean.catalog import QualifiedName
from data_ocean.config.environment import Environment
from data_ocean.config.feeds import Feed
from data_ocean.config.jobs import Job
from data_ocean.config.pipelines import Pipeline
from data_ocean.googlesql.literals import quote_identifier, quote_string
from data_ocean.googlesql.types import STRING
from deployer.operations.logs import LogFilter
from warehouse.interface import Parameter, Warehouse
from warehouse.project_queries import Record, format_env_option, query_project

REJECT_COLUMNS = ("rejected_at", "source", "line", "column", "value", "reason", "batch_id", "key", "in_dm")

# `position` orders the feed's batches. It is 0 for a stored row that no batch wrote, such as Talend's.
_REJECTS_QUERY = r"""
WITH rejects AS (
  SELECT rejected_at, feed, source_name, line, `column`, value, reason, batch_id, key
  FROM {rejects}
  WHERE feed = @feed AND rejected_at BETWEEN @since AND @until
    AND (STARTS_WITH(meta_run_id, @run) OR meta_run_id IN (
      SELECT meta_run_id FROM STG.run_jobs WHERE @run != '' AND STARTS_WITH(meta_execution_id, @run)
    ))
),
batches AS (
  SELECT batch_id, state, ROW_NUMBER() OVER (ORDER BY extracted_at, landed_at, batch_id) AS position
  FROM STG.V_batch_states
  WHERE feed = @feed
),
stored_keys AS (
  SELECT rejected.key, MAX(IFNULL(batches.position, 0)) AS stored_position
  FROM {table} AS stored
  INNER JOIN (SELECT DISTINCT key FROM rejects) AS rejected ON {key_condition}
  LEFT JOIN batches ON batches.batch_id = stored.meta_batch_id
  WHERE {row_condition}
  GROUP BY rejected.key
)
SELECT
  rejected_at, feed, source_name AS source, line, `column`, value, reason, batch_id, key,
  CASE
    WHEN IFNULL(key = '{{}}' OR REGEXP_CONTAINS(key, r'"\w+":null'), TRUE) THEN 'unknown'
    WHEN reason LIKE 'has % cells under a header%' THEN 'unknown'
    WHEN stored_position IS NULL THEN 'missing'
    WHEN stored_position > position THEN 'corrected'
    WHEN stored_position = position THEN 'other line'
    ELSE 'earlier value'
  END AS in_dm,
  COUNT(*) OVER () AS total_count
FROM rejects
LEFT JOIN batches USING (batch_id)
LEFT JOIN stored_keys USING (key)
WHERE {filter}
ORDER BY rejected_at DESC, source_name, line
LIMIT {limit:d}
"""
_IS_UNCORRECTED = "IFNULL(stored_position <= position, TRUE)"
_IS_ACCEPTED = "(batches.state = 'ACCEPTED' OR stored.meta_batch_id IS NULL)"


class FeedRejects(NamedTuple):
    rows: list[Record]  # The newest load's first, each load's in source order.
    total_count: int  # Without the limit.


class _KeyLookup(NamedTuple):
    """Where the current row of a feed's key is stored."""

    table: QualifiedName
    row_condition: str  # SQL over the aliases `stored` and `batches`.


def read_rejects(
    warehouse: Warehouse,
    pipelines: Mapping[str, Pipeline],
    feeds: Iterable[Feed],
    log_filter: LogFilter,
    *,
    include_resolved: bool = False,
) -> dict[str, FeedRejects]:
    """Return the open rejects of each of `feeds`, by feed name, with one query per feed.

    A reject is open if STG.get_open_rejects returns it and no later batch has delivered its key.
    With `include_resolved`, return every row of STG.rejected_rows instead.
    """
    jobs = [job for pipeline in pipelines.values() for job in pipeline.jobs]

    def read_feed_rejects(feed: Feed) -> tuple[str, FeedRejects]:
        lookup = _choose_key_lookup(feed, jobs)
        sql = _REJECTS_QUERY.format(
            rejects="STG.rejected_rows" if include_resolved else "STG.get_open_rejects(@since)",
            table=lookup.table.sql,
            key_condition=_build_key_condition(feed),
            row_condition=lookup.row_condition if feed.key else "FALSE",
            filter="TRUE" if include_resolved else _IS_UNCORRECTED,
            limit=log_filter.limit,
        )
        parameters = log_filter.parameters | {"feed": Parameter(STRING, feed.name)}
        rows = query_project(warehouse, feed.table.project, sql, parameters)
        return feed.name, FeedRejects(rows, rows[0]["total_count"] if rows else 0)

    with ThreadPoolExecutor() as pool:
        return dict(pool.map(read_feed_rejects, feeds))


def _choose_key_lookup(feed: Feed, jobs: Iterable[Job]) -> _KeyLookup:
    """Use the table of a pattern that reads `feed`. Without one, use the accepted batches in ODS."""
    for job in jobs:
        if feed.name in job.reads and (pattern := job.pattern):
            conditions = ["TRUE"]
            if pattern.kind == "scd2":
                conditions.append(f"stored.{quote_identifier(pattern.scd2_columns['valid_to'])} IS NULL")
            if pattern.feed_column:
                feed_value = quote_string(pattern.feed_values[feed.name])
                conditions.append(f"stored.{quote_identifier(pattern.feed_column)} = {feed_value}")
            return _KeyLookup(pattern.table, " AND ".join(conditions))
    return _KeyLookup(feed.table, _IS_ACCEPTED)


def _build_key_condition(feed: Feed) -> str:
    comparisons = (
        f"IFNULL(CAST(stored.{quote_identifier(column)} AS STRING), '')"
        f" = JSON_VALUE(rejected.key, '$.{column}')"
        for column in feed.key
    )
    return " AND ".join(comparisons) or "stored.meta_batch_id = rejected.key"


def format_key(reject: Record) -> str:
    """Return the key as `date=2026-01-31, site=?`. An unreadable part is `?`, and an empty one is omitted."""
    parts = json.loads(reject["key"] or "{}").items()
    return ", ".join(f"{name}={'?' if value is None else value}" for name, value in parts if value != "")


def format_column(reject: Record, feed: Feed) -> str:
    """Return the name of the invalid column, followed by its source header if `feed` maps one to it."""
    headers = [header for header, column in feed.headers.items() if column == reject["column"]]
    return f"{reject['column']} ({headers[0]})" if len(headers) == 1 else reject["column"] or ""


def format_rejects_command(feed_name: str, environment: Environment, limit: int | None = None) -> str:
    """Return the `deploy logs` command that lists the open rejects of a feed."""
    limit_option = f" --limit {limit}" if limit else ""
    return f"deploy logs --rejects {feed_name}{limit_option}{format_env_option(environment)}"
