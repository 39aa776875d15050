"""Finds the differences between two tables or views, in one query."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from data_ocean.catalog import QualifiedName
from data_ocean.errors import Diagnostic, UsageError, WarehouseError, format_suggestion
from data_ocean.googlesql.literals import quote_identifier, quote_string
from data_ocean.googlesql.types import Type
from warehouse.interface import Warehouse

_NUMERIC_TYPES = ("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")
# Each family lists its types from the narrowest to the widest.
_TYPE_FAMILIES = (_NUMERIC_TYPES, ("DATE", "DATETIME", "TIMESTAMP"))

# Rows are compared as text, so that NULL equals NULL. Equal rows are removed first, even if a key repeats.
_ROWS_CTE = """
{side}_rows AS (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY row_key, content) AS occurrence
  FROM (
    SELECT TO_JSON_STRING(STRUCT({key})) AS row_key, TO_JSON_STRING(STRUCT({values})) AS content
    FROM {source}
  )
)"""
_UNMATCHED_CTE = """
{side}_unmatched AS (
  SELECT row_key, content, ROW_NUMBER() OVER (PARTITION BY row_key ORDER BY content) AS key_index
  FROM (SELECT * FROM {side}_rows EXCEPT DISTINCT SELECT * FROM {other_side}_rows)
)"""
_FINDINGS_QUERY = """
SELECT finding.kind, finding.name, COUNT(*) AS row_count,
  ARRAY_AGG(
    STRUCT(row_key, old_value, new_value) ORDER BY row_key, old_value, new_value LIMIT {max_examples:d}
  )
FROM old_unmatched AS old_row
FULL JOIN new_unmatched AS new_row USING (row_key, key_index)
CROSS JOIN UNNEST(ARRAY<STRUCT<kind STRING, name STRING, applies BOOL, old_value STRING, new_value STRING>>[
  ('only in old', '', new_row.content IS NULL, NULL, NULL),
  ('only in new', '', old_row.content IS NULL, NULL, NULL){column_findings}
]) AS finding
WHERE finding.applies
GROUP BY finding.kind, finding.name
UNION ALL SELECT 'rows in old', '', COUNT(*), NULL FROM old_rows
UNION ALL SELECT 'rows in new', '', COUNT(*), NULL FROM new_rows
UNION ALL SELECT 'keys in old', '', COUNT(DISTINCT row_key), NULL FROM old_rows
UNION ALL SELECT 'keys in new', '', COUNT(DISTINCT row_key), NULL FROM new_rows"""
_COLUMN_FINDING = """,
  ('differs', {name}, old_row.content != new_row.content AND {old} IS DISTINCT FROM {new}, {old}, {new})"""
_KINDS = ("rows in old", "rows in new", "keys in old", "keys in new", "only in old", "only in new", "differs")


class Example(NamedTuple):
    key: str  # A JSON object.
    old: str | None
    new: str | None


class Finding(NamedTuple):
    kind: str
    column: str
    row_count: int | None  # None for a column that only one table has.
    examples: Sequence[Example] = ()


class Comparison(NamedTuple):
    sizes: list[Finding]  # The row counts of the old and the new table.
    duplicate_counts: list[int]  # For each table, the number of rows that repeat a key.
    differences: list[Finding]


def compare_tables(
    warehouse: Warehouse,
    old: QualifiedName,
    new: QualifiedName,
    key: Sequence[str],
    *,
    ignored: Collection[str],
    where: str | None,
    decimals: int | None,
    max_examples: int,
) -> Comparison:
    """Compare the rows of `old` and `new` that satisfy `where`, paired by `key`.

    The `ignored` columns and `meta_` columns are not compared. Raises UsageError for an unknown column.
    """
    old_types, new_types = (_read_column_types(warehouse, table, where) for table in (old, new))
    key, ignored = [name.lower() for name in key], {name.lower() for name in ignored}
    _require_columns(key, old_types, str(old))
    _require_columns(key, new_types, str(new))
    _require_columns(ignored, old_types | new_types, "either table")
    compared = [
        name
        for name in old_types | new_types
        if name not in {*key, *ignored} and not name.startswith("meta_")
    ]
    shared = [name for name in compared if name in old_types and name in new_types]

    def build_rows_cte(
        side: str, table: QualifiedName, types: Mapping[str, Type], other_types: Mapping[str, Type]
    ) -> str:
        texts = {name: _cast_to_text(name, types[name], other_types[name], decimals) for name in shared}
        texts |= {name: _cast_to_text(name, types[name], other_types[name], None) for name in key}
        return _ROWS_CTE.format(
            side=side,
            source=_format_source(table, where),
            key=", ".join(f"{texts[name]} AS {quote_identifier(name)}" for name in key),
            values=", ".join(f"{texts[name]} AS v{index}" for index, name in enumerate(shared)) or "0 AS v",
        )

    ctes = [
        build_rows_cte("old", old, old_types, new_types),
        build_rows_cte("new", new, new_types, old_types),
        _UNMATCHED_CTE.format(side="old", other_side="new"),
        _UNMATCHED_CTE.format(side="new", other_side="old"),
    ]
    query = f"WITH {','.join(ctes)}{_build_findings_query(shared, max_examples)}"
    rows = sorted(
        warehouse.execute(query, new.project, {}).rows, key=lambda row: (_KINDS.index(row[0]), row[1])
    )
    findings = [
        Finding(kind, name, row_count, [Example(*example.values()) for example in examples])
        for kind, name, row_count, examples in rows
    ]
    unshared_columns = [
        Finding(f"column only in {'old' if name in old_types else 'new'}", name, None)
        for name in compared
        if name not in shared
    ]
    old_rows, new_rows, old_keys, new_keys = (finding.row_count or 0 for finding in findings[:4])
    return Comparison(
        findings[:2], [old_rows - old_keys, new_rows - new_keys], findings[4:] + unshared_columns
    )


def _build_findings_query(columns: Sequence[str], max_examples: int) -> str:
    column_findings = "".join(
        _COLUMN_FINDING.format(
            name=quote_string(name),
            old=f"JSON_VALUE(old_row.content, '$.v{index}')",
            new=f"JSON_VALUE(new_row.content, '$.v{index}')",
        )
        for index, name in enumerate(columns)
    )
    return _FINDINGS_QUERY.format(column_findings=column_findings, max_examples=max_examples)


def _format_source(table: QualifiedName, where: str | None) -> str:
    return f"{table.sql} WHERE ({where}\n)" if where else table.sql


def _read_column_types(warehouse: Warehouse, table: QualifiedName, where: str | None) -> dict[str, Type]:
    try:
        result = warehouse.execute(f"SELECT * FROM {_format_source(table, where)} LIMIT 0", table.project, {})
    except WarehouseError as error:
        message = re.sub(r" at \[\d+:\d+\]$", "", str(error))  # BigQuery's position in the generated query.
        raise WarehouseError(
            f"Cannot read {table}{' with that --where' if where else ''}: {message}"
        ) from None
    return dict(zip(map(str.lower, result.columns), result.types, strict=True))


def _require_columns(names: Collection[str], columns: Collection[str], table_label: str) -> None:
    for name in names:
        if name not in columns:
            message = f"There is no column {name} in {table_label}."
            raise UsageError(Diagnostic(message, hint=format_suggestion(name, columns)))


def _cast_to_text(column: str, data_type: Type, other_type: Type, decimals: int | None) -> str:
    """Return SQL that formats `column` so that equal values have equal text, even if `other_type` differs."""
    value, type_names = quote_identifier(column), {data_type.name, other_type.name}
    if data_type.element or data_type.fields or data_type.name == "JSON":
        return f"TO_JSON_STRING({value})"
    if data_type.name == "BYTES":
        return f"TO_BASE64({value})"
    for family in _TYPE_FAMILIES:
        if len(type_names) == 2 and type_names <= set(family):
            value = f"CAST({value} AS {max(type_names, key=family.index)})"
    is_numeric = type_names <= set(_NUMERIC_TYPES)
    if is_numeric and decimals is not None and type_names != {"INT64"}:
        value = f"ROUND({value}, {decimals:d})"
    if is_numeric and "FLOAT64" in type_names:
        value = f"{value} + 0"  # Normalizes -0 to 0.
    return f"CAST({value} AS STRING)"
