"""Dispatches a DDL statement to the module that runs it."""

from collections.abc import Callable
from typing import Any

from data_ocean.catalog import Table, View
from data_ocean.errors import UnsupportedError, WarehouseError
from data_ocean.googlesql import ddl
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import Type
from warehouse.embedded import access, create
from warehouse.embedded.results import build_client_result
from warehouse.embedded.scope import ExecutionScope
from warehouse.interface import Result


def execute_ddl(
    statement: ddl.Ddl,
    scope: ExecutionScope,
    evaluate: Callable[[SourceSpan, Type], Any],
    *,
    is_only_statement: bool,
) -> Result:
    """Run `statement`. `evaluate` returns the value of an option's expression in LOAD DATA.

    The result has no rows. As in BigQuery, it has the columns of a created table or view only if
    `is_only_statement`, that is, if the script has no other statement.
    """
    match statement:
        case ddl.Create():
            if is_only_statement and statement.temporary and not statement.definition.name.project:
                raise WarehouseError(
                    "Use of a temporary table or function requires a script: add the statements that use it"
                )
            entry = create.create_object(scope, statement)
            if is_only_statement and isinstance(entry.definition, Table | View):
                columns = [(column.name, column.type) for column in entry.definition.columns]
                return build_client_result(columns, [])
        case ddl.CreateSchema():
            create.create_schema(scope, statement)
        case ddl.Drop():
            create.drop_object(scope, statement)
        case ddl.Alter():
            from warehouse.embedded.alter import alter_object

            alter_object(scope, statement)
        case ddl.Load():
            from warehouse.embedded.load import load_data

            load_data(scope, statement, evaluate)
        case ddl.Grant():
            access.change_grants(scope, statement)
        case ddl.CreatePolicy():
            access.create_policy(scope, statement)
        case ddl.DropPolicy():
            access.drop_policy(scope, statement)
        case ddl.UnsupportedDdl(feature):
            raise UnsupportedError.for_feature(feature)
    return Result([], [], [])
