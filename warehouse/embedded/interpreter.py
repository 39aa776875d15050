"""Interprets GoogleSQL's procedural language. Queries, DML and expressions are passed to the compiler."""

import sys
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

from data_ocean.catalog import Routine
from data_ocean.errors import (
    SqlError,
    SqlSyntaxError,
    UnsupportedError,
    UnsupportedObjectError,
    WarehouseError,
)
from data_ocean.googlesql import ddl, script
from data_ocean.googlesql.parser.export import parse_export
from data_ocean.googlesql.script import Body, Jump, Statement
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import INT64, STRING, Type
from data_ocean.googlesql.violations import describe_non_transactional_statement
from warehouse.embedded import compilation_cache, create, syntax, variables
from warehouse.embedded.database import StorageError
from warehouse.embedded.ddl import execute_ddl
from warehouse.embedded.errors import (
    NotFoundError,
    ScriptError,
    build_error_variables,
    format_stack_trace,
)
from warehouse.embedded.evaluator import CallFrame, ScriptEvaluator
from warehouse.embedded.results import Columns, build_client_result
from warehouse.embedded.scope import ExecutionScope
from warehouse.embedded.script_cache import (
    name_positional_parameters,
    parse_cached_script,
    parse_ddl_statement,
)
from warehouse.embedded.session import Session
from warehouse.interface import Parameter, Result

MAX_CALL_DEPTH = 50
MAX_ITERATIONS = 100_000
_PYTHON_RECURSION_LIMIT = 20_000  # Allows the deepest statement at the maximum call depth.


class Interpreter(ScriptEvaluator):
    """Runs one script in `session`, with `parameters` as its query parameters."""

    def __init__(self, session: Session, sql: str, parameters: Mapping[str, Parameter]) -> None:
        super().__init__(session, sql, parameters)
        self.result = Result([], [], [])
        self.handled_errors: list[ScriptError | None] = [None]  # A stack, one entry per active handler.
        self.iteration_count = 0
        self.is_single_statement = False  # True if the script is one query, DML or DDL statement.

    def run(self) -> Result:
        """Run the script, and return the result of its last statement."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_RECURSION_LIMIT))
        body = parse_cached_script(self.frames[0].text, self.session.project)
        if not body:
            raise SqlSyntaxError("Syntax error: Unexpected end of script", 1, 1)
        syntax.check_script(self.frames[0].text, body, self.scope)
        self.is_single_statement = len(body) == 1 and isinstance(body[0], script.Sql)
        try:
            self.run_statements(body)
        except RecursionError:
            raise UnsupportedError.for_feature(
                "calls and statements that together are nested this deeply"
            ) from None
        except _UncatchableError as error:
            raise error.error_class(str(error)) from error.__cause__
        return self.result

    def run_statements(self, statements: Body) -> Jump | None:
        """Run `statements` until one of them jumps, and return the jump. Adds a stack trace to errors."""
        for statement in statements:
            try:
                if jump := self.step(statement):
                    return jump
            except (ScriptError, StorageError):
                raise
            except UnsupportedError as error:
                # An endless loop is a defect of the procedure, and not a reason to skip a test case.
                is_in_procedure = len(self.frames) > 1 and self.iteration_count <= MAX_ITERATIONS
                raise _UncatchableError(
                    format_stack_trace(str(error), self.build_stack_trace(statement.source)),
                    UnsupportedObjectError if is_in_procedure else type(error),
                ) from error
            except WarehouseError as error:
                position = error if isinstance(error, SqlError) else statement.source
                raise ScriptError(error, statement, self.build_stack_trace(position)) from None
        return None

    def step(self, statement: Statement) -> Jump | None:
        """Run one statement. Called for every statement at any depth, so tests can patch it."""
        row_count = None
        match statement:
            case script.Block():
                return self.run_block(statement)
            case script.If():
                return self.run_statements(
                    script.get_nested_bodies(statement)[self.select_branch_index(statement)]
                )
            case script.Loop() | script.For():
                return self.run_loop(statement)
            case Jump():
                return statement
            case script.Sql():
                row_count = self.run_sql(statement, self.scope, self.frames[-1].text)
            case script.Execute():
                row_count = self.execute_immediate(statement)
            case script.Declare(_, names, data_type, default):
                value = self.evaluate(default, data_type) if default else Parameter(data_type or INT64, None)
                for name in names:
                    self.assign(name, value)
            case script.Set():
                self.run_set(statement)
            case script.Call():
                self.call_procedure(statement)
            case script.Transaction():
                self.run_transaction_control(statement)
            case script.Assert(_, condition, description):
                if not self.evaluate_condition(condition):
                    raise WarehouseError(description or "Assertion failed")
                self.result = Result([], [], [])
            case script.Raise(_, message):
                if message is None:
                    raise self.handled_errors[-1] or WarehouseError(
                        "RAISE without a message is allowed only in an exception handler"
                    )
                raise WarehouseError(self.evaluate(message, STRING).value or "")
        self.session.system_variables["row_count"] = Parameter(INT64, row_count)
        return None

    def run_block(self, block: script.Block) -> Jump | None:
        local_variables = self.scope.variables
        outer_variable_count = len(local_variables)
        try:
            try:
                jump = self.run_statements(block.body)
            finally:
                while len(local_variables) > outer_variable_count:
                    local_variables.popitem()
        except ScriptError as error:
            # BigQuery rejects a script with a syntax error before it starts, so no handler runs.
            if block.handler is None or isinstance(error.cause, SqlSyntaxError):
                raise
            jump = self.run_handler(block.handler, error)
        return None if jump and jump.label and jump.label == block.label else jump

    def run_handler(self, handler: Body, error: ScriptError) -> Jump | None:
        self.handled_errors.append(error)
        self.session.system_variables |= {**build_error_variables(error), "row_count": Parameter(INT64, None)}
        try:
            return self.run_statements(handler)
        finally:
            self.handled_errors.pop()
            self.session.system_variables |= build_error_variables(self.handled_errors[-1])

    def run_loop(self, loop: script.Loop | script.For) -> Jump | None:
        iterations = self.iter_for_rows(loop) if isinstance(loop, script.For) else self.iter_iterations(loop)
        try:
            for _ in iterations:
                self.iteration_count += 1
                if self.iteration_count > MAX_ITERATIONS:
                    raise UnsupportedError.for_feature(
                        f"more than {MAX_ITERATIONS:,} loop iterations in a script"
                    )
                jump = self.run_statements(loop.body)
                if jump and (jump.kind == "RETURN" or jump.label not in (None, loop.label)):
                    return jump
                if jump and jump.kind == "BREAK":
                    break
        finally:
            if isinstance(loop, script.For):
                self.scope.variables.pop(loop.variable.lower(), None)
        return None

    def iter_iterations(self, loop: script.Loop) -> Iterator[None]:
        while not loop.condition or self.evaluate_condition(loop.condition):
            yield
            if loop.until and self.evaluate_condition(loop.until):
                return

    def iter_for_rows(self, loop: script.For) -> Iterator[None]:
        columns, rows = self.run_query(loop.query, self.scope)
        for row in rows:
            self.assign(loop.variable, Parameter(Type("STRUCT", fields=tuple(columns)), row))
            yield

    def run_query(self, source: SourceSpan, scope: ExecutionScope) -> tuple[Columns, list[tuple[Any, ...]]]:
        bound = compilation_cache.compile_statement(source, scope)
        if bound.compiled.kind != "SELECT":
            raise source.make_syntax_error("Expected a query")
        return bound.compiled.columns, self.session.query(bound)

    def call_procedure(self, call: script.Call) -> None:
        if len(call.path) == 2 and call.path[0].upper() in ("BQ", "ML", "AI"):
            raise UnsupportedError.for_feature(f"the system procedure {'.'.join(call.path)}")
        name = self.scope.apply_default_dataset(
            ddl.qualify_name(call.path, self.scope.get_default_project()), "Procedure"
        )
        entry = self.scope.require_entry("routine", name, "Procedure")
        create.validate_object_kind(entry, "PROCEDURE")
        procedure = entry.definition
        assert isinstance(procedure, Routine)
        if len(call.arguments) != len(procedure.arguments):
            raise WarehouseError(
                f"{name} takes {len(procedure.arguments)} arguments, not {len(call.arguments)}"
            )
        if len(self.frames) > MAX_CALL_DEPTH:
            raise WarehouseError(
                f"Out of stack space: procedure calls are nested more than {MAX_CALL_DEPTH} deep"
            )
        procedure_scope = ExecutionScope(self.session, name.project)
        outputs = self.bind_arguments(procedure, call, procedure_scope)
        text, body = entry.script
        self.frames.append(CallFrame(procedure_scope, text, str(name), call.source))
        try:
            self.run_statements(body)
        finally:
            self.frames.pop()
        self.assign_all(outputs, [procedure_scope.variables[key] for key in outputs.values()])

    def run_transaction_control(self, statement: script.Transaction) -> None:
        session = self.session
        {"BEGIN": session.begin, "COMMIT": session.commit, "ROLLBACK": session.rollback}[statement.kind]()
        self.result = Result([], [], [])

    def run_sql(self, statement: script.Sql, scope: ExecutionScope, text: str) -> int | None:
        """Run a query, DML or DDL statement of the script `text`. Returns the affected row count of DML."""
        source, kind = statement
        result, row_count = Result([], [], []), None

        def evaluate_option(expression: SourceSpan, data_type: Type) -> Any:
            return self.evaluate(expression, data_type, scope).value

        if kind not in ("QUERY", *script.DML) and (name := describe_non_transactional_statement(source.text)):
            self.session.forbid_in_transaction(name)
        if kind == "QUERY":
            result = build_client_result(*self.run_query(source, scope))
        elif kind in script.DML:
            row_count = self.session.write([compilation_cache.compile_statement(source, scope)])
        elif kind in (*script.DDL, "GRANT", "REVOKE"):
            is_only = self.is_single_statement
            ddl_statement = parse_ddl_statement(
                text, source, scope.get_default_project(), is_only_statement=is_only
            )
            syntax.check_ddl_restrictions(ddl_statement, source, text)
            result = execute_ddl(ddl_statement, scope, evaluate_option, is_only_statement=is_only)
        elif kind == "EXPORT":
            from warehouse.embedded.export import export_data

            export_data(scope, parse_export(text, source.offset, source.end), evaluate_option)
        else:
            raise UnsupportedError.for_feature(f"{kind} statements")
        self.result = result
        variables.record_child_job(self.session.system_variables)
        return row_count

    def execute_immediate(self, statement: script.Execute) -> int | None:
        sql = self.evaluate(statement.sql, STRING).value
        if sql is None:
            raise WarehouseError("EXECUTE IMMEDIATE sql string cannot be NULL")
        scope = ExecutionScope(self.session, self.scope.project, is_dynamic=True)
        if len({alias is None for _, alias in statement.using}) > 1:
            raise WarehouseError("USING cannot mix named and positional parameters")
        for index, (source, alias) in enumerate(statement.using):
            name = alias or f"_{index}"
            if name.lower() in scope.parameters:
                raise source.make_error(f"Duplicate parameter {name} in USING")
            scope.parameters[name.lower()] = self.evaluate(source)
        try:
            return self.run_dynamic_sql(sql, scope, statement.into)
        except SqlError as error:
            error_class = NotFoundError if isinstance(error, NotFoundError) else WarehouseError
            raise error_class(f"{error} of the SQL given to EXECUTE IMMEDIATE") from None

    def run_dynamic_sql(self, sql: str, scope: ExecutionScope, into: tuple[str, ...]) -> int | None:
        sql = name_positional_parameters(sql)
        body = parse_cached_script(sql, self.session.project)
        if len(body) != 1 or not isinstance(
            statement := body[0], script.Sql | script.Transaction | script.Assert
        ):
            raise WarehouseError(
                "EXECUTE IMMEDIATE takes one SQL statement: no CALL, block, variable, control flow or script"
            )
        if into:
            columns, rows = self.run_query(statement.source, scope)
            if len(rows) > 1 or len(columns) != len(into):
                raise WarehouseError(
                    f"EXECUTE IMMEDIATE INTO takes at most one row of {len(into)} columns, "
                    f"not {len(rows)} of {len(columns)}"
                )
            self.assign_all(
                into,
                map(Parameter, (data_type for _, data_type in columns), rows[0] if rows else repeat(None)),
            )
            self.result = Result([], [], [])
        elif isinstance(statement, script.Sql):
            return self.run_sql(statement, scope, sql)
        else:
            raise UnsupportedError.for_feature("ASSERT and transaction control in EXECUTE IMMEDIATE")
        return None


class _UncatchableError(Exception):
    """Carries an UnsupportedError's text, with its stack trace, past every exception handler."""

    def __init__(self, message: str, error_class: type[UnsupportedError]) -> None:
        super().__init__(message)
        self.error_class = error_class
