"""Determines what reverting batches changes, and which rows it cannot restore."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from data_ocean.catalog import Table
from data_ocean.cli.terminal import format_count
from data_ocean.config.feeds import Feed
from data_ocean.config.pipelines import Pipeline
from data_ocean.errors import Diagnostic, OceanError
from data_ocean.googlesql.types import STRING, TIMESTAMP, make_array_type
from deployer.codegen.validation import get_retired_columns
from deployer.lineage.graph import LineageGraph
from deployer.lineage.pipelines import find_task_procedures
from deployer.operations.batches import call_procedure, find_affected_pipelines
from warehouse.interface import Parameter, Warehouse
from warehouse.project_queries import Record, format_env_option, query_project, query_projects

_ROW_COUNTS_QUERY = "SELECT COUNT(*) AS total_rows, {batch_rows} AS batch_rows FROM {table}"
_WATERMARKS_QUERY = """
SELECT
  meta_file_name AS name, MAX(meta_last_process_date) AS old_value,
  IF(LOGICAL_OR(start_date IS NULL), NULL, MIN(LEAST(start_date, meta_last_process_date))) AS new_value
FROM STG.V_batch_cursors
INNER JOIN STG.incremental_loading USING (meta_file_name)
WHERE batch_id IN UNNEST(@batch_ids) AND state = 'ACCEPTED' AND feed = @feed
GROUP BY name
ORDER BY name
"""
# The months whose newest accepted batch is to be reverted, each with the batch that replaces it.
_MONTHS_QUERY = """
SELECT
  month,
  ARRAY_AGG(
    IF(batch_id IN UNNEST(@batch_ids), NULL, batch_id) IGNORE NULLS
    ORDER BY extracted_at DESC, landed_at DESC LIMIT 1
  )[SAFE_OFFSET(0)] AS batch_id
FROM STG.V_accepted_batches
CROSS JOIN UNNEST(SPLIT(scope)) AS month
WHERE feed = @feed
  AND month IN (SELECT scope_value FROM STG.V_scope_batches WHERE batch_id IN UNNEST(@batch_ids))
GROUP BY month
ORDER BY month
"""
_OVERWRITES_QUERY = """
SELECT target AS job, SUM(row_count) AS row_count
FROM (
  SELECT target, MAX(accepted_rows) AS row_count
  FROM STG.batch_events
  WHERE event = 'OVERWROTE' AND batch_id IN UNNEST(@batch_ids)
  GROUP BY target, meta_run_id
)
GROUP BY job
ORDER BY job
"""
_EXPIRED_BATCHES_QUERY = """
SELECT COUNT(*) AS batch_count, SUM(accepted_rows - IFNULL(ods_rows, 0)) AS row_count
FROM STG.V_accepted_batches
LEFT JOIN (
  SELECT meta_batch_id AS batch_id, COUNT(*) AS ods_rows
  FROM {table}
  WHERE meta_business_date <= @extracted_at
  GROUP BY meta_batch_id
) USING (batch_id)
WHERE feed = @feed AND extracted_at <= @extracted_at AND batch_id NOT IN UNNEST(@batch_ids)
  AND IFNULL(ods_rows, 0) < accepted_rows
  AND (scope IS NULL OR ARRAY_LENGTH(@scope_values) = 0
    OR EXISTS (SELECT 1 FROM UNNEST(SPLIT(scope)) AS scope_value WHERE scope_value IN UNNEST(@scope_values)))
"""


class Effect(NamedTuple):
    kind: str  # table, view, watermark or workbook.
    name: str
    description: str


@dataclass(frozen=True)
class RevertPlan:
    batches: Sequence[Record]
    feeds: list[Feed]
    pipelines: list[Pipeline]  # In execution order.
    effects: list[Effect]
    warnings: list[str]  # Why the result may differ from that of a history without the batches.


def plan_revert(warehouse: Warehouse, graph: LineageGraph, batches: Sequence[Record]) -> RevertPlan:
    """Return the effects of reverting `batches`, without writing. Raises OceanError if one is not in DM."""
    for batch in batches:
        _require_revertible(batch, warehouse)
    feeds = [graph.project.feeds[name] for name in dict.fromkeys(batch["feed"] for batch in batches)]
    pipelines = find_affected_pipelines(graph, feeds)
    parameters = {"batch_ids": _build_id_parameter(batches)}
    relation_ids = graph.find_downstream(str(feed.table) for feed in feeds)
    rebuilt_ids = graph.find_written_tables(
        procedure
        for pipeline in pipelines
        for job in pipeline.jobs
        for procedure in find_task_procedures(job, graph.project)
    )
    tables = {str(name): table for name, table in graph.project.tables.items()}
    data_table_ids = [node_id for node_id in relation_ids if node_id in tables]
    with ThreadPoolExecutor() as pool:
        rebuilt_tables = [tables[node_id] for node_id in data_table_ids if node_id in rebuilt_ids]
        effects = list(pool.map(lambda table: _describe_table(warehouse, table, parameters), rebuilt_tables))
    effects += [
        Effect("view", str(name), "")
        for name, obj in graph.project.relations.items()
        if obj.kind == "view" and not obj.origin and str(name) in relation_ids
    ]
    warnings = [
        f"{node_id} is derived from these rows, but no job downstream writes it. Rebuild it by hand."
        for node_id in data_table_ids
        if node_id not in rebuilt_ids
    ]
    warnings += [
        f"{row['job']} overwrote {format_count(row['row_count'], 'row')} that no batch wrote, "
        "such as Talend's, when it applied these rows. ODS cannot reproduce them, "
        "so the revert does not restore them."
        for row in query_projects(warehouse, pipelines, _OVERWRITES_QUERY, parameters)
    ]
    warnings += [
        f"{table.name} has the retired column {column.name}, which ODS cannot reproduce. "
        "It is NULL in any row that these batches deleted and the revert restores."
        for table in rebuilt_tables
        for column in get_retired_columns(table)
    ]
    for feed in feeds:
        feed_batches = [batch for batch in batches if batch["feed"] == feed.name]
        feed_parameters = parameters | {"feed": Parameter(STRING, feed.name)}
        effects += _describe_watermarks(warehouse, feed, feed_parameters)
        effects += _describe_workbooks(warehouse, feed, feed_parameters)
        warnings += _describe_expired_rows(warehouse, feed, feed_batches, feed_parameters)
    return RevertPlan(batches, feeds, pipelines, effects, warnings)


def mark_reverted(warehouse: Warehouse, plan: RevertPlan) -> None:
    """Mark the batches of `plan` as REVERTED and move their watermarks back. Idempotent."""
    for project in dict.fromkeys(feed.table.project for feed in plan.feeds):
        feed_names = {feed.name for feed in plan.feeds if feed.table.project == project}
        batch_ids = _build_id_parameter([batch for batch in plan.batches if batch["feed"] in feed_names])
        call_procedure(warehouse, project, "STG.revert_batches(@batch_ids)", {"batch_ids": batch_ids})


def _require_revertible(batch: Record, warehouse: Warehouse) -> None:
    if batch["state"] not in ("ACCEPTED", "REVERTED"):
        message = f"Batch {batch['batch_id']} is {batch['state'].lower()}, so it is not in DM."
        command = f"deploy release {batch['batch_id']} --discard{format_env_option(warehouse.environment)}"
        hint = "" if batch["state"] == "DISCARDED" else f"To drop it, run `{command}`."
        raise OceanError(Diagnostic(message, hint=hint))


def _build_id_parameter(batches: Collection[Record]) -> Parameter:
    return Parameter(make_array_type(STRING), [batch["batch_id"] for batch in batches])


def _describe_table(warehouse: Warehouse, table: Table, parameters: dict[str, Parameter]) -> Effect:
    has_batch_id = any(column.name == "meta_batch_id" for column in table.columns)
    batch_rows = "COUNTIF(meta_batch_id IN UNNEST(@batch_ids))" if has_batch_id else "NULL"
    sql = _ROW_COUNTS_QUERY.format(table=table.name.sql, batch_rows=batch_rows)
    [counts] = query_project(warehouse, table.name.project, sql, parameters)
    description = f"is rebuilt. It has {format_count(counts['total_rows'], 'row')}"
    suffix = f", {counts['batch_rows']:,} written by the reverted batches." if has_batch_id else "."
    return Effect("table", str(table.name), description + suffix)


def _describe_watermarks(
    warehouse: Warehouse, feed: Feed, parameters: dict[str, Parameter]
) -> Iterator[Effect]:
    if feed.watermark:
        for row in query_project(warehouse, feed.table.project, _WATERMARKS_QUERY, parameters):
            old, new = (
                f"{value:%Y-%m-%d %H:%M:%S} UTC" if value else "the beginning"
                for value in (row["old_value"], row["new_value"])
            )
            yield Effect(
                "watermark", row["name"], f"moves from {old} to {new}. The loader rereads from there."
            )


def _describe_workbooks(
    warehouse: Warehouse, feed: Feed, parameters: dict[str, Parameter]
) -> Iterator[Effect]:
    if "workbook" in feed.options.values:
        from loaders.export import format_workbook_name

        bucket = warehouse.get_bucket(feed.domain)
        for row in query_project(warehouse, feed.table.project, _MONTHS_QUERY, parameters):
            uri = bucket.get_uri(format_workbook_name(feed, warehouse.environment, row["month"]))
            if row["batch_id"]:
                yield Effect("workbook", uri, f"is rewritten from batch {row['batch_id']}.")
            else:
                yield Effect(
                    "workbook", uri, f"is moved to {feed.folder}/Archive/: no other batch has that month."
                )


def _describe_expired_rows(
    warehouse: Warehouse, feed: Feed, batches: Collection[Record], parameters: dict[str, Parameter]
) -> Iterator[str]:
    """Yield a warning if ODS lacks rows of an earlier accepted batch whose scope overlaps `batches`."""
    is_scoped = all(batch["scope"] for batch in batches)
    scope_values = [value for batch in batches for value in batch["scope"].split(",")] if is_scoped else []
    parameters = parameters | {
        "extracted_at": Parameter(TIMESTAMP, max(batch["extracted_at"] for batch in batches)),
        "scope_values": Parameter(make_array_type(STRING), scope_values),
    }
    sql = _EXPIRED_BATCHES_QUERY.format(table=feed.table.sql)
    [row] = query_project(warehouse, feed.table.project, sql, parameters)
    if row["batch_count"]:
        yield (
            f"{feed.table} no longer has {format_count(row['row_count'], 'row')} of "
            f"{format_count(row['batch_count'], 'earlier batch', 'earlier batches')} (expired or deleted). "
            "The revert cannot restore any of them that the reverted batches overwrote."
        )
