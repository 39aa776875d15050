"""Applies the parser to the statements of a project's objects."""

from data_ocean.catalog import QualifiedName, Routine
from data_ocean.errors import SqlError
from data_ocean.googlesql.ddl import StatementTarget
from data_ocean.googlesql.parser import parse_header, parse_script
from data_ocean.googlesql.script import Body, Sql, iter_statements
from deployer.project.model import ProjectObject


def parse_procedure_body(procedure: ProjectObject) -> Body:
    """Return the statements of `procedure`, with positions in `procedure.sql`. Raises SqlError."""
    body, routine = procedure.create.body, procedure.definition
    assert body and isinstance(routine, Routine)
    return parse_script(
        procedure.sql, body.offset, body.end, [argument.name for argument in routine.arguments]
    )


def find_statement_target(statement: Sql, owner: ProjectObject) -> StatementTarget | None:
    """Return the object that a DML or DDL statement in `owner` writes, or None if it has no valid header."""
    try:
        result = parse_header(owner.sql, owner.name.project, statement.source.offset, statement.source.end)
    except SqlError:
        return None
    return result[1] if result else None


def find_target_offsets(owner: ProjectObject) -> set[int]:
    """Return the offset in `owner.sql` of each name that one of its statements writes. Raises SqlError."""
    statements = iter_statements(parse_procedure_body(owner)) if owner.kind == "procedure" else ()
    targets = (
        find_statement_target(statement, owner) for statement in statements if isinstance(statement, Sql)
    )
    return {target.start for target in targets if target}


def list_written_tables(procedure: ProjectObject) -> list[QualifiedName]:
    """Return the target of each DML and DDL statement in `procedure`. Raises SqlError."""
    statements = (
        statement
        for statement in iter_statements(parse_procedure_body(procedure))
        if isinstance(statement, Sql)
    )
    return [
        target.name for statement in statements if (target := find_statement_target(statement, procedure))
    ]
