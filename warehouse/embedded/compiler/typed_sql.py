"""Typed fragments of DuckDB SQL, and the templates that combine them.

A template is DuckDB SQL in which `$1`, `$2`, ... are placeholders for arguments.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Flag, auto
from hashlib import blake2b
from typing import Any, NamedTuple

from data_ocean.errors import UnsupportedError
from data_ocean.googlesql.types import INT64, Type
from warehouse.embedded.compiler.runtime import CALLBACK_PLACEHOLDER, ERROR_MESSAGE_END, ERROR_MESSAGE_START
from warehouse.embedded.compiler.values import build_struct_sql, quote_duckdb_string, to_duckdb

NOT_CONSTANT: Any = object()
MAX_LAMBDA_DEPTH = 8  # Each nested lambda doubles DuckDB's planning time.

_PLACEHOLDER = re.compile(r"'[^']*'|\$(\d+)")
_TRIVIAL_SQL = re.compile(r"""\(*[\w$\0]+(\.(\w+|"[^"]*"))?(\)\.f\d+)*|('[^']*'|NULL)(::\w+(\(38,9\))?)?""")
# Coerces to any type. A plain NULL does too, but DuckDB removes provably NULL operands from COALESCE.
_OPAQUE_NULL = "lambda failure: NULL"
# Each of these contains a quote that is not doubled, so it cannot occur inside a string literal.
_ERROR_CAST = f"CAST(concat('{ERROR_MESSAGE_START}'"
_UNSUPPORTED_CALL = f"error(concat('{UnsupportedError.PREFIX}"
_ERROR_CALL = f"{_OPAQUE_NULL}, CAST(concat('"  # Also matches a tagged error, but not one under SAFE.
_ERROR_TAG = re.compile(rf"({_OPAQUE_NULL}, CAST\(concat\(')\w*(?={ERROR_MESSAGE_START})")
_LAMBDA = re.compile(rf"'[^']*'|{_OPAQUE_NULL}|(lambda )")


class Trait(Flag):
    """A construct in an expression that restricts where its SQL can be placed or whether it can repeat."""

    NONE = 0
    SUBQUERY = auto()  # DuckDB allows no subquery inside a lambda or TRY.
    WINDOW = auto()  # A window function of the current query, not one inside a subquery.
    VOLATILE = auto()  # Two evaluations can return different values.
    FALLIBLE = auto()  # DuckDB itself can raise an error, such as an integer overflow.


class Value(NamedTuple):
    """A compiled expression."""

    sql: str  # Has the precedence of a function call, so it needs no parentheses as an operand.
    type: Type
    constant: Any = NOT_CONSTANT  # As in the module `values`, except that an ARRAY is a tuple.
    is_literal: bool = False  # Literals coerce to more types than other values do.
    parts: "tuple[Value, ...] | None" = None  # The operands of a constructor, which coerce separately.
    traits: Trait = Trait.NONE

    @property
    def is_untyped(self) -> bool:
        """Whether this is a NULL literal or ERROR(), which coerce to any type."""
        return self.is_literal and self.type == INT64 and not isinstance(self.constant, int)

    @property
    def is_untyped_array(self) -> bool:
        """Whether this is `[]`, the only array that coerces to another type."""
        return self.parts == () and self.type.element is not None

    @property
    def is_constant(self) -> bool:
        return self.constant is not NOT_CONSTANT

    @property
    def has_subquery(self) -> bool:
        return Trait.SUBQUERY in self.traits

    @property
    def has_window(self) -> bool:
        return Trait.WINDOW in self.traits

    @property
    def is_volatile(self) -> bool:
        return Trait.VOLATILE in self.traits

    @property
    def can_fail(self) -> bool:
        """Whether evaluating this can raise an error, in DuckDB itself or through `build_error_sql`."""
        return Trait.FALLIBLE in self.traits or _ERROR_CALL in self.sql

    @property
    def is_repeatable(self) -> bool:
        """Whether a copy of the SQL, also inside a subquery, has the same value."""
        return not (self.is_volatile or self.has_window)

    @property
    def can_raise_unsupported(self) -> bool:
        """Whether this contains SQL from `build_unsupported_sql`, which DuckDB treats as volatile."""
        return _UNSUPPORTED_CALL in self.sql or CALLBACK_PLACEHOLDER in self.sql

    def is_between(self, low: int, high: int) -> bool:
        """Return whether this is an integer constant from `low` to `high` inclusive."""
        return isinstance(self.constant, int) and low <= self.constant <= high

    def inherit_traits(self, operands: "Iterable[Value]") -> "Value":
        """Return this value with the traits of the `operands` that its SQL was built from."""
        traits = self.traits
        for operand in operands:
            if operand.traits is not Trait.NONE:
                traits |= operand.traits
        return self if traits is self.traits or self.is_constant else self._replace(traits=traits)


class Field(NamedTuple):
    """A named column or STRUCT field. The name of an anonymous one is ""."""

    name: str
    value: Value


def make_constant(value: Any, data_type: Type) -> Value:
    return Value(to_duckdb(value, data_type), data_type, value)


NULL = make_constant(None, INT64)._replace(is_literal=True)


def make_struct_value(fields: list[Field]) -> Value:
    struct_type = Type("STRUCT", fields=tuple((name, value.type) for name, value in fields))
    parts = tuple(value for _, value in fields)
    sql = build_struct_sql([part.sql for part in parts])
    return Value(sql, struct_type, get_constants(parts), parts=parts).inherit_traits(parts)


def get_constants(values: Sequence[Value]) -> Any:
    """Return a tuple of the constants of `values`, or NOT_CONSTANT if one of them is not a constant."""
    is_constant = all(value.is_constant for value in values)
    return tuple(value.constant for value in values) if is_constant else NOT_CONSTANT


def get_struct_fields(value: Value) -> list[Field]:
    """Return the fields of a STRUCT. Those of a constructor are its operands, but no longer literals."""
    if value.is_constant and not value.parts:
        constants = value.constant or [None] * len(value.type.fields)
        fields = zip(value.type.fields, constants, strict=True)
        return [Field(name, make_constant(constant, field_type)) for (name, field_type), constant in fields]
    return [
        Field(
            name,
            value.parts[index]._replace(is_literal=False)
            if value.parts
            else Value(f"({value.sql}).f{index}", field_type, traits=value.traits),
        )
        for index, (name, field_type) in enumerate(value.type.fields)
    ]


def build_error_sql(message: str, *details: str) -> str:
    """Return SQL of any type that raises `message` followed by the values of the SQL in `details`.

    It is an invalid cast because DuckDB cannot fold `error()`, push it down or put it inside TRY.
    """
    fragments = ", ".join((quote_duckdb_string(message), *details))
    return f"invoke({_OPAQUE_NULL}, {_ERROR_CAST}, {fragments}, '{ERROR_MESSAGE_END}') AS BOOLEAN))"


def tag_error_expressions(sql: str, *context: str) -> str:
    """Add a unique tag, derived from `context`, to each error expression in `sql`.

    This stops DuckDB's common subexpression elimination from evaluating the error outside its branch.
    """
    tag = make_variable_name(*context) if _OPAQUE_NULL in sql else ""
    return _ERROR_TAG.sub(lambda match: f"{match[1]}{tag}_{match.start()}", sql)


def build_unsupported_sql(feature: str, *details: str) -> str:
    """Return SQL that raises UnsupportedError for `feature` and `details`. SAFE does not suppress it."""
    fragments = ", ".join((quote_duckdb_string(UnsupportedError.PREFIX + feature), *details))
    return f"error(concat({fragments}, '.'))"


def build_not_null_test(*values: str) -> str:
    """Return a test that none of `values` is NULL. Functions return NULL before they validate arguments."""
    return " AND ".join(f"{value} IS NOT NULL" for value in values)


def build_guarded_sql(template: str, *, unless: str, then: str) -> str:
    """Return SQL that evaluates `then` if the condition `unless` is TRUE, and `template` otherwise."""
    return f"CASE WHEN {unless} THEN {then} ELSE {template} END"


def is_trivial_sql(sql: str) -> bool:
    """Return whether `sql` is a column, a field of one, a binding or a literal, which is free to repeat."""
    return bool(_TRIVIAL_SQL.fullmatch(sql))


def has_lambda(template: str) -> bool:
    """Return whether a value substituted into `template` could end up inside a lambda."""
    return "lambda " in template and any(_LAMBDA.findall(template))


def make_variable_name(*context: str) -> str:
    """Derive a lambda parameter's name from `context`, so that equal expressions compile to equal SQL."""
    return "v" + blake2b("\n".join(context).encode(), digest_size=5).hexdigest()


def bind_variables(variables: dict[str, str], body: str) -> str:
    """Return SQL that evaluates each of `variables` (SQL by name) once, and then `body`.

    Each level of nesting doubles DuckDB's planning time for `body`, but not for the variables' values.
    """
    if not variables:
        return body
    return f"invoke(lambda {', '.join(variables)}: {body}, {', '.join(variables.values())})"


def substitute_placeholders(template: str, *arguments: str) -> str:
    """Replace each placeholder outside string literals with the text of its argument."""
    return _PLACEHOLDER.sub(lambda match: arguments[int(match[1]) - 1] if match[1] else match[0], template)


def fill_template(template: str, *arguments: str, safe: bool = False) -> str:
    """Return `template` with `arguments` substituted, such that each argument is evaluated once.

    With `safe`, an error of the template itself, but not of an argument, yields NULL.
    """
    used_indexes = [int(number) - 1 for number in _PLACEHOLDER.findall(template) if number]
    nontrivial_indexes = [
        index for index in sorted(set(used_indexes)) if not is_trivial_sql(arguments[index])
    ]
    if safe:
        template = template.replace(_ERROR_CAST, f"TRY_{_ERROR_CAST}")
        template = template if _UNSUPPORTED_CALL in template else f"TRY({template})"
    elif not nontrivial_indexes or (
        all(used_indexes.count(index) == 1 for index in nontrivial_indexes) and not has_lambda(template)
    ):
        return f"({substitute_placeholders(template, *arguments)})"
    names = {index: make_variable_name(template, str(index), *arguments) for index in nontrivial_indexes}
    body = substitute_placeholders(template, *(names.get(index, sql) for index, sql in enumerate(arguments)))
    if not names:
        return f"({body})"
    return bind_variables({name: arguments[index] for index, name in names.items()}, body)


def build_list_transform(array: str, transform: Callable[[str], str]) -> str:
    """Return SQL that maps `array`. `transform` builds the SQL for an element from its variable's name."""
    element = make_variable_name(array)
    return f"list_transform({array}, lambda {element}: {transform(element)})"
