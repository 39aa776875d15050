"""Computes each row's period from a Meteologica file's time columns."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from data_ocean.config.feeds import Feed
from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.readers.grid import SuffixedColumn
from loaders.readers.header import Header, normalize_header
from loaders.settings import parse_time_zone
from loaders.sources.meteologica_times import LocalTimeResolver, TimeParser, join_offset, join_offsets

# The accepted headers of each time column. The last is the vendor's, which messages quote.
TIME_HEADERS = {
    "period_start": ("From (UTC)", "From", "Start", "period_start", "From yyyy-mm-dd hh:mm"),
    "start_offset": ("UTC offset from", "UTC offset from (UTC+/-hhmm)"),
    "period_end": ("To (UTC)", "To", "End", "period_end", "To yyyy-mm-dd hh:mm"),
    "end_offset": ("UTC offset to", "UTC offset to (UTC+/-hhmm)"),
    "hour": (),
}
_OFFSET_COLUMNS = {"period_start": "start_offset", "period_end": "end_offset"}

Cells = Mapping[str, Sequence[str]]


class Periods(NamedTuple):
    """Timestamps for SQL, by row. `errors` has the reason for each row whose times are unusable."""

    starts: Sequence[str]
    ends: Sequence[str]
    errors: Mapping[int, str]


class PeriodReader:
    """Reads the periods of one file. Raises SourceError if its columns and the options leave them open."""

    def __init__(self, feed: Feed, header: Header, first_start: str, parser: TimeParser) -> None:
        options, self._parser, self._feed = feed.options, parser, feed
        self._has_end, self._has_hour = "period_end" in header.column_indexes, "hour" in header.column_indexes
        minutes = options.get_optional("period_minutes", int) or (60 if self._has_hour else 0)
        self._period_length, self._first_hour = timedelta(minutes=minutes), options.get("first_hour", 1)
        if not self._has_end and minutes <= 0:
            hint = f"Set options.columns.period_end or options.period_minutes in {feed.file}."
            raise SourceError(Diagnostic(f"its header lacks {TIME_HEADERS['period_end'][-1]!r}.", hint=hint))
        time_zone, self._default_offsets = parse_time_zone(options, "time_zone"), {}
        for column, offset_column in _OFFSET_COLUMNS.items():
            if column not in header.column_indexes or offset_column in header.column_indexes:
                continue
            name = header.names[header.column_indexes[column]]
            if "utc" in normalize_header(name):
                self._default_offsets[column] = "UTC"
            elif not time_zone and not join_offset(first_start, ""):
                offset_header = TIME_HEADERS[offset_column][-1]
                message = f"its header lacks {offset_header!r}, so the time zone of {name!r} is unknown."
                raise SourceError(Diagnostic(message, hint=f"Set options.time_zone in {feed.file}."))
        has_start_offset = "start_offset" in header.column_indexes or "period_start" in self._default_offsets
        has_end_offset = "end_offset" in header.column_indexes or "period_end" in self._default_offsets
        # With an offset for every time, SQL does the parsing, which is much faster.
        self._needs_parsing = (
            self._has_hour
            or not self._has_end
            or bool(time_zone and not (has_start_offset and has_end_offset))
        )
        self._resolver, self._has_time_zone = LocalTimeResolver(time_zone or UTC), bool(time_zone)

    def read_periods(self, cells: Cells) -> Periods:
        """Return the periods of a block, given its cells by time column."""
        return self._parse_periods(cells) if self._needs_parsing else self._join_periods(cells)

    def _get_offsets(self, cells: Cells, column: str) -> Sequence[str]:
        return cells.get(_OFFSET_COLUMNS[column]) or [self._default_offsets.get(column, "")] * len(
            cells[column]
        )

    def _join_periods(self, cells: Cells) -> Periods:
        columns: list[Sequence[str]] = []
        errors: dict[int, str] = {}
        for column in _OFFSET_COLUMNS:
            offsets = self._get_offsets(cells, column)
            timestamps = join_offsets(cells[column], offsets)
            if isinstance(timestamps, SuffixedColumn):  # Every row is valid.
                columns.append(timestamps)
                continue
            for row in (
                (row for row, text in enumerate(timestamps) if text is None) if None in timestamps else ()
            ):
                errors.setdefault(row, _describe_invalid_offset(column, cells[column][row], offsets[row]))
            columns.append([text or "" for text in timestamps])
        return Periods(columns[0], columns[1], errors)

    def _parse_periods(self, cells: Cells) -> Periods:
        starts, ends, errors = [], [], {}
        offsets = {column: self._get_offsets(cells, column) for column in _OFFSET_COLUMNS if column in cells}
        for row, start_text in enumerate(cells["period_start"]):
            start = end = None
            try:
                start = self._parse_start(
                    start_text, offsets["period_start"][row], cells["hour"][row] if self._has_hour else ""
                )
                if self._has_end:
                    end_time = self._parse_time(
                        "period_end", cells["period_end"][row], offsets["period_end"][row]
                    )
                    end = self._resolver.resolve_end(end_time, start)
                else:
                    end = start + self._period_length
            except (ValueError, OverflowError) as error:
                errors[row] = str(error)
            starts.append(start.isoformat(" ") if start else "")
            ends.append(end.isoformat(" ") if end else "")
        return Periods(starts, ends, errors)

    def _parse_start(self, text: str, offset: str, hour: str) -> datetime:
        """Return the period's start in UTC, or raise ValueError with the reason to reject its row."""
        hour = hour.strip()
        if not self._has_hour or ":" in hour:
            start = self._resolver.resolve_start(
                self._parse_time("period_start", f"{text} {hour}".strip(), offset)
            )
        elif not hour.isdecimal():
            raise ValueError(f"the hour {hour!r} is neither a number nor a time")
        elif int(hour) < self._first_hour:
            message = f"it has the hour {hour}, but hours are numbered from {self._first_hour}."
            raise SourceError(Diagnostic(message, hint=f"Set options.first_hour = 0 in {self._feed.file}."))
        elif self._first_hour == 0 and self._period_length == timedelta(hours=1) and int(hour) < 24:
            start = self._resolver.resolve_start(
                self._parse_time("period_start", text, offset).replace(hour=int(hour))
            )
        else:
            day = self._parse_time("period_start", text, offset)
            resolver = LocalTimeResolver(day.tzinfo) if day.tzinfo else self._resolver
            start = resolver.add_periods(day, int(hour) - self._first_hour, self._period_length)
        if start is None:
            raise ValueError(f"period_start {f'{text} {hour}'.strip()!r} does not exist in the time zone")
        return start

    def _parse_time(self, column: str, text: str, offset: str) -> datetime:
        if not (time := self._parser.parse(join_offset(text, offset) or text)):
            raise ValueError(f"{column} {text!r} is not a date and time")
        if not time.tzinfo and (offset.strip() or not self._has_time_zone):
            raise ValueError(_describe_invalid_offset(column, text, offset))
        return time


def _describe_invalid_offset(column: str, time: str, offset: str) -> str:
    return f"{column} {time!r} has no usable offset from UTC: {offset!r}"
