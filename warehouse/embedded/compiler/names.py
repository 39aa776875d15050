"""Resolves names in expressions: columns, aliases, fields, arguments, variables and parameters."""

import re
from collections.abc import Sequence
from contextlib import suppress

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import JSON, STRING
from warehouse.embedded.compiler.contract import Binding, ColumnReference
from warehouse.embedded.compiler.errors import InvalidQueryError, UnresolvedNameError, make_unsupported_error
from warehouse.embedded.compiler.functions.json_paths import build_member_access
from warehouse.embedded.compiler.relations import find_field
from warehouse.embedded.compiler.scope import ExpandedColumn, QueryScope, derive_scope
from warehouse.embedded.compiler.typed_sql import Value, get_struct_fields, make_constant

# Functions that can be called without parentheses.
_NILADIC_FUNCTIONS = {"CURRENT_DATE", "CURRENT_TIME", "CURRENT_DATETIME", "CURRENT_TIMESTAMP"}


def infer_alias(node: tree.Node) -> str:
    """Return the implicit alias of an expression, or "" if it has none."""
    match node:
        case tree.Path(names=(name,)) if name.upper() in _NILADIC_FUNCTIONS:
            return ""
        case tree.Path(names=(*_, name)) | tree.FieldAccess(key=str(name)):
            return name
    return ""


def compile_path(node: tree.Path, scope: QueryScope) -> Value:
    """Resolve a dotted name. Columns hide function arguments, which hide script variables."""
    first, *field_names = node.names
    if first.upper() in _NILADIC_FUNCTIONS and not field_names:
        return scope.compile_expression(tree.Call(node.start, node.names, []))
    for ancestor in scope.iter_ancestors():
        if (
            ancestor is not scope and ancestor.select_aliases
        ):  # A window function cannot move into a subquery.
            ancestor = derive_scope(ancestor, precomputes_calls=True)
        if value := _resolve_in_scope(node.names, ancestor):
            if scope.statement.column_references is not None and not scope.owner:
                scope.statement.column_references.append(_describe_reference(node, value, ancestor))
            return value
    name = first.lower()
    if name in scope.arguments:
        return _access_fields(scope.arguments[name], field_names)
    if not scope.owner and (data_type := scope.statement.resolver.get_value_type("variable", name)):
        return _access_fields(scope.statement.add_binding(Binding("variable", name, data_type)), field_names)
    _reject_unimplemented_column(first, scope)
    columns = (column.name for ancestor in scope.iter_ancestors() for column in ancestor.from_clause.columns)
    raise UnresolvedNameError(f"Unrecognized name: {first}", first, columns)


def compile_expanded_column(node: ExpandedColumn, scope: QueryScope) -> Value:
    return _resolve_grouped_path(node.value, (), scope, f"column {node.name}")


def compile_parameter(node: tree.Parameter, scope: QueryScope) -> Value:
    """Resolve a query parameter or a system variable."""
    statement, name = scope.statement, node.text.strip("@`").lower()
    if node.text.startswith("@@"):
        if data_type := statement.resolver.get_value_type("system", name):
            return statement.add_binding(Binding("system", name, data_type))
        raise InvalidQueryError(f"System variable not found: {name}")
    if not scope.owner and (data_type := statement.resolver.get_value_type("parameter", name)):
        value = statement.add_binding(Binding("parameter", name, data_type))
        return value._replace(is_literal=data_type == STRING)
    if re.fullmatch("_[0-9]{1,6}", name):  # Positional parameters are renamed to @_0, @_1, ...
        raise InvalidQueryError(f"No value is given for ? number {int(name[1:]) + 1}")
    raise InvalidQueryError(f"Query parameter '{name}' not found")


def compile_select_item(node: tree.Node, scope: QueryScope) -> Value:
    """Compile an item of SELECT or ORDER BY. Only an entire item can match a GROUP BY expression."""
    grouping = scope.grouping
    if grouping and not isinstance(node, tree.Path | ExpandedColumn):
        candidates = [(key, value) for key, value in grouping.keys or () if type(key) is type(node)]
        is_literal = isinstance(node, tree.Literal)
        for key, value in candidates:
            if key is node or (key == node and not scope.select_aliases and not is_literal):
                return Value(grouping.add_column(value.sql), value.type)
        if candidates and not is_literal:
            with suppress(InvalidQueryError):  # The same columns can be qualified differently.
                if column := grouping.find_key(scope.enter_clause(scope.clause).compile_expression(node)):
                    return column
    return scope.compile_expression(node)


def access_field(value: Value, name: str) -> Value:
    """Return the field `name` of a STRUCT, or the member of a JSON object."""
    if value.type == JSON:
        return Value(
            build_member_access(value.sql, make_constant(name, STRING).sql), JSON, traits=value.traits
        )
    if value.type.name != "STRUCT":
        raise InvalidQueryError(f"Cannot access field {name} on a value with type {value.type}")
    if field := find_field(get_struct_fields(value), name):
        return field
    raise UnresolvedNameError(f"Field name {name} does not exist in {value.type}", name)


def _access_fields(value: Value, names: Sequence[str]) -> Value:
    for name in names:
        value = access_field(value, name)
    return value


def _resolve_in_scope(names: Sequence[str], scope: QueryScope) -> Value | None:
    """Resolve `names` among the WITH variables, SELECT aliases and FROM clause of `scope` alone."""
    first, *field_names = names
    if first.lower() in scope.with_variables:
        return _access_fields(scope.with_variables[first.lower()]._replace(is_literal=False), field_names)
    items = [node for alias, node in scope.select_aliases if alias.lower() == first.lower()]
    table = scope.from_clause.find_range_variable(first)
    if items and not (field_names and table):
        return _access_fields(_resolve_select_alias(first, items, scope), field_names)
    if table and table.columns is not None and field_names:
        column_name, *field_names = field_names
        value = find_field(table.columns, column_name)
        if value is None:
            _reject_unimplemented_column(column_name, scope)
            candidates = (name for name, _ in table.columns)
            raise UnresolvedNameError(f"Name {column_name} not found inside {first}", column_name, candidates)
    else:
        value = table.row if table else find_field(scope.from_clause.columns, first)
    return value and _resolve_grouped_path(value, field_names, scope, ".".join(names))


def _describe_reference(node: tree.Path, value: Value, scope: QueryScope) -> ColumnReference:
    first = node.names[0].lower()
    is_alias = first in scope.with_variables or any(
        alias.lower() == first for alias, _ in scope.select_aliases
    )
    is_qualified = len(node.names) > 1 and scope.from_clause.find_range_variable(first) is not None
    return ColumnReference(node.start, node.names, value.type, is_unqualified=not (is_alias or is_qualified))


def _resolve_select_alias(alias: str, items: Sequence[tree.Node], scope: QueryScope) -> Value:
    volatile_count = scope.statement.volatile_call_count
    values = {compile_select_item(node, derive_scope(scope, select_aliases=())) for node in items}
    if scope.statement.volatile_call_count > volatile_count:
        raise make_unsupported_error(f"a random column, {alias}, in an expression of {scope.clause}")
    if len(values) > 1:
        raise InvalidQueryError(f"Column name {alias} is ambiguous")
    return values.pop()._replace(is_literal=False)


def _resolve_grouped_path(
    column: Value, field_names: Sequence[str], scope: QueryScope, path_text: str
) -> Value:
    """Access `field_names` of `column`. In an aggregating query, a prefix of the path must be a key."""
    if not scope.grouping:
        return _access_fields(column, field_names)
    while not (key := scope.grouping.find_key(column)):
        if not field_names:
            raise InvalidQueryError(
                f"{scope.clause} references {path_text} which is neither grouped nor aggregated"
            )
        column, field_names = access_field(column, field_names[0]), field_names[1:]
    return _access_fields(key, field_names)


def _reject_unimplemented_column(name: str, scope: QueryScope) -> None:
    if name.lower() in scope.statement.unknown_columns:
        raise make_unsupported_error(f"the column {name}")
