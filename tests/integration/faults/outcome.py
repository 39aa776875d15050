"""Reads a pipeline's resulting state, without the values that differ between two correct runs."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import openpyxl

_RUN_SPECIFIC_COLUMNS = {"meta_run_id", "meta_execution_id", "meta_ods_insert_date", "rejected_at"}

_ROW_COUNTS = """
WITH actual AS (
  SELECT meta_batch_id AS batch_id, meta_source_line AS line FROM {table}
  UNION ALL
  SELECT batch_id, line FROM STG.rejected_rows WHERE feed = '{feed}'
)
SELECT batch_id, state, row_count, COUNT(actual.batch_id), COUNT(DISTINCT line)
FROM (SELECT batch_id, state, row_count FROM STG.V_batches WHERE feed = '{feed}')
FULL JOIN actual USING (batch_id)
GROUP BY batch_id, state, row_count
"""
_LOG = """
SELECT meta_step, SUM(meta_num_lines), SUM(meta_error_lines)
FROM STG.log_tables INNER JOIN STG.run_jobs USING (meta_run_id)
WHERE meta_status != 'ERROR' AND meta_step IN ('Source to Bucket', 'Bucket to Staging', 'Staging to ODS')
GROUP BY meta_step
"""
_METADATA = """
SELECT 'batch registry', batch_id FROM STG.batches
UNION ALL SELECT event, CONCAT(feed, IFNULL(target, '')) FROM STG.batch_events
UNION ALL SELECT meta_step, meta_status FROM STG.log_tables
UNION ALL SELECT 'run', job_name FROM STG.run_jobs
UNION ALL SELECT 'check', status FROM STG.feed_checks
UNION ALL SELECT 'staged', meta_batch_id FROM {staging_table}
"""


def count_batch_states(project, feed):
    """Return the batch count by state. Asserts that each loaded line is once in ODS or the rejects."""
    rows = project.query_rows(_ROW_COUNTS.format(table=feed.table.sql, feed=feed.name), feed.domain)
    for batch, state, registered, actual, lines in rows:
        expected = 0 if state in ("PENDING", "FAILED") else registered
        assert actual == lines == expected, (
            f"Batch {batch} is {state}: {registered} rows are registered, and {actual} were loaded."
        )
    return Counter(state for _, state, *_ in rows)


def read_tables(project, feed, outputs):
    names = [*outputs, f"{feed.domain}.ODS.{feed.table.name}", f"{feed.domain}.STG.rejected_rows"]
    if feed.watermark:
        names.append(f"{feed.domain}.STG.incremental_loading")
    return {name: _read_rows(project, *name.split(".", 1)) for name in names}


def read_logged_counts(project, feed):
    return sorted(project.query_rows(_LOG, feed.domain))


def read_metadata(project, feed, domains):
    """Return the metadata rows and bucket objects, which with the tables are the next run's whole input."""
    sql = _METADATA.format(staging_table=feed.staging_table.sql)
    rows = [(domain, *row) for domain in domains for row in project.query_rows(sql, domain)]
    directory = project.warehouse.get_bucket(feed.domain).directory
    return Counter([*rows, *(re.sub(r"_[\d_]+\.", ".", path.name) for path in directory.rglob("*.*"))])


def list_files(project, feed):
    """Return the files in the inbox and in Processed/, and each workbook's batch id and row count."""
    directory, actual = project.warehouse.get_bucket(feed.domain).directory, Counter()
    for path in directory.glob("in/**/*.gz"):
        actual[re.sub(r"_[\d_]+\.", ".", path.relative_to(directory).as_posix())] += 1
    for path in directory.rglob("*.xlsx"):
        book = openpyxl.load_workbook(path)
        actual[path.name, book.custom_doc_props["meta_batch_id"].value, book.active.max_row] += 1
    return actual


def _read_rows(project, domain, name):
    result = project.warehouse.query(f"SELECT * FROM {name}", domain=domain)
    indexes = [index for index, column in enumerate(result.columns) if column not in _RUN_SPECIFIC_COLUMNS]
    rows = [[row[index] for index in indexes] for row in result.rows]
    # Timestamps from the clock are compared by rank.
    recent_threshold = datetime.now(UTC) - timedelta(days=1)
    times = sorted(
        {cell for row in rows for cell in row if isinstance(cell, datetime) and cell > recent_threshold}
    )
    ranks = {time: f"time {rank}" for rank, time in enumerate(times)}
    return Counter(tuple(ranks.get(cell, cell) for cell in row) for row in rows)
