"""Kadiska: aggregates of closed hours. Rows have no id, so an hour is always read and replaced in full."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from data_ocean.errors import Diagnostic
from loaders.errors import SourceError
from loaders.extract import Extract, Target
from loaders.readers.cells import format_cell
from loaders.sources.schemas import validate_options
from loaders.spool import open_spool
from loaders.watermarks import IncrementalOptions, IncrementalRead, format_timestamp

if TYPE_CHECKING:
    from loaders.sources.kadiska_api import AggregateQuery, KadiskaClient

HOUR_SECONDS = 3600


def iter_extracts(client: KadiskaClient, options: IncrementalOptions, target: Target) -> Iterator[Extract]:
    """Yield one extract: the changed hours within `overlap_hours`, and at most --nloop new hours."""
    query, hour_column = _build_query(target, options.limit)
    settings, read = target.settings, IncrementalRead(target, options)
    current_hour = options.until // HOUR_SECONDS * HOUR_SECONDS
    overlap_seconds = 0 if options.reload else max(0, settings.get("overlap_hours", 3)) * HOUR_SECONDS
    if read.start.reached is None:
        first_hour = first_new_hour = current_hour - settings.get("first_hours", 24) * HOUR_SECONDS
    else:
        first_new_hour = read.start.reached // HOUR_SECONDS * HOUR_SECONDS
        first_hour = first_new_hour - overlap_seconds
    end_time = min(current_hour, first_new_hour + options.nloop * HOUR_SECONDS)
    is_caught_up, overlap_crcs, changed_hours = end_time == current_hour, {}, []
    # The extraction time is the start, so a slow reload does not override a later hourly read of an hour.
    started_at = datetime.now(UTC)
    with open_spool([hour_column, *query.select]) as spool:
        for hour in target.reporter.track(range(first_hour, end_time, HOUR_SECONDS), target.feed.name):
            previous_crc = read.start.digests.get(str(hour))
            crc = spool.append_rows(_fetch_hour(client, query, hour), discard_if_crc=previous_crc)
            if crc != previous_crc:
                changed_hours.append(format_timestamp(hour))
            if hour >= end_time - overlap_seconds:
                overlap_crcs[str(hour)] = crc
        end = read.build_end_cursor(
            max(first_new_hour, end_time), "", overlap_crcs, is_caught_up=is_caught_up
        )
        if changed_hours or (options.reload and read.has_advanced(end)):
            scope = ",".join(changed_hours) or None
            yield spool.build_extract(
                target, query.dataset, scope=scope, cursor=end.to_json(), extracted_at=started_at
            )
    read.report_progress(end, is_caught_up=is_caught_up)


def _build_query(target: Target, page_size: int) -> tuple[AggregateQuery, str]:
    """Return the feed's query, and the name of the one column that it does not select: the hour's start."""
    from loaders.sources.kadiska_api import AggregateQuery

    options = validate_options(target.feed, "kadiska")
    select = options.get_section("select").values
    unselected = [column.name for column in target.columns if column.name not in select]
    if len(unselected) != 1:
        raise options.build_error(
            "select", f"must define every column but the hour's start. It lacks {unselected}."
        )
    group_by = [name for name in target.feed.key if name in select]
    allow_sampling = options.get("allow_sampling", False)
    return AggregateQuery(
        options.require("from", str), select, group_by, page_size, allow_sampling
    ), unselected[0]


def _fetch_hour(client: KadiskaClient, query: AggregateQuery, hour: int) -> list[list[str]]:
    """Return the rows of the hour that starts at Unix time `hour`. An error names the hour."""
    start_text = format_timestamp(hour)
    try:
        rows = client.fetch_aggregates(query, hour, hour + HOUR_SECONDS)
        return [[start_text, *(format_cell(row[alias]) for alias in query.select)] for row in rows]
    except KeyError as error:
        message = f"the hour from {start_text}: a row lacks {error}."
        raise SourceError(Diagnostic(message, hint="Check [options.select].")) from None
    except SourceError as error:
        raise type(error)(f"the hour from {start_text}: {error}") from None
