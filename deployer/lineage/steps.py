"""Data-flow analysis of procedures, through temporary tables, variables and CALL arguments."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from data_ocean.catalog import QualifiedName, Routine
from data_ocean.errors import SqlError
from data_ocean.googlesql import script
from data_ocean.googlesql.ddl import qualify_name
from data_ocean.googlesql.script import get_nested_bodies
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.tokens import COMMENT_PATTERN, STRING_PATTERN
from deployer.lineage.traversal import find_reachable
from deployer.project import ProjectObject
from deployer.project.references import Reference, find_references
from deployer.project.statements import find_statement_target, parse_procedure_body

_UNQUALIFIED_IDENTIFIER = re.compile(rf"{COMMENT_PATTERN}|{STRING_PATTERN}|\.\s*\w+|(\w+)")

# The steps that may have assigned each variable and temporary table, by lowercase name.
Bindings = Mapping[str, "tuple[DataFlowStep, ...]"]


@lru_cache(maxsize=4096)  # A shared procedure is analyzed again for each caller.
def _list_references(sql: str, project: str) -> tuple[Reference, ...]:
    return tuple(find_references(sql, project))


@dataclass(eq=False)
class DataFlowStep:
    """A statement or expression of `owner` that produces data."""

    owner: ProjectObject
    text: str
    kind: str  # EXPRESSION, QUERY, or the first keyword of a statement.
    inputs: Bindings = field(default_factory=dict)  # The variables and temporary tables that it reads.
    tuple_index: int | None = None  # For SET (a, b) = ..., the index of the assigned variable.

    @cached_property
    def sources(self) -> dict[QualifiedName, None]:
        """The tables, views and table functions that the step reads, directly or not, as an ordered set."""
        project = self.owner.project
        sources: dict[QualifiedName, None] = {}
        functions = []
        for name, _, is_routine, may_be_alias in _list_references(self.text, self.owner.name.project):
            referenced = (project.routines if is_routine else project.relations).get(name)
            if referenced and referenced.kind == "function":
                functions.append(referenced)
            elif name.dataset and (referenced or not (is_routine or may_be_alias)):
                sources[name] = None
        dependencies = find_reachable(
            functions, lambda obj: obj.dependencies if obj.kind == "function" else ()
        )
        sources |= {obj.name: None for obj in dependencies if obj.kind != "function"}
        for steps in self.inputs.values():
            for step in steps:
                sources |= step.sources
        return sources


class DataFlowAnalyzer:
    """Collects in `writes` the steps that modify each permanent table."""

    def __init__(self) -> None:
        self.writes: dict[QualifiedName, list[DataFlowStep]] = {}
        self._exit_bindings_cache: dict[ProjectObject, Bindings] = {}  # For calls without input bindings.
        self._call_stack: set[ProjectObject] = set()
        self._parse_body = cache(parse_procedure_body)

    def analyze_procedure(self, procedure: ProjectObject, entry_bindings: Bindings) -> Bindings:
        """Record the writes of `procedure` and its callees, and return its bindings at exit.

        A recursive call is not analyzed again, and returns no bindings.
        """
        if procedure in self._call_stack:
            return {}
        if not entry_bindings and procedure in self._exit_bindings_cache:
            return self._exit_bindings_cache[procedure]
        self._call_stack.add(procedure)
        visitor = _ProcedureVisitor(self, procedure, dict(entry_bindings))
        with suppress(SqlError):  # Reported by `deploy check`.
            visitor.visit_body(self._parse_body(procedure), is_unconditional=True)
        self._call_stack.remove(procedure)
        if not entry_bindings:
            self._exit_bindings_cache[procedure] = visitor.bindings
        return visitor.bindings


@dataclass
class _ProcedureVisitor:
    analyzer: DataFlowAnalyzer
    owner: ProjectObject
    bindings: dict[str, tuple[DataFlowStep, ...]]

    def visit_body(self, body: script.Body, is_unconditional: bool) -> None:
        """Update `bindings`. Unless `is_unconditional`, an assignment keeps the earlier steps as well."""
        for statement in body:
            match statement:
                case script.Sql():
                    self._visit_sql(statement, is_unconditional)
                case script.Declare(_, names, _, default):
                    for name in names:
                        steps = [self._create_step(default, "EXPRESSION")] if default else []
                        self._bind_name(name, steps, replace=True)
                case script.Set(_, names, value, is_tuple):
                    steps = [
                        self._create_step(value, "EXPRESSION", index if is_tuple else None)
                        for index in range(len(names))
                    ]
                    for name, step in zip(names, steps, strict=True):
                        self._bind_name(name, [step], replace=is_unconditional)
                case script.For(variable=variable, query=query):
                    self._bind_name(variable, [self._create_step(query, "QUERY")], replace=True)
                case script.Call():
                    self._visit_call(statement)
            for index, nested_body in enumerate(get_nested_bodies(statement)):
                is_block_body = isinstance(statement, script.Block) and index == 0  # Not its handler.
                self.visit_body(nested_body, is_unconditional and is_block_body)

    def _visit_sql(self, statement: script.Sql, is_unconditional: bool) -> None:
        target = find_statement_target(statement, self.owner)
        if not target or statement.kind in ("DROP", "ALTER"):
            return
        if statement.kind in ("UPDATE", "MERGE"):  # These read their target without naming it again.
            inputs = self._find_inputs(statement.source.text)
        else:
            inputs = self._find_inputs(self.owner.sql[target.end : statement.source.end])
        step = DataFlowStep(self.owner, statement.source.text, statement.kind, inputs)
        if target.name.dataset:
            self.analyzer.writes.setdefault(target.name, []).append(step)
        else:
            self._bind_name(target.name.name, [step], replace=is_unconditional and statement.kind == "CREATE")

    def _visit_call(self, call: script.Call) -> None:
        callee = self.owner.project.routines.get(qualify_name(call.path, self.owner.name.project))
        if not callee or callee.kind != "procedure" or not isinstance(callee.definition, Routine):
            return
        arguments = list(zip(callee.definition.arguments, call.arguments, strict=False))
        entry_bindings: dict[str, tuple[DataFlowStep, ...]] = {}
        if callee.create.options.get("strict_mode") == "FALSE":
            entry_bindings |= _filter_temporary_tables(self.bindings)
        for parameter, argument in arguments:
            if parameter.mode != "OUT" and (step := self._create_step(argument, "EXPRESSION")).sources:
                entry_bindings[parameter.name.lower()] = (step,)
        exit_bindings = self.analyzer.analyze_procedure(callee, entry_bindings)
        self.bindings |= _filter_temporary_tables(exit_bindings)
        for parameter, argument in arguments:
            if parameter.mode != "IN":
                self._bind_name(argument.text, exit_bindings.get(parameter.name.lower(), ()), replace=False)

    def _create_step(self, source: SourceSpan, kind: str, tuple_index: int | None = None) -> DataFlowStep:
        return DataFlowStep(self.owner, source.text, kind, self._find_inputs(source.text), tuple_index)

    def _find_inputs(self, sql: str) -> Bindings:
        """Return the bindings whose names occur in `sql`."""
        if not self.bindings:
            return {}
        identifiers = _UNQUALIFIED_IDENTIFIER.findall(sql.lower().replace("_session.", ""))
        return {name: self.bindings[name] for name in identifiers if name in self.bindings}

    def _bind_name(self, name: str, steps: Iterable[DataFlowStep], *, replace: bool) -> None:
        earlier_steps = () if replace else self.bindings.get(name.lower(), ())
        self.bindings[name.lower()] = (*earlier_steps, *steps)


def _filter_temporary_tables(bindings: Bindings) -> Bindings:
    """Return the bindings of temporary tables, which are visible across a CALL. Variables are not."""
    return {name: steps for name, steps in bindings.items() if steps and steps[0].kind == "CREATE"}
