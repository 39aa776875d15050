"""Enumerates the queries, DML statements and expressions that a script or definition contains."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from data_ocean.catalog import Routine
from data_ocean.errors import SqlError
from data_ocean.googlesql import script
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.parser import parse_expression, parse_statement
from data_ocean.googlesql.token_stream import SourceSpan

if TYPE_CHECKING:
    from data_ocean.googlesql.tree import Node


class Fragment(NamedTuple):
    """A span that `parse_script` or `parse_ddl` left unparsed."""

    source: SourceSpan
    is_expression: bool  # Otherwise it is a query or a DML statement.

    def parse(self) -> "Node":
        """Return the AST, whose offsets are relative to `source`. Errors have absolute positions."""
        try:
            return (parse_expression if self.is_expression else parse_statement)(self.source.text)
        except SqlError as error:
            raise error.move_to(*self.source.to_absolute_position(error.line, error.column)) from None


def iter_fragments(statement: script.Statement) -> Iterator[Fragment]:
    """Yield the fragments of `statement`, excluding those of nested statements. DDL has none."""
    expressions: list[SourceSpan | None] = []
    match statement:
        case script.Sql(source, kind) if kind == "QUERY" or kind in script.DML:
            yield Fragment(source, is_expression=False)
        case script.For():
            yield Fragment(statement.query, is_expression=False)
        case script.Declare():
            expressions = [statement.default]
        case script.Set():
            expressions = [statement.value]
        case script.If():
            expressions = [statement.subject, *(branch.condition for branch in statement.branches)]
        case script.Loop():
            expressions = [statement.condition, statement.until]
        case script.Call():
            expressions = list(statement.arguments)
        case script.Raise():
            expressions = [statement.message]
        case script.Assert():
            expressions = [statement.condition]
        case script.Execute():
            expressions = [statement.sql, *(value for value, _ in statement.using)]
    yield from (Fragment(source, is_expression=True) for source in expressions if source)


def get_body_fragment(create: Create) -> Fragment | None:
    """Return the query of a table, view or table function, or the expression of a SQL function."""
    routine_kind = create.definition.kind if isinstance(create.definition, Routine) else None
    has_other_language = isinstance(create.definition, Routine) and create.definition.language != "SQL"
    if create.body is None or routine_kind == "PROCEDURE" or has_other_language:
        return None
    return Fragment(create.body, is_expression=routine_kind == "FUNCTION")
