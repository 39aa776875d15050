"""SAP BW queries, one month per request, with SAP's notations for months, missing values and totals."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache, partial
from itertools import compress
from operator import not_
from pathlib import Path
from typing import TYPE_CHECKING

from data_ocean.errors import ConfigError, Diagnostic, Location, UsageError
from loaders.errors import SourceError
from loaders.extract import Extract, Target
from loaders.readers.grid import Block
from loaders.readers.table import read_file
from loaders.sources.schemas import check_option_names, validate_options
from loaders.temporary_file import create_temporary_file

if TYPE_CHECKING:
    from loaders.landing import Landing
    from loaders.sources.xtract import XtractClient

MAX_MONTHS = 240

_DEFAULT_MONTH_PARAMETERS = ("YYYYMM_Start", "YYYYMM_End")
# In English, French and German. "Total" is excluded, because it is also a company name.
_TOTAL_LABELS = ("Result", "Overall Result", "Résultat", "Résultat global", "Ergebnis", "Gesamtergebnis")
_UNASSIGNED_LABELS = ("#", "Not assigned", "Non affecté", "Nicht zugeordnet")
# By column type. In a key figure, X is a failed calculation and * is a sum over mixed units.
_NULL_LITERALS = {
    "DATE": ("00000000", "0000-00-00", "00.00.0000"),
    **dict.fromkeys(("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64"), ("X", "*")),
}
# 202401, 01.2024, a member text such as JAN 2024, and a month that a spreadsheet converted to a date.
_MONTH_FORMATS = (
    *("%Y%m", "%Y-%m", "%Y.%m", "%Y/%m", "%m.%Y", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y"),
    *("%Y-%m-01", "%Y-%m-01 00:00:00"),
)


def iter_extracts(
    client: XtractClient, months: Sequence[str] | None, today: date, target: Target
) -> Iterator[Extract]:
    """Yield one extract for each of `months` (YYYYMM), by default the feed's `months` relative to `today`.

    Each month is its own request: Xtract runs out of memory beyond six, and a failure affects one month.
    """
    options = validate_options(target.feed, "bw")
    extraction = options.require("extraction", str).replace("${label}", target.warehouse.environment.label)
    month_offsets = options.require("months", list)
    if not all(type(offset) is int for offset in month_offsets):
        raise options.build_error(
            "months", "must be integer offsets from the current month, such as [-1, 0]."
        )
    parameter_names = options.get_strings("month_parameters") or _DEFAULT_MONTH_PARAMETERS
    default_months = [_format_month(today.year * 12 + today.month - 1 + offset) for offset in month_offsets]
    for month in target.reporter.track(months or default_months, target.feed.name):
        name, previous_failure_count = f"{extraction} {month}", len(target.failures)
        with target.attempt(name), create_temporary_file() as path:
            server_row_count = client.run_extraction(extraction, dict.fromkeys(parameter_names, month), path)
            blocks = _iter_verified_blocks(
                target, client.unescape_quotes(path), month, server_row_count, parameter_names
            )
            size = path.stat().st_size
            yield Extract(name, path, partial(iter, blocks), size=size, scope=month, suffix=".csv")
            # A response equal to the last batch is not read for landing, but it may be a truncated one.
            deque(blocks, maxlen=0)
            # The current month is often empty on its first day, but an earlier month should not be.
            is_empty = server_row_count == 0 and len(target.failures) == previous_failure_count
            if is_empty and month < f"{today:%Y%m}":
                target.warn("BW has no rows for this month.")


def extract_file(target: Target, name: str, content: bytes | Path) -> Extract:
    """Return a local file's extract, whose scope is the months of its rows, excluding rejected ones."""
    check_option_names(target.feed)
    read, month_index = partial(_read_sap_file, target, content), _find_month_index(target)
    months: set[str] = set()
    for block in read():
        cells = block.columns[month_index]
        months.update(compress(cells, map(not_, block.errors)) if block.errors else cells)
    return Extract(name, content, read, scope=",".join(sorted(filter(parse_month, months))) or None)


def after_run(landing: Landing) -> None:
    """Export the workbooks of each feed that has `[options.workbook]`."""
    for target in landing.targets:
        if "workbook" in target.feed.options.values:
            from loaders.export import export_workbooks

            export_workbooks(target, landing.execution_id)


def parse_month_range(first: str | None, last: str | None) -> list[str]:
    """Return the months from --from to --to inclusive, as YYYYMM. Raise UsageError for an invalid range."""
    ordinals = []
    for option, text in ("--from", first), ("--to", last):
        if not (month := parse_month(text or "")):
            raise UsageError(f"{option} requires a month such as 202401. Pass both --from and --to.")
        ordinals.append(int(month[:4]) * 12 + int(month[4:]) - 1)
    months = range(ordinals[0], ordinals[1] + 1)
    if not 0 < len(months) <= MAX_MONTHS:
        raise UsageError(f"--from {first} to --to {last} must span between 1 and {MAX_MONTHS} months.")
    return list(map(_format_month, months))


@lru_cache(maxsize=1024)
def parse_month(text: str) -> str | None:
    """Return a month as YYYYMM, or None. `2024.1` is invalid, as a spreadsheet shows 2024.10 that way."""
    text = text.strip()
    for month_format in _MONTH_FORMATS:
        with suppress(ValueError):
            month = datetime.strptime(text, month_format).replace(tzinfo=UTC)
            is_zero_padded = not month_format.startswith("%Y") or month.strftime(month_format) == text
            if 1900 < month.year < 2200 and is_zero_padded:
                return f"{month:%Y%m}"
    return None


def _format_month(ordinal: int) -> str:
    """Return YYYYMM for a count of months since January of the year 0."""
    return f"{ordinal // 12}{ordinal % 12 + 1:02}"


def _find_month_index(target: Target) -> int:
    names = [column.name for column in target.columns]
    if target.feed.scope_column not in names:
        raise ConfigError(Diagnostic("scope_column must name the month column.", Location(target.feed.file)))
    return names.index(target.feed.scope_column)


def _iter_verified_blocks(
    target: Target, path: Path, month: str, expected_row_count: int | None, parameter_names: Sequence[str]
) -> Iterator[Block]:
    """Yield the response's rows. Raise SourceError for a row of another month, or a wrong row count."""
    row_count, month_index = 0, _find_month_index(target)
    is_verbatim = not (target.feed.format.encoding or target.feed.format.escape)
    for block in _read_sap_file(target, path, is_verbatim=is_verbatim) if path.stat().st_size else ():
        if other_months := sorted(filter(parse_month, set(block.columns[month_index]) - {month})):
            hint = (
                f"Check that the extraction's parameters are {' and '.join(parameter_names)}, "
                f"or set options.month_parameters in {target.feed.file}."
            )
            raise SourceError(
                Diagnostic(f"Xtract sent rows of {other_months[0]}. Nothing is replaced.", hint=hint)
            )
        row_count += len(block.line_numbers)
        yield block
    if expected_row_count not in (None, row_count):
        message = (
            f"Xtract counted {expected_row_count:,} rows, but {row_count:,} arrived. Nothing is replaced."
        )
        raise SourceError(Diagnostic(message, hint="Rerun this command."))


def _read_sap_file(target: Target, content: bytes | Path, *, is_verbatim: bool = False) -> Iterator[Block]:
    """Yield the rows with SAP's missing values emptied, months as YYYYMM, and an error on totals rows."""
    options, month_index = target.feed.options, _find_month_index(target)
    total_labels = set(options.get_strings("totals") or _TOTAL_LABELS)
    unassigned_labels = options.get_strings("unassigned") or _UNASSIGNED_LABELS
    for block in read_file(target, content, is_verbatim=is_verbatim):
        columns: list[Sequence[str]] = []
        errors_by_row: dict[int, str] = {}
        for index, (column, cells) in enumerate(zip(target.columns, block.columns, strict=True)):
            null_literals = {*unassigned_labels, *_NULL_LITERALS.get(column.type.name, ())}
            replacements, errors = _classify_values(
                set(cells), null_literals, total_labels, column.name if index == month_index else None
            )
            if errors:
                errors_by_row |= {row: errors[cell] for row, cell in enumerate(cells) if cell in errors}
            columns.append([replacements.get(cell, cell) for cell in cells] if replacements else cells)
        row_errors = block.errors
        if errors_by_row:
            reader_errors = row_errors or [""] * len(block.line_numbers)
            row_errors = [error or errors_by_row.get(row, "") for row, error in enumerate(reader_errors)]
        yield Block(block.line_numbers, columns, row_errors)


def _classify_values(
    values: Collection[str], null_literals: set[str], total_labels: set[str], month_column: str | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Return, for a column's distinct `values`, their replacements and their errors, each by value."""
    replacements, errors = {}, {}
    if month_column:
        for value in values:
            if not (month := parse_month(value)):
                errors[value] = f"{value!r} in {month_column} is not a month"
            elif month != value:
                replacements[value] = month
    if not (total_labels | null_literals).isdisjoint(map(str.strip, values)):
        replacements |= {value: "" for value in values if value.strip() in null_literals}
        errors |= {value: "a totals row" for value in values if value.strip() in total_labels}
    return replacements, errors
