"""The steps that all loaders share: store a source's extracts, then register and log the batches."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from data_ocean.cli.terminal import format_count
from data_ocean.config.feeds import Feed, get_source_columns
from data_ocean.errors import Diagnostic, OceanError, WarehouseError
from loaders import batch_registry
from loaders.batch_registry import Batch, FeedCheck, LogEntry
from loaders.errors import UnreachableError
from loaders.extract import Extract, Target
from loaders.reporter import ConsoleReporter, format_environment_option
from loaders.settings import Settings
from loaders.store import count_replayed_batches, store_extract
from warehouse.interface import Warehouse

Source = Callable[[Target], Iterable[Extract]]

_TIMESTAMP_RESOLUTION = timedelta(microseconds=1)
_MAX_LOGGED_FAILURES = 20
_LOG_STEP = "Source to Bucket"


class _CommitCallback(NamedTuple):
    target: Target
    extract_name: str
    function: Callable[[], object]


class Landing:
    """One run of a loader, for feeds of one source. Call `load`, then `record`."""

    def __init__(
        self,
        warehouse: Warehouse,
        feeds: Sequence[Feed],
        reporter: ConsoleReporter,
        *,
        dry_run: bool = False,
        as_of: datetime | None = None,
    ) -> None:
        self.warehouse, self.feeds, self.reporter = warehouse, feeds, reporter
        self.dry_run, self.as_of = dry_run, as_of
        self.settings = Settings(warehouse.environment, feeds[0].source)
        self.execution_id = str(uuid.uuid4())
        self._started_at = self._last_timestamp = datetime.now(UTC)
        self._unrecorded_batches: list[Batch] = []
        self._checkpointed_batch_ids: set[str] = set()
        self._commit_callbacks: list[_CommitCallback] = []
        self._finished_feeds: set[str] = set()

    @cached_property
    def targets(self) -> list[Target]:
        """One target for each feed. Raises OceanError if none of a project's feeds is deployed."""
        targets = []
        for feeds in self._group_feeds_by_project().values():
            tables = [self.warehouse.read_table(feed.table) for feed in feeds]
            if not any(tables):
                raise self._build_not_deployed_error(feeds[0])
            is_backdated = self.as_of is not None
            histories = batch_registry.read_histories(self.warehouse, feeds, include_superseded=is_backdated)
            for feed, table in zip(feeds, tables, strict=True):
                columns, history = get_source_columns(table) if table else [], histories[feed.name]
                targets.append(Target(feed, columns, history, self.settings, self.warehouse, self.reporter))
                if history.batches:  # Keeps the landing order if another machine's clock was ahead.
                    self._last_timestamp = max(self._last_timestamp, history.batches[-1].landed_at)
        return targets

    @property
    def has_failed(self) -> bool:
        return any(target.failures for target in self.targets)

    def load(self, source: Source) -> None:
        """Store each feed's new extracts. A failed feed or extract does not stop the others."""
        with self.reporter.manage_progress():
            for target in self.targets:
                try:
                    if not target.columns:
                        raise self._build_not_deployed_error(target.feed)
                    self._load_feed(target, source)
                    self._drop_replayed_batches(target)
                except UnreachableError as error:
                    self.fail(error)
                    return
                except Exception as error:
                    target.fail(error)
                self._finished_feeds.add(target.feed.name)

    def fail(self, error: Exception) -> None:
        """Print an error of the whole source once, and record it for every unfinished feed."""
        unfinished = [target for target in self.targets if target.feed.name not in self._finished_feeds]
        first_target, *other_targets = unfinished or self.targets
        first_target.fail(error, first_target.feed.source if other_targets else None)
        for target in other_targets:
            target.failures.append(first_target.failures[-1])

    def checkpoint(self) -> None:
        """Register and log the batches stored so far, so that an interrupted run resumes after them."""
        for project, feeds in self._group_feeds_by_project().items():
            feed_names = {feed.name for feed in feeds}
            batches = [batch for batch in self._unrecorded_batches if batch.feed in feed_names]
            if self.dry_run or not batches:
                continue
            targets = [target for target in self.targets if target.feed.name in feed_names]
            log_entries = [
                entry for target in targets for entry in self._build_landed_entries(target, str(uuid.uuid4()))
            ]
            with suppress(WarehouseError):  # `record` tries again, and reports the error.
                batch_registry.record_run(
                    self.warehouse, project, self.execution_id, self._started_at, batches, [], log_entries
                )
                self._checkpointed_batch_ids.update(batch.batch_id for batch in batches)
                self._unrecorded_batches = [
                    batch for batch in self._unrecorded_batches if batch.feed not in feed_names
                ]

    def record(self) -> None:
        """Append the run to each project's metadata tables, and then call the extracts' `on_commit`."""
        if self.dry_run:
            return
        for project in self._group_feeds_by_project():
            targets = [target for target in self.targets if target.feed.table.project == project]
            feed_names = {target.feed.name for target in targets}
            batches = [batch for batch in self._unrecorded_batches if batch.feed in feed_names]
            try:
                self._write_metadata(project, targets, batches)
            except WarehouseError as error:
                for target in targets:
                    target.landed_batches.clear()
                targets[0].fail(WarehouseError(f"writing STG.batches failed, so run this again: {error}"))
                continue
            if failed_targets := [target for target in targets if not self._run_commit_callbacks(target)]:
                self._write_metadata(project, failed_targets, [], logs_landed_batches=False)

    def _run_commit_callbacks(self, target: Target) -> bool:
        """Call the callbacks of `target`, and return whether all succeeded."""
        failure_count = len(target.failures)
        for callback in self._commit_callbacks:
            if callback.target is target:
                with target.attempt(callback.extract_name):
                    callback.function()
        return len(target.failures) == failure_count

    def _load_feed(self, target: Target, source: Source) -> None:
        bucket = None if self.dry_run else self.warehouse.get_bucket(target.feed.domain)
        for extract in source(target):
            failure_count, landed_at = len(target.failures), self._generate_timestamp()
            extracted_at = (self.as_of or extract.extracted_at or landed_at).astimezone(UTC)
            # A later cursor would skip the rows of the failed extract.
            stops_on_failure = bool(extract.cursor)
            with target.attempt(extract.name):
                try:
                    batch = store_extract(target, extract, bucket, self.execution_id, extracted_at, landed_at)
                except WarehouseError:
                    stops_on_failure = True  # The extract is valid and will be retried, so keep the order.
                    raise
                if batch:
                    self._unrecorded_batches.append(batch)
                if extract.on_commit:
                    self._commit_callbacks.append(_CommitCallback(target, extract.name, extract.on_commit))
            if stops_on_failure and len(target.failures) > failure_count:
                return

    def _drop_replayed_batches(self, target: Target) -> None:
        """Drop the new batches that only repeat an earlier run whose extracts replaced each other."""
        history, new_batches = target.history, target.landed_batches
        if any(batch.batch_id in self._checkpointed_batch_ids for batch in new_batches[:1]):
            return
        if len(history.batches) > len(new_batches) and any(
            history.find_series(batch.source_name, batch.scope)[-1] is not batch for batch in new_batches
        ):
            histories = batch_registry.read_histories(self.warehouse, [target.feed], include_superseded=True)
            replayed_count = count_replayed_batches(new_batches, histories[target.feed.name].batches)
            replayed = set(new_batches[:replayed_count])
            self._unrecorded_batches = [batch for batch in self._unrecorded_batches if batch not in replayed]
            del new_batches[:replayed_count]

    def _write_metadata(
        self,
        project: str,
        targets: Sequence[Target],
        batches: Sequence[Batch],
        *,
        logs_landed_batches: bool = True,
    ) -> None:
        checks, log_entries = [], []
        for target in targets:
            feed, landed_batches = target.feed, target.landed_batches if logs_landed_batches else []
            errors = "\n".join(target.failures[:_MAX_LOGGED_FAILURES]) or None
            status = "ERROR" if errors else "OK"
            checks.append(
                FeedCheck(feed.name, self._generate_timestamp(), status, len(landed_batches), errors)
            )
            run_id = str(uuid.uuid4())
            if landed_batches:
                log_entries += self._build_landed_entries(target, run_id)
            if errors:
                log_entries.append(LogEntry(run_id, feed.job, feed.system, _LOG_STEP, "ERROR", 0, 0, errors))
        batch_registry.record_run(
            self.warehouse, project, self.execution_id, self._started_at, batches, checks, log_entries
        )

    def _build_landed_entries(self, target: Target, run_id: str) -> list[LogEntry]:
        """Return the log entry for the target's batches since the last checkpoint, if there are any."""
        batches = [
            batch for batch in target.landed_batches if batch.batch_id not in self._checkpointed_batch_ids
        ]
        row_count, message = (
            sum(batch.row_count for batch in batches),
            format_count(len(batches), "batch", "batches"),
        )
        entry = LogEntry(run_id, target.feed.job, target.feed.system, _LOG_STEP, "OK", row_count, 0, message)
        return [entry] if batches else []

    def _group_feeds_by_project(self) -> dict[str, list[Feed]]:
        projects = dict.fromkeys(feed.table.project for feed in self.feeds)
        return {name: [feed for feed in self.feeds if feed.table.project == name] for name in projects}

    def _generate_timestamp(self) -> datetime:
        """Return the current time. It increases strictly with each call, because it orders the batches."""
        self._last_timestamp = max(datetime.now(UTC), self._last_timestamp + _TIMESTAMP_RESOLUTION)
        return self._last_timestamp

    def _build_not_deployed_error(self, feed: Feed) -> OceanError:
        hint = f"Run `deploy apply{format_environment_option(self.warehouse.environment)}` first."
        return OceanError(Diagnostic(f"{feed.table} does not exist yet.", hint=hint))
