"""Locates the arguments, variables and temporary objects that a routine declares."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from data_ocean.catalog import Routine
from data_ocean.errors import SqlError
from data_ocean.googlesql import script
from data_ocean.googlesql.token_stream import TokenStream
from data_ocean.googlesql.types import Type
from deployer.check.rules import find_token_offset
from deployer.project import ProjectObject
from deployer.project.statements import find_statement_target, parse_procedure_body


class Declaration(NamedTuple):
    """A local name. It is visible in `owner.sql[offset:scope_end]`."""

    kind: str  # argument, variable or temporary object.
    name: str
    offset: int
    scope_end: int
    declared_type: Type | None = None


def find_header_name(owner: ProjectObject) -> range:
    """Return the offsets in `owner.sql` of the name in its CREATE statement."""
    target = find_statement_target(script.Sql(TokenStream(owner.sql).skip_statement(), "CREATE"), owner)
    assert target  # The project has parsed this statement.
    return range(target.start, target.end)


def list_declarations(owner: ProjectObject) -> list[Declaration]:
    """Return the local names of `owner`, in source order."""
    declarations = []
    name_end = find_header_name(owner).stop
    for argument in owner.definition.arguments if isinstance(owner.definition, Routine) else ():
        offset = find_token_offset(owner, argument.name, name_end)
        declarations.append(Declaration("argument", argument.name, offset, len(owner.sql), argument.type))
    if owner.kind == "procedure":
        with suppress(SqlError):
            declarations += _iter_body_declarations(owner, parse_procedure_body(owner))
    return declarations


def _iter_body_declarations(owner: ProjectObject, body: script.Body) -> Iterator[Declaration]:
    for statement in body:
        start = statement.source.offset
        if isinstance(statement, script.Declare):
            for name in statement.names:
                offset = find_token_offset(owner, name, start)
                yield Declaration("variable", name, offset, body[-1].source.end, statement.type)
        elif isinstance(statement, script.For):
            offset = find_token_offset(owner, statement.variable, start)
            yield Declaration("variable", statement.variable, offset, statement.source.end)
        elif isinstance(statement, script.Sql) and statement.kind == "CREATE":
            target = find_statement_target(statement, owner)
            if target and not target.name.dataset:
                offset = find_token_offset(owner, target.name.name, target.start)
                yield Declaration("temporary object", target.name.name, offset, len(owner.sql))
        for nested_body in script.get_nested_bodies(statement):
            yield from _iter_body_declarations(owner, nested_body)
