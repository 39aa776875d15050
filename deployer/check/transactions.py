"""Control-flow analysis of transactions: finds statements that BigQuery does not allow inside one."""

from collections.abc import Mapping
from typing import NamedTuple

from data_ocean.errors import Diagnostic, SqlError
from data_ocean.googlesql import script
from data_ocean.googlesql.ddl import qualify_name
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.script import get_nested_bodies
from data_ocean.googlesql.token_stream import SourceSpan, TokenStream
from data_ocean.googlesql.violations import describe_non_transactional_statement
from deployer.check.diagnostics import DiagnosticCollector, locate_in_source
from deployer.project import COMMON, Project, ProjectObject
from deployer.project.statements import find_statement_target


class _OpenTransaction(NamedTuple):
    """A transaction, identified by its BEGIN TRANSACTION or by the job whose wrapper opens it."""

    procedure: ProjectObject
    offset: int
    job_name: str | None = None

    def __str__(self) -> str:
        if self.job_name:
            return f"the transaction of the job {self.job_name}"
        file, line, _ = locate_in_source(self.procedure, self.offset)
        return f"the transaction that begins at {file}:{line}"


_State = _OpenTransaction | None


class _ExitStates(NamedTuple):
    """The transaction state on each kind of exit from a statement or body."""

    on_completion: _State
    can_complete: bool = True  # False if every path ends in RETURN or RAISE.
    on_error: _State = None
    on_return: tuple[_State, ...] = ()


def check_transactions(
    project: Project, bodies: Mapping[ProjectObject, script.Body], errors: DiagnosticCollector
) -> None:
    """Report statements that are invalid inside a transaction, and transactions that are never committed."""
    analyzer = _TransactionAnalyzer(bodies, errors)
    for job in (job for pipeline in project.pipelines.values() for job in pipeline.jobs):
        if procedure := project.routines.get(job.procedure):
            analyzer.analyze_call(procedure, _OpenTransaction(procedure, 0, job.name))
    for procedure in bodies:
        uncommitted = analyzer.analyze_call(procedure, None).on_completion
        if uncommitted and not any(procedure in caller.dependencies for caller in project.routines.values()):
            message = "This transaction is never committed, so BigQuery would roll it back."
            errors.add(uncommitted.procedure, uncommitted.offset, message, "Add COMMIT TRANSACTION.")


class _TransactionAnalyzer:
    def __init__(self, bodies: Mapping[ProjectObject, script.Body], errors: DiagnosticCollector) -> None:
        self._bodies, self._errors = bodies, errors
        self._reported_statements: set[tuple[ProjectObject, int]] = set()
        self._call_cache: dict[tuple[ProjectObject, _State], _ExitStates] = {}

    def analyze_call(self, procedure: ProjectObject, state: _State) -> _ExitStates:
        """Analyze `procedure` when it is called in `state`. For the caller, a RETURN is a completion."""
        if (procedure, state) not in self._call_cache:
            self._call_cache[procedure, state] = _ExitStates(state)  # The result of a recursive call.
            exits = self._analyze_body(procedure, self._bodies.get(procedure, ()), state)
            exit_states = [*exits.on_return, *([exits.on_completion] if exits.can_complete else [])]
            final_state = _merge_branch_states(state, exit_states)
            self._call_cache[procedure, state] = _ExitStates(final_state, on_error=exits.on_error)
        return self._call_cache[procedure, state]

    def _analyze_body(self, owner: ProjectObject, body: script.Body, state: _State) -> _ExitStates:
        exits = _ExitStates(state)
        for statement in body:
            statement_exits = self._analyze_statement(owner, statement, exits.on_completion)
            exits = statement_exits._replace(
                on_error=exits.on_error or statement_exits.on_error,
                on_return=exits.on_return + statement_exits.on_return,
            )
            if not exits.can_complete:
                break
        return exits

    def _analyze_statement(
        self, owner: ProjectObject, statement: script.Statement, state: _State
    ) -> _ExitStates:
        offset = statement.source.offset
        is_reported = (owner, offset) in self._reported_statements
        if state and not is_reported and (violation := _find_violation(owner, statement, state)):
            self._errors.add(owner, offset, violation.message, violation.hint)
            self._reported_statements.add((owner, offset))
        match statement:
            case script.Transaction(_, kind):
                return _ExitStates((state or _OpenTransaction(owner, offset)) if kind == "BEGIN" else None)
            case script.Call(_, path):
                callee = owner.project.routines.get(qualify_name(path, owner.name.project))
                return self.analyze_call(callee, state) if callee else _ExitStates(state)
            case script.Jump(_, "RETURN"):
                return _ExitStates(state, can_complete=False, on_return=(state,))
            case script.Raise():
                return _ExitStates(state, can_complete=False, on_error=state)
            case script.Sql() | script.Execute() | script.Assert():
                return _ExitStates(state, on_error=state)
            case script.Block(_, _, body, handler) if handler is not None:
                body_exits = self._analyze_body(owner, body, state)
                handler_exits = self._analyze_body(owner, handler, body_exits.on_error)
                return _merge_branch_exits(
                    statement, state, [body_exits._replace(on_error=None), handler_exits]
                )
            case script.Block(_, _, body):
                return self._analyze_body(owner, body, state)
        branches = [self._analyze_body(owner, body, state) for body in get_nested_bodies(statement)]
        return _merge_branch_exits(statement, state, branches) if branches else _ExitStates(state)


def _merge_branch_exits(
    statement: script.Statement, entry_state: _State, branches: list[_ExitStates]
) -> _ExitStates:
    completions = [branch.on_completion for branch in branches if branch.can_complete]
    if completions and isinstance(statement, script.Block):
        on_completion = completions[0]  # The state after the body takes precedence over the handler's.
    else:
        on_completion = _merge_branch_states(entry_state, completions)
    return _ExitStates(
        on_completion,
        can_complete=bool(completions) or isinstance(statement, script.Loop | script.For),
        on_error=next((branch.on_error for branch in branches if branch.on_error), None),
        on_return=tuple(state for branch in branches for state in branch.on_return),
    )


def _merge_branch_states(entry_state: _State, exit_states: list[_State]) -> _State:
    """Return the first of `exit_states` that differs from `entry_state`, or `entry_state` if none does.

    This assumes that a conditional BEGIN, COMMIT or ROLLBACK runs whenever it is needed.
    """
    return next((state for state in exit_states if state != entry_state), entry_state)


def _find_violation(
    owner: ProjectObject, statement: script.Statement, transaction: _OpenTransaction
) -> Diagnostic | None:
    """Return why `statement` must not run inside `transaction`, or None if it may."""
    if isinstance(statement, script.Transaction) and statement.kind == "BEGIN":
        return _build_diagnostic(Restriction.NESTED_TRANSACTION, transaction)
    if isinstance(statement, script.Sql) and statement.kind in script.DML:
        return _find_shared_table_update(owner, statement, transaction)
    sql = (
        _get_literal_prefix(statement.sql) if isinstance(statement, script.Execute) else statement.source.text
    )
    if description := describe_non_transactional_statement(sql):
        return _build_diagnostic(Restriction.STATEMENT_IN_TRANSACTION, transaction, statement=description)
    return None


def _build_diagnostic(restriction: Restriction, transaction: _OpenTransaction, **values: str) -> Diagnostic:
    message, hint = restriction.value
    return Diagnostic(f"{message.format(**values)}, and this runs inside {transaction}.", hint=f"{hint}.")


def _get_literal_prefix(expression: SourceSpan) -> str:
    """Return the string literal that starts `expression` or the arguments of its CONCAT or FORMAT, or ""."""
    stream = TokenStream(expression.text)
    stream.accept_phrase("CONCAT (", "FORMAT (")
    try:
        return stream.parse_string()
    except SqlError:
        return ""


def _find_shared_table_update(
    owner: ProjectObject, statement: script.Sql, transaction: _OpenTransaction
) -> Diagnostic | None:
    target = None if statement.kind == "INSERT" else find_statement_target(statement, owner)
    table = owner.project.relations.get(target.name) if target else None
    if not (table and table.file.startswith(f"sql/tables/{COMMON}/")):
        return None
    return Diagnostic(
        f"{statement.kind} of the shared table {table.name.dataset}.{table.name.name} runs inside "
        f"{transaction}, so BigQuery would cancel concurrent runs of other pipelines.",
        hint="Use only INSERT there, or move this statement after the COMMIT.",
    )
