"""Compiles an expression by dispatching on the type of its node."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import BOOL, FLOAT64, INT64, STRING, make_array_type, strip_type_parameters
from warehouse.embedded.compiler.calls import apply_builtin, compile_call
from warehouse.embedded.compiler.casts import cast_value, cast_with_format
from warehouse.embedded.compiler.coercion import coerce_value, find_supertype
from warehouse.embedded.compiler.conditionals import compile_operands
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.folding import fold_call
from warehouse.embedded.compiler.functions.intervals import make_interval_value
from warehouse.embedded.compiler.functions.registry import OPERATORS
from warehouse.embedded.compiler.functions.signatures import compile_builtin_call
from warehouse.embedded.compiler.inlining import compile_with_bindings
from warehouse.embedded.compiler.names import (
    access_field,
    compile_expanded_column,
    compile_parameter,
    compile_path,
    infer_alias,
)
from warehouse.embedded.compiler.scope import (
    CompiledExpression,
    ExpandedColumn,
    QueryScope,
    SharedExpression,
    derive_scope,
)
from warehouse.embedded.compiler.subqueries import compile_subquery
from warehouse.embedded.compiler.typed_sql import (
    NOT_CONSTANT,
    NULL,
    Field,
    Trait,
    Value,
    fill_template,
    get_constants,
    get_struct_fields,
    is_trivial_sql,
    make_constant,
    make_struct_value,
)
from warehouse.embedded.compiler.values import get_storage_type, to_duckdb

_COMPARISONS = {"=", "!=", "<", "<=", ">", ">=", "LIKE"}
_NULL_LITERAL_REJECTING_OPERATORS = _COMPARISONS | {"+", "-", "*", "/", "||", "&", "|", "^", "~", "NOT"}


def compile_expression(node: tree.Node, scope: QueryScope) -> Value:
    """Resolve the names and types of `node`, and return its DuckDB SQL. Raises InvalidQueryError."""
    scope.statement.enter_node(term_count=type(node) is not ExpandedColumn)
    try:
        value = _COMPILERS[type(node)](node, scope)
        if value.traits is not Trait.NONE:
            scope.statement.fallible_call_count += Trait.FALLIBLE in value.traits
            if _needs_precomputed_calls(value, scope):
                value = _COMPILERS[type(node)](node, derive_scope(scope, precomputes_calls=True))
    except InvalidQueryError as error:
        error.set_default_offset(node.start)
        scope.statement.leave_node()
        raise
    scope.statement.leave_node(value.sql)
    return value


def _needs_precomputed_calls(value: Value, scope: QueryScope) -> bool:
    """Inlining and branch conditions can copy an operand into a subquery, which must not change its value."""
    return (
        value.has_subquery
        and not value.is_repeatable
        and scope.windows is not None
        and not scope.precomputes_calls
    )


def _compile_literal(node: tree.Literal, _: QueryScope) -> Value:
    if node.type == FLOAT64:  # The constant keeps all digits, in case the literal is coerced to NUMERIC.
        return make_constant(float(node.value), FLOAT64)._replace(
            constant=Decimal(node.value), is_literal=True
        )
    return make_constant(node.value, node.type)._replace(is_literal=True)


def _compile_field_access(node: tree.FieldAccess, scope: QueryScope) -> Value:
    base = compile_expression(node.base, scope)
    return (
        access_field(base, node.key) if isinstance(node.key, str) else get_struct_fields(base)[node.key].value
    )


def _compile_shared_expression(node: SharedExpression, scope: QueryScope) -> Value:
    if scope.windows is None:  # This clause is evaluated before the precomputed columns.
        return compile_expression(node.operand, scope)
    if node.value is None:
        value = compile_expression(node.operand, scope)
        is_cheap = value.parts or value.is_constant or is_trivial_sql(value.sql)
        node.value = (
            value if is_cheap or (node.is_filtered and value.can_fail) else scope.precompute_value(value)
        )
    return node.value


def _compile_cast(node: tree.Cast, scope: QueryScope) -> Value:
    if strip_type_parameters(node.type) != node.type:
        raise InvalidQueryError("Parameterized types are not allowed in CAST expressions")
    operand = compile_expression(node.operand, scope)
    if node.format:
        options = [compile_expression(option, scope) for option in node.format]
        return cast_with_format(operand, node.type, options, safe=node.safe)
    return fold_call(cast_value(operand, node.type, safe=node.safe)._replace(parts=None), [operand], scope)


def _compile_interval(node: tree.Interval, scope: QueryScope) -> Value:
    count = compile_expression(node.count, scope)
    return make_interval_value(count, node.part, node.last_part).inherit_traits([count])


def _compile_array(node: tree.Array, scope: QueryScope) -> Value:
    elements = [compile_expression(element, scope) for element in node.elements]
    element_type = (
        strip_type_parameters(node.type).element if node.type else find_supertype(elements or [NULL])
    )
    if element_type is None:
        types = ", ".join(dict.fromkeys(str(element.type) for element in elements))
        raise InvalidQueryError(f"Array elements of types {{{types}}} do not have a common supertype")
    if element_type.element:
        raise InvalidQueryError(
            f"Cannot construct array with element type {element_type}: nested arrays are not supported"
        )
    elements = [coerce_value(element, element_type) for element in elements]
    array_type, constants = make_array_type(element_type), get_constants(elements)
    if constants is NOT_CONSTANT:
        sql = f"[{', '.join(element.sql for element in elements)}]::{get_storage_type(array_type)}"
    else:
        sql = to_duckdb(constants, array_type)
    array = Value(f"({sql})", array_type, constants, parts=None if node.type or elements else ())
    return array.inherit_traits(elements)


def _compile_struct(node: tree.Struct, scope: QueryScope) -> Value:
    fields = [
        Field(infer_alias(item) if alias is None else alias, compile_expression(item, scope))
        for item, alias in node.fields
    ]
    value = make_struct_value(fields)
    get_storage_type(value.type)  # Raises for an unsupported type.
    if node.type:
        return coerce_value(value, node.type)._replace(parts=None)
    parts = value.parts or ()
    if all(part.is_untyped_array or (part.is_literal and not part.is_untyped) for part in parts):
        # A STRUCT of literals is itself a literal, in which `[]` has the fixed type ARRAY<INT64>.
        return value._replace(parts=tuple(part._replace(parts=None) for part in parts))
    return value


def _compile_with_expression(node: tree.WithExpression, scope: QueryScope) -> Value:
    def compile_body(values: Sequence[Value]) -> Value:
        variables = {**scope.with_variables, node.name.lower(): values[0]}
        return compile_expression(node.body, derive_scope(scope, with_variables=variables))

    if node.name.lower() in scope.with_variables:
        raise InvalidQueryError(f"Variable {node.name} is defined twice in WITH")
    context = f"{node.name} {len(scope.with_variables)} {scope.owner}"
    return compile_with_bindings([compile_expression(node.value, scope)], compile_body, scope, context)


def _compile_operator(node: tree.Operator, scope: QueryScope) -> Value:
    operands = compile_operands(node.name, node.operands, scope)
    has_null = any(isinstance(operand, tree.Literal) and operand.value is None for operand in node.operands)
    if has_null and node.name in _NULL_LITERAL_REJECTING_OPERATORS:
        raise make_unsupported_error(
            f"a bare NULL beside {node.name}, which BigQuery may reject. Use IS NULL or a CAST"
        )
    if node.name[0] == "[" and operands[0].type.name == "STRUCT":
        return _access_field_by_position(node.name, *operands)
    if node.name.endswith(("LIKE ANY", "LIKE ALL")):
        return _compile_quantified_like(node.name, *operands).inherit_traits(operands)
    name = node.name.removesuffix(" one")  # `LIKE one` is an item of a pattern list, and can be NULL.
    return apply_builtin(f"operator {name}", OPERATORS[name], operands, scope)


def _access_field_by_position(subscript: str, struct: Value, position: Value) -> Value:
    if not (position.type == INT64 and position.is_constant and position.constant is not None):
        raise InvalidQueryError("A STRUCT's field can be picked only by a constant position")
    index = position.constant - ("ORDINAL" in subscript)
    if not 0 <= index < len(struct.type.fields):
        raise InvalidQueryError(f"Field position {position.constant} is out of bounds in {struct.type}")
    return get_struct_fields(struct)[int(index)].value


def _compile_quantified_like(name: str, text: Value, patterns: Value) -> Value:
    """Compile `text [NOT] LIKE ANY|ALL UNNEST(patterns)`."""
    text = cast_value(text, STRING) if text.is_untyped else text
    message = f"No matching signature for operator {name}: {{source}}"
    patterns = coerce_value(patterns, make_array_type(text.type), message)
    operands = [Value("$1", text.type), Value("like_", text.type)]
    like = compile_builtin_call(f"operator {name}", OPERATORS["LIKE"], operands)
    results = f"list_transform($2, lambda like_: {'NOT ' * name.startswith('NOT')}{like.sql})"
    deciding_result = name.endswith("ANY")
    template = f"CASE WHEN list_contains($1, {deciding_result}) THEN {deciding_result} "
    template += f"WHEN $1 IS NULL OR list_count($1) = len($1) THEN {not deciding_result} END"
    return Value(fill_template(template, fill_template(results, text.sql, patterns.sql)), BOOL)


_COMPILERS: dict[type, Callable[[Any, QueryScope], Value]] = {
    tree.Literal: _compile_literal,
    tree.Path: compile_path,
    tree.Parameter: compile_parameter,
    tree.FieldAccess: _compile_field_access,
    tree.Operator: _compile_operator,
    tree.Call: compile_call,
    tree.Cast: _compile_cast,
    tree.Interval: _compile_interval,
    tree.Array: _compile_array,
    tree.Struct: _compile_struct,
    tree.WithExpression: _compile_with_expression,
    tree.Subquery: compile_subquery,
    SharedExpression: _compile_shared_expression,
    CompiledExpression: lambda node, _: node.value,
    ExpandedColumn: compile_expanded_column,
}
