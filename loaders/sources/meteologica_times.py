"""Converts the times in a Meteologica file, with or without UTC offsets, to timestamps for SQL."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.readers.grid import SuffixedColumn

_VENDOR_TIME_SHAPE = b"0000-00-00 00:00,"
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_VENDOR_OFFSETS = {f"UTC{hours:+03}00": f":00{hours:+03}:00" for hours in range(-12, 15)}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?(?:([-+−])(0?\d|1[0-4])(?::?([0-5]\d))?)|UTC|GMT|Z", re.IGNORECASE)
_TIME_WITH_OFFSET = re.compile(r"(.*:\d\d[^+-]*?) ?((?:UTC|GMT)? ?[-+]\d[\d:]*|UTC|GMT|Z)", re.IGNORECASE)
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(:\d\d)?")
_YEAR_LAST_DATE = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b")
_ZONE_ABBREVIATION = re.compile(r"\d:\d\d.*\b(?![AP]M)[A-Z]{3,5}$")
_FILE_NAME_TIME = re.compile(
    r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)(?:[T_ -]?(\d\d)(?:[-:h]?(\d\d)(?:[-:]?(\d\d))?)?)?(?!\d)"
)


def join_offsets(local_times: Sequence[str], offsets: Sequence[str]) -> Sequence[str | None]:
    """Apply `join_offset` to a column, with a fast path for the vendor's format."""
    shapes = ",".join([*local_times, ""]).encode(errors="replace").translate(_DIGITS_TO_ZERO)
    if local_times and shapes == _VENDOR_TIME_SHAPE * len(local_times):
        with suppress(KeyError):
            if offsets.count(offsets[0]) == len(offsets):
                return SuffixedColumn(local_times, _VENDOR_OFFSETS[offsets[0]])
            return [time + _VENDOR_OFFSETS[offset] for time, offset in zip(local_times, offsets, strict=True)]
    return list(map(join_offset, local_times, offsets))


@lru_cache(maxsize=1 << 16)
def join_offset(local_time: str, offset: str) -> str | None:
    """Return `local_time` with its own offset, or else `offset`, as `+hh:mm`. None if it has neither."""
    local_time, offset = " ".join(local_time.split()), "".join(offset.split())
    if not local_time:
        return ""
    if match := _TIME_WITH_OFFSET.fullmatch(local_time):
        local_time, offset = match[1], match[2].replace(" ", "")
    if not (match := _OFFSET.fullmatch(offset)):
        return None
    sign, hours, minutes = "+" if match[1] in (None, "+") else "-", int(match[2] or 0), match[3] or "00"
    if match := _ISO_TIME.fullmatch(local_time):
        local_time = f"{match[1]} {match[2]}{match[3] or ':00'}"
    elif re.fullmatch(r"\w+[-/. ]\w+[-/. ]\d+", local_time):
        local_time += " 00:00:00"  # A spreadsheet shows midnight as a date without a time.
    return f"{local_time}{sign}{hours:02}:{minutes}"


def find_file_name_time(file_name: str) -> str | None:
    """Return the last timestamp in a file's base name, such as 202410261200, in ISO format."""
    if not (matches := _FILE_NAME_TIME.findall(file_name.rpartition("/")[2])):
        return None
    return "{}-{}-{} {}:{}:{}".format(*(part or "00" for part in matches[-1]))


class TimeParser:
    """Parses the times of one file. Without a declared `date_order`, the `samples` must determine it."""

    def __init__(self, date_order: str | None, samples: Iterable[str]) -> None:
        self._date_order, self._samples = date_order, samples

    def parse(self, text: str) -> datetime | None:
        """Return `text` as a naive or aware datetime, or None if it is not a date with an optional time.

        Raises SourceError if its day and month are ambiguous, or contradict the date order.
        """
        text = (join_offset(text, "") or text).strip()
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        from dateutil.parser import parse

        if _ZONE_ABBREVIATION.search(text):  # dateutil would ignore it, or use this machine's time zone.
            return None
        if match := _YEAR_LAST_DATE.match(text):
            text = self._convert_to_iso_date(match) + text[match.end() :]
        try:
            # Two defaults give the same result only if the text has a year, a month and a day.
            first, second = (parse(text, default=datetime(2000 + n, n, n)) for n in (1, 2))
        except (ValueError, OverflowError):
            return None
        return first if first == second else None

    def _convert_to_iso_date(self, match: re.Match[str]) -> str:
        first, second, year = map(int, match.groups())
        if self._date_order is None:
            self._date_order = _infer_date_order([match.string, *self._samples])
        if self._date_order is None and first != second:
            message = f"the date {match.string!r} is ambiguous: either the day or the month may come first."
            raise SourceError(Diagnostic(message, hint='Set date_order = "DMY" or "MDY" under [format].'))
        month, day = (first, second) if self._date_order == "MDY" else (second, first)
        if month > 12 >= day:
            message = f"the date {match.string!r} contradicts the date order {self._date_order}."
            raise SourceError(Diagnostic(message, hint="Check date_order under [format]."))
        return f"{year if year > 99 else 2000 + year}-{month:02}-{day:02}"


class LocalTimeResolver:
    """Converts the wall-clock times of one file to UTC, across daylight saving time transitions."""

    def __init__(self, time_zone: tzinfo) -> None:
        self._time_zone = time_zone
        self._seen_ambiguous_times: set[datetime] = set()

    def resolve_start(self, time: datetime) -> datetime | None:
        """Return None for a nonexistent time. A repeated time is the earlier one only at its first call."""
        if time.tzinfo:
            return time.astimezone(UTC)
        earlier, later = self._get_candidates(time)
        if earlier >= later:
            return earlier if earlier == later else None
        is_repeated = time in self._seen_ambiguous_times
        self._seen_ambiguous_times.add(time)
        return later if is_repeated else earlier

    def resolve_end(self, time: datetime, start: datetime) -> datetime:
        """Return the earliest reading of `time` that is after `start`, if there is one."""
        if time.tzinfo:
            return time.astimezone(UTC)
        candidates = list(self._get_candidates(time))
        local_start = start.astimezone(self._time_zone).replace(tzinfo=None)
        # Both periods that start in the repeated hour may be written as 02:00 to 03:00.
        if len(set(self._get_candidates(local_start))) > 1:
            candidates.append(start + (time - local_start))
        return min((candidate for candidate in candidates if candidate > start), default=candidates[0])

    def add_periods(self, day: datetime, count: int, period_length: timedelta) -> datetime | None:
        """Return the instant `count` periods after the local midnight of `day`, or None if past that day."""
        midnight = datetime.combine(day.date(), datetime.min.time(), self._time_zone)
        start = midnight.astimezone(UTC) + count * period_length
        return start if start.astimezone(self._time_zone).date() == day.date() else None

    def _get_candidates(self, time: datetime) -> tuple[datetime, datetime]:
        """Return `time` in UTC under the offsets before and after a transition; equal for most times."""
        first, second = (time.replace(tzinfo=self._time_zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        return first, second


def _infer_date_order(texts: Iterable[str]) -> str | None:
    for match in filter(None, map(_YEAR_LAST_DATE.match, texts)):
        first, second = int(match[1]), int(match[2])
        if (first > 12) != (second > 12):
            return "DMY" if first > 12 else "MDY"
    return None
