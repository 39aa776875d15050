"""Reads and appends to a project's batch registry (`STG.batches`), feed checks and log."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from data_ocean.config.feeds import Feed
from data_ocean.googlesql.types import BOOL, INT64, STRING, TIMESTAMP, make_array_type, make_struct_type
from warehouse.interface import Parameter, Warehouse

# A BigQuery request is limited to 10 MB, and a batch takes about 1 KB.
_BATCHES_PER_STATEMENT = 5_000


class Batch(NamedTuple):
    """A row of `STG.V_batches`. The field names are column names."""

    batch_id: str
    feed: str
    source_name: str
    source_size: int | None
    source_modified_at: datetime | None
    checksum: str
    row_count: int
    layout: str
    scope: str | None
    cursor: str | None
    is_snapshot: bool
    extracted_at: datetime
    landed_at: datetime
    uri: str
    meta_execution_id: str
    state: str = "PENDING"  # Computed by the view; not a column of `STG.batches`.


class FeedCheck(NamedTuple):
    """A row of `STG.feed_checks`."""

    feed: str
    checked_at: datetime
    status: str
    new_batches: int
    message: str | None


class LogEntry(NamedTuple):
    """An element of the array that `STG.write_log` takes."""

    run_id: str
    job_name: str
    source_system: str
    step: str
    status: str
    num_lines: int
    error_lines: int
    message: str | None


class BatchHistory:
    """A feed's batches in landing order. It has at least the latest batch of each source name and scope."""

    def __init__(self, feed: Feed) -> None:
        # A snapshot or a scoped batch replaces the previous one, whatever its file name.
        self.ignores_names = feed.snapshot or feed.scope_column is not None
        self.batches: list[Batch] = []
        self._batches_by_name: defaultdict[str, list[Batch]] = defaultdict(list)

    def add(self, batch: Batch) -> None:
        self.batches.append(batch)
        self._batches_by_name[batch.source_name].append(batch)

    def find_series(self, name: str, scope: str | None) -> list[Batch]:
        """Return the batches whose rows an extract with this `name` and `scope` would replace."""
        if not self.ignores_names:
            return [batch for batch in self._batches_by_name[name] if batch.scope == scope]
        scope_values = set((scope or "").split(","))
        return [
            batch
            for batch in self.batches
            if not (scope and batch.scope) or scope_values.intersection(batch.scope.split(","))
        ]

    def has_file(self, name: str, size: int, modified: datetime) -> bool:
        """Return whether a remote file is unchanged since it last landed, so that it needs no download."""
        # A manual correction has no modification time, and must not cause the remote file to land again.
        downloaded_batches = [batch for batch in self._batches_by_name[name] if batch.source_modified_at]
        return any(
            (batch.source_size, batch.source_modified_at) == (size, modified) and batch.state != "FAILED"
            for batch in downloaded_batches[-1:]
        )


_BATCH_COLUMNS = ", ".join(Batch._fields[:-1])

# Of the batches with a cursor, which may each have their own scope, only the last is needed. Reverted
# ones are needed too: rereading their rows must produce a new batch id.
_SELECT_BATCHES = f"""
SELECT {_BATCH_COLUMNS}, state
FROM STG.V_batches
WHERE feed IN UNNEST(@feeds)
QUALIFY @include_superseded OR IF(cursor IS NULL, is_latest_of_series, state = 'REVERTED')
  OR ROW_NUMBER() OVER (
    PARTITION BY feed, IF(is_snapshot, '', source_name), IF(cursor IS NULL, scope, ''),
      source_modified_at IS NULL
    ORDER BY landed_at DESC
  ) = 1
ORDER BY landed_at, batch_id
"""
_INSERT_BATCHES = f"INSERT INTO STG.batches ({_BATCH_COLUMNS}) SELECT {_BATCH_COLUMNS} FROM UNNEST(@batches);"
_INSERT_FEED_CHECKS = """
INSERT INTO STG.feed_checks (feed, checked_at, status, new_batches, message, meta_execution_id)
SELECT feed, checked_at, status, new_batches, message, @execution_id FROM UNNEST(@checks);
"""
_WRITE_LOG = "CALL STG.write_log(@execution_id, @started_at, @steps);"

# Every other field is a STRING.
_FIELD_TYPES = {
    **dict.fromkeys(("source_size", "row_count", "new_batches", "num_lines", "error_lines"), INT64),
    **dict.fromkeys(("source_modified_at", "extracted_at", "landed_at", "checked_at"), TIMESTAMP),
    "is_snapshot": BOOL,
}


def read_histories(
    warehouse: Warehouse, feeds: Sequence[Feed], *, include_superseded: bool
) -> dict[str, BatchHistory]:
    """Return the history of each of `feeds`, which must be in one project, by feed name.

    `include_superseded` also reads the batches that later ones have replaced.
    """
    histories = {feed.name: BatchHistory(feed) for feed in feeds}
    parameters = {
        "feeds": Parameter(make_array_type(STRING), list(histories)),
        "include_superseded": Parameter(BOOL, include_superseded),
    }
    for row in warehouse.execute(_SELECT_BATCHES, feeds[0].table.project, parameters).rows:
        batch = Batch._make(row)
        histories[batch.feed].add(batch)
    return histories


def record_run(
    warehouse: Warehouse,
    project: str,
    execution_id: str,
    started_at: datetime,
    batches: Sequence[Batch],
    checks: Sequence[FeedCheck],
    log_entries: Sequence[LogEntry],
) -> None:
    """Append a run to the metadata tables, in one transaction unless it has over 5,000 `batches`."""
    while len(batches) > _BATCHES_PER_STATEMENT:
        page, batches = batches[:_BATCHES_PER_STATEMENT], batches[_BATCHES_PER_STATEMENT:]
        warehouse.execute(_INSERT_BATCHES, project, {"batches": _build_array_parameter(Batch._fields, page)})
    script = _INSERT_FEED_CHECKS
    parameters = {
        "execution_id": Parameter(STRING, execution_id),
        "checks": _build_array_parameter(FeedCheck._fields, checks),
    }
    if log_entries:
        script += _WRITE_LOG
        parameters["started_at"] = Parameter(TIMESTAMP, started_at)
        parameters["steps"] = _build_array_parameter(LogEntry._fields, log_entries)
    if batches:
        # A transaction that only inserts conflicts with no other transaction in BigQuery.
        script = f"BEGIN TRANSACTION;\n{_INSERT_BATCHES}{script}\nCOMMIT TRANSACTION;"
        parameters["batches"] = _build_array_parameter(Batch._fields, batches)
    warehouse.execute(script, project, parameters)


def _build_array_parameter(field_names: Sequence[str], rows: Iterable[tuple[object, ...]]) -> Parameter:
    row_type = make_struct_type(**{name: _FIELD_TYPES.get(name, STRING) for name in field_names})
    return Parameter(make_array_type(row_type), list(map(tuple, rows)))
