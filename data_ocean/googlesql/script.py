"""AST nodes of the procedural language. `fragments` parses the source spans that they contain."""

from collections.abc import Iterator
from typing import NamedTuple

from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import Type

DML = ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE")
DDL = ("CREATE", "ALTER", "DROP", "LOAD")


class Sql(NamedTuple):
    """A non-procedural statement. `parse_ddl` parses it if `kind` is in DDL."""

    source: SourceSpan
    kind: str  # QUERY, or its first keyword.


class Declare(NamedTuple):
    source: SourceSpan
    names: tuple[str, ...]
    type: Type | None
    default: SourceSpan | None


class Set(NamedTuple):
    source: SourceSpan
    names: tuple[str, ...]  # A system variable keeps its @@.
    value: SourceSpan
    is_tuple: bool


class Branch(NamedTuple):
    condition: SourceSpan
    body: "Body"


class If(NamedTuple):
    """IF or CASE. In `CASE subject WHEN value`, each branch's `condition` is a value to compare with."""

    source: SourceSpan
    branches: tuple[Branch, ...]
    else_body: "Body"
    subject: SourceSpan | None = None


class Loop(NamedTuple):
    """LOOP; WHILE, which has a `condition`; or REPEAT, which has an `until`."""

    source: SourceSpan
    label: str | None  # Labels are lowercase.
    body: "Body"
    condition: SourceSpan | None = None
    until: SourceSpan | None = None


class For(NamedTuple):
    source: SourceSpan
    label: str | None
    variable: str
    query: SourceSpan
    body: "Body"


class Block(NamedTuple):
    source: SourceSpan
    label: str | None
    body: "Body"
    handler: "Body | None"


class Jump(NamedTuple):
    source: SourceSpan
    kind: str  # BREAK (also for LEAVE), CONTINUE (also for ITERATE) or RETURN.
    label: str | None


class Call(NamedTuple):
    source: SourceSpan
    path: tuple[str, ...]
    arguments: tuple[SourceSpan, ...]


class Raise(NamedTuple):
    source: SourceSpan
    message: SourceSpan | None


class Assert(NamedTuple):
    source: SourceSpan
    condition: SourceSpan
    description: str | None


class Transaction(NamedTuple):
    source: SourceSpan
    kind: str  # BEGIN, COMMIT or ROLLBACK.


class Execute(NamedTuple):
    source: SourceSpan
    sql: SourceSpan
    into: tuple[str, ...]
    using: tuple[tuple[SourceSpan, str | None], ...]  # Each value with its alias.


Statement = (
    Sql | Declare | Set | If | Loop | For | Block | Jump | Call | Raise | Assert | Transaction | Execute
)
Body = tuple[Statement, ...]


def get_nested_bodies(statement: Statement) -> list[Body]:
    """Return the statement lists directly inside `statement`: branches, loop body, or body and handler."""
    if isinstance(statement, If):
        return [*(branch.body for branch in statement.branches), statement.else_body]
    if isinstance(statement, Block):
        return [statement.body, statement.handler or ()]
    return [statement.body] if isinstance(statement, Loop | For) else []


def iter_statements(body: Body) -> Iterator[Statement]:
    """Yield the statements of `body` at every depth, in source order."""
    for statement in body:
        yield statement
        for nested_body in get_nested_bodies(statement):
            yield from iter_statements(nested_body)
