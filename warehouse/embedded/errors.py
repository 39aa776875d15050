"""Script errors, their stack traces, and the `@@error` system variables."""

from collections.abc import Sequence
from typing import NamedTuple

from data_ocean.errors import Diagnostic, SqlError, WarehouseError
from data_ocean.googlesql.script import DDL, Assert, Raise, Sql, Statement
from data_ocean.googlesql.types import INT64, STRING, make_array_type, make_struct_type
from warehouse.interface import Parameter

_STACK_TRACE_TYPE = make_array_type(
    make_struct_type(line=INT64, column=INT64, filename=STRING, location=STRING)
)
_MAX_PRINTED_FRAMES = 10


class NotFoundError(WarehouseError):
    """A dataset, table, view or routine does not exist."""


class SqlNotFoundError(SqlError, NotFoundError):
    """A NotFoundError at a known position in a statement."""


class StackFrame(NamedTuple):
    """A position in the script, or in the CREATE statement of `procedure`."""

    line: int
    column: int
    procedure: str | None


def format_stack_trace(message: str, trace: Sequence[StackFrame]) -> str:
    """Return `message` followed by `trace`, whose first frame is the innermost."""
    if len(trace) == 1:
        return f"{message} at [{trace[0].line}:{trace[0].column}]"
    lines = [
        f"  {'called from' if depth else 'in'} {frame.procedure or 'the script'}, "
        f"line {frame.line}, column {frame.column}"
        for depth, frame in enumerate(trace)
    ]
    if len(lines) > _MAX_PRINTED_FRAMES:
        lines[_MAX_PRINTED_FRAMES - 2 : -1] = [f"  and {len(lines) - _MAX_PRINTED_FRAMES + 1} more calls"]
    return "\n".join([message, *lines])


class ScriptError(SqlError):
    """The error `cause` of `statement`, as an EXCEPTION handler catches it. `trace` is innermost first."""

    def __init__(self, cause: WarehouseError, statement: Statement, trace: Sequence[StackFrame]) -> None:
        message = cause.message if isinstance(cause, SqlError) else str(cause)
        super().__init__(message, trace[-1].line, trace[-1].column)
        self.diagnostics = [Diagnostic(format_stack_trace(message, trace))]
        self.cause, self.statement, self.trace = cause, statement, trace

    @property
    def handler_message(self) -> str:
        """The value of `@@error.message`, in BigQuery's format."""
        statement = self.statement
        is_ddl = isinstance(statement, Sql) and statement.kind in DDL
        if is_ddl or isinstance(statement, Raise | Assert) or isinstance(self.cause, NotFoundError):
            return self.message
        line, column, procedure = self.trace[0]
        return f"Query error: {self.message} at [{procedure + ':' if procedure else ''}{line}:{column}]"


def build_error_variables(error: ScriptError | None) -> dict[str, Parameter]:
    """Return the `@@error` variables inside a handler of `error`. With None, every value is NULL."""
    trace = error and [(frame.line, frame.column, None, frame.procedure) for frame in error.trace]
    formatted_trace = trace and "".join(
        f"At {procedure or ''}[{line}:{column}]\n" for line, column, _, procedure in trace
    )
    return {
        "error.message": Parameter(STRING, error and error.handler_message),
        "error.statement_text": Parameter(STRING, error and error.statement.source.text),
        "error.stack_trace": Parameter(_STACK_TRACE_TYPE, trace),
        "error.formatted_stack_trace": Parameter(STRING, formatted_trace),
    }
