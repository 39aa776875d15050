"""Resolves a function call to a built-in, aggregate or user-defined function."""

from collections.abc import Mapping, Sequence

from data_ocean.catalog import Routine
from data_ocean.googlesql import tree
from data_ocean.googlesql.types import TIMESTAMP
from warehouse.embedded.compiler.aggregate_routines import compile_aggregate_routine
from warehouse.embedded.compiler.aggregation import compile_aggregate
from warehouse.embedded.compiler.conditionals import compile_operands, guard_later_operands
from warehouse.embedded.compiler.contract import Binding
from warehouse.embedded.compiler.errors import InvalidQueryError, UnresolvedNameError, make_unsupported_error
from warehouse.embedded.compiler.folding import fold_call
from warehouse.embedded.compiler.functions.registry import (
    AGGREGATES,
    FUNCTIONS,
    VOLATILE_FUNCTIONS,
    WINDOW_FUNCTIONS,
    is_unsupported_function,
)
from warehouse.embedded.compiler.functions.signatures import (
    KEYWORD,
    InvalidArgumentError,
    Overloads,
    compile_builtin_call,
    expects_keyword,
)
from warehouse.embedded.compiler.inlining import inline_function, order_arguments
from warehouse.embedded.compiler.javascript_calls import compile_javascript_call
from warehouse.embedded.compiler.multi_level import compile_multi_level_aggregate
from warehouse.embedded.compiler.scope import CompiledExpression, QueryScope, derive_scope
from warehouse.embedded.compiler.typed_sql import NOT_CONSTANT, Trait, Value

# The templates of these rely on DuckDB's own errors, for overflows and invalid encodings.
_NATIVELY_FALLIBLE = {"+", "-", "*", "ABS", "DIV", "FROM_BASE64", "FROM_HEX"}


def get_builtin_name(node: tree.Call) -> str:
    """Return the name of `node` as a key of the function tables: uppercase, and without `SAFE.`."""
    return ".".join(node.path).upper().removeprefix("SAFE.")


def has_aggregate(nodes: object, scope: QueryScope) -> bool:
    """Return whether `nodes` call an aggregate function without OVER, outside any subquery."""
    return any(not call.over and is_aggregate_call(call, scope) for call in find_calls(nodes))


def is_aggregate_call(node: tree.Call, scope: QueryScope) -> bool:
    """Return whether `node` names a built-in or user-defined aggregate function."""
    name = get_builtin_name(node)
    if name in AGGREGATES or name in FUNCTIONS or name in WINDOW_FUNCTIONS:
        return name in AGGREGATES
    routine = scope.statement.resolver.resolve_function(node.path, scope.owner)
    return bool(routine and routine.is_aggregate)


def has_window(nodes: object) -> bool:
    """Return whether `nodes` call a window function, outside any subquery."""
    return any(call.over for call in find_calls(nodes))


def find_calls(nodes: object) -> list[tree.Call]:
    return [node for node in tree.walk(nodes) if isinstance(node, tree.Call)]


def compile_call(node: tree.Call, scope: QueryScope) -> Value:
    name = get_builtin_name(node)
    safe = len(node.path) > 1 and node.path[0].upper() == "SAFE"
    if name in AGGREGATES and node.group_by:
        return compile_multi_level_aggregate(name, node, scope)
    if name in AGGREGATES or name in WINDOW_FUNCTIONS:
        return compile_aggregate(name, node, scope, safe=safe)
    routine = None if name in FUNCTIONS else _resolve_routine(node.path[safe:], scope)
    if routine and routine.is_aggregate and not safe:
        if _has_modifiers(node):
            raise make_unsupported_error(f"OVER or a modifier other than WHERE in a call of {routine.name}")
        return compile_aggregate_routine(routine, node, scope)
    if _has_modifiers(node) or node.where:
        raise InvalidQueryError(
            f"{name} is not an aggregate function, so it takes neither OVER nor their modifiers"
        )
    if not routine:
        return _compile_builtin_function(name, node, scope, safe=safe)
    if safe:
        raise make_unsupported_error("SAFE. before a user-defined function")
    argument_scope = derive_scope(scope, inlines_function=True)
    arguments = [argument_scope.compile_expression(argument) for argument in order_arguments(routine, node)]
    if routine.language == "JS":
        return compile_javascript_call(routine, arguments, scope)
    return inline_function(routine, arguments, scope)


def _has_modifiers(node: tree.Call) -> bool:
    """Return whether `node` has OVER or an aggregate modifier other than WHERE."""
    return any((node.distinct, node.nulls, node.having, node.group_by, node.order, node.limit, node.over))


def _compile_builtin_function(name: str, node: tree.Call, scope: QueryScope, *, safe: bool) -> Value:
    nodes = [
        _compile_keyword(argument) if expects_keyword(FUNCTIONS[name], index) else argument
        for index, argument in enumerate(node.arguments)
    ]
    arguments = compile_operands(name, nodes, scope)
    named = {key: scope.compile_expression(argument) for key, argument in node.named.items()}
    if name.startswith("CURRENT_"):
        arguments.insert(0, scope.statement.add_binding(Binding("now", "now", TIMESTAMP)))
    result = apply_builtin(f"function {name}", FUNCTIONS[name], arguments, scope, safe=safe, named=named)
    if name in VOLATILE_FUNCTIONS:
        scope.statement.volatile_call_count += 1
        return scope.precompute_call(result._replace(traits=result.traits | Trait.VOLATILE))
    return result


def apply_builtin(
    callee: str,
    overloads: Overloads,
    arguments: Sequence[Value],
    scope: QueryScope,
    *,
    safe: bool = False,
    named: Mapping[str, Value] | None = None,
) -> Value:
    """Apply a scalar function or operator, such as "operator +", and derive the traits of its result."""
    name = callee.partition(" ")[2]
    arguments = guard_later_operands(name, arguments)
    try:
        result = compile_builtin_call(callee, overloads, arguments, safe=safe, named=named)
    except InvalidArgumentError:
        if not scope.inlines_function:
            raise
        # Only a literal is rejected at compile time. A branch can still keep other constants from failing.
        arguments = [
            value if value.is_literal else value._replace(constant=NOT_CONSTANT) for value in arguments
        ]
        result = compile_builtin_call(callee, overloads, arguments, safe=safe, named=named)
    operands = [*arguments, *(named or {}).values()]
    result = result.inherit_traits(operands)
    if name not in VOLATILE_FUNCTIONS:
        result = fold_call(result, operands, scope)
    if name in _NATIVELY_FALLIBLE and not (safe or result.is_constant):
        return result._replace(traits=result.traits | Trait.FALLIBLE)
    return result


def _compile_keyword(node: tree.Node) -> CompiledExpression:
    """Compile an argument such as DAY or WEEK(MONDAY), which the parser reads as a name or a call."""
    match node:
        case tree.Path(names=(keyword,)):
            return CompiledExpression(node.start, Value("", KEYWORD, keyword.upper()))
        case tree.Call(path=(keyword,), arguments=[tree.Path(names=(weekday,))]):
            return CompiledExpression(node.start, Value("", KEYWORD, f"{keyword}({weekday})".upper()))
    raise InvalidQueryError("A valid date part name is required", node.start)


def _resolve_routine(path: tuple[str, ...], scope: QueryScope) -> Routine:
    routine = scope.statement.resolver.resolve_function(path, scope.owner)
    name = ".".join(path)
    if routine is None and is_unsupported_function(name.upper()):
        raise make_unsupported_error(f"the function {name.upper()}")
    if routine is None or routine.kind != "FUNCTION":
        builtin_names = (*FUNCTIONS, *AGGREGATES, *WINDOW_FUNCTIONS)
        raise UnresolvedNameError(f"Function not found: {name}", name, builtin_names)
    return routine
