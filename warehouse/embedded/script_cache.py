"""Parses the scripts that the engine receives, reusing earlier parse results where it can."""

from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from data_ocean.catalog import Routine
from data_ocean.errors import WarehouseError
from data_ocean.googlesql.ddl import Create, Ddl
from data_ocean.googlesql.parser import parse_ddl, parse_script
from data_ocean.googlesql.script import Body, Sql
from data_ocean.googlesql.token_stream import SourceSpan, TokenStream
from data_ocean.googlesql.tokens import get_line_and_column, tokenize
from warehouse.embedded.entries import parse_procedure_body

_MAX_FAST_PATH_LENGTH = 100_000


@lru_cache(maxsize=64)
def parse_cached_script(text: str, project: str) -> Body:
    """Return the statements of the script `text`, which runs in `project`."""
    # Invalid or oversized text takes the general path, which reports the error.
    if len(text) <= _MAX_FAST_PATH_LENGTH and text.isascii():
        with suppress(WarehouseError):
            if statement := _parse_single_create_procedure(text, project):
                return (statement,)
    return parse_script(text)


def parse_ddl_statement(text: str, source: SourceSpan, project: str, *, is_only_statement: bool) -> Ddl:
    """Parse the DDL statement at `source` within the script `text`."""
    if is_only_statement:
        with suppress(WarehouseError):
            return parse_ddl(text, project)  # In an apply, loading the project has cached this call.
    return parse_ddl(text, project, source.offset, source.end)


def name_positional_parameters(sql: str) -> str:
    """Replace the `?` parameters in `sql` by the named parameters `@_0`, `@_1` and so on."""
    offsets = [token.start for token in tokenize(sql) if token.text == "?"] if "?" in sql else []
    first, *fragments = (sql[start + 1 : end] for start, end in pairwise([-1, *offsets, len(sql)]))
    return first + "".join(f" @_{index} {fragment}" for index, fragment in enumerate(fragments))


def _parse_single_create_procedure(text: str, project: str) -> Sql | None:
    """Return the statement if `text` is exactly one CREATE PROCEDURE.

    `parse_script` would parse the body only to find its end. This caches the parse that validation needs.
    """
    tokens = TokenStream(text)
    start = tokens.token.start
    if not tokens.accept("CREATE", "OR", "REPLACE", "PROCEDURE"):
        return None
    statement = parse_ddl(text, project)
    if not (isinstance(statement, Create) and isinstance(statement.definition, Routine) and statement.body):
        return None
    body, argument_names = statement.body, tuple(argument.name for argument in statement.definition.arguments)
    _, statements = parse_procedure_body(body.text, body.line, body.column, argument_names)
    source = SourceSpan(text[start : body.end], start, *get_line_and_column(text, start))
    return Sql(source, "CREATE") if len(statements) == 1 else None
