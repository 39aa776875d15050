"""The GoogleSQL parser: scripts, DDL, queries, DML and expressions, all read from one `TokenStream`.

Parsing has two phases. `parse_script` and `parse_ddl` keep each query and expression as a `SourceSpan`, and
`parse_statement` and `parse_expression` parse such a span on demand. A command that only compares
definitions, or that finds a statement in the compilation cache, therefore never imports the query grammar.

Invalid SQL raises SqlError (SqlSyntaxError if it violates the grammar). Valid query syntax that the parser
does not implement raises UnsupportedError. Where a function takes `start` and `end`, it parses
`text[start:end]`, and positions in its result and errors refer to all of `text`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from data_ocean.errors import SqlError, SqlSyntaxError
from data_ocean.googlesql.ddl import POLICY_KINDS, Ddl, StatementHeader, StatementTarget, UnsupportedDdl
from data_ocean.googlesql.limits import MAX_SCRIPT_LENGTH
from data_ocean.googlesql.parser.ddl import DdlParser
from data_ocean.googlesql.parser.headers import read_header
from data_ocean.googlesql.parser.script import ScriptParser
from data_ocean.googlesql.script import Body
from data_ocean.googlesql.tokens import get_line_and_column

if TYPE_CHECKING:
    from data_ocean.googlesql.tree import Node


def parse_script(text: str, start: int = 0, end: int | None = None, variables: Iterable[str] = ()) -> Body:
    """Parse a script. `variables` names the variables that are already declared, such as arguments."""
    if len(text) > MAX_SCRIPT_LENGTH:
        message = f"The query is too large: {len(text):,} characters, at most {MAX_SCRIPT_LENGTH:,}"
        raise SqlError(message, 1, 1)
    if not text.isascii() and (surrogate := re.search("[\ud800-\udfff]", text)):
        position = get_line_and_column(text, surrogate.start())
        raise SqlSyntaxError("Syntax error: The text is not valid UTF-8", *position)
    return ScriptParser(text, start, end).parse_script(variables)


@lru_cache(maxsize=1024)  # An apply parses each definition when it loads the project, and when it runs it.
def parse_ddl(text: str, project: str, start: int = 0, end: int | None = None) -> Ddl:
    """Parse one DDL, GRANT, REVOKE or LOAD DATA statement. Names without a project get `project`."""
    parser = DdlParser(text, project, start, end)
    statement = parser.parse_statement()
    if not isinstance(statement, UnsupportedDdl):
        parser.accept(";")
        if parser.token.kind != "end":
            raise parser.make_unexpected_error("the end of the statement")
    return statement


def parse_header(
    text: str, project: str, start: int = 0, end: int | None = None
) -> tuple[StatementHeader, StatementTarget] | None:
    """Parse a DML or DDL statement up to the end of its target's name. Return None for other statements."""
    parser = DdlParser(text, project, start, end)
    if (header := read_header(parser)) and header.object_kind not in POLICY_KINDS:
        name_start, name = parser.token.start, parser.parse_object_name(header.object_kind)
        return header, StatementTarget(name, name_start, parser.consumed_offset)
    return None


@lru_cache(maxsize=2048)
def parse_expression(text: str) -> "Node":
    """Parse one expression. The result is cached and shared, so callers must not modify it."""
    from data_ocean.googlesql.parser.dml import DmlParser

    parser = DmlParser(text)
    return parser.parse_complete(parser.parse_expression)


@lru_cache(maxsize=2048)
def parse_statement(text: str) -> "Node":
    """Parse one query or DML statement. The result is cached and shared, so callers must not modify it."""
    from data_ocean.googlesql.parser.dml import DmlParser

    parser = DmlParser(text)
    return parser.parse_complete(parser.parse_statement)
