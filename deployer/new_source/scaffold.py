"""Builds and validates the files of a new feed in a temporary project, before any is written."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from data_ocean.cli.output import to_json_value
from data_ocean.config.feeds import get_source_columns
from data_ocean.config.pipelines import SCHEDULES_FILE
from data_ocean.errors import Diagnostic, OceanError, UsageError, format_suggestion
from data_ocean.googlesql.literals import quote_identifier
from data_ocean.googlesql.types import STRING, make_array_type, make_struct_type
from deployer.new_source.files import (
    NewFeed,
    render_feed_config,
    render_pipeline_config,
    render_table_ddl,
    render_test_case,
)
from deployer.new_source.inference import InferredSchema, infer_schema
from deployer.new_source.names import derive_column_names
from deployer.plan.executor import apply_project
from deployer.project import COMMON, Project, load_project, read_project
from deployer.testing.cases import CASES_DIRECTORY
from loaders.sample import Sample, SampleColumn
from warehouse import connect
from warehouse.interface import Parameter, Warehouse

_TEST_CASE_ROW_COUNT = 3
# Stages @cells as one pending batch, and reads the rows that the typed view accepts.
_PARSE_SCRIPT = """
INSERT INTO {staging_table} (meta_batch_id, meta_source_line, {columns})
SELECT 'sample', * FROM UNNEST(@cells);
INSERT INTO STG.batches (
  batch_id, feed, source_name, checksum, row_count, layout, is_snapshot, extracted_at, landed_at, uri,
  meta_execution_id
)
VALUES ('sample', '{feed}', '', '', ARRAY_LENGTH(@cells), '', FALSE, '2000-01-01', '2000-01-01', '', '');
SELECT meta_source_line, {columns} FROM STG.V_typed_{feed}
WHERE meta_reject IS NULL ORDER BY meta_source_line;
"""
_NUMBERED_TABLE_NAME = re.compile(r"ODS_[A-Z]+_0000_F(\d{3})_F_[HDWM]_\w+")


class Scaffold(NamedTuple):
    files: dict[str, str]  # The text of each new file, by relative path.
    columns: dict[str, SampleColumn]  # By column name.
    schema: InferredSchema


class _ParsedRow(NamedTuple):
    cells: Sequence[str]  # As in the sample.
    values: dict[str, str | None]  # As in ODS, in the notation of a test case.


def build_scaffold(
    project: Project, feed: NewFeed, sample: Sample, explicit_settings: Mapping[str, str]
) -> Scaffold:
    """Return the files for `feed`, without modifying `project`.

    `explicit_settings` has the `[format]` settings from the command line. Raises OceanError if the feed
    would be invalid, or one of its objects would conflict with an existing one.
    """
    columns = dict(zip(derive_column_names(sample.columns), sample.columns, strict=True))
    feed = replace(feed, key=list(dict.fromkeys(_resolve_key_column(name, columns) for name in feed.key)))
    with TemporaryDirectory() as directory:
        root = Path(directory)
        environment = replace(project.environment, root=root, home=root / "home", is_local=True)
        for common_directory in project.environment.root.glob(f"sql/*/{COMMON}"):
            shutil.copytree(common_directory, root / common_directory.relative_to(project.environment.root))
        write_new_files(root, {SCHEDULES_FILE: render_pipeline_config(feed)})
        with connect(environment) as warehouse:
            _create_parsing_functions(read_project(environment), feed.domain, warehouse)
            schema = infer_schema(warehouse, feed.domain, columns, explicit_settings)
            files = {
                f"config/feeds/{feed.name}.toml": render_feed_config(feed, sample, columns, schema),
                f"sql/tables/{feed.domain}/ODS/{feed.table}.sql": render_table_ddl(feed, columns, schema),
            }
            write_new_files(root, files)
            temporary_project = load_project(environment)
            _require_unique_object_names(project, temporary_project, feed)
            parsed_rows = _parse_first_rows(temporary_project, feed, columns, warehouse)
    rows = _select_test_rows(parsed_rows, feed, columns)
    test_case = render_test_case(feed, sample, [row.cells for row in rows], [row.values for row in rows])
    return Scaffold(files | {f"{CASES_DIRECTORY}/{feed.domain}/{feed.name}.yaml": test_case}, columns, schema)


def write_new_files(root: Path, files: Mapping[str, str]) -> None:
    """Write `files` under `root`. Raises FileExistsError instead of overwriting one."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open("x", encoding="utf-8") as file:
            file.write(text)


def derive_table_name(project: Project, feed_name: str, domain: str) -> str:
    """Return the default ODS table name. If the tables are numbered, it has the domain's next number."""
    numbers = [
        int(match[1]) if feed.domain == domain else 0
        for feed in project.feeds.values()
        if (match := _NUMBERED_TABLE_NAME.fullmatch(feed.table.name))
    ]
    return f"ODS_FIL_0000_F{max(numbers) + 1:03}_F_D_{feed_name}" if numbers else f"ODS_{feed_name}"


def _resolve_key_column(argument: str, columns: Mapping[str, SampleColumn]) -> str:
    """Return the name of the column that a `--key` argument identifies by name or by header."""
    names = {column.header_alias.casefold(): name for name, column in columns.items()}
    names |= {name: name for name in columns}
    if argument.casefold() not in names:
        hint = format_suggestion(argument, columns) or f"The columns are: {', '.join(columns)}."
        raise UsageError(
            Diagnostic(f"--key names {argument}, which is not a column of the sample.", hint=hint)
        )
    return names[argument.casefold()]


def _create_parsing_functions(project: Project, domain: str, warehouse: Warehouse) -> None:
    """Create the `common` functions that read no table, which is faster than applying `project`."""
    functions = [obj for obj in project.objects if obj.kind == "function" and not obj.origin]
    pure_functions = []
    for function in functions:
        if all(dependency in pure_functions for dependency in function.dependencies):
            pure_functions.append(function)
    for statement in [
        "CREATE SCHEMA STG",
        *(function.build_create_statement() for function in pure_functions),
    ]:
        warehouse.execute(statement, project.environment.projects[domain], {})


def _require_unique_object_names(project: Project, temporary_project: Project, feed: NewFeed) -> None:
    existing_objects = {str(obj.name).lower(): obj for obj in project.objects}
    new_origins = (feed.name,) if feed.pipeline in project.pipelines else (feed.name, feed.pipeline)
    for obj in temporary_project.objects:
        is_new = obj.origin in new_origins or obj.name == temporary_project.feeds[feed.name].table
        if is_new and (existing := existing_objects.get(str(obj.name).lower())):
            message = (
                f"The feed needs the name {obj.name}, which {existing.origin or existing.file} already uses."
            )
            hint = "Nothing was written. Choose another feed name, or pass --table or --plan."
            raise OceanError(Diagnostic(message, hint=hint))


def _parse_first_rows(
    project: Project, feed: NewFeed, columns: Mapping[str, SampleColumn], warehouse: Warehouse
) -> list[_ParsedRow]:
    """Parse the first rows of the sample with the feed's generated SQL, and return those that it accepts."""
    config = project.feeds[feed.name]
    types = {column.name: column.type.name for column in get_source_columns(project.tables[config.table])}
    sample_rows = list(
        zip(*(columns[name].format_first_values(types[name]) for name in columns), strict=True)
    )
    cells = Parameter(
        make_array_type(make_struct_type(meta_source_line=STRING, **dict.fromkeys(columns, STRING))),
        [(str(index), *row) for index, row in enumerate(sample_rows)],
    )
    apply_project(project, warehouse)
    script = _PARSE_SCRIPT.format(
        staging_table=config.staging_table.sql,
        feed=feed.name,
        columns=", ".join(map(quote_identifier, columns)),
    )
    return [
        _ParsedRow(sample_rows[index], dict(zip(columns, map(_format_case_value, values), strict=True)))
        for index, *values in warehouse.query(script, domain=feed.domain, parameters={"cells": cells}).rows
    ]


def _select_test_rows(
    rows: list[_ParsedRow], feed: NewFeed, columns: Mapping[str, SampleColumn]
) -> list[_ParsedRow]:
    """Return the first few of `rows` that are not empty, a repeated header or a duplicate key."""
    header = tuple(column.header for column in columns.values())
    rows_by_key: dict[object, _ParsedRow] = {}
    for index, row in enumerate(rows):
        if any(row.values.values()) and row.cells != header:
            rows_by_key.setdefault(tuple(row.values[name] for name in feed.key) or index, row)
    if not rows_by_key:
        message = "A load would reject all of the sample's first rows."
        raise OceanError(Diagnostic(message, hint="Check --key: a key column must not be empty."))
    return list(rows_by_key.values())[:_TEST_CASE_ROW_COUNT]


def _format_case_value(value: object) -> str | None:
    if value is None:
        return None
    return str(value).lower() if isinstance(value, bool) else str(to_json_value(value))
