"""UNION, INTERSECT and EXCEPT."""

from collections.abc import Sequence

from data_ocean.googlesql import tree
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.coercion import find_supertype, require_groupable
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.relations import (
    Relation,
    get_order_keys,
    get_relation_columns,
    map_columns,
    project_fields,
)
from warehouse.embedded.compiler.row_order import deduplicate_rows
from warehouse.embedded.compiler.scope import QueryScope
from warehouse.embedded.compiler.typed_sql import NULL, Field, Value


def compile_set_operation(
    node: tree.SetOperation, operands: Sequence[Relation], scope: QueryScope
) -> Relation:
    """Combine the compiled `operands` of `node`, after coercing each column to its supertype.

    `scope.row_order` must not be "sort".
    """
    if node.by_name:
        operands = _align_columns_by_name(node, node.by_name, operands)
    require_same_column_count(node, operands)
    fields = []
    for ordinal, columns in enumerate(zip(*(operand.fields for operand in operands), strict=True), 1):
        supertype = find_supertype([value for _, value in columns])
        if supertype is None:
            types = ", ".join(str(value.type) for _, value in columns)
            raise InvalidQueryError(
                f"Column {ordinal} in {node.operator} has incompatible types: {types}", node.start
            )
        if node.operator != "UNION ALL":
            require_groupable(supertype, node.operator)
        fields.append(Field(columns[0].name, Value("", supertype)))

    def cast_column(index: int, value: Value) -> Value:
        return cast_value(value, fields[index].value.type)

    operands = [map_columns(operand, scope.statement.allocate_alias(), cast_column) for operand in operands]
    fallible_columns = frozenset().union(*(operand.fallible_columns for operand in operands))
    result = Relation("", fields, operands[0].is_value_table, fallible_columns=fallible_columns)
    ordered_operands = operands[:1] if node.operator.startswith(("INTERSECT", "EXCEPT")) else operands
    has_order = all(operand.order_width or operand.is_single_row for operand in ordered_operands)
    if scope.row_order == "export" and has_order:
        return _combine_in_order(node.operator, operands, result, scope)
    operator = node.operator.removesuffix(" DISTINCT")
    column_list = ", ".join(f"c{index}" for index in range(len(fields)))
    queries = (
        f"(SELECT {column_list} FROM ({operand.sql}))" if operand.order_width else f"({operand.sql})"
        for operand in operands
    )
    return result._replace(sql=f" {operator} ".join(queries))


def _combine_in_order(
    operator: str, operands: Sequence[Relation], result: Relation, scope: QueryScope
) -> Relation:
    """Concatenate `operands` with their index as the first order key, then group unless it is UNION ALL."""
    order_width = 1 + max(operand.order_width for operand in operands)
    queries = []
    for index, operand in enumerate(operands):
        alias = scope.statement.allocate_alias()
        keys = [str(index), *get_order_keys(operand, alias), *["0"] * (order_width - 1 - operand.order_width)]
        queries.append(
            project_fields(get_relation_columns(operand, alias), f"({operand.sql}) AS {alias}", keys).sql
        )
    result = result._replace(sql=" UNION ALL ".join(queries), order_width=order_width)
    if operator == "UNION ALL":
        return result
    alias = scope.statement.allocate_alias()
    operand_index = get_order_keys(result, alias)[0]
    group_filters = {
        "UNION DISTINCT": "",
        "INTERSECT DISTINCT": f" HAVING count(DISTINCT {operand_index}) = {len(operands)}",
        "EXCEPT DISTINCT": f" HAVING max({operand_index}) = 0",
    }
    return deduplicate_rows(result, alias, group_filters[operator])


def require_same_column_count(node: tree.SetOperation, operands: Sequence[Relation]) -> None:
    if len({len(operand.fields) for operand in operands}) > 1:
        raise InvalidQueryError(f"Queries in {node.operator} have mismatched column count", node.start)


def _align_columns_by_name(
    node: tree.SetOperation, by_name: tree.ByName, operands: Sequence[Relation]
) -> list[Relation]:
    """Project all `operands` to the same columns in the same order. A missing column is NULL."""
    if any(operand.is_value_table for operand in operands):
        raise InvalidQueryError(f"{node.operator} by name cannot take a value table", node.start)
    keys_by_operand = [[name.lower() for name, _ in operand.fields] for operand in operands]
    if any("" in keys or len(set(keys)) < len(keys) for keys in keys_by_operand):
        raise InvalidQueryError(
            f"In {node.operator} by name, each column needs a name of its own", node.start
        )
    output_keys = _choose_output_columns(node, by_name, keys_by_operand)
    names = {name.lower(): name for operand in reversed(operands) for name, _ in operand.fields}
    names |= {name.lower(): name for name in by_name.names}
    aligned = []
    for operand, keys in zip(operands, keys_by_operand, strict=True):
        columns: list[str] = []
        fields = []
        for key in output_keys:
            index = keys.index(key) if key in keys else None
            columns.append(f"{'NULL' if index is None else f'c{index}'} AS c{len(columns)}")
            fields.append(Field(names[key], NULL if index is None else operand.fields[index].value))
        aligned.append(Relation(f"SELECT {', '.join(columns)} FROM ({operand.sql})", fields))
    return aligned


def _choose_output_columns(
    node: tree.SetOperation, by_name: tree.ByName, keys_by_operand: Sequence[list[str]]
) -> list[str]:
    """Return the lowercase names of the output columns, given those of each operand."""
    common_keys = [key for key in keys_by_operand[0] if all(key in keys for keys in keys_by_operand)]
    all_keys = list(dict.fromkeys(key for keys in keys_by_operand for key in keys))
    allowed_keys = {"LEFT": keys_by_operand[0], "FULL": all_keys}.get(by_name.mode, common_keys)
    output_keys = [name.lower() for name in by_name.names] or allowed_keys
    mismatches = [key for key in output_keys if key not in allowed_keys]
    if by_name.mode == "STRICT":
        mismatches += [key for key in all_keys if key not in output_keys]
    if mismatches:
        raise InvalidQueryError(
            f"The queries of {node.operator} by name do not agree on column {mismatches[0]}", node.start
        )
    has_disjoint_operand = any(set(keys).isdisjoint(output_keys) for keys in keys_by_operand)
    if not output_keys or (by_name.mode == "LEFT" and not by_name.names and has_disjoint_operand):
        raise InvalidQueryError(
            f"The queries of {node.operator} by name have no column in common", node.start
        )
    return output_keys
