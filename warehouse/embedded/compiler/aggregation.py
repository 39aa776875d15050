"""Calls of built-in aggregate and window functions, with their modifiers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from data_ocean.googlesql import tree
from data_ocean.googlesql.types import BOOL, FLOAT64
from warehouse.embedded.compiler.coercion import coerce_value, require_groupable
from warehouse.embedded.compiler.conditionals import guard_value
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.functions.aggregates import FUNCTIONS_BY_MODIFIER, RESPECT_NULLS_OVERLOADS
from warehouse.embedded.compiler.functions.registry import AGGREGATES, WINDOW_FUNCTIONS
from warehouse.embedded.compiler.functions.signatures import resolve_overload
from warehouse.embedded.compiler.ordering import build_order_by, build_sort_keys, compile_row_count
from warehouse.embedded.compiler.relations import find_table_ids
from warehouse.embedded.compiler.row_order import FIRST_OCCURRENCES, ORDER_DEPENDENT_AGGREGATES
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.typed_sql import (
    Trait,
    Value,
    build_guarded_sql,
    build_unsupported_sql,
    fill_template,
    substitute_placeholders,
)
from warehouse.embedded.compiler.windows import compile_window

# In a template, `{sum($1)}` or `{list($1) WHERE ...}` is a call of one of DuckDB's aggregate functions.
_NATIVE_AGGREGATE = re.compile(r"\{(\w+)\((.*?)\)(?: WHERE (.*?))?\}")
# The zero-based arguments that must be the same for all rows.
_CONSTANT_ARGUMENT_INDEXES = {
    "STRING_AGG": (1,),
    "NTILE": (0,),
    "NTH_VALUE": (1,),
    "LAG": (1, 2),
    "LEAD": (1, 2),
}
_NEVER_ANALYTIC = ("APPROX_", "HLL_COUNT.", "KLL_QUANTILES.", "GROUPING")


@dataclass
class _CallParts:
    """The compiled arguments and modifiers of a call, for each native aggregate in its template."""

    name: str
    node: tree.Call
    scope: QueryScope
    arguments: list[str]
    row_filter: str | None
    sort_keys: list[str]
    window: str | None
    limit: str | None

    def build_native_call(self, function: str, operands: str, condition: str | None) -> str:
        """Return SQL for the DuckDB aggregate `function` over the rows that satisfy `condition`."""
        node = self.node
        is_navigation = function.endswith("_value") and self.name in WINDOW_FUNCTIONS
        if node.nulls == "IGNORE" and not is_navigation:
            condition = "$1 IS NOT NULL"
        elif node.nulls == "RESPECT" and self.name == "APPROX_QUANTILES":
            condition = None
        # With DISTINCT, DuckDB does not always recognize that the sort key equals the argument.
        sorts_result = node.distinct and node.order and function == "list"
        deduplicates_result = node.distinct and self.sort_keys and not node.order
        distinct = "DISTINCT " if node.distinct and not deduplicates_result else ""
        sql = f"{function}({distinct}{substitute_placeholders(operands, *self.arguments)}"
        sql += "" if sorts_result else build_order_by(self.sort_keys)
        sql += " IGNORE NULLS)" if node.nulls == "IGNORE" and is_navigation else ")"
        condition = condition and substitute_placeholders(condition, *self.arguments)
        if tests := [f"({test})" for test in (condition, self.row_filter) if test]:
            sql += f" FILTER (WHERE {' AND '.join(tests)})"
        if self.window is None:
            assert self.scope.grouping
            sql = self.scope.grouping.add_column(sql)
        else:
            sql = f"({sql} OVER ({self.window}))"
        if deduplicates_result:
            sql = fill_template(FIRST_OCCURRENCES, sql)
        elif sorts_result:
            direction = "DESC" if node.order[0].descending else "ASC"
            sql = (
                f"list_sort({sql}, '{direction}', 'NULLS {'FIRST' if node.order[0].nulls_first else 'LAST'}')"
            )
        return (
            f"CASE WHEN {self.limit} > 0 THEN list_slice({sql}, 1, {self.limit}) END" if self.limit else sql
        )


def compile_aggregate(name: str, node: tree.Call, scope: QueryScope, *, safe: bool) -> Value:
    """Compile a call of the built-in aggregate or window function `name`."""
    validate_aggregate_position(name, node, scope)
    _validate_modifiers(name, node)
    argument_scope = make_argument_scope(scope, is_window=bool(node.over))
    arguments = [argument_scope.compile_expression(argument) for argument in node.arguments]
    _validate_arguments(name, arguments, scope)
    row_filter = compile_row_filter(node.where, argument_scope)
    if row_filter:
        arguments = [guard_value(value, [row_filter]) if value.can_fail else value for value in arguments]
    if node.having:
        if name != "ANY_VALUE":
            raise make_unsupported_error(f"HAVING {node.having[0]} in {name}")
        name = f"{node.having[0]}_BY"
        arguments.append(argument_scope.compile_expression(node.having[1]))
    signatures = AGGREGATES.get(name) or WINDOW_FUNCTIONS[name]
    if node.nulls == "RESPECT":
        signatures = RESPECT_NULLS_OVERLOADS.get(name, signatures)
    named = {key: argument_scope.compile_expression(argument) for key, argument in node.named.items()}
    overload = resolve_overload(f"function {name}", signatures, arguments, named)
    template = overload.build_result()
    argument_sql = [argument.sql for argument in overload.arguments]
    if node.distinct:
        require_groupable(arguments[0].type, f"{name}(DISTINCT)")
    sort_keys = _compile_aggregate_order(name, node, arguments, argument_scope)
    window = compile_window(name, node, scope.windows or {}, argument_scope) if node.over else None
    if arguments and window is None and (row_filter or not arguments[0].is_constant):
        argument_sql[0] = _anchor_to_current_query(argument_sql[0], scope)
    limit = compile_row_count(node.limit, scope, "LIMIT") if node.limit else None
    parts = _CallParts(name, node, scope, argument_sql, row_filter, sort_keys, window, limit)
    rejects_nan = bool(node.distinct and node.order) and arguments[0].type == FLOAT64
    sql = _fill_aggregate_template(template.sql, parts, safe=safe, rejects_nan=rejects_nan)
    result = Value(sql, template.type, traits=Trait.FALLIBLE if name == "SUM" else Trait.NONE)
    if window is None:
        return result
    return scope.precompute_call(
        result._replace(traits=result.traits | Trait.WINDOW).inherit_traits(arguments)
    )


def compile_row_filter(node: tree.Node | None, scope: QueryScope) -> str | None:
    """Return the condition for an aggregate's input rows: its WHERE, and that of an enclosing UDAF call."""
    if not node:
        return scope.aggregate_filter
    condition = coerce_value(
        scope.compile_expression(node), BOOL, "WHERE in an aggregate call must be {target}, not {source}"
    )
    return guard_value(condition, [scope.aggregate_filter] if scope.aggregate_filter else []).sql


def make_argument_scope(scope: QueryScope, *, is_window: bool) -> QueryScope:
    """Return the scope of an aggregate call's arguments, which are evaluated before the call's own clause."""
    constants = {name: value for name, value in scope.with_variables.items() if value.is_constant}
    argument_scope = scope.enter_clause("a window function" if is_window else "an aggregate function")
    return derive_scope(
        argument_scope, grouping=scope.grouping if is_window else None, with_variables=constants
    )


def _fill_aggregate_template(template: str, parts: _CallParts, *, safe: bool, rejects_nan: bool) -> str:
    native_calls: list[str] = []

    def extract_native_call(match: re.Match[str]) -> str:
        native_calls.append(parts.build_native_call(*match.groups()))
        return f"${len(parts.arguments) + len(native_calls)}"

    template = _NATIVE_AGGREGATE.sub(extract_native_call, template)
    first_call = f"${len(parts.arguments) + 1}"
    if rejects_nan:
        template = build_guarded_sql(
            template,
            unless=f"list_contains({first_call}, 'nan'::DOUBLE)",
            then=build_unsupported_sql("NaN with DISTINCT and ORDER BY"),
        )
    if template == first_call:
        return native_calls[0]
    return fill_template(template, *parts.arguments, *native_calls, safe=safe)


def validate_aggregate_position(name: str, node: tree.Call, scope: QueryScope) -> None:
    if node.over and scope.windows is None:
        raise InvalidQueryError(f"Analytic function not allowed in {scope.clause}")
    if not node.over and name in WINDOW_FUNCTIONS:
        raise InvalidQueryError(f"Analytic function {name} cannot be called without an OVER clause")
    if not node.over and not scope.grouping:
        raise InvalidQueryError(f"Aggregate function {name} not allowed in {scope.clause}")
    if node.over and name.startswith(_NEVER_ANALYTIC):
        raise InvalidQueryError(f"Aggregate function {name} does not support an OVER clause")


def _validate_modifiers(name: str, node: tree.Call) -> None:
    if node.group_by:
        raise InvalidQueryError(f"GROUP BY is not allowed in the analytic function {name}")
    if node.where and (name == "GROUPING" or name in WINDOW_FUNCTIONS):
        raise InvalidQueryError(f"WHERE is not allowed in {name}")
    modifiers = {"DISTINCT": node.distinct, "NULLS": node.nulls, "ORDER BY": node.order, "LIMIT": node.limit}
    for modifier, is_present in modifiers.items():
        excludes_over = modifier in ("ORDER BY", "LIMIT") or (modifier, name) == ("NULLS", "ARRAY_AGG")
        if is_present and (name not in FUNCTIONS_BY_MODIFIER[modifier] or (node.over and excludes_over)):
            keywords = f"{node.nulls} NULLS" if modifier == "NULLS" else modifier
            raise InvalidQueryError(
                f"{keywords} is not allowed in {'the analytic function ' * bool(node.over)}{name}"
            )


def _validate_arguments(name: str, arguments: Sequence[Value], scope: QueryScope) -> None:
    for index in _CONSTANT_ARGUMENT_INDEXES.get(name, ()):
        if index < len(arguments) and find_table_ids(arguments[index].sql):
            raise InvalidQueryError(f"Argument {index + 1} to {name} must be a literal or query parameter")
    if name == "GROUPING" and arguments and not (scope.grouping and scope.grouping.find_key(arguments[0])):
        raise InvalidQueryError("GROUPING must have an argument that exists within the GROUP BY list")


def _compile_aggregate_order(
    name: str, node: tree.Call, arguments: Sequence[Value], scope: QueryScope
) -> list[str]:
    """Return the keys of the call's ORDER BY, followed by the order of its input rows if they have one."""
    keys = []
    for item in node.order:
        if isinstance(item.key, tree.Literal):
            raise InvalidQueryError(
                "An aggregate function cannot ORDER BY a position or literal", item.key.start
            )
        value = scope.compile_expression(item.key)
        if node.distinct and value.sql != arguments[0].sql:
            raise InvalidQueryError(
                "With DISTINCT, an aggregate function can only ORDER BY its argument", item.key.start
            )
        keys += build_sort_keys(value, item, single_key=node.distinct)
    if (
        name not in ORDER_DEPENDENT_AGGREGATES
        or node.over
        or (node.distinct and (node.order or name == "ANY_VALUE"))
    ):
        return keys
    return [*keys, *scope.from_clause.order]


def _anchor_to_current_query(argument: str, scope: QueryScope) -> str:
    """Make `argument` reference a column of the current query if it has only those of outer queries.

    DuckDB would otherwise evaluate the aggregate in the outer query, as standard SQL requires.
    """
    assert scope.grouping
    if not scope.parent or any(table_id in scope.table_ids for table_id in find_table_ids(argument)):
        return argument
    scope.grouping.anchor_alias = scope.grouping.anchor_alias or scope.statement.allocate_alias()
    return f"CASE WHEN {scope.grouping.anchor_alias}.c0 THEN {argument} END"
