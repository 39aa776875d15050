"""Salesforce: a snapshot of all records of an object that match the feed's filter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from data_ocean.errors import Diagnostic
from loaders.errors import CursorExpiredError, SourceError
from loaders.extract import Extract, Target
from loaders.readers.cells import format_cell
from loaders.sources.schemas import validate_options
from loaders.spool import get_source_fields, open_spool

if TYPE_CHECKING:
    from loaders.sources.salesforce_api import SalesforceClient


def iter_extracts(client: SalesforceClient, target: Target) -> Iterator[Extract]:
    """Yield the feed's snapshot. If the query cursor expires, the query is restarted once."""
    options, fields = validate_options(target.feed, "salesforce"), get_source_fields(target)
    object_name, condition = options.get_identifier("object"), options.get_optional("where", str)
    where_clause = f" WHERE {condition}" if condition else ""
    # ORDER BY gives equal snapshots equal checksums.
    soql = f"SELECT {', '.join(fields)} FROM {object_name}{where_clause} ORDER BY Id"
    for is_last_attempt in (False, True):
        with open_spool(fields) as spool:
            try:
                records = client.iter_records(soql)
                spool.append_rows([_format_field(record, field) for field in fields] for record in records)
            except CursorExpiredError:
                if is_last_attempt:
                    raise
                continue
            yield spool.build_extract(target, object_name)
            return


def _format_field(record: Mapping[str, Any], field: str) -> str:
    """Return the text of `field`, which may be a path such as `Account.Name` through a null parent."""
    value: Any = record
    for name in field.split("."):
        if name not in value:
            hint = f"Under [headers], use one of these names: {', '.join(value)}."
            raise SourceError(Diagnostic(f"a record has no field {field}.", hint=hint))
        if (value := value[name]) is None:
            break
    return format_cell(value)
