"""Rewrites each statement that produces data as SELECT queries, because sqlglot traces only those."""

from typing import NamedTuple

import sqlglot
from sqlglot import exp

from data_ocean.catalog import Table
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.parser import parse_ddl
from deployer.lineage.steps import DataFlowStep

VALUE_COLUMN = "_value"  # A variable is treated as a table with this single column.


class Selection(NamedTuple):
    query: exp.Expr | None  # None for a CREATE TABLE without a query.
    # The target column of each select item. None: the table's columns, by position. []: the item's own name.
    target_columns: list[str] | None


def build_selections(step: DataFlowStep) -> list[Selection]:
    """Return the queries that produce the values of `step`. Raises SqlglotError if it cannot be parsed."""
    if step.kind == "CREATE":
        return _convert_create(step)
    if step.kind == "EXPRESSION":
        return [_convert_expression(_parse_sql(f"SELECT {step.text}\n").expressions[0], step.tuple_index)]
    if step.kind not in ("QUERY", "INSERT", "UPDATE", "MERGE"):
        return []
    statement = _parse_sql(step.text)
    if isinstance(statement, exp.Insert):
        return _convert_insert(statement)
    if isinstance(statement, exp.Update):
        from_clause = statement.args.get("from_")
        return [_convert_update(statement, [statement.this, *([from_clause.this] if from_clause else [])])]
    if isinstance(statement, exp.Merge):
        actions = (clause.args["then"] for clause in statement.args["whens"].expressions)
        return [
            _convert_merge_action(statement, action)
            for action in actions
            if isinstance(action, exp.Update | exp.Insert)
        ]
    return [Selection(statement.unnest(), [])]


def _parse_sql(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, dialect="bigquery")


def _build_select(values: list[exp.Expr], tables: list[exp.Expr] | None = None) -> exp.Select:
    """Return `SELECT values FROM tables`, built from copies of the arguments."""
    query = exp.Select(expressions=[value.copy() for value in values])
    for index, table in enumerate(table.copy() for table in tables or ()):
        joins = table.args.pop("joins", None) or []
        if index:
            joins.insert(0, exp.Join(this=table))
        else:
            query.set("from_", exp.From(this=table))
        for join in joins:
            query.append("joins", join)
    return query


def _convert_create(step: DataFlowStep) -> list[Selection]:
    create = parse_ddl(step.text, step.owner.name.project)
    if not isinstance(create, Create) or not isinstance(create.definition, Table):
        return []
    if create.like:
        return [Selection(_parse_sql(f"SELECT * FROM `{str(create.like).lstrip('.')}`"), [])]
    column_names = [column.name for column in create.definition.columns]
    return [Selection(_parse_sql(create.body.text).unnest() if create.body else None, column_names)]


def _convert_expression(value: exp.Expr, tuple_index: int | None) -> Selection:
    if tuple_index is not None and isinstance(value, exp.Subquery):
        return Selection(value.unnest(), [""] * tuple_index + [VALUE_COLUMN])
    if tuple_index is not None and isinstance(value, exp.Tuple | exp.Struct):
        value = value.expressions[tuple_index]
    return Selection(_build_select([value]), [VALUE_COLUMN])


def _convert_insert(insert: exp.Insert) -> list[Selection]:
    column_names = [column.name for column in insert.this.expressions] or None
    if isinstance(insert.expression, exp.Values):
        return [
            Selection(_build_select(row.expressions), column_names) for row in insert.expression.expressions
        ]
    return [Selection(insert.expression.unnest(), column_names)]


def _convert_update(update: exp.Update, tables: list[exp.Expr]) -> Selection:
    values = [assignment.expression for assignment in update.expressions]
    column_names = [assignment.this.name for assignment in update.expressions]
    return Selection(_build_select(values, tables), column_names)


def _convert_merge_action(merge: exp.Merge, action: exp.Update | exp.Insert) -> Selection:
    source = merge.args["using"]
    if isinstance(action, exp.Update):
        return _convert_update(action, [merge.this, source])
    has_column_list = isinstance(action.this, exp.Tuple)
    column_names = [column.name for column in action.this.expressions] if has_column_list else None
    values = action.expression.expressions if action.expression else [exp.Star()]  # INSERT ROW.
    return Selection(_build_select(values, [source]), column_names)
