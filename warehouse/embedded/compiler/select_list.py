"""Expands the `*` and `expression.*` items of a SELECT list."""

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.names import infer_alias
from warehouse.embedded.compiler.relations import is_pseudocolumn
from warehouse.embedded.compiler.scope import (
    ExpandedColumn,
    Grouping,
    QueryScope,
    SharedExpression,
    derive_scope,
)

SelectItems = list[tuple[str, tree.Node]]  # The name and the expression of each output column.


def expand_select_list(node: tree.Select, scope: QueryScope) -> SelectItems:
    """Return one item per output column of `node`."""
    items: SelectItems = []
    for expression, alias in node.items:
        if isinstance(expression, tree.Star):
            items += _apply_star_modifiers(
                expression, _expand_star(expression, scope, has_qualify=bool(node.qualify))
            )
        else:
            items.append((alias or infer_alias(expression), expression))
    return items


def _expand_star(star: tree.Star, scope: QueryScope, *, has_qualify: bool) -> SelectItems:
    columns = scope.from_clause.columns
    if star.base:
        is_name = isinstance(star.base, tree.Path) and len(star.base.names) == 1
        table = scope.from_clause.find_range_variable(infer_alias(star.base)) if is_name else None
        if not table or table.columns is None:
            return _expand_struct_fields(SharedExpression(star.start, star.base, has_qualify), scope)
        columns = table.columns
    return [
        (name, ExpandedColumn(star.start, name, value))
        for name, value in columns
        if not is_pseudocolumn(value)
    ]


def _expand_struct_fields(base: SharedExpression, scope: QueryScope) -> SelectItems:
    type_scope = derive_scope(scope, grouping=Grouping("", None), precomputed={})
    base_type = type_scope.compile_expression(base.operand).type
    if base_type.name != "STRUCT":
        raise InvalidQueryError(f"Dot-star is not supported for type {base_type}", base.start)
    return [
        (name, tree.FieldAccess(base.start, base, index)) for index, (name, _) in enumerate(base_type.fields)
    ]


def _apply_star_modifiers(star: tree.Star, items: SelectItems) -> SelectItems:
    """Apply EXCEPT and REPLACE to the `items` that `star` expands to."""
    for excluded in star.excepted:
        if not any(name.lower() == excluded.lower() for name, _ in items):
            raise InvalidQueryError(f"Column {excluded} in SELECT * EXCEPT list does not exist", star.start)
        items = [(name, node) for name, node in items if name.lower() != excluded.lower()]
    if len({str(alias).lower() for _, alias in star.replaced}) < len(star.replaced):
        raise InvalidQueryError("Duplicate column in SELECT * REPLACE list", star.start)
    for replacement, alias in star.replaced:
        indexes = [index for index, (name, _) in enumerate(items) if alias and name.lower() == alias.lower()]
        if len(indexes) != 1:
            raise InvalidQueryError(
                f"Column {alias} in SELECT * REPLACE list does not exist or is ambiguous", star.start
            )
        items[indexes[0]] = (alias or "", replacement)
    if not items:
        raise InvalidQueryError("SELECT * expands to zero columns after applying EXCEPT", star.start)
    return items
