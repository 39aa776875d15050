"""The start position of an incremental read, and the cursor that it stores for STG.V_watermarks."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import click

from data_ocean.errors import ConfigError, Diagnostic, Location, UsageError
from data_ocean.googlesql.types import STRING
from loaders.extract import Target
from warehouse.interface import Parameter

F = TypeVar("F", bound=Callable[..., Any])

RELOAD_SUFFIX = "_RELOAD"

_WATERMARKS_QUERY = """
SELECT meta_file_name, meta_last_process_date, basis, last_cursor, is_broken, safe_cursor
FROM STG.V_watermarks
WHERE meta_file_name IN (@name, @name || '_RELOAD')
"""


class _Watermark(NamedTuple):
    """A row of STG.V_watermarks."""

    name: str
    value: datetime | None
    basis: str
    last_cursor: str | None
    is_broken: bool  # A batch of the current chain did not reach ODS.
    safe_cursor: str | None  # The last cursor before that batch.


@dataclass(frozen=True)
class IncrementalOptions:
    """The command-line options of an incremental read. Times are Unix seconds."""

    until: int
    limit: int
    nloop: int
    reload: bool = False
    since: int | None = None
    where: str | None = None

    @property
    def condition_hash(self) -> str:
        """The hash of `where`. A cursor stores only this, because a condition can contain private text."""
        return _compute_short_hash(self.where) if self.where else ""


@dataclass(frozen=True)
class WatermarkCursor:
    """The position after a batch. The field names are stored as JSON in STG.batches.cursor: keep them.

    A chain is a sequence of batches, each of which resumes from the cursor of the previous one.
    """

    watermark: str
    basis: str  # Identifies the watermark value from which the chain descends.
    chain: str
    origin: int | None  # The start time of the chain. None precedes every row.
    since: int | None  # The --since of the run that started the chain.
    condition: str  # The hash of that run's --where.
    reached: int | None  # The time up to which rows have been read.
    step: int = 0  # The batch's number in the chain, which makes every cursor unique.
    key: str = ""  # The key of the last row read in the second `reached`.
    digests: Mapping[str, int] = field(default_factory=dict)  # CRC-32 of the overlap's rows, by time.
    is_caught_up: bool = False

    def to_json(self) -> str:
        return json.dumps({**asdict(self), "reached": self.reached and format_timestamp(self.reached)})

    @classmethod
    def from_json(cls, text: str) -> "WatermarkCursor":
        values = json.loads(text)
        return cls(**{**values, "reached": values["reached"] and parse_timestamp(values["reached"])})


class IncrementalRead:
    """One feed's read during one run. `start` is the cursor to resume from."""

    def __init__(self, target: Target, options: IncrementalOptions) -> None:
        self._target, self._options, feed = target, options, target.feed
        if not feed.watermark:
            hint = f'Add watermark = "{feed.name.upper()}".'
            raise ConfigError(Diagnostic("watermark is missing.", Location(feed.file), hint))
        name = feed.watermark + RELOAD_SUFFIX if options.reload else feed.watermark
        parameters = {"name": Parameter(STRING, feed.watermark)}
        rows = target.warehouse.execute(_WATERMARKS_QUERY, feed.table.project, parameters).rows
        watermarks = list(map(_Watermark._make, rows))
        matches = [watermark for watermark in watermarks if watermark.name == name]
        if len(matches) != 1:
            message = f"STG.incremental_loading has {len(matches)} rows for {name}."
            hint = "Delete all but one." if matches else "Run `deploy apply`."
            raise ConfigError(Diagnostic(message, hint=hint))
        self._regular_load_time = max(
            (int(row.value.timestamp()) for row in watermarks if row.name == feed.watermark and row.value),
            default=0,
        )
        self.start = self._find_start_cursor(matches[0])

    def _find_start_cursor(self, watermark: _Watermark) -> WatermarkCursor:
        since, condition = self._options.since, self._options.condition_hash
        last = WatermarkCursor.from_json(watermark.last_cursor) if watermark.last_cursor else None
        chain = _compute_short_hash(watermark.name, watermark.basis, watermark.last_cursor, since, condition)
        stored_time = int(watermark.value.timestamp()) if watermark.value else None

        def start_chain(origin: int | None, since: int | None = since) -> WatermarkCursor:
            return WatermarkCursor(watermark.name, watermark.basis, chain, origin, since, condition, origin)

        if last is None:
            return start_chain(stored_time if since is None else since)
        # Repeating the same --since resumes its reload, until that has caught up.
        if since is not None and (last.is_caught_up or (last.since, last.condition) != (since, condition)):
            return start_chain(since)
        # A cursor is valid only for its own condition, so another condition starts at the stored watermark.
        if last.condition != condition:
            return start_chain(last.origin if stored_time is None else min(stored_time, last.reached or 0))
        if not watermark.is_broken:
            return last
        self._target.warn("a batch did not reach ODS or was reverted, so its rows are read again.")
        safe = WatermarkCursor.from_json(watermark.safe_cursor) if watermark.safe_cursor else None
        if safe and safe.chain == last.chain:
            return replace(safe, chain=chain, origin=safe.reached)
        return start_chain(last.origin, last.since)

    def build_end_cursor(
        self, reached: int | None, key: str, digests: Mapping[str, int], *, is_caught_up: bool
    ) -> WatermarkCursor:
        """Return the cursor to store. A finished reload advances to the regular load's watermark."""
        is_reload_finished = self._options.reload and is_caught_up
        if is_reload_finished and self._regular_load_time > (reached or 0):
            reached, key = self._regular_load_time, ""
        return replace(
            self.start,
            reached=reached,
            key=key,
            step=self.start.step + 1,
            digests=digests,
            is_caught_up=is_reload_finished,
        )

    def has_advanced(self, end: WatermarkCursor) -> bool:
        """Return whether `end` differs from `start` enough to be stored in a batch without rows."""
        start_state = self.start.reached, self.start.is_caught_up
        return end.reached is not None and (end.reached, end.is_caught_up) != start_state

    def report_progress(self, end: WatermarkCursor, *, is_caught_up: bool) -> None:
        """Warn if the run stopped early, or print that a reload has finished."""
        target, position = self._target, f" at {format_timestamp(end.reached)}" if end.reached else ""
        if target.failures:
            return
        if not is_caught_up:
            target.warn(f"--limit and --nloop ended this run{position}. Run it again to resume.")
        elif self._options.reload:
            target.reporter.print_result(f"{target.feed.name}: the reload has caught up{position}.")


def add_incremental_options(nloop: int, nloop_help: str) -> Callable[[F], F]:
    """Return a decorator that adds --limit, --nloop (with the default `nloop`), --reload and --since."""
    positive_integer: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N", "show_default": True}
    options = [
        click.option("--limit", default=2000, help="The page size: rows per request.", **positive_integer),
        click.option("--nloop", default=nloop, help=nloop_help, **positive_integer),
        click.option(
            "--reload", is_flag=True, help="Backfill from the _RELOAD watermark. The hourly load continues."
        ),
        click.option(
            "--since", metavar="TIME", help="With --reload: the start time. UTC if it has no offset."
        ),
    ]

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def parse_incremental_options(
    as_of: datetime | None, limit: int, nloop: int, reload: bool, since: str | None, where: str | None = None
) -> IncrementalOptions:
    """Return the options of a read that ends at `as_of` or now. Raise UsageError if they conflict."""
    from loaders.command import parse_time_option

    if not reload and (since is not None or where is not None):
        raise UsageError("Options --since and --where require --reload.")
    until = int((as_of or datetime.now(UTC)).timestamp())
    start_time = None if since is None else int(parse_time_option("--since", since).timestamp())
    if start_time is not None and start_time > until:
        end_time = format_timestamp(until)
        raise UsageError(f"--since {since} is later than the end of the load window ({end_time}).")
    return IncrementalOptions(until, limit, nloop, reload, start_time, where)


def parse_timestamp(text: str) -> int:
    """Return an ISO 8601 timestamp as Unix seconds."""
    return int(datetime.fromisoformat(text).timestamp())


def format_timestamp(unix_seconds: int) -> str:
    return f"{datetime.fromtimestamp(unix_seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _compute_short_hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]
