"""The table function RANGE_SESSIONIZE, which is expanded to a GoogleSQL query over its input."""

from typing import Any

from data_ocean.catalog import QualifiedName
from data_ocean.googlesql import tree
from data_ocean.googlesql.types import RANGE_BOUND_TYPES, STRING, Type, make_array_type
from warehouse.embedded.compiler.coercion import coerce_value
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.folding import evaluate_constant
from warehouse.embedded.compiler.inlining import compile_stored_query, enter_stored_body
from warehouse.embedded.compiler.relations import FromClause, Relation, find_field, project_fields
from warehouse.embedded.compiler.scope import QueryScope, derive_scope
from warehouse.embedded.compiler.tables import make_derived_table
from warehouse.embedded.compiler.typed_sql import Field, Value

_PARAMETER_TYPES = (STRING, make_array_type(STRING), STRING)
# By option: how a range's start compares with the end of all earlier ranges if it starts a new session.
_GAP_OPERATORS = {"MEETS": ">", "OVERLAPS": ">="}
_QUERY = """
WITH marked AS (
  SELECT *,
    RANGE_START(period) {gap_operator} MAX(RANGE_END(period)) OVER earlier
      AND NOT LOGICAL_OR(RANGE_END(period) IS NULL) OVER earlier AS starts_session
  FROM input
  WINDOW earlier AS (PARTITION BY {keys} ORDER BY period ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), numbered AS (
  SELECT *, COUNTIF(starts_session) OVER (PARTITION BY {keys} ORDER BY period) AS session_number
  FROM marked
), bounded AS (
  SELECT *,
    RANGE_START(MIN(period) OVER session) AS session_start,
    LOGICAL_OR(RANGE_END(period) IS NULL) OVER session AS is_unbounded,
    MAX(RANGE_END(period)) OVER session AS session_end
  FROM numbered
  WINDOW session AS (PARTITION BY {keys}, session_number)
)
SELECT {columns}, IF(period IS NULL, NULL, RANGE(session_start, IF(is_unbounded, NULL, session_end)))
FROM bounded
"""


def compile_range_sessionize(call: tree.Call, scope: QueryScope) -> Relation:
    """Return the input's columns and `session_range`, the union of the ranges that a row's range adjoins."""
    if call.named or len(call.arguments) not in (3, 4):
        raise InvalidQueryError("RANGE_SESSIONIZE takes 3 or 4 positional arguments")
    table, *option_nodes = call.arguments
    if not isinstance(table, tree.Subquery) or table.kind not in ("TABLE", "SCALAR"):
        raise InvalidQueryError("RANGE_SESSIONIZE takes a table as its first argument")
    scope = derive_scope(scope, row_order="ignore")
    source = make_derived_table(scope.compile_query(table.query), None, scope)
    options = [_evaluate_option(*pair, scope) for pair in zip(option_nodes, _PARAMETER_TYPES, strict=False)]
    range_name, key_names, mode = [*options, "MEETS"][:3]
    period = _resolve_column(source, range_name)
    if period.type not in RANGE_BOUND_TYPES:
        raise InvalidQueryError(f"Column {range_name} of RANGE_SESSIONIZE must be a RANGE, not {period.type}")
    if mode.upper() not in _GAP_OPERATORS:
        raise InvalidQueryError(f"The option of RANGE_SESSIONIZE must be MEETS or OVERLAPS, not {mode}")
    keys = [Field(f"key{index}", _resolve_column(source, name)) for index, name in enumerate(key_names)]
    columns = [Field(f"column{index}", value) for index, (_, value) in enumerate(source.columns)]
    query = _QUERY.format(
        gap_operator=_GAP_OPERATORS[mode.upper()],
        keys=", ".join(["period IS NULL", *(key.name for key in keys)]),
        columns=", ".join(column.name for column in columns),
    )
    input_table = project_fields([Field("period", period), *keys, *columns], source.sql)
    with enter_stored_body(QualifiedName("", "", "RANGE_SESSIONIZE"), query, scope, {}) as body_scope:
        relation = compile_stored_query(query, derive_scope(body_scope, ctes={"input": input_table}))
    names = [*(name for name, _ in source.columns), "session_range"]
    return relation._replace(
        fields=[Field(name, value) for name, (_, value) in zip(names, relation.fields, strict=True)]
    )


def _evaluate_option(node: tree.Node, data_type: Type, scope: QueryScope) -> Any:
    value = evaluate_constant(coerce_value(scope.compile_expression(node), data_type))
    if value is None or value.constant is None:
        raise InvalidQueryError("An option of RANGE_SESSIONIZE must be a non-NULL literal", node.start)
    return value.constant


def _resolve_column(source: FromClause, name: str | None) -> Value:
    if not name or not (value := find_field(source.columns, name)):
        raise InvalidQueryError(f"Column {name} is not in the input of RANGE_SESSIONIZE")
    return value
