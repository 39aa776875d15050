"""Executes the steps of one test case."""

import csv
import io
import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from data_ocean.catalog import QualifiedName
from data_ocean.config.feeds import Feed, get_source_columns
from data_ocean.errors import (
    ConfigError,
    Diagnostic,
    Location,
    OceanError,
    UnsupportedError,
    UnsupportedObjectError,
    format_suggestion,
)
from data_ocean.googlesql.literals import quote_identifier
from data_ocean.googlesql.types import STRING, make_array_type, make_struct_type
from deployer.project import Project
from deployer.testing.cases import Case, CaseStep, Row
from deployer.testing.rows import convert_rows, diff_rows, parse_timestamp, resolve_columns
from warehouse.interface import Parameter, Result, Warehouse

_INITIAL_EXTRACTED_AT = datetime(2026, 1, 1, tzinfo=UTC)


class SkipReason(Diagnostic):
    """Why a case neither passes nor fails: it reaches an object that the embedded engine cannot run."""


def run_case(case: Case, project: Project, warehouse: Warehouse) -> Diagnostic | None:
    """Run the steps of `case` on `warehouse`. Return the first failure, a SkipReason, or None."""
    executor = _StepExecutor(case, project, warehouse)
    for step in case.steps:
        try:
            failure = executor.run_step(step)
        except UnsupportedObjectError as error:
            return SkipReason(str(error), Location(case.file, step.line))
        if failure:
            first_line, *other_lines = step.argument.strip().splitlines()
            title = f"{step.action} {first_line}{' ...' if other_lines else ''}"
            return Diagnostic(f"{title}: {failure}", Location(case.file, step.line))
    return None


@dataclass
class _StepExecutor:
    case: Case
    project: Project
    warehouse: Warehouse
    _extracted_at: datetime = _INITIAL_EXTRACTED_AT  # A `land` step without `as_of` adds one minute.

    def run_step(self, step: CaseStep) -> str | None:
        """Execute `step` and check its `rows` or `error`. Return a failure message, or None."""
        expected_error = step.options.get("error")
        handlers = {
            "given": self._insert_rows,
            "land": self._land_file,
            "run": self._run_pipeline,
            "sql": self._execute_sql,
            "expect": self._select_table,
        }
        try:
            result = handlers[step.action](step)
            if expected_error:
                return f"succeeded, but should fail with {expected_error!r}."
            if result and step.rows is not None and (diff := diff_rows(step.rows, result)):
                return "\n".join(["the rows differ.", *diff])
        except UnsupportedObjectError:
            raise
        except (ConfigError, UnsupportedError, OSError) as error:
            return str(error)  # The step could not be executed, which never satisfies `error`.
        except OceanError as error:
            if not expected_error:
                return str(error)
            if expected_error not in str(error):
                return f"should fail with {expected_error!r}, but failed with: {error}"
        return None

    def _execute_sql(self, step: CaseStep) -> Result:
        return self.warehouse.query(step.argument, domain=step.options.get("domain"))

    def _select_table(self, step: CaseStep) -> Result:
        return self.warehouse.query(f"SELECT * FROM {self._parse_table_name(step).sql}")

    def _insert_rows(self, step: CaseStep) -> None:
        name, rows = self._parse_table_name(step), step.rows or []
        table = self.project.tables.get(name) or self.warehouse.read_table(name)
        if table is None:
            candidates = [f"{candidate.dataset}.{candidate.name}" for candidate in self.project.tables]
            hint = f"Check `domain`. {format_suggestion(step.argument, candidates)}"
            raise ConfigError(Diagnostic(f"{name} is not a table.", hint=hint))
        if columns := resolve_columns(rows, {column.name: column.type for column in table.queryable_columns}):
            column_list = ", ".join(map(quote_identifier, columns))
            parameter = Parameter(make_array_type(make_struct_type(**columns)), convert_rows(rows, columns))
            sql = f"INSERT INTO {name.sql} ({column_list}) SELECT {column_list} FROM UNNEST(@given)"
            self.warehouse.execute(sql, name.project, {"given": parameter})

    def _run_pipeline(self, step: CaseStep) -> None:
        if not (pipeline := self.project.pipelines.get(step.argument)):
            hint = format_suggestion(step.argument, self.project.pipelines)
            raise ConfigError(Diagnostic("unknown pipeline.", hint=hint))
        parameters = {
            "mode": Parameter(STRING, step.options.get("mode", "incremental")),
            "execution_id": Parameter(STRING, str(uuid.uuid4())),
        }
        sql = f"CALL {pipeline.procedure.sql}(@mode, @execution_id)"
        self.warehouse.execute(sql, pipeline.procedure.project, parameters)

    def _land_file(self, step: CaseStep) -> None:
        from loaders.sources.file import land_files

        if not (feed := self.project.feeds.get(step.argument)):
            raise ConfigError(
                Diagnostic("unknown feed.", hint=format_suggestion(step.argument, self.project.feeds))
            )
        as_of = step.options.get("as_of")
        try:
            self._extracted_at = (
                parse_timestamp(as_of) if as_of else self._extracted_at + timedelta(minutes=1)
            )
        except ValueError:
            raise ConfigError(
                f"as_of is {as_of!r}, but must be a time such as 2026-01-31 08:00:00."
            ) from None
        if file := step.options.get("file"):
            content = (self.project.environment.root / self.case.file).parent.joinpath(file).read_bytes()
        elif step.rows is None:
            content = step.options["text"].encode()
        else:
            content = self._format_csv(feed, step.rows)
            # `rows` uses the table's column names, so the source's file format does not apply.
            feed = replace(
                feed,
                source="file",
                format=replace(feed.format, header=True, delimiter=",", encoding=None, escape=None),
            )
        with TemporaryDirectory() as directory:
            path = Path(directory, Path(step.options.get("name") or file or f"line-{step.line}.csv").name)
            path.write_bytes(content)
            land_files(self.warehouse, feed, [path], self._extracted_at)

    def _format_csv(self, feed: Feed, rows: list[Row]) -> bytes:
        schema = {column.name: column.type for column in get_source_columns(self.project.tables[feed.table])}
        resolve_columns(rows, schema)  # Raises for an unknown column.
        buffer = io.StringIO()
        writer = csv.DictWriter(buffer, [name.lower() for name in schema])
        writer.writeheader()
        writer.writerows({name.lower(): value for name, value in row.items()} for row in rows)
        return buffer.getvalue().encode()

    def _parse_table_name(self, step: CaseStep) -> QualifiedName:
        return self.project.environment.parse_object_name(step.argument, step.options.get("domain"))
