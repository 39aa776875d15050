"""Resolves the name at a cursor, for hover, go to definition and find references."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from data_ocean.catalog import Column, Routine
from data_ocean.errors import Location
from data_ocean.googlesql.token_stream import TokenStream
from data_ocean.googlesql.tokens import Token, tokenize
from data_ocean.googlesql.types import Type, strip_type_parameters
from deployer.check.compiler_analyzer import list_column_references
from deployer.check.rules import find_token_offset
from deployer.check.statements import CheckedStatement
from deployer.lsp.declarations import Declaration, find_header_name, list_declarations
from deployer.lsp.scopes import find_statement, list_declared_columns, list_statement_tables
from deployer.lsp.workspace import FileAnalysis
from deployer.project import ProjectObject

_MAX_LISTED_COLUMNS = 50


class ColumnTarget(NamedTuple):
    column: Column
    table: ProjectObject | None = None  # None if a query computes the column.


Target = ProjectObject | Declaration | ColumnTarget


def find_target(analysis: FileAnalysis, offset: int) -> Target | None:
    """Return what the name at `offset` in `analysis.owner.sql` refers to."""
    owner = analysis.owner
    if offset in find_header_name(owner):
        return owner
    for start, referenced in owner.list_object_references():
        if start <= offset <= _find_path_end(owner.sql, start):
            return referenced
    tokens = list(tokenize(owner.sql))
    for index, token in enumerate(tokens):
        if token.kind in ("word", "quoted") and token.start <= offset <= token.end:
            qualifier = tokens[index - 2].text.strip("`") if tokens[index - 1].key == "." else ""
            declaration = _find_declaration(list_declarations(owner), token, qualifier)
            statement = find_statement(analysis, token.start)
            if declaration or not statement or token.start >= statement.end:
                return declaration
            return _find_column(owner, statement, token, qualifier)
    return None


def locate_definition(owner: ProjectObject, target: Target) -> Location | None:
    if isinstance(target, ProjectObject):
        return target.locate_offset(find_header_name(target).start)
    if isinstance(target, Declaration):
        return owner.locate_offset(target.offset)
    if table := target.table:
        return table.locate_offset(find_token_offset(table, target.column.name, find_header_name(table).stop))
    return None


def list_references(owner: ProjectObject, target: Target) -> list[Location]:
    """Return the uses of an object in the project, or of a local name in `owner`, without the definition."""
    if isinstance(target, ProjectObject):
        project = owner.project
        # A `common` file defines one object for each project, so objects are compared by file.
        return sorted(
            {
                referrer.locate_offset(offset)
                for referrer in (*project.relations.values(), *project.routines.values())
                for offset, referenced in referrer.list_object_references()
                if referenced.file == target.file
            }
        )
    if isinstance(target, Declaration):
        return [owner.locate_offset(offset) for offset in _iter_local_references(owner, target)]
    return []


def describe_target(analysis: FileAnalysis, target: Target) -> tuple[str, str]:
    """Return the signature of `target` as SQL, and its description as plain text."""
    if isinstance(target, ProjectObject):
        return _format_object(analysis, target), target.definition.description
    if isinstance(target, ColumnTarget):
        column, table = target
        qualifier = f"{table.name.dataset}.{table.name.name}." if table else ""
        description = column.description or (_trace_description(table, column.name) if table else "")
        return f"{qualifier}{column.name} {format_type(column.type)}", description
    symbols = (
        symbol
        for statement in analysis.statements
        if target.offset < statement.start <= target.scope_end
        for symbol in statement.local_symbols
        if symbol.name == target.name
    )
    symbol = next(symbols, None)
    if symbol and symbol.kind == "table":
        return f"TEMP TABLE {target.name}{_format_columns(symbol.type)}", ""
    data_type = target.declared_type or (symbol.type if symbol else None)
    return (
        f"{target.name} {format_type(data_type) if data_type else ''}".strip(),
        f"{target.kind.capitalize()}.",
    )


def format_type(data_type: Type) -> str:
    return str(data_type).replace("`", "")


def format_arguments(routine: Routine) -> str:
    arguments = (
        f"{argument.mode} {argument.name} {format_type(argument.type) if argument.type else 'ANY TYPE'}"
        for argument in routine.arguments
    )
    return f"({', '.join(argument.removeprefix('IN ') for argument in arguments)})"


def _find_path_end(sql: str, start: int) -> int:
    stream = TokenStream(sql, start)
    if not stream.is_at_name():
        return stream.token.end
    stream.parse_path()
    return stream.consumed_offset


def _find_declaration(declarations: list[Declaration], token: Token, qualifier: str) -> Declaration | None:
    if qualifier and qualifier.upper() != "_SESSION":
        return None
    name = token.text.strip("`").lower()
    for declaration in reversed(declarations):
        if declaration.name.lower() == name and declaration.offset <= token.start <= declaration.scope_end:
            return declaration
    return None


def _iter_local_references(owner: ProjectObject, declaration: Declaration) -> Iterator[int]:
    declarations, tokens = list_declarations(owner), list(tokenize(owner.sql))
    for index, (previous, token) in enumerate(pairwise(tokens)):
        qualifier = tokens[index - 1].text.strip("`") if previous.key == "." else ""
        is_use = (
            token.kind in ("word", "quoted") and previous.key != "AS" and token.start != declaration.offset
        )
        if is_use and _find_declaration(declarations, token, qualifier) == declaration:
            yield token.start


def _find_column(
    owner: ProjectObject, statement: CheckedStatement, token: Token, qualifier: str
) -> ColumnTarget | None:
    """Prefer the type that the compiler has resolved. A DML target or invalid SQL has none."""
    name = token.text.strip("`")
    resolved_type = _find_resolved_type(owner, statement, token)
    candidates = [
        ColumnTarget(column, table.source)
        for table in list_statement_tables(owner, statement)
        if qualifier.lower() in ("", table.alias)
        for column in table.list_columns()
        if column.name.lower() == name.lower() and resolved_type in (None, strip_type_parameters(column.type))
    ]
    if candidates and (len(set(candidates)) == 1 or not resolved_type):
        return candidates[0]
    if resolved_type:
        return ColumnTarget(Column(name, resolved_type))
    for symbol in statement.local_symbols:  # A field of a STRUCT variable.
        fields = symbol.type.fields if symbol.type and symbol.name.lower() == qualifier.lower() else ()
        for field_name, data_type in fields:
            if field_name.lower() == name.lower():
                return ColumnTarget(Column(field_name, data_type))
    return None


def _find_resolved_type(owner: ProjectObject, statement: CheckedStatement, token: Token) -> Type | None:
    for reference in list_column_references(statement.request):
        start = statement.rewritten.map_to_source(reference.offset)
        if start <= token.start and _find_path_end(owner.sql, start) == token.end:
            return reference.type
    return None


def _trace_description(view: ProjectObject, column: str) -> str:
    """Return the description of the table column that `column` of `view` copies, or ""."""
    if view.kind == "table":
        return ""
    from deployer.lineage.columns import ColumnTracer
    from deployer.lineage.graph import LineageGraph

    match ColumnTracer(LineageGraph(view.project, writes={})).find_origins(view.name, column):
        case [origin] if origin.table in view.project.relations and not origin.expression:
            assert origin.table
            source = view.project.relations[origin.table]
            description = list_declared_columns(source).get(origin.column.lower())
            return description or _trace_description(source, origin.column)
    return ""


def _format_object(analysis: FileAnalysis, obj: ProjectObject) -> str:
    header = f"{obj.kind.upper()} {obj.name.dataset}.{obj.name.name}"
    symbol = analysis.checker.get_symbol(obj)
    data_type = symbol.type if symbol else None
    if isinstance(obj.definition, Routine):
        header += format_arguments(obj.definition)
    if obj.kind == "function":
        return f"{header} RETURNS {format_type(data_type)}" if data_type else header
    return header + _format_columns(data_type)


def _format_columns(row_type: Type | None) -> str:
    lines = [f"  {name} {format_type(data_type)}" for name, data_type in row_type.fields] if row_type else []
    if len(lines) > _MAX_LISTED_COLUMNS:
        lines[_MAX_LISTED_COLUMNS:] = [f"  -- and {len(lines) - _MAX_LISTED_COLUMNS} more"]
    return " (\n" + ",\n".join(lines) + "\n)" if lines else ""
