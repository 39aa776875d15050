"""Compiles `ARRAY(SELECT f(x) FROM UNNEST(a) AS x WHERE p(x))` to list functions instead of a subquery.

DuckDB runs a correlated subquery as a join and a sort, which is many times slower to plan and to execute.
"""

from collections.abc import Sequence

from data_ocean.googlesql.types import make_array_type
from warehouse.embedded.compiler.relations import replace_column_references
from warehouse.embedded.compiler.row_order import SortItem
from warehouse.embedded.compiler.scope import QueryScope
from warehouse.embedded.compiler.typed_sql import Value, make_variable_name
from warehouse.embedded.compiler.values import get_storage_type


def build_array_mapping(
    element: Value, where: Value | None, sort_items: Sequence[SortItem], scope: QueryScope
) -> Value | None:
    """Return the array of `element` for each row of the UNNEST in `scope` that satisfies `where`.

    Returns None if the SELECT is not of that form, or needs something that a lambda cannot contain.
    """
    array, operands = scope.from_clause.array, [element, *([where] if where else [])]
    if (
        not array
        or scope.grouping
        or scope.precomputed
        or any(value.has_subquery or value.has_window for value in operands)
    ):
        return None
    ordinal = scope.from_clause.order[0]
    if any(not key.startswith(f"({ordinal} - 1) ASC") for item in sort_items for key in item.keys):
        return None
    alias = ordinal.partition(".")[0]
    variables = {
        f"{alias}.c0": make_variable_name(alias, "element"),
        ordinal: make_variable_name(alias, "ordinal"),
    }
    body = f"CASE WHEN {where.sql} THEN [{element.sql}] ELSE [] END" if where else element.sql
    function = f"lambda {', '.join(variables.values())}: {replace_column_references(body, variables)}"
    sql = f"list_transform({array.sql}, {function})"
    array_type = make_array_type(element.type)
    sql = f"coalesce({f'flatten({sql})' if where else sql}, []::{get_storage_type(array_type)})"
    return Value(sql, array_type).inherit_traits([array, *operands])
