"""Answers which statement is at a cursor, and which tables that statement reads under which names."""

from bisect import bisect_right
from contextlib import suppress
from typing import NamedTuple

from data_ocean.catalog import Column
from data_ocean.errors import SqlError
from data_ocean.googlesql.token_stream import TokenStream
from data_ocean.googlesql.tokens import get_offset
from deployer.check.analysis import Symbol
from deployer.check.statements import CheckedStatement
from deployer.lsp.workspace import FileAnalysis
from deployer.project import ProjectObject


class StatementTable(NamedTuple):
    alias: str  # Lowercase. The table's own name if it has no alias.
    symbol: Symbol
    source: ProjectObject | None  # None for a table that the procedure creates.

    def list_columns(self) -> list[Column]:
        """Return the columns, with the descriptions that the table's file declares."""
        declared = list_declared_columns(self.source) if self.source else {}
        fields = self.symbol.type.fields if self.symbol.type else ()
        return [
            Column(name, data_type, description=declared.get(name.lower(), "")) for name, data_type in fields
        ]


def list_declared_columns(relation: ProjectObject) -> dict[str, str]:
    """Return the description of each column that the CREATE statement lists, by lowercase name."""
    columns = getattr(relation.definition, "columns", ())
    pairs = (*((column.name, column.description) for column in columns), *relation.create.view_columns)
    return {name.lower(): description for name, description in pairs}


def convert_to_sql_offset(owner: ProjectObject, line: int, column: int) -> int:
    """Convert a position in the file, counted from 1, to an offset in `owner.sql`.

    This inverts `owner.locate`. A position inside a placeholder maps to its value.
    """
    line = min(line, owner.sql.count("\n") + 1)
    line_start, sql_line = get_offset(owner.sql, line, 1), owner.sql.split("\n")[line - 1]
    if owner.text.split("\n")[line - 1 : line] == [sql_line]:
        return line_start + min(column - 1, len(sql_line))
    columns = range(1, len(sql_line) + 2)
    index = bisect_right(columns, column, key=lambda sql_column: owner.locate(line, sql_column).column)
    return line_start + max(index - 1, 0)


def find_statement(analysis: FileAnalysis, offset: int) -> CheckedStatement | None:
    """Return the last statement or expression that starts at or before `offset`."""
    preceding = (statement for statement in analysis.statements if statement.start <= offset)
    return max(preceding, key=lambda statement: (statement.start, statement.end), default=None)


def list_statement_tables(owner: ProjectObject, statement: CheckedStatement) -> list[StatementTable]:
    """Return each reference of `statement` to a table, view or table function. It may be incomplete SQL."""
    source_names = statement.rewritten.source_names
    symbols: dict[tuple[str, ...], Symbol] = {
        (symbol.name,) if symbol.is_local else (symbol.key, symbol.name): symbol
        for symbol in source_names
        if symbol.kind != "function"
    }
    objects = {f"{obj.name.dataset}.{obj.name.name}": obj for obj in owner.dependencies}
    tables = []
    with suppress(SqlError):
        stream = TokenStream(statement.rewritten.sql)
        while stream.token.kind != "end":
            if stream.token.kind != "quoted":
                stream.advance()
            elif symbol := symbols.get(stream.parse_path()):
                alias = _peek_alias(TokenStream(stream.text, stream.consumed_offset), symbol) or symbol.name
                tables.append(StatementTable(alias.lower(), symbol, objects.get(source_names[symbol])))
    return tables


def _peek_alias(stream: TokenStream, symbol: Symbol) -> str | None:
    if symbol.kind == "table function" and stream.accept("("):
        if not stream.matches(")"):
            stream.skip_expression()
        stream.accept(")")
    stream.accept("AS")
    return stream.parse_name() if stream.is_at_name() else None
