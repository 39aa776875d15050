"""Reads a Meteologica file: a preamble, time columns, and one value column per series."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from zoneinfo import ZoneInfo

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.extract import Target
from loaders.readers.cells import format_cell
from loaders.readers.grid import Block, Row
from loaders.readers.header import Header, find_header, normalize_header
from loaders.readers.table import find_feed_header, open_grids, read_table
from loaders.settings import parse_time_zone
from loaders.sources.meteologica_periods import TIME_HEADERS, PeriodReader
from loaders.sources.meteologica_times import TimeParser, find_file_name_time, join_offset
from loaders.sources.sftp import matches_any

_MAX_CLOCK_SKEW = timedelta(hours=1)
_SERIES_ALIASES = {"forecast": "dayahead"}  # The normalized header that is read if the series has no column.


class ForecastFile:
    """An open file. `issued_at` and `period_length` are None if it has no single value for them."""

    issued_at: datetime | None = None
    period_length: timedelta | None = None

    def __init__(self, target: Target, name: str, header: Header) -> None:
        self._target, self.name, self._header = target, name, header
        self.content_name = _find_labelled_value(header.title_rows, "Content name")
        ignore_patterns = target.feed.options.get_strings("ignore")
        if self.content_name and matches_any(f"{self.content_name}.csv", ignore_patterns):
            raise self._build_product_error(f"its content name {self.content_name!r} matches options.ignore.")
        is_normalized = {"series", "value"} <= set(map(normalize_header, header.names))
        blocks = self._iter_normalized_blocks() if is_normalized else self._iter_vendor_blocks()
        # Reading the first block sets `issued_at` and `period_length`.
        self._blocks = chain(list(islice(blocks, 1)), blocks)

    def iter_blocks(self) -> Iterator[Block]:
        """Yield the feed's columns, with one row per period and series."""
        return self._blocks

    def _iter_vendor_blocks(self) -> Iterator[Block]:
        target, header = self._target, self._header
        column_types = {column.name: column.type.name for column in target.columns}
        series_indexes = _find_series_indexes(header, target)
        indexes, constants = _locate_columns(header, column_types)
        self._check_units([constants.get("unit", "")])
        requested = [(index, column_types.get(name, "STRING")) for name, index in indexes.items()]
        requested += [(index, column_types["value"]) for index in series_indexes.values()]
        blocks = header.read_blocks(requested, target.warn)
        first_blocks = list(islice(blocks, 1))
        first_starts = first_blocks[0].columns[list(indexes).index("period_start")] if first_blocks else [""]
        issue_text = _find_issue_text(header, target, self.name)
        parser = TimeParser(target.feed.format.date_order, chain([issue_text], first_starts))
        constants["issued_at"] = self._resolve_issue_date(issue_text, parser)
        period_reader = PeriodReader(target.feed, header, first_starts[0], parser)
        for block in chain(first_blocks, blocks):
            row_count, cells = len(block.line_numbers), dict(zip(indexes, block.columns, strict=False))
            self._check_units(cells.get("unit", ()))
            periods = period_reader.read_periods(cells)
            self.period_length = self.period_length or _measure_period(periods.starts[0], periods.ends[0])
            cells |= {name: [value] * row_count for name, value in constants.items()}
            cells |= {"period_start": periods.starts, "period_end": periods.ends}
            errors = block.errors
            if periods.errors:
                errors = [
                    error or periods.errors.get(row, "")
                    for row, error in enumerate(errors or [""] * row_count)
                ]
            for series, values in zip(series_indexes, block.columns[len(indexes) :], strict=True):
                cells |= {"series": [series] * row_count, "value": values}
                yield Block(block.line_numbers, [cells[name] for name in column_types], errors)

    def _iter_normalized_blocks(self) -> Iterator[Block]:
        """Read a file that has the table's own columns, such as a backfill exported from ODS."""
        target, patterns = self._target, _get_series_patterns(self._target)
        column_names = [column.name for column in target.columns]
        for block in read_table(target, find_feed_header(target, [self._header.grid])):
            cells = dict(zip(column_names, block.columns, strict=True))
            self._check_units(cells.get("unit", ()))
            parser = TimeParser(
                target.feed.format.date_order, chain(cells["issued_at"], cells["period_start"])
            )
            for text in set(cells["issued_at"]):
                if time := parser.parse(text):
                    time_zone = time.tzinfo or ZoneInfo(target.feed.format.time_zone)
                    _reject_future_issue(text, time.replace(tzinfo=time_zone))
            names = cells["series"]
            matches = [_match_series(name, patterns) for name in names]
            cells["series"] = [series or name for series, name in zip(matches, names, strict=True)]
            errors = [
                error or ("" if series else f"series {name!r} is none of {', '.join(patterns)}")
                for error, series, name in zip(block.errors or [""] * len(names), matches, names, strict=True)
            ]
            yield Block(block.line_numbers, list(cells.values()), errors)

    def _resolve_issue_date(self, text: str, parser: TimeParser) -> str:
        """Set `issued_at`, and return it as text with an offset."""
        options = self._target.feed.options
        is_labelled_utc = normalize_header(_get_issue_position(self._target)).endswith("utc")
        text_with_offset = join_offset(text, "UTC" if is_labelled_utc else "")
        time = parser.parse(text_with_offset or text)
        if time and not time.tzinfo:
            time_zone = parse_time_zone(options, "issue_time_zone") or parse_time_zone(options, "time_zone")
            if not time_zone:
                hint = f"Set options.issue_time_zone in {self._target.feed.file}."
                raise SourceError(Diagnostic(f"its issue date {text!r} has no UTC offset.", hint=hint))
            time = time.replace(tzinfo=time_zone)
        if not time:
            hint = "Expected a form such as 2024-10-26 13:33:00 UTC."
            raise SourceError(Diagnostic(f"its issue date {text!r} is not a date and time.", hint=hint))
        _reject_future_issue(text, time)
        self.issued_at = time.astimezone(UTC)
        return text_with_offset or self.issued_at.isoformat(" ")

    def _check_units(self, units: Iterable[str]) -> None:
        pattern = self._target.feed.options.get("unit", "*")
        for unit in set(units):
            if unit.strip() and not matches_any(unit.replace(" ", ""), [pattern.replace(" ", "")]):
                raise self._build_product_error(
                    f"its unit {unit!r} does not match options.unit, {pattern!r}."
                )

    def _build_product_error(self, message: str) -> SourceError:
        hint = f"It is another product. Add its name to options.ignore in {self._target.feed.file}."
        return SourceError(Diagnostic(message, hint=hint))


@contextmanager
def open_forecast(target: Target, name: str, content: bytes | Path) -> Iterator[ForecastFile]:
    """Open the file `name`. Raise SourceError for an unknown layout, another unit or a future issue date."""
    feed = target.feed
    configured = feed.options.get_section("columns").allow(*TIME_HEADERS, "value").get_string_mapping()
    columns = {
        **{
            header: column
            for column, headers in TIME_HEADERS.items()
            if column not in configured
            for header in headers
        },
        **feed.headers,
        **{header: column for column, header in configured.items()},
    }
    optional = set(columns.values()) - {"period_start", *configured}
    hint = f"If it has another header, set that under [options.columns] in {feed.file}."
    with open_grids(target, content) as grids:
        yield ForecastFile(target, name, find_header(grids, columns, optional, hint, hint))


def _locate_columns(header: Header, column_names: Iterable[str]) -> tuple[dict[str, int], dict[str, str]]:
    """Return the index of each column that the header has, and the preamble's value for each other one."""
    indexes = {
        name: index for name, index in header.column_indexes.items() if name not in ("value", "issued_at")
    }
    normalized_names, constants = list(map(normalize_header, header.names)), {}
    for name in column_names:
        if name in (*indexes, *TIME_HEADERS, "issued_at", "series", "value"):
            continue
        if normalize_header(name) in normalized_names:
            indexes[name] = normalized_names.index(normalize_header(name))
        else:
            constants[name] = _find_labelled_value(header.title_rows, name)
    return indexes, constants


def _get_series_patterns(target: Target) -> tuple[str, ...]:
    options = target.feed.options
    if patterns := options.get_strings("series"):
        return patterns
    raise options.build_error("series", "is missing.", 'Add the series to load, as in series = ["forecast"].')


def _find_series_indexes(header: Header, target: Target) -> dict[str, int]:
    """Return the index of each value column that the feed takes, by series name."""
    patterns, indexes = _get_series_patterns(target), {}
    if "value" in header.column_indexes:
        indexes[patterns[0]] = header.column_indexes["value"]
    for index, name in enumerate(header.names):
        series = _match_series(name, patterns)
        if (
            not series
            or index in header.column_indexes.values()
            or (series == patterns[0] and "value" in header.column_indexes)
        ):
            continue
        if series in indexes:
            raise SourceError(
                Diagnostic(f"two of its columns match the series {series}.", hint="Remove one.")
            )
        indexes[series] = index
    normalized_names = list(map(normalize_header, header.names))
    for series, alias in _SERIES_ALIASES.items():
        if series in patterns and series not in indexes and alias in normalized_names:
            indexes[series] = normalized_names.index(alias)
    if not indexes:
        others = [
            name
            for index, name in enumerate(header.names)
            if name and index not in header.column_indexes.values()
        ]
        message = f"has no column {' or '.join(patterns)}, but {', '.join(others[:6]) or 'only times'}."
        hint = f"In {target.feed.file}, set options.columns.value, or add the file to options.ignore."
        raise SourceError(Diagnostic(message, hint=hint))
    return indexes


@lru_cache(maxsize=1024)
def _match_series(header: str, patterns: tuple[str, ...]) -> str | None:
    """Return the series of `header`. A literal matches the entire header; a glob may match one word of it."""
    for pattern in patterns:
        if pattern.isalnum():
            if normalize_header(pattern) == normalize_header(header):
                return pattern
            continue
        words = [normalize_header(header), *re.findall(r"[^\W_]+", header), header]
        if word := next((word for word in words if fnmatchcase(word.lower(), pattern.lower())), None):
            return word.upper() if pattern.isupper() else word
    return None


def _get_issue_position(target: Target) -> str:
    default = target.settings.get_source_settings("meteologica").get("issue_date", "Issue date")
    return target.feed.options.get("issue_date", default)


def _find_issue_text(header: Header, target: Target, file_name: str) -> str:
    """Return the issue date at the configured position: a label, a line, a cell or the file name."""
    position = _get_issue_position(target)
    if normalize_header(position) == "filename":
        text, description = find_file_name_time(file_name) or "", "in its file name"
    elif match := re.fullmatch(r"([A-Z]?)([1-9]\d*)", position):
        letter, line_number = match[1], int(match[2])
        row = header.title_rows[line_number - 1] if line_number <= len(header.title_rows) else []
        line = _join_cells(row[ord(letter) - ord("A") :][:1] if letter else row)
        text, description = (
            re.sub(r"^\D*:", "", line).strip(),
            f"in {'cell' if letter else 'line'} {position}",
        )
    else:
        text, description = _find_labelled_value(header.title_rows, position), f"after {position!r}"
    if not re.search(r"\d", text):
        hint = f'Set options.issue_date in {target.feed.file} to its label, line or cell, or to "file name".'
        raise SourceError(Diagnostic(f"has no issue date {description}.", hint=hint))
    return text


def _reject_future_issue(text: str, issued_at: datetime) -> None:
    if issued_at > datetime.now(UTC) + _MAX_CLOCK_SKEW:
        message = f"its issue date {text!r} is in the future, so it would supersede every later issue."
        raise SourceError(Diagnostic(message, hint="Correct the file, or check options.issue_time_zone."))


def _measure_period(start: str, end: str) -> timedelta | None:
    try:
        return datetime.fromisoformat(end) - datetime.fromisoformat(start)
    except ValueError:
        return None


def _find_labelled_value(preamble: Sequence[Row], label: str) -> str:
    """Return the text after `label`, which is followed by a colon or a cell boundary, or ""."""
    for row in preamble:
        if cells := [text for cell in row if (text := format_cell(cell, "TIMESTAMP").strip())]:
            name, _, value = cells[0].partition(":")
            if normalize_header(name) == normalize_header(label):
                return _join_cells([value, *cells[1:]])
    return ""


def _join_cells(cells: Row) -> str:
    return " ".join(filter(None, (format_cell(cell, "TIMESTAMP").strip() for cell in cells)))
