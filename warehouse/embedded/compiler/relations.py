"""Compiled queries and FROM clauses, and the columns that they expose."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.pseudocolumns import PARTITION_TIME_COLUMN, TABLE_SUFFIX_COLUMN
from warehouse.embedded.compiler.typed_sql import Field, Value, get_struct_fields, make_struct_value

# Every table has an alias t1, t2, ..., whose number is its id. The first two branches skip quoted text.
_COLUMN_REFERENCE = re.compile(r"""'[^']*'|"[^"]*"|\bt(\d+)\.(c\d+|(?:"[^"]*")*)""")
_PSEUDOCOLUMN_SUFFIXES = (
    f'."{TABLE_SUFFIX_COLUMN}"',
    f'."{PARTITION_TIME_COLUMN}"',
    f'."{PARTITION_TIME_COLUMN}"::DATE',
)


class Relation(NamedTuple):
    """A compiled query whose DuckDB columns are c0, c1, ... For its `fields`, see `to_column_value`."""

    sql: str
    fields: list[Field]
    is_value_table: bool = False  # From SELECT AS STRUCT or AS VALUE: its only column is the row.
    reads_tables: bool = False  # Set only for a CTE or a table argument.
    fallible_columns: frozenset[int] = frozenset()  # Columns that could fail on rows that a filter removed.
    order_width: int = 0  # The number of hidden columns after `fields` that sort the rows: see `row_order`.
    is_single_row: bool = False  # Whether it is known to return at most one row.
    as_array: Value | None = None  # Its only column as an array, computed without a subquery.


class RangeVariable(NamedTuple):
    """An alias in a FROM clause."""

    name: str
    row: Value
    columns: list[Field] | None  # None for a value table or an array element, where `row` is the value.


class FromClause(NamedTuple):
    """A compiled FROM clause, with the names that it brings into scope."""

    sql: str = ""
    range_variables: Sequence[RangeVariable] = ()
    columns: Sequence[Field] = ()
    order: tuple[str, ...] = ()  # Integer sort keys: see `row_order`.
    array: Value | None = None  # The operand, if this is a single UNNEST.

    def find_table_ids(self) -> set[int]:
        """Return the ids of the tables that its names refer to."""
        values = [*(value for _, value in self.columns), *(variable.row for variable in self.range_variables)]
        return find_table_ids(" ".join([*(value.sql for value in values), *self.order]))

    def find_range_variable(self, name: str) -> RangeVariable | None:
        return next(
            (variable for variable in self.range_variables if variable.name.lower() == name.lower()), None
        )


def make_table_source(sql: str, name: str | None, columns: list[Field]) -> FromClause:
    """Return the FROM item `sql` with `columns`, and with the range variable `name` if there is one."""
    row = make_struct_value([column for column in columns if not is_pseudocolumn(column.value)])
    return FromClause(sql, [RangeVariable(name, row, columns)] if name else [], columns)


def make_value_table_source(sql: str, name: str | None, row: Value) -> FromClause:
    """Return the FROM item `sql` whose rows are the value `row`. The fields of a STRUCT are its columns."""
    columns = get_struct_fields(row) if row.type.name == "STRUCT" else [Field(name or "", row)]
    return FromClause(sql, [RangeVariable(name, row, None)] if name else [], columns)


def merge_namespaces(left: FromClause, right: FromClause) -> FromClause:
    """Return the names of both sides of a join. The caller sets `sql`."""
    for variable in right.range_variables:
        if left.find_range_variable(variable.name):
            raise InvalidQueryError(f"Duplicate table alias {variable.name} in the same FROM clause")
    return FromClause("", [*left.range_variables, *right.range_variables], [*left.columns, *right.columns])


def find_column_references(sql: str) -> list[tuple[int, str]]:
    """Return the table id and the DuckDB column name of each column reference in `sql`."""
    return [(int(table_id), column) for table_id, column in _COLUMN_REFERENCE.findall(sql) if table_id]


def find_table_ids(sql: str) -> set[int]:
    """Return the ids of the tables whose columns `sql` references."""
    return {int(table_id) for table_id, _ in _COLUMN_REFERENCE.findall(sql) if table_id}


def replace_column_references(sql: str, replacements: Mapping[str, str]) -> str:
    return _COLUMN_REFERENCE.sub(lambda match: replacements.get(match[0], match[0]), sql)


def is_pseudocolumn(value: Value) -> bool:
    """Return whether `SELECT *` excludes the column `value`."""
    return value.sql.endswith(_PSEUDOCOLUMN_SUFFIXES)


def find_field(fields: Sequence[Field], name: str) -> Value | None:
    """Return the value of the field `name`, ignoring case. Raises InvalidQueryError if several match."""
    key = name.lower()
    matches = [value for field_name, value in fields if field_name.lower() == key]
    if len(matches) > 1:
        raise InvalidQueryError(f"Column name {name} is ambiguous")
    return matches[0] if matches else None


def get_relation_columns(relation: Relation, alias: str) -> list[Field]:
    """Return references to the columns of `relation` as a derived table named `alias`."""
    return [
        Field(name, Value(f"{alias}.c{index}", value.type))
        for index, (name, value) in enumerate(relation.fields)
    ]


def get_order_keys(relation: Relation, alias: str) -> tuple[str, ...]:
    """Return references to the hidden order columns of `relation` as a derived table named `alias`."""
    return tuple(f"{alias}.c{len(relation.fields) + index}" for index in range(relation.order_width))


def build_select_list(values: Sequence[Value], order_keys: Sequence[str] = ()) -> str:
    columns = [*(value.sql for value in values), *order_keys]
    return ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(columns))


def project_fields(fields: Sequence[Field], from_sql: str, order_keys: Sequence[str] = ()) -> Relation:
    """Return the query that selects `fields` from the FROM clause `from_sql`, and exports `order_keys`."""
    sql = f"SELECT {build_select_list([value for _, value in fields], order_keys)} FROM {from_sql}"
    return Relation(
        sql, [Field(name, Value("", value.type)) for name, value in fields], order_width=len(order_keys)
    )


def map_columns(relation: Relation, alias: str, transform: Callable[[int, Value], Value]) -> Relation:
    """Replace each column by `transform(index, column)`. A literal column is passed as that literal."""
    columns = [
        value if _is_literal(value) else column.value
        for (_, value), column in zip(relation.fields, get_relation_columns(relation, alias), strict=True)
    ]
    results = [transform(index, column) for index, column in enumerate(columns)]
    fields = [
        Field(name, Value("", value.type)) for (name, _), value in zip(relation.fields, results, strict=True)
    ]
    if [value.sql for value in results] == [column.sql for column in columns]:
        return relation._replace(fields=fields)
    select_list = build_select_list(results, get_order_keys(relation, alias))
    return relation._replace(sql=f"SELECT {select_list} FROM ({relation.sql}) AS {alias}", fields=fields)


def flatten_value_table(relation: Relation, alias: str) -> Relation:
    """Convert a value table of STRUCTs to a table with one column per field."""
    if not relation.is_value_table or not relation.fields[0].value.type.fields:
        return relation
    fields = get_struct_fields(get_relation_columns(relation, alias)[0].value)
    return project_fields(fields, f"({relation.sql}) AS {alias}", get_order_keys(relation, alias))


def to_column_value(value: Value) -> Value:
    """Reduce a selected value to what determines its coercions: its type, and any literals in it."""
    if _is_literal(value):
        return value
    parts = tuple(map(to_column_value, value.parts)) if value.parts and value.type.fields else None
    return Value("", value.type, parts=parts)


def _is_literal(value: Value) -> bool:
    return (value.is_literal and value.is_constant) or value.is_untyped_array
