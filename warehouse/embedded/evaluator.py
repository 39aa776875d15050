"""Evaluates a script's expressions and assigns its variables, in the scope of the current call."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import repeat

from data_ocean.catalog import Routine
from data_ocean.errors import (
    SqlError,
    WarehouseError,
    append_hint,
    format_suggestion,
)
from data_ocean.googlesql import script
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import BOOL, STRING, Type
from warehouse.embedded import compilation_cache, variables
from warehouse.embedded.errors import (
    StackFrame,
)
from warehouse.embedded.scope import ExecutionScope
from warehouse.embedded.session import Session
from warehouse.interface import Parameter

_TEMPORARY_VARIABLE = SourceSpan("_value", 0, 1, 1)


@dataclass
class CallFrame:
    scope: ExecutionScope
    text: str
    procedure: str | None = None
    call_site: SourceSpan | None = None


class ScriptEvaluator:
    """The call stack and variables of one script. `Interpreter` adds control flow and SQL statements."""

    def __init__(self, session: Session, sql: str, parameters: Mapping[str, Parameter]) -> None:
        named_parameters = {name.lower(): parameter for name, parameter in parameters.items()}
        self.session = session
        self.frames = [CallFrame(ExecutionScope(session, session.project, parameters=named_parameters), sql)]

    @property
    def scope(self) -> ExecutionScope:
        return self.frames[-1].scope

    def build_stack_trace(self, innermost: SourceSpan | SqlError) -> list[StackFrame]:
        frames = self.frames[::-1]
        positions: list[SourceSpan | SqlError] = [innermost]
        positions += [frame.call_site for frame in frames if frame.call_site]
        return [
            StackFrame(position.line, position.column, frame.procedure)
            for position, frame in zip(positions, frames, strict=True)
        ]

    def evaluate(
        self, source: SourceSpan, data_type: Type | None = None, scope: ExecutionScope | None = None
    ) -> Parameter:
        """Evaluate an expression in `scope` (by default the current one), coerced to `data_type` if any."""
        scope = scope or self.scope
        # Returning a variable directly avoids sending a long array to DuckDB and back.
        if (value := scope.find_referenced_value(source.text)) and value.type == data_type:
            return value
        bound = compilation_cache.compile_expression(source, scope, data_type)
        return Parameter(data_type or bound.compiled.columns[0][1], self.session.evaluate_expression(bound))

    def evaluate_condition(self, condition: SourceSpan) -> bool:
        return bool(self.evaluate(condition, BOOL).value)

    def require_variable(self, name: str) -> Parameter:
        if variable := self.scope.variables.get(name.lower()):
            return variable
        raise WarehouseError(
            append_hint(f"Undeclared variable: {name}", format_suggestion(name, self.scope.variables))
        )

    def assign(self, name: str, value: Parameter) -> None:
        key, local_variables = name.lower(), self.scope.variables
        other_variables = (
            other
            for frame in self.frames
            for other_key, other in frame.scope.variables.items()
            if frame.scope.variables is not local_variables or other_key != key
        )
        variables.validate_variable_size(name, value, other_variables)
        local_variables[key] = value

    def coerce(self, value: Parameter, data_type: Type) -> Parameter:
        try:
            return self.evaluate(
                _TEMPORARY_VARIABLE,
                data_type,
                ExecutionScope(self.session, self.scope.project, {_TEMPORARY_VARIABLE.text: value}),
            )
        except SqlError as error:
            raise WarehouseError(error.message) from None

    def assign_all(self, names: Iterable[str], values: Iterable[Parameter]) -> None:
        """Assign `values` to the variables `names`. If any value cannot be coerced, none is assigned."""
        names = [name.lower() for name in names]
        if len(set(names)) < len(names):
            raise WarehouseError("The same variable is assigned more than once")
        coerced = [
            self.coerce(value, self.require_variable(name).type)
            for name, value in zip(names, values, strict=True)
        ]
        for name, value in zip(names, coerced, strict=True):
            self.assign(name, value)

    def run_set(self, statement: script.Set) -> None:
        _, names, source, is_tuple = statement
        if is_tuple:
            types = [self.require_variable(name).type for name in names]
            row = self.evaluate(source, Type("STRUCT", fields=tuple(zip(names, types, strict=True)))).value
            self.assign_all(names, map(Parameter, types, row or repeat(None)))
        elif names[0].startswith("@@"):
            value = self.evaluate(source, STRING).value
            variables.set_system_variable(self.session.system_variables, names[0][2:].lower(), value)
        else:
            self.assign(names[0], self.evaluate(source, self.require_variable(names[0]).type))

    def select_branch_index(self, statement: script.If) -> int:
        """Return the index of the branch to run, where ELSE is the last. A CASE subject is evaluated once."""
        scope, prefix = self.scope, f"{_TEMPORARY_VARIABLE.text} IN ("
        if statement.subject:
            scope = replace(
                scope,
                variables={**scope.variables, _TEMPORARY_VARIABLE.text: self.evaluate(statement.subject)},
            )
        for index, (condition, _) in enumerate(statement.branches):
            if statement.subject:
                text = f"{prefix}{condition.text})"
                condition = condition._replace(text=text, column=condition.column - len(prefix))
            if self.evaluate(condition, BOOL, scope).value:
                return index
        return len(statement.branches)

    def bind_arguments(self, procedure: Routine, call: script.Call, scope: ExecutionScope) -> dict[str, str]:
        """Define the arguments in `scope`. Returns a map from caller's variable to OUT or INOUT argument."""
        outputs: dict[str, str] = {}
        for argument, source in zip(procedure.arguments, call.arguments, strict=True):
            key, target = argument.name.lower(), source.text.strip("`").lower()
            if argument.mode != "IN":
                if target not in self.scope.variables:
                    raise source.make_error(f"The {argument.mode} argument {argument.name} needs a variable")
                if target in outputs:
                    raise source.make_error(f"The variable {target} is passed for two OUT or INOUT arguments")
                outputs[target] = key
            if argument.mode == "OUT":
                scope.variables[key] = Parameter(argument.type or self.require_variable(target).type, None)
            else:
                scope.variables[key] = self.evaluate(source, argument.type)
        return outputs
