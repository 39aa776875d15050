"""Overload resolution for function tables such as `{"STRING, INT64=1 -> STRING": implementation}`.

Signature syntax:
    T                   one type throughout the call; ORDERED and EQUATABLE are T with a constraint
    ANY                 the type of the argument itself
    A|B                 either type
    INT64=1             an optional parameter with its default
    STRING...           a variadic last parameter
    mode => STRING      an optional named parameter; ZetaSQL evaluates a call that passes it
    level => INT64=3    a named parameter with a default, which the implementation receives last
    KEYWORD, STEP       a bare keyword such as DAY; `INTERVAL n DAY`

An implementation is a DuckDB template, a function that builds one from the arguments, a PythonCall, ZETASQL
for a call that ZetaSQL evaluates, or None for an unsupported overload.
"""

from ast import literal_eval
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

from data_ocean.googlesql.types import INT64, INTERVAL, Type, make_array_type, parse_type
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.coercion import can_coerce, coerce_value, contains_type, find_supertype
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.python_calls import build_python_call
from warehouse.embedded.compiler.typed_sql import NULL, Value, fill_template, make_constant
from warehouse.embedded.compiler.zetasql_fallback import NoTemplateError, build_zetasql_fallback

KEYWORD, STEP = Type("KEYWORD"), Type("STEP")
ZETASQL = "ZetaSQL"
REJECTED = "rejected"  # For argument types that BigQuery rejects although they coerce to another overload.
_TYPE_VARIABLES = ("T", "ORDERED", "EQUATABLE")
# BigQuery orders these types, but DuckDB stores them as text, which sorts differently.
_TEXT_STORED_TYPES = ("BIGNUMERIC", "INTERVAL")
_UNORDERED_TYPES = ("ARRAY", "STRUCT", "JSON", *_TEXT_STORED_TYPES)


class Template(NamedTuple):
    """A DuckDB template with its result type, for a result type that the signature cannot express."""

    sql: str
    type: Type


class PythonCall(NamedTuple):
    """An implementation in the package `python_functions`, named as `module.function`."""

    function: str
    is_volatile: bool = False


Implementation = str | PythonCall | Callable[..., str | Template | Value] | None
Overloads = dict[str, Implementation]
FunctionTable = dict[str, Overloads]


class InvalidArgumentError(InvalidQueryError):
    """A constant argument is invalid. With the SAFE prefix the call returns NULL instead."""


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    defaults: tuple[str, ...]  # Of the last parameters.
    is_variadic: bool
    named_parameters: dict[str, str]  # The type of each, followed by `=default` if it has one.
    result: str


class _SignatureMatch(NamedTuple):
    cost: tuple[int, int]  # The number of coerced non-literals, then of coerced literals.
    signature_text: str
    signature: Signature
    parameter_types: list[Type]
    result_type: Type


class ResolvedCall(NamedTuple):
    """A call with its overload selected and its arguments coerced."""

    callee: str  # Such as "function ABS" or "operator +".
    arguments: list[Value]  # Positional arguments, then defaults, then named arguments.
    result_type: Type
    implementation: Implementation
    labels: tuple[str | None, ...]  # "" for a positional argument, None if it has a default, else its name.

    def build_result(self) -> Template | Value:
        """Return the template of the call, or its value if the implementation compiles that itself."""
        if self.implementation is None:
            raise make_unsupported_error(f"the {self.callee} on {_format_types(self.arguments)}")
        if self.implementation == ZETASQL or any(self.labels):
            return self._build_zetasql_template()
        if isinstance(self.implementation, str):
            return Template(self.implementation, self.result_type)
        if isinstance(self.implementation, PythonCall):
            function, is_volatile = self.implementation
            types = [value.type for value in self.arguments]
            return Template(
                build_python_call(function, self.result_type, *types, is_volatile=is_volatile),
                self.result_type,
            )
        try:
            result = self.implementation(*self.arguments)
        except NoTemplateError:
            return self._build_zetasql_template()
        return Template(result, self.result_type) if isinstance(result, str) else result

    def _build_zetasql_template(self) -> Template:
        argument_texts = []
        for position, (value, label) in enumerate(zip(self.arguments, self.labels, strict=True), 1):
            special_forms = {KEYWORD: value.constant, STEP: f"INTERVAL ${position} {value.constant}"}
            text = special_forms.get(value.type, f"${position}")
            if label is not None:
                argument_texts.append(f"{label} => {text}" if label else text)
        types = [INT64 if value.type in (KEYWORD, STEP) else value.type for value in self.arguments]
        expression = format_call(self.callee, argument_texts)
        return Template(build_zetasql_fallback(expression, self.result_type, *types), self.result_type)


def format_call(callee: str, arguments: Sequence[str]) -> str:
    """Return the GoogleSQL text of a call of `callee`, such as "function ABS" or "operator +"."""
    kind, _, name = callee.partition(" ")
    match name, arguments:
        case "EXTRACT", [value, part, *zone]:
            return f"EXTRACT({part} FROM {' AT TIME ZONE '.join([value, *zone])})"
        case "BETWEEN", [value, low, high]:
            return f"{value} BETWEEN {low} AND {high}"
    if kind == "function":
        return f"{name}({', '.join(arguments)})"
    return f" {name} ".join(arguments) if len(arguments) > 1 else f"{name} {arguments[0]}"


@cache
def parse_signature(text: str) -> list[Signature]:
    """Parse a key of a function table into one Signature for each combination of its `A|B` alternatives."""
    parameter_list, _, result = text.partition("-> ")
    declarations = [item for item in parameter_list.strip().replace("...", "").split(", ") if item]
    named = dict(item.split(" => ") for item in declarations if " => " in item)
    positional = [item.partition("=") for item in declarations if " => " not in item]
    defaults = tuple(default for _, _, default in positional if default)
    combinations = product(*(type_name.split("|") for type_name, _, _ in positional))
    return [Signature(types, defaults, "..." in parameter_list, named, result) for types in combinations]


def expects_keyword(overloads: Overloads, index: int) -> bool:
    """Return whether the parameter at `index` is a KEYWORD in any of `overloads`."""
    return any(parse_signature(text)[0].parameters[index : index + 1] == ("KEYWORD",) for text in overloads)


def _format_types(values: Sequence[Value]) -> str:
    return ", ".join(str(value.type) for value in values if value.type != KEYWORD)


def _resolve_type_name(type_name: str, type_variable: Type) -> Type:
    if type_name == "ARRAY<T>":
        return make_array_type(type_variable)
    if type_name in _TYPE_VARIABLES or type_name == "ANY":
        return type_variable
    return parse_type("TIMESTAMP" if type_name == "NOW" else type_name)


def _infer_type_variable(parameters: Sequence[str], arguments: Sequence[Value]) -> Type | None:
    """Return the type that T stands for in a call, or None if no type satisfies the arguments."""
    candidates = [NULL]
    for parameter, value in zip(parameters, arguments, strict=True):
        if parameter in _TYPE_VARIABLES:
            candidates.append(value)
        elif parameter == "ARRAY<T>" and value.type.element and not value.is_untyped_array:
            candidates.append(Value("", value.type.element))
    supertype = find_supertype(candidates)
    if supertype and "ORDERED" in parameters and supertype.name in _UNORDERED_TYPES:
        return None
    if supertype and "EQUATABLE" in parameters and contains_type(supertype, "ARRAY", "JSON"):
        return None
    return supertype


def _find_parameter_type(parameter: str, value: Value, type_variable: Type) -> Type | None:
    """Return the type that `value` is coerced to for `parameter`, or None if it cannot be."""
    if parameter == "STEP":
        return STEP if value.type == INTERVAL and value.parts else None
    if parameter == "KEYWORD" or value.type == KEYWORD:
        return KEYWORD if parameter == value.type.name else None
    if parameter.startswith("RANGE<") and value.is_untyped:  # Its bound type would be ambiguous.
        return None
    target = value.type if parameter == "ANY" else _resolve_type_name(parameter, type_variable)
    return target if can_coerce(value, target) else None


def _match_signature(text: str, signature: Signature, arguments: Sequence[Value]) -> _SignatureMatch | None:
    parameters = signature.parameters
    extra_count = len(arguments) - len(parameters)
    if extra_count < -len(signature.defaults) or (extra_count > 0 and not signature.is_variadic):
        return None
    # A decimal overload needs a decimal argument: SQRT(2) is a FLOAT64.
    for decimal in ("NUMERIC", "BIGNUMERIC"):
        if decimal in parameters and not any(contains_type(value.type, decimal) for value in arguments):
            return None
    parameters = (parameters + parameters[-1:] * extra_count)[: len(arguments)]
    type_variable = _infer_type_variable(parameters, arguments)
    if type_variable is None:
        return None
    parameter_types, cost = [], [0, 0]
    for parameter, value in zip(parameters, arguments, strict=True):
        target = _find_parameter_type(parameter, value, type_variable)
        if target is None:
            return None
        parameter_types.append(target)
        cost[value.is_literal] += target not in (value.type, STEP) and not value.is_untyped
        cost[0] += parameter == "ANY"  # An overload with a concrete type takes precedence.
    result_type = _resolve_type_name(signature.result, type_variable)
    return _SignatureMatch((cost[0], cost[1]), text, signature, parameter_types, result_type)


@lru_cache(maxsize=4096)
def _select_overload(
    signature_texts: tuple[str, ...], arguments: tuple[Value, ...], argument_names: frozenset[str]
) -> _SignatureMatch | None:
    """Return the first match with the lowest coercion cost, or None if no signature matches."""
    matches = [
        match
        for text in signature_texts
        for signature in parse_signature(text)
        if argument_names <= signature.named_parameters.keys()
        and (match := _match_signature(text, signature, arguments))
    ]
    return min(matches, key=lambda match: match.cost, default=None)


def _get_coercion_key(value: Value) -> Value:
    """Return `value` with only the fields that affect coercion, as a cache key."""
    parts = value.parts and tuple(map(_get_coercion_key, value.parts))
    return Value("", value.type, None if value.is_untyped else 0, value.is_literal, parts)


def _make_default_argument(type_name: str, default: str) -> Value:
    if type_name == "KEYWORD":
        return Value("NULL", KEYWORD, default)
    return make_constant(literal_eval(default), parse_type(type_name))


def _coerce_argument(value: Value, target: Type, *, keep_untyped: bool) -> Value:
    if target == KEYWORD:
        return value._replace(sql="NULL")
    if target == STEP:
        count, part = value.parts or ()
        return Value(count.sql, STEP, part.constant, parts=(count,))
    if value.type == target and (keep_untyped or not value.is_untyped):
        return value
    return cast_value(value, target)


def _bind_named_arguments(signature: Signature, named: Mapping[str, Value]) -> list[tuple[str | None, Value]]:
    """Return the label and value of each named argument, and of each omitted one that has a default."""
    arguments: list[tuple[str | None, Value]] = []
    for name, declaration in signature.named_parameters.items():
        type_name, _, default = declaration.partition("=")
        if name in named:
            arguments.append((None if default else name, coerce_value(named[name], parse_type(type_name))))
        elif default:
            arguments.append((None, _make_default_argument(type_name, default)))
    return arguments


def _make_no_match_error(
    callee: str, overloads: Overloads, arguments: Sequence[Value], named: Mapping[str, Value]
) -> Exception:
    named_types = [f"{name} => {value.type}" for name, value in named.items()]
    types = ", ".join(filter(None, [_format_types(arguments), *named_types]))
    if "ORDERED" in "".join(overloads) and arguments and arguments[0].type.name in _TEXT_STORED_TYPES:
        return make_unsupported_error(f"the {callee} on {types}")
    detail = f"for argument types: {types}" if types else "with no arguments"
    return InvalidQueryError(f"No matching signature for {callee} {detail}")


def resolve_overload(
    callee: str, overloads: Overloads, arguments: Sequence[Value], named: Mapping[str, Value] | None = None
) -> ResolvedCall:
    """Select the overload for `arguments` and `named`, coerce them and add the defaults.

    Raises InvalidQueryError if no signature matches.
    """
    named = named or {}
    match = _select_overload(tuple(overloads), tuple(map(_get_coercion_key, arguments)), frozenset(named))
    if not match or overloads[match.signature_text] == REJECTED:
        raise _make_no_match_error(callee, overloads, arguments, named)
    signature = match.signature
    # The implementation of an `ANY...` signature infers the types of untyped NULLs itself.
    keep_untyped = signature.parameters[-1:] == ("ANY",) and signature.is_variadic
    values = [
        _coerce_argument(value, target, keep_untyped=keep_untyped)
        for value, target in zip(arguments, match.parameter_types, strict=True)
    ]
    omitted = max(len(signature.parameters) - len(values), 0)
    if omitted:
        values += map(_make_default_argument, signature.parameters[-omitted:], signature.defaults[-omitted:])
    named_arguments = _bind_named_arguments(signature, named)
    values += (value for _, value in named_arguments)
    labels = (*[""] * len(arguments), *[None] * omitted, *(label for label, _ in named_arguments))
    return ResolvedCall(callee, values, match.result_type, overloads[match.signature_text], labels)


def compile_builtin_call(
    callee: str,
    overloads: Overloads,
    arguments: Sequence[Value],
    *,
    safe: bool = False,
    named: Mapping[str, Value] | None = None,
) -> Value:
    """Compile a call of a scalar function or operator. With `safe`, the call's own errors become NULL."""
    call = resolve_overload(callee, overloads, arguments, named)
    try:
        result = call.build_result()
    except InvalidArgumentError:
        if safe:
            return make_constant(None, call.result_type)
        raise
    if isinstance(result, Value):
        return result
    is_identity = result.sql[1:].isdigit()
    if is_identity and (argument := call.arguments[int(result.sql[1:]) - 1]).type == result.type:
        return argument._replace(is_literal=False, parts=None)
    return Value(fill_template(result.sql, *(value.sql for value in call.arguments), safe=safe), result.type)


def make_placeholders(values: Sequence[object], first: int = 1) -> list[str]:
    """Return one template placeholder for each of `values`, numbered from `first`."""
    return [f"${position}" for position in range(first, first + len(values))]


def get_constant_or_fall_back(value: Value) -> Any:
    """Return the constant of `value`, or raise NoTemplateError so that ZetaSQL evaluates the call."""
    if not value.is_constant:
        raise NoTemplateError
    return value.constant


def require_constant(value: Value, description: str) -> Any:
    """Return the constant of `value`, or raise UnsupportedError that names it by `description`."""
    if not value.is_constant:
        raise make_unsupported_error(f"{description} that is not a constant")
    return value.constant
