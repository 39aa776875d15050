"""An interpreter that reports what it runs to a ScriptObserver."""

import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from data_ocean.errors import SqlError, WarehouseError
from data_ocean.googlesql import script
from data_ocean.googlesql.script import Jump, Statement
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.tokens import get_line_and_column
from data_ocean.googlesql.types import Type
from warehouse.embedded.errors import ScriptError
from warehouse.embedded.interpreter import Interpreter
from warehouse.embedded.scope import ExecutionScope
from warehouse.embedded.session import Session
from warehouse.interface import Parameter
from warehouse.tracing import Position, ScriptObserver, TraceEvent

MAX_SAMPLE_ROWS = 20


class TracingInterpreter(Interpreter):
    def __init__(
        self, session: Session, sql: str, parameters: Mapping[str, Parameter], observer: ScriptObserver
    ) -> None:
        super().__init__(session, sql, parameters)
        self.observer = observer
        self._assigned: dict[str, Parameter] = {}  # Since the last event.

    def step(self, statement: Statement) -> Jump | None:
        self.observer.on_statement(self._locate(statement.source))
        if not self.observer.needs_events:
            return super().step(statement)
        is_compound = isinstance(statement, script.Block | script.If | script.Loop | script.For)
        if isinstance(statement, script.Call):
            self._emit_event(statement.source)
        started_at, previous_result = time.perf_counter(), self.result
        try:
            jump = super().step(statement)
        except WarehouseError as error:
            # A nested statement has already reported a ScriptError.
            if not isinstance(error, ScriptError) or isinstance(statement, script.Raise):
                message = error.message if isinstance(error, SqlError) else str(error)
                self._emit_event(statement.source, seconds=time.perf_counter() - started_at, error=message)
            raise
        seconds = time.perf_counter() - started_at
        if isinstance(statement, script.Call):
            self._emit_event(statement.source, seconds=seconds, note="returned")
        elif isinstance(statement, script.Sql | script.Execute):
            row_count = self.session.system_variables["row_count"].value
            if self.result is not previous_result and self.result.columns:
                row_count = len(self.result.rows)
            self._emit_event(statement.source, seconds=seconds, row_count=row_count)
            if self.observer.needs_temporary_tables:
                self._sample_temporary_tables(statement)
        elif not is_compound:
            self._emit_event(statement.source, seconds=seconds)
        return jump

    def select_branch_index(self, statement: script.If) -> int:
        started_at, index = time.perf_counter(), super().select_branch_index(statement)
        self.observer.on_branch(self._locate(statement.source), index)
        note = f"takes branch {index + 1}" if index < len(statement.branches) else "no condition is true"
        self._emit_event(statement.source, seconds=time.perf_counter() - started_at, note=note)
        return index

    def iter_iterations(self, loop: script.Loop) -> Iterator[None]:
        return self._trace_iterations(loop.source, super().iter_iterations(loop))

    def iter_for_rows(self, loop: script.For) -> Iterator[None]:
        return self._trace_iterations(loop.source, super().iter_for_rows(loop))

    def assign(self, name: str, value: Parameter) -> None:
        super().assign(name, value)
        self._assigned[name.lower()] = value

    def _trace_iterations(self, source: SourceSpan, iterations: Iterator[None]) -> Iterator[None]:
        count = 0
        for count, _ in enumerate(iterations, 1):
            self._emit_event(source, note=f"iteration {count}")
            yield
        if not count:
            self._emit_event(source, note="no iteration")

    def _emit_event(self, source: SourceSpan, **fields: Any) -> None:
        assigned, self._assigned = self._assigned, {}
        if self.observer.needs_events:
            variables = {
                name: _name_fields(value, data_type) for name, (data_type, value) in assigned.items()
            }
            depth = len(self.frames) - 1
            self.observer.on_event(
                TraceEvent(self._locate(source), source.text, depth, variables=variables, **fields)
            )

    def _locate(self, source: SourceSpan) -> Position:
        frame = self.frames[-1]
        line, column = _find_body_start(frame.text) if frame.procedure else (1, 1)
        column = source.column - column + 1 if source.line == line else source.column
        return Position(frame.procedure, source.line - line + 1, column)

    def _sample_temporary_tables(self, statement: script.Sql | script.Execute) -> None:
        is_dynamic = isinstance(statement, script.Execute)
        for namespace, name in self.session.temporary:
            if namespace == "relation" and (is_dynamic or name.name in statement.source.text):
                scope = ExecutionScope(self.session, self.session.project)
                sql = f"SELECT *, COUNT(*) OVER () FROM {name.sql} LIMIT {MAX_SAMPLE_ROWS}"
                columns, rows = self.run_query(SourceSpan(sql, 0, 1, 1), scope)
                row_type = Type("STRUCT", fields=tuple(columns[:-1]))
                records = [_name_fields(row[:-1], row_type) for row in rows]
                self.observer.on_temporary_table(name.name, records, rows[0][-1] if rows else 0)


@lru_cache(maxsize=256)
def _find_body_start(padded_body: str) -> tuple[int, int]:
    return get_line_and_column(padded_body, len(padded_body) - len(padded_body.lstrip()))


def _name_fields(value: Any, data_type: Type) -> Any:
    """Return `value` with each STRUCT converted from a tuple to a dictionary."""
    if value is not None and data_type.element:
        return [_name_fields(element, data_type.element) for element in value]
    if value is not None and data_type.name == "STRUCT":
        fields = enumerate(zip(value, data_type.fields, strict=True), 1)
        return {
            name or f"_field_{position}": _name_fields(item, field_type)
            for position, (item, (name, field_type)) in fields
        }
    return value
