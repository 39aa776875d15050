"""The validation that CREATE PROCEDURE performs unless `strict_mode = FALSE`.

BigQuery validates a body only up to the first statement whose effect it cannot determine statically. The
exact rule is undocumented, so this stops at the earliest candidate. `deploy check` validates the whole body.
"""

from contextlib import suppress

from data_ocean.errors import SqlError, UnsupportedError, WarehouseError
from data_ocean.googlesql.ddl import qualify_name
from data_ocean.googlesql.script import DML, Block, Body, Call, Declare, Set, Sql, Statement, Transaction
from warehouse.embedded import compilation_cache
from warehouse.embedded.scope import ExecutionScope
from warehouse.interface import Parameter


def validate_procedure(scope: ExecutionScope, body: Body) -> None:
    """Raise SqlError for the first invalid statement at the start of `body`."""
    with suppress(UnsupportedError):  # Reported only if the statement runs.
        _validate_statements(scope, body)


def _validate_statements(scope: ExecutionScope, body: Body) -> bool:
    """Return whether validation can continue after `body`."""
    for statement in body:
        try:
            if not _validate_statement(scope, statement):
                return False
        except (SqlError, UnsupportedError):
            raise
        except WarehouseError as error:
            raise statement.source.make_error(str(error)) from None
    return True


def _validate_statement(scope: ExecutionScope, statement: Statement) -> bool:
    """Return whether validation can continue after `statement`."""
    match statement:
        case Block():
            return _validate_statements(scope, statement.body)
        case Declare(_, names, data_type, default):
            if default and not data_type:
                data_type = compilation_cache.compile_expression(default, scope).compiled.columns[0][1]
            assert data_type
            scope.variables |= dict.fromkeys(map(str.lower, names), Parameter(data_type, None))
        case Sql(source, kind) if kind == "QUERY" or kind in DML:
            compilation_cache.compile_statement(source, scope)
        case Call(_, path, _):
            scope.require_entry(
                "routine",
                scope.apply_default_dataset(qualify_name(path, scope.project), "Procedure"),
                "Procedure",
            )
            return False
        case _:
            return isinstance(statement, Set | Transaction)
    return True
