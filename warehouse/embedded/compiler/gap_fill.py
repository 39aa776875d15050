"""The table function GAP_FILL, which is expanded to a GoogleSQL query over its input."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from data_ocean.catalog import QualifiedName
from data_ocean.googlesql import tree
from data_ocean.googlesql.types import (
    BOOL,
    DATETIME,
    INTERVAL,
    STRING,
    Type,
    make_array_type,
    make_struct_type,
)
from warehouse.embedded.compiler.casts import cast_value
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.errors import InvalidQueryError, make_unsupported_error
from warehouse.embedded.compiler.folding import evaluate_constant
from warehouse.embedded.compiler.inlining import compile_stored_query, enter_stored_body
from warehouse.embedded.compiler.relations import FromClause, Relation, find_field, project_fields
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.tables import make_derived_table
from warehouse.embedded.compiler.typed_sql import Field, Value, make_constant
from warehouse.embedded.compiler.values import to_client_interval

_PARAMETERS = (
    "ts_column",
    "bucket_width",
    "partitioning_columns",
    "value_columns",
    "origin",
    "ignore_null_values",
)
_CONSTANT_TYPES = {
    "ts_column": STRING,
    "bucket_width": INTERVAL,
    "partitioning_columns": make_array_type(STRING),
    "value_columns": make_array_type(make_struct_type(name=STRING, method=STRING)),
    "ignore_null_values": BOOL,
}
_DEFAULT_ORIGIN = make_constant(datetime(1950, 1, 1), DATETIME)
_NUMERIC_TYPES = ("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")
# `{earlier}` and `{later}` are the nearest data points, as STRUCT<ts, value>. `{earlier}` can be at `ts`.
_FILL_EXPRESSIONS = {
    "null": "IF({earlier}.ts = ts, {earlier}.value, NULL)",
    "locf": "{earlier}.value",
    "linear": """IF({earlier}.ts = ts, {earlier}.value, CAST(
        {earlier}.value + ({later}.value - CAST({earlier}.value AS {wide_type}))
        * DATETIME_DIFF(ts, {earlier}.ts, MICROSECOND) / DATETIME_DIFF({later}.ts, {earlier}.ts, MICROSECOND)
        AS {type}))""",
}
_FOLLOWING_ROWS = "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"
_QUERY = """
WITH bounds AS (
  SELECT {keys}
    DIV(DATETIME_DIFF(MIN(ts), origin, {unit}), {width}) - 1 AS first_index,
    DIV(DATETIME_DIFF(MAX(ts), origin, {unit}), {width}) + 1 AS last_index,
    MIN(ts) AS first_ts,
    MAX(ts) AS last_ts
  FROM points
  GROUP BY ALL
), buckets AS (
  SELECT {keys} DATETIME_ADD(origin, INTERVAL index * {width} {unit}) AS ts, first_ts, last_ts
  FROM bounds, UNNEST(GENERATE_ARRAY(first_index, last_index)) AS index
), timeline AS (
  SELECT *, FALSE AS is_bucket FROM points WHERE ts IS NOT NULL
  FULL UNION ALL BY NAME
  SELECT {keys} ts, TRUE AS is_bucket FROM buckets WHERE ts BETWEEN first_ts AND last_ts
), neighbors AS (
  SELECT {keys} {neighbors} ts, is_bucket
  FROM timeline
  WINDOW series AS ({partition_by} ORDER BY ts, is_bucket)
)
SELECT CAST(ts AS {time_type}), {keys} {values}
FROM neighbors
WHERE is_bucket
"""


def compile_gap_fill(call: tree.Call, scope: QueryScope) -> Relation:
    """Return one row per bucket boundary between the first and last data point of each partition."""
    table = call.arguments[0] if call.arguments else None
    if not isinstance(table, tree.Subquery) or table.kind not in ("TABLE", "SCALAR"):
        raise InvalidQueryError("GAP_FILL takes a table as its first argument")
    scope = derive_scope(scope, row_order="ignore")
    source = make_derived_table(scope.compile_query(table.query), None, scope)
    arguments = _compile_arguments(call, scope)
    options = {name: _evaluate_option(name, value) for name, value in arguments.items() if name != "origin"}
    time, keys, values, methods = _resolve_columns(source, options)
    time_type = time.value.type
    origin = coerce_value(arguments["origin"], time_type) if "origin" in arguments else _DEFAULT_ORIGIN
    points = [Field("ts", cast_value(time.value, DATETIME))]
    points += [Field(f"key{index}", value) for index, (_, value) in enumerate(keys)]
    points += [Field(f"value{index}", value) for index, (_, value) in enumerate(values)]
    query = _build_query(time_type, len(keys), [value.type for _, value in values], methods, options)
    name = QualifiedName("", "", "GAP_FILL")
    with enter_stored_body(name, query, scope, {"origin": cast_value(origin, DATETIME)}) as body_scope:
        relation = compile_stored_query(
            query, derive_scope(body_scope, ctes={"points": project_fields(points, source.sql)})
        )
    columns = zip([time, *keys, *values], relation.fields, strict=True)
    return relation._replace(fields=[Field(column.name, value) for column, (_, value) in columns])


def _compile_arguments(call: tree.Call, scope: QueryScope) -> dict[str, Value]:
    nodes = dict(zip(_PARAMETERS, call.arguments[1:], strict=False))
    if len(call.arguments) > len(_PARAMETERS) + 1:
        raise InvalidQueryError(f"GAP_FILL takes at most {len(_PARAMETERS) + 1} arguments")
    for name, node in call.named.items():
        if name not in _PARAMETERS or name in nodes:
            raise InvalidQueryError(f"Named argument {name} is not one that GAP_FILL still needs", node.start)
        nodes[name] = node
    for name in _PARAMETERS[:2]:
        if name not in nodes:
            raise InvalidQueryError(f"GAP_FILL requires the argument {name}")
    return {name: scope.compile_expression(node) for name, node in nodes.items()}


def _evaluate_option(name: str, value: Value) -> Any:
    message = f"The argument {name} of GAP_FILL must be {{target}}, not {{source}}"
    constant = evaluate_constant(coerce_value(value, _CONSTANT_TYPES[name], message))
    if constant is None:
        raise make_unsupported_error(f"a GAP_FILL whose {name} is not a constant")
    if constant.constant is None:
        raise InvalidQueryError(f"The argument {name} of GAP_FILL cannot be NULL")
    return constant.constant


def _resolve_columns(
    source: FromClause, options: Mapping[str, Any]
) -> tuple[Field, list[Field], list[Field], list[str]]:
    """Return the time column, the partitioning columns, the value columns and their gap-filling methods."""
    used_names: set[str] = set()

    def resolve_column(name: str | None) -> Field:
        value = find_field(source.columns, name) if name else None
        if not name or not value:
            raise InvalidQueryError(f"Column {name} is not in the input of GAP_FILL")
        if name.lower() in used_names:
            raise InvalidQueryError(f"Column {name} is used more than once in GAP_FILL")
        used_names.add(name.lower())
        return Field(name, value)

    time = resolve_column(options["ts_column"])
    if time.value.type.name not in ("DATE", "DATETIME", "TIMESTAMP"):
        raise InvalidQueryError(
            f"The ts_column of GAP_FILL must be DATE, DATETIME or TIMESTAMP, not {time.value.type}"
        )
    keys = [resolve_column(name) for name in options.get("partitioning_columns", ())]
    remaining = [(name, "null") for name, _ in source.columns if name.lower() not in used_names]
    pairs = [pair or (None, None) for pair in options.get("value_columns", remaining)]
    return (
        time,
        keys,
        [resolve_column(name) for name, _ in pairs],
        [str(method).lower() for _, method in pairs],
    )


def _build_query(
    time_type: Type,
    key_count: int,
    value_types: Sequence[Type],
    methods: Sequence[str],
    options: Mapping[str, Any],
) -> str:
    neighbors, values = [], []
    for index, (value_type, method) in enumerate(zip(value_types, methods, strict=True)):
        if method not in _FILL_EXPRESSIONS:
            raise InvalidQueryError(f"The gap-filling method must be null, locf or linear, not {method}")
        if method == "linear" and value_type.name not in _NUMERIC_TYPES:
            raise InvalidQueryError(
                f"The gap-filling method linear requires a numeric column, not {value_type}"
            )
        is_skipped = (
            f"is_bucket OR value{index} IS NULL" if options.get("ignore_null_values", True) else "is_bucket"
        )
        point = f"IF({is_skipped}, NULL, STRUCT(ts, value{index} AS value)) IGNORE NULLS"
        neighbors += [
            f"LAST_VALUE({point}) OVER (series ROWS UNBOUNDED PRECEDING) AS earlier{index},",
            f"FIRST_VALUE({point}) OVER (series {_FOLLOWING_ROWS}) AS later{index},",
        ]
        wide_type = "FLOAT64" if value_type.name == "INT64" else value_type
        fill = _FILL_EXPRESSIONS[method]
        values.append(
            fill.format(
                earlier=f"earlier{index}", later=f"later{index}", type=value_type, wide_type=wide_type
            )
        )
    keys = [f"key{index}" for index in range(key_count)]
    width, unit = _parse_bucket_width(options["bucket_width"], time_type)
    return _QUERY.format(
        keys="".join(f"{key}, " for key in keys),
        partition_by=f"PARTITION BY {', '.join(keys)}" if keys else "",
        neighbors=" ".join(neighbors),
        values=", ".join(values),
        time_type=time_type,
        width=width,
        unit=unit,
    )


def _parse_bucket_width(interval_text: str, time_type: Type) -> tuple[int, str]:
    """Return the width as a count of the unit MONTH or MICROSECOND."""
    interval = to_client_interval(interval_text)
    months = interval.years * 12 + interval.months
    time_part = timedelta(
        hours=interval.hours,
        minutes=interval.minutes,
        seconds=interval.seconds,
        microseconds=interval.microseconds,
    )
    microseconds = (timedelta(days=interval.days) + time_part) // timedelta(microseconds=1)
    is_valid_for_type = not {"DATE": time_part, "TIMESTAMP": months}.get(time_type.name)
    if min(months, microseconds) != 0 or months == microseconds or not is_valid_for_type:
        raise InvalidQueryError(
            f"The bucket_width {interval_text} is not valid for GAP_FILL over {time_type}"
        )
    return (months, "MONTH") if months else (microseconds, "MICROSECOND")
