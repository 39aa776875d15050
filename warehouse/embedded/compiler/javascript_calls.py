"""Calls of JavaScript user-defined functions."""

from collections.abc import Sequence

from data_ocean.catalog import Routine
from data_ocean.googlesql.types import RANGE_BOUND_TYPES, STRING, strip_type_parameters
from warehouse.embedded.compiler.coercion import contains_type
from warehouse.embedded.compiler.contract import Binding
from warehouse.embedded.compiler.errors import make_unsupported_error
from warehouse.embedded.compiler.inlining import coerce_argument
from warehouse.embedded.compiler.javascript.definition import JavaScriptDefinition
from warehouse.embedded.compiler.python_calls import build_callback
from warehouse.embedded.compiler.scope import QueryScope
from warehouse.embedded.compiler.typed_sql import Trait, Value, fill_template

# Google's reference gives these types no JavaScript encoding.
_UNMAPPED_TYPES = ("DATETIME", "TIME", "INTERVAL", *map(str, RANGE_BOUND_TYPES))


def _build_call(
    routine: Routine, arguments: Sequence[Value], scope: QueryScope, *, is_volatile: bool
) -> Value:
    assert routine.returns
    scope.statement.calls_javascript = True
    types, result_type = [value.type for value in arguments], strip_type_parameters(routine.returns)
    for type_name in _UNMAPPED_TYPES:
        if any(contains_type(data_type, type_name) for data_type in (*types, result_type)):
            raise make_unsupported_error(f"the type {type_name} in the JavaScript function {routine.name}")
    for uri in routine.libraries if scope.statement.runs else ():
        scope.statement.add_binding(Binding("library", uri, STRING))
    parameters = [parameter.name for parameter in routine.arguments]
    definition = JavaScriptDefinition(
        str(routine.name), parameters, routine.body, routine.libraries, routine.is_aggregate
    )
    template = build_callback(
        "javascript", definition.serialize(), result_type, *types, is_volatile=is_volatile
    )
    sql = fill_template(template, *(value.sql for value in arguments))
    return Value(sql, result_type, traits=Trait.VOLATILE if is_volatile else Trait.NONE).inherit_traits(
        arguments
    )


def _may_vary(routine: Routine, arguments: Sequence[Value]) -> bool:
    """Return whether a call must be evaluated for each row and each occurrence, even on equal arguments."""
    if routine.determinism:
        return routine.determinism == "NOT DETERMINISTIC"
    has_hidden_input = not arguments or (routine.libraries and all(value.is_constant for value in arguments))
    return "random" in routine.body or bool(has_hidden_input)


def compile_javascript_call(routine: Routine, arguments: Sequence[Value], scope: QueryScope) -> Value:
    """Compile a call of the scalar JavaScript function `routine`."""
    arguments = [coerce_argument(*pair, routine) for pair in zip(arguments, routine.arguments, strict=True)]
    if not _may_vary(routine, arguments):
        return _build_call(routine, arguments, scope, is_volatile=False)
    scope.statement.volatile_call_count += 1
    return scope.precompute_call(_build_call(routine, arguments, scope, is_volatile=True))


def compile_javascript_aggregate(
    routine: Routine, rows: Value, constants: Sequence[Value], scope: QueryScope
) -> Value:
    """Compile the JavaScript aggregate `routine` over `rows`, an array of its aggregate arguments."""
    return _build_call(routine, [rows, *constants], scope, is_volatile=False)
