"""Exports one workbook per month of a feed to the bucket, with the ODS rows of the month's newest batch."""

import uuid
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from decimal import Context, Decimal
from pathlib import Path
from typing import Any, NamedTuple

from data_ocean.cli.terminal import format_count
from data_ocean.config.environment import Environment
from data_ocean.config.feeds import Feed, load_feeds
from data_ocean.config.pipelines import load_pipelines
from data_ocean.errors import Diagnostic, OceanError, WarehouseError
from data_ocean.googlesql.literals import quote_identifier
from data_ocean.googlesql.types import INT64, STRING, TIMESTAMP
from loaders import http
from loaders.batch_registry import FeedCheck, LogEntry, record_run
from loaders.extract import Target
from loaders.temporary_file import create_temporary_file
from warehouse.interface import Bucket, Parameter, StoredObject
from warehouse.runs import run_pipeline

MAX_SHEET_ROWS = 1_048_576  # Including the header.
MAX_CELL_CHARACTERS = 32_767
PAGE_ROWS = 25_000

_RETRY_DELAYS_SECONDS = (5, 15, 40, 120)
_NUMBER_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}

_MONTHS_QUERY = """
SELECT scope_value, batch_id, extracted_at FROM STG.V_scope_batches WHERE feed = @feed ORDER BY scope_value
"""
_REVERTED_MONTHS_QUERY = """
SELECT scope_value, batch_id
FROM STG.V_batch_states
CROSS JOIN UNNEST(SPLIT(scope)) AS scope_value
WHERE feed = @feed AND state IN ('REVERTED', 'DISCARDED')
  AND scope_value NOT IN (SELECT scope_value FROM STG.V_scope_batches WHERE feed = @feed)
"""
_PENDING_COUNT_QUERY = """
SELECT COUNT(*) FROM STG.V_batches WHERE feed = @feed AND state = 'PENDING' AND failures = 0
"""
_PAGE_QUERY = """
SELECT * FROM {table}
WHERE meta_business_date = @extracted_at AND meta_batch_id = @batch_id AND {month_column} = @month
  AND meta_source_line > @last_line
ORDER BY meta_source_line
LIMIT {page_rows}
"""


class MonthBatch(NamedTuple):
    """The newest accepted batch of a month."""

    month: str
    batch_id: str
    extracted_at: datetime


def export_workbooks(target: Target, execution_id: str) -> None:
    """Write each workbook that is missing or has another batch id in its properties, and log the results.

    The workbook of a month whose batches are all reverted is moved to the feed's archive.
    """
    feed, warehouse = target.feed, target.warehouse
    options = feed.options.get_section("workbook").allow("name", "job")
    name_pattern = format_workbook_name(feed, warehouse.environment, "${month}")
    log_prefix = str(uuid.uuid4()), options.get_identifier("job"), feed.system, "ODS to Bucket"
    prefix, _, file_name_pattern = name_pattern.rpartition("/")
    if "${month}" not in file_name_pattern:
        raise options.build_error("name", "must contain ${month} in the file name.")
    bucket, started_at = warehouse.get_bucket(feed.domain), datetime.now(UTC)
    previous_failure_count, log_entries = len(target.failures), []
    with target.attempt("the workbook"):
        _wait_for_pending_batches(target, execution_id)
    visited: set[MonthBatch] = set()
    # Query again after writing, so that a slow run does not leave its workbook over that of a newer batch.
    while batches := [batch for batch in _query_month_batches(target) if batch not in visited]:
        visited.update(batches)
        stored_objects = {stored.name: stored for stored in bucket.list(prefix)}
        for batch in batches:
            name = name_pattern.replace("${month}", batch.month)
            with target.attempt(name), create_temporary_file() as path:
                if name in stored_objects and _has_batch_id(
                    bucket, stored_objects[name], batch.batch_id, path
                ):
                    continue
                row_count = write_workbook(path, _iter_month_rows(target, batch), batch.batch_id)
                bucket.put(name, path, replace=True)
                summary = f"wrote {bucket.get_uri(name)}, {format_count(row_count, 'row')}"
                target.reporter.print_result(f"{feed.name}: {summary}.")
                log_entries.append(LogEntry(*log_prefix, "OK", row_count, 0, name))
    for month, batch_id in _query_feed(target, _REVERTED_MONTHS_QUERY):
        name = name_pattern.replace("${month}", month)
        with target.attempt(name):
            if _archive_workbook(target, bucket, name, batch_id):
                log_entries.append(LogEntry(*log_prefix, "OK", 0, 0, f"{name} is archived."))
    errors = target.failures[previous_failure_count:]
    log_entries += [LogEntry(*log_prefix, "ERROR", 0, 0, error) for error in errors]
    if log_entries:
        checks = [FeedCheck(feed.name, datetime.now(UTC), "ERROR", 0, error) for error in errors[:1]]
        record_run(warehouse, feed.table.project, execution_id, started_at, [], checks, log_entries)


def format_workbook_name(feed: Feed, environment: Environment, month: str) -> str:
    """Return the object name of the workbook of `month`, from the feed's `[options.workbook]`."""
    name_pattern = feed.options.get_section("workbook").require("name", str)
    return name_pattern.replace("${label}", environment.label).replace("${month}", month)


def _archive_workbook(target: Target, bucket: Bucket, name: str, batch_id: str) -> bool:
    """Move the workbook `name` to the feed's archive if `batch_id` wrote it. Return whether it moved."""
    prefix, _, file_name = name.rpartition("/")
    stored = next((stored for stored in bucket.list(prefix) if stored.name == name), None)
    with create_temporary_file() as path:
        if not stored or not _has_batch_id(bucket, stored, batch_id, path):
            return False
    archive_name = f"{target.feed.folder}/Archive/reverted_{batch_id}_{uuid.uuid4().hex[:8]}_{file_name}"
    if is_moved := bucket.move(stored, archive_name):
        target.reporter.print_result(f"{target.feed.name}: moved {name} to {bucket.get_uri(archive_name)}.")
    return is_moved


def write_workbook(path: Path, rows: Iterable[Sequence[Any]], batch_id: str) -> int:
    """Write `rows`, the first of which is the header, and return the number of data rows.

    A full sheet continues on a new one. Raises OceanError for a string over MAX_CELL_CHARACTERS.
    """
    row_iterator, row_count = iter(rows), 0
    header = next(row_iterator)
    with _create_workbook(path) as workbook:
        workbook.set_custom_property("meta_batch_id", batch_id)
        bold = workbook.add_format({"bold": True})
        formats = {
            value_type: workbook.add_format({"num_format": number_format})
            for value_type, number_format in _NUMBER_FORMATS.items()
        }

        def add_sheet() -> Any:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(header) - 1, 20)
            sheet.write_row(0, 0, header, bold)
            return sheet

        sheet, row_index = add_sheet(), 0
        for row_count, row in enumerate(row_iterator, 1):
            if (row_index := row_index + 1) == MAX_SHEET_ROWS:
                sheet, row_index = add_sheet(), 1
            for column_index, value in enumerate(row):
                if value is not None and _write_cell(sheet, row_index, column_index, value, formats):
                    message = (
                        f"{header[column_index]} of row {row_count:,} is over Excel's limit of "
                        f"{MAX_CELL_CHARACTERS:,} characters."
                    )
                    raise OceanError(
                        Diagnostic(message, hint="Shorten it in the source and reload the month.")
                    )
    return row_count


def _write_cell(
    sheet: Any, row_index: int, column_index: int, value: Any, formats: Mapping[type, Any]
) -> Any:
    """Write `value` with the method for its type. Return XlsxWriter's status code, which is 0 on success."""
    value_type = type(value)
    if value_type is str:
        return sheet.write_string(row_index, column_index, value)
    if value_type is bool:
        return sheet.write_boolean(row_index, column_index, value)
    if value_type in formats:
        naive_value = value.replace(tzinfo=None) if value_type is datetime else value
        return sheet.write_datetime(row_index, column_index, naive_value, formats[value_type])
    if abs(value) < 1e15:  # Excel keeps 15 significant digits.
        return sheet.write_number(row_index, column_index, float(value))
    return sheet.write_string(row_index, column_index, f"{Decimal(value).normalize(Context(prec=80)):f}")


@contextmanager
def _create_workbook(path: Path) -> Iterator[Any]:
    from xlsxwriter import Workbook  # type: ignore[import-untyped]
    from xlsxwriter.exceptions import FileCreateError  # type: ignore[import-untyped]

    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    try:
        with Workbook(str(path), options) as workbook:
            yield workbook
    except FileCreateError as error:
        message = f"cannot write in {path.parent.parent}: {error}."
        raise OceanError(Diagnostic(message, hint="Free disk space and rerun.")) from None


def _wait_for_pending_batches(target: Target, execution_id: str) -> None:
    """Rerun the feed's pipeline, after each of _RETRY_DELAYS_SECONDS, until the feed has no PENDING batch.

    A concurrent scheduled run may hold the lock. Raises OceanError if a batch is still pending at the end.
    """
    warehouse, delays = target.warehouse, iter(_RETRY_DELAYS_SECONDS)
    while _query_feed(target, _PENDING_COUNT_QUERY) != [(0,)]:
        if not (delay_seconds := next(delays, 0)):
            message = "a batch has not reached ODS yet, so its month is not written."
            raise OceanError(Diagnostic(message, hint="Rerun this command."))
        http.wait_seconds(delay_seconds)
        pipeline = load_pipelines(warehouse.environment, load_feeds(warehouse.environment))[target.feed.plan]
        if error := run_pipeline(warehouse, pipeline, "incremental", execution_id).error:
            raise OceanError(f"a batch has not reached ODS, so its month is not written: {error}")


def _query_month_batches(target: Target) -> list[MonthBatch]:
    return list(map(MonthBatch._make, _query_feed(target, _MONTHS_QUERY)))


def _query_feed(target: Target, sql: str) -> Sequence[tuple[Any, ...]]:
    feed = target.feed
    return target.warehouse.execute(sql, feed.table.project, {"feed": Parameter(STRING, feed.name)}).rows


def _has_batch_id(bucket: Bucket, stored: StoredObject, batch_id: str, temporary_path: Path) -> bool:
    """Return whether `stored` is a readable workbook with `batch_id` in its custom properties."""
    try:
        bucket.download(stored, temporary_path)
        with zipfile.ZipFile(temporary_path) as workbook, workbook.open("docProps/custom.xml") as properties:
            return f">{batch_id}<".encode() in properties.read(1 << 20)
    except (zipfile.BadZipFile, KeyError, WarehouseError):
        return False


def _iter_month_rows(target: Target, batch: MonthBatch) -> Iterator[Sequence[Any]]:
    """Yield the column names and then the ODS rows, querying PAGE_ROWS at a time to bound memory."""
    feed, last_line = target.feed, 0
    month_column = quote_identifier(feed.scope_column or "")
    sql = _PAGE_QUERY.format(table=feed.table.sql, month_column=month_column, page_rows=PAGE_ROWS)
    parameters = {
        "month": Parameter(STRING, batch.month),
        "batch_id": Parameter(STRING, batch.batch_id),
        "extracted_at": Parameter(TIMESTAMP, batch.extracted_at),
    }
    while True:
        parameters["last_line"] = Parameter(INT64, last_line)
        page = target.warehouse.execute(sql, feed.table.project, parameters)
        if not last_line:
            yield page.columns
        yield from page.rows
        if len(page.rows) < PAGE_ROWS:
            return
        last_line = page.rows[-1][page.columns.index("meta_source_line")]
