"""Static checks. As in BigQuery, the syntax of a whole script is checked before any statement runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from data_ocean.errors import SqlError, SqlSyntaxError, WarehouseError
from data_ocean.googlesql import ddl, script
from data_ocean.googlesql.fragments import Fragment, get_body_fragment, iter_fragments
from data_ocean.googlesql.parser import parse_ddl
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.tokens import get_line_and_column
from data_ocean.googlesql.violations import find_create_violations
from warehouse.embedded import compilation_cache
from warehouse.embedded.scope import ExecutionScope


def check_script(text: str, body: script.Body, scope: ExecutionScope) -> None:
    """Raise SqlSyntaxError for the first syntax error in `body`, the parsed form of `text`."""

    def check_statements() -> None:
        for statement in script.iter_statements(body):
            for fragment in iter_fragments(statement):
                check_fragment(fragment.source, is_expression=fragment.is_expression)
            if isinstance(statement, script.Sql) and statement.kind in script.DDL:
                _check_ddl(text, statement.source, scope.project)

    # A single statement is parsed anyway when it runs.
    if len(body) > 1 or not isinstance(body[0], script.Sql | script.Call):
        compilation_cache.run_cached_check(text, scope, check_statements)


def check_fragment(source: SourceSpan, *, is_expression: bool) -> None:
    """Raise SqlSyntaxError if the expression, query or DML statement at `source` violates the grammar."""
    with _ignore_non_syntax_errors():
        Fragment(source, is_expression).parse()


def check_ddl_restrictions(statement: ddl.Ddl, source: SourceSpan, text: str) -> None:
    """Raise SqlError if `statement`, at `source` in the script `text`, violates a restriction of BigQuery."""
    if isinstance(statement, ddl.Create):
        for message, offset in find_create_violations(statement, source.offset):
            raise SqlError(message, *get_line_and_column(text, offset))


def _check_ddl(text: str, source: SourceSpan, project: str) -> None:
    with _ignore_non_syntax_errors():
        statement = parse_ddl(text, project, source.offset, source.end)
        if isinstance(statement, ddl.Create) and (fragment := get_body_fragment(statement)):
            fragment.parse()


@contextmanager
def _ignore_non_syntax_errors() -> Iterator[None]:
    """Defer other errors until the statement runs, where a handler can catch them."""
    try:
        yield
    except SqlSyntaxError:
        raise
    except WarehouseError:
        pass
