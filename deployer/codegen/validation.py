"""Checks that the feeds and jobs in `config/` agree with their tables, before any SQL is generated."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from data_ocean.catalog import Column, QualifiedName, Table
from data_ocean.config.feeds import RETIRED, Feed, get_source_columns
from data_ocean.config.jobs import Job, Pattern
from data_ocean.config.toml_locations import locate_setting
from data_ocean.errors import Diagnostic, format_suggestion

Tables = Mapping[QualifiedName, Table]

META_COLUMNS = {
    "meta_run_id": "STRING",
    "meta_execution_id": "STRING",
    "meta_business_date": "TIMESTAMP",
    "meta_ods_insert_date": "TIMESTAMP",
    "meta_batch_id": "STRING",
    "meta_source_line": "INT64",
}
_FEED_TYPES = (
    "STRING",
    "BOOL",
    "INT64",
    "NUMERIC",
    "FLOAT64",
    "DATE",
    "TIME",
    "DATETIME",
    "TIMESTAMP",
    "JSON",
)
_SCD2_TYPES = {
    "surrogate_key": "STRING",
    "valid_from": "TIMESTAMP",
    "valid_to": "TIMESTAMP",
    "is_current": "BOOL",
}


def get_retired_columns(table: Table) -> list[Column]:
    """Return the columns of `table` that keep their values but are no longer filled."""
    return [column for column in table.columns if column.description.startswith(RETIRED)]


def get_pattern_columns(pattern: Pattern) -> dict[str, str]:
    """Return the name and type of each column that `pattern` fills itself."""
    if pattern.kind == "scd2":
        columns = {column: _SCD2_TYPES[role] for role, column in pattern.scd2_columns.items()}
        return {**columns, "meta_batch_id": "STRING"}
    columns = {"in_latest_extract": "BOOL"} if pattern.kind == "union" else {}
    return {**columns, "meta_batch_id": "STRING", "meta_business_date": "TIMESTAMP"}


def get_copied_columns(pattern: Pattern, table: Table) -> list[Column]:
    """Return the columns of `table` that `pattern` copies from ODS by name."""
    pattern_columns = get_pattern_columns(pattern)
    return [column for column in get_source_columns(table) if column.name not in pattern_columns]


def get_table_key(job: Job, table: Table, feeds: Mapping[str, Feed], tables: Tables) -> list[Column]:
    """Return the key of a `table` that `job` writes, or an empty list if it is not known.

    A pattern's key has the order of the ODS columns, because surrogate keys hash it.
    """
    names = job.keys.get(f"{table.name.dataset}.{table.name.name}", ())
    if job.pattern and job.pattern.table == table.name:
        feed = feeds[job.reads[0]]
        names = tuple(column.name for column in tables[feed.table].columns if column.name in feed.key)
        names = (job.pattern.feed_column, *names) if job.pattern.feed_column else names
    columns = {column.name: column for column in table.columns}
    return [columns[name] for name in names if name in columns]


def validate_feed(root: Path, feed: Feed, table: Table | None) -> list[Diagnostic]:
    """Return the disagreements between the TOML of `feed` and its ODS `table`."""
    errors = _find_feed_errors(feed, table)
    return [
        Diagnostic(message, locate_setting(root, feed.file, *terms), hint) for message, hint, terms in errors
    ]


def _find_feed_errors(feed: Feed, table: Table | None) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Yield a message, a hint, and the terms that locate the setting."""
    table_name = feed.table.name
    if table is None:
        hint = f"Write sql/tables/{feed.domain}/ODS/{table_name}.sql."
        yield f"table names {table_name}, which has no file.", hint, ("table",)
        return
    if missing := _list_missing_columns(table, META_COLUMNS):
        yield f"{table_name} lacks {', '.join(missing)}.", "Add that to its file.", (table_name,)
    types = {column.name: str(column.type) for column in get_source_columns(table)}
    if not types:
        yield f"{table_name} has only meta_ columns.", "Add those of the source.", (table_name,)
    for name, type_name in types.items():
        if type_name not in _FEED_TYPES:
            message = f"{table_name}.{name} is {type_name}, but a feed reads only {', '.join(_FEED_TYPES)}."
            yield message, "", (table_name,)
        elif name in feed.key and type_name in ("FLOAT64", "JSON"):
            message = f"key names {name}, but BigQuery cannot partition rows by a {type_name}."
            yield message, "Make it NUMERIC or STRING.", ("key", name)
    column_settings: dict[str, Iterable[str | None]] = {
        "key": feed.key,
        "scope_column": [feed.scope_column],
        "window_column": [feed.window_column],
        "[headers]": feed.headers.values(),
        "[checks]": feed.checks,
    }
    for setting, values in column_settings.items():
        for name in filter(None, values):
            if name not in types:
                message = f"{setting} names {name}, which is no column of {table_name}."
                yield message, format_suggestion(name, types), (setting.strip("[]"), name)
    for setting, values in (("optional_key", feed.optional_key), ("month_column", [feed.month_column])):
        for name in filter(None, values):
            if name not in feed.key:
                yield f"{setting} names {name}, which is not in key.", "", (setting, name)


def find_job_error(
    job: Job, written_tables: Iterable[Table], feeds: Mapping[str, Feed], tables: Tables
) -> Diagnostic | None:
    """Return the first disagreement between `job` and its tables. The message follows the job's name."""
    if job.pattern and (error := _find_pattern_error(job, job.pattern, feeds, tables)):
        return error
    for table in written_tables if job.reads else ():
        name = f"{table.name.dataset}.{table.name.name}"
        key = [column.name for column in get_table_key(job, table, feeds, tables)]
        if unknown := [column for column in job.keys.get(name, ()) if column not in key]:
            return Diagnostic(f"has {unknown[0]} in the key of {name}, which has no such column.")
        if (retired := get_retired_columns(table)) and not key:
            message = (
                f"writes {name}, whose retired column {retired[0].name} can keep its values only by key."
            )
            return Diagnostic(message, hint=f'Add keys = {{ "{name}" = ["COLUMN", ...] }} to the job.')
    return None


def _find_pattern_error(
    job: Job, pattern: Pattern, feeds: Mapping[str, Feed], tables: Tables
) -> Diagnostic | None:
    name = pattern.table.name
    if pattern.table not in tables:
        hint = f"Write sql/tables/{job.domain}/{pattern.table.dataset}/{name}.sql."
        return Diagnostic(f"writes {name}, which has no file.", hint=hint)
    inputs = [feeds[feed] for feed in job.reads if feed in feeds and feeds[feed].key]
    if pattern.newest_by:
        if not len(inputs) == len(job.reads) == 1 or inputs[0].optional_key:
            return Diagnostic(
                "has the pattern newest, so it must read one feed, with a key that has no optional part."
            )
    elif len(inputs) < len(job.reads) or not all(feed.snapshot for feed in inputs):
        return Diagnostic(
            f"has the pattern {pattern.kind}, so it can read only feeds with a key and snapshot = true."
        )
    keys = {
        tuple(column.name for column in tables[feed.table].columns if column.name in feed.key)
        for feed in inputs
    }
    if len(keys) > 1:
        return Diagnostic(
            "reads feeds whose key columns differ.", hint="Give them the same key, in the same order."
        )
    if pattern.feed_column and any(feed.scope_column or feed.window_column for feed in inputs):
        return Diagnostic(
            "cannot have a feed_column, since it reads a feed with a scope_column or window_column."
        )
    table, feed = tables[pattern.table], inputs[0]
    required = [*feed.key, feed.scope_column, feed.window_column, pattern.feed_column, pattern.newest_by]
    column_names = {column.name for column in table.columns}
    missing = [column for column in dict.fromkeys(required) if column and column not in column_names]
    if missing := missing + _list_missing_columns(table, get_pattern_columns(pattern)):
        return Diagnostic(f"writes {name}, which lacks {', '.join(missing)}.", hint="Add that to its file.")
    copied = [
        column.name for column in get_copied_columns(pattern, table) if column.name != pattern.feed_column
    ]
    attributes = [column for column in copied if column not in feed.key]
    for column in pattern.ignore_columns:
        if column not in attributes:
            message = f"has {column} in ignore_columns, which is not an attribute column of {name}."
            return Diagnostic(message, hint=format_suggestion(column, attributes))
    for feed in inputs:
        available = [column.name for column in tables[feed.table].columns]
        for column in copied:
            if column not in available:
                message = f"fills {name}.{column} from {feed.table.name}, which has no such column."
                return Diagnostic(message, hint=format_suggestion(column, available) or "Add it there.")
    return None


def _list_missing_columns(table: Table, expected: Mapping[str, str]) -> list[str]:
    types = {column.name: str(column.type) for column in table.columns}
    return [f"{name} {type_name}" for name, type_name in expected.items() if types.get(name) != type_name]
