"""Keeps a Meteologica feed to one product: one quantity, zone, model and time step."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from data_ocean.errors import Diagnostic
from loaders.batch_registry import Batch
from loaders.errors import SourceError
from loaders.extract import Target
from loaders.readers.header import normalize_header
from loaders.reporter import ConsoleReporter
from loaders.servers.base import RemoteFile
from loaders.servers.traversal import is_in_directory
from loaders.sources.meteologica_layout import ForecastFile, open_forecast
from loaders.sources.sftp import is_selected_by_feed
from loaders.temporary_file import create_temporary_file
from warehouse.interface import StoredObject

# The vendor's form: Spain_PowerPrice_Forecast_ECMWF-ENS_Total_Hourly_202410261200.csv.
_VENDOR_FILE_NAME = re.compile(r"(?:^|/)((?:[A-Za-z0-9-]+_){3,}?[A-Za-z0-9-]+)_\d{12}[^/]*$")
_ISSUES_QUERY = """
SELECT meta_batch_id, ARRAY_AGG(DISTINCT issued_at) FROM {table} WHERE issued_at IS NOT NULL GROUP BY 1
"""
_WITHDRAWN_STATES = ("FAILED", "DISCARDED", "REVERTED")


class _IssueClaim(NamedTuple):
    """The file that holds an issue, and what its content shows of its product."""

    file_name: str
    issued_at: datetime | None
    content_name: str
    period_length: timedelta | None

    @classmethod
    def from_forecast(cls, forecast: ForecastFile) -> "_IssueClaim":
        return cls(forecast.name, forecast.issued_at, forecast.content_name, forecast.period_length)

    def conflicts_with(self, other: "_IssueClaim") -> bool:
        names = {normalize_header(claim.content_name) for claim in (self, other)} - {""}
        period_lengths = {self.period_length, other.period_length} - {None}
        return self.file_name != other.file_name and (len(names) > 1 or len(period_lengths) > 1)

    def describe_product(self) -> str:
        step = (
            f", in steps of {self.period_length / timedelta(minutes=1):g} minutes"
            if self.period_length
            else ""
        )
        return f"{self.content_name!r}{step}"


class ProductGuard:
    """Identifies a file's product by its name if that has the vendor's form, and otherwise by its content."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._hint = (
            f"A feed takes one product: narrow options.files or options.directory in {target.feed.file}."
        )
        self._active_batches = [
            batch for batch in target.history.batches if batch.state not in _WITHDRAWN_STATES
        ]
        self._product = self._find_current_product()

    def exclude_other_products(self, files: Sequence[RemoteFile]) -> list[RemoteFile]:
        """Return `files` without those of a second product, and fail the feed once if there are any.

        If the feed has no product yet and `files` has several, none of them is returned.
        """
        products = {file: parse_product_name(file.name) for file in files}
        new_files = {
            product: file.name
            for file, product in products.items()
            if product and not self._target.history.has_file(*file)
        }
        if len(new_files.keys() | {self._product} - {None}) < 2:
            return list(files)
        examples = ", ".join(
            sorted(name for product, name in new_files.items() if product != self._product)[:6]
        )
        problem = f"of other products than {self._product}" if self._product else "of several products"
        self._target.fail(
            SourceError(Diagnostic(f"it matches files {problem}: {examples}.", hint=self._hint))
        )
        return [file for file, product in products.items() if product in (None, self._product)]

    @contextmanager
    def claim_issue(self, forecast: ForecastFile) -> Iterator[None]:
        """Raise SourceError if `forecast` is of another product. After the block, it holds its issue."""
        if product := parse_product_name(forecast.name):
            if self._product not in (None, product):
                message = f"its product is {product}, but the feed's is {self._product}."
                raise SourceError(Diagnostic(message, hint=self._hint))
            yield
            self._product = product
            return
        claim = _IssueClaim.from_forecast(forecast)
        previous = self._find_claim(claim.issued_at) if claim.issued_at else None
        if previous and claim.conflicts_with(previous):
            message = (
                f"its product is {claim.describe_product()}, but {previous.file_name} has the same "
                f"issue date and the product {previous.describe_product()}."
            )
            raise SourceError(
                Diagnostic(message, hint=f"{self._hint} If that file is wrong, revert its batch.")
            )
        yield
        if claim.issued_at:
            self._claims[claim.issued_at] = claim

    def _find_current_product(self) -> str | None:
        """Return the product of the newest batch that the feed's options still select."""
        feed, directory = self._target.feed, self._target.feed.options.get("directory", "")
        for batch in reversed(self._active_batches):
            name, is_local_file = batch.source_name, batch.source_modified_at is None
            is_selected = is_selected_by_feed(name, feed) and (
                is_local_file or is_in_directory(name, directory)
            )
            if is_selected and (product := parse_product_name(name)):
                return product
        return None

    def _find_claim(self, issued_at: datetime) -> _IssueClaim | None:
        claim = self._claims.get(issued_at)
        return self._read_claim(claim) if isinstance(claim, Batch) else claim

    @cached_property
    def _claims(self) -> dict[datetime, _IssueClaim | Batch]:
        """The newest file of each issue. ODS has the issues of loaded batches; others need the archive."""
        claims: dict[datetime, _IssueClaim | Batch] = {}
        if not self._active_batches:
            return claims
        table = self._target.feed.table
        sql = _ISSUES_QUERY.format(table=table.sql)
        issues_by_batch = dict(self._target.warehouse.execute(sql, table.project, {}).rows)
        for batch in self._active_batches:
            if batch.batch_id in issues_by_batch:
                claims |= dict.fromkeys(issues_by_batch[batch.batch_id], batch)
            elif batch.state == "PENDING" and (claim := self._read_claim(batch)) and claim.issued_at:
                claims[claim.issued_at] = claim
        return claims

    @cached_property
    def _archived_files(self) -> dict[str, StoredObject]:
        """The archived original of each batch, by batch id."""
        feed = self._target.feed
        objects = self._target.warehouse.get_bucket(feed.domain).list(f"{feed.folder}/Archive")
        matches = ((re.search(r"_\d{8}_([0-9a-f]{20})_", stored.name), stored) for stored in objects)
        return {match[1]: stored for match, stored in matches if match}

    def _read_claim(self, batch: Batch) -> _IssueClaim | None:
        """Return None if the batch's original has expired, or the feed's current options cannot read it."""
        if not (stored := self._archived_files.get(batch.batch_id)):
            return None
        silent_target = replace(self._target, reporter=ConsoleReporter(silent=True))
        with create_temporary_file() as path:
            self._target.warehouse.get_bucket(self._target.feed.domain).download(stored, path)
            try:
                with open_forecast(silent_target, batch.source_name, path) as forecast:
                    return _IssueClaim.from_forecast(forecast)
            except SourceError:
                return None


def get_product_guard(target: Target) -> ProductGuard:
    """Return the feed's guard, which is created once per run."""
    if not isinstance(target.source_state, ProductGuard):
        target.source_state = ProductGuard(target)
    return target.source_state


def parse_product_name(file_name: str) -> str | None:
    """Return the part of a vendor's file name before its timestamp, or None for a name of another form."""
    match = _VENDOR_FILE_NAME.search(file_name)
    return match[1] if match else None
