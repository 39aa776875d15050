"""Completes the names of objects, columns, fields and variables."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from data_ocean.catalog import Column, Routine
from deployer.lsp.navigation import format_arguments, format_type
from deployer.lsp.scopes import convert_to_sql_offset, find_statement, list_statement_tables
from deployer.lsp.workspace import FileAnalysis
from deployer.project import COMMON, Project, ProjectObject

# These match the text before the cursor, which is usually not valid SQL yet.
_PARTIAL_PATH = re.compile(r"`?(?:\$\{\w*\}?|[\w.])*$")
_ROUTINE_KEYWORD = re.compile(r"\bCALL\s+$", re.IGNORECASE)
_TABLE_KEYWORD = re.compile(r"\b(?:FROM|JOIN|INTO|INSERT|UPDATE|DELETE|MERGE|USING|TABLE)\s+$", re.IGNORECASE)


class Completion(NamedTuple):
    label: str
    kind: str  # column, variable, or the kind of an object.
    detail: str
    description: str
    text: str  # Replaces the columns `start` to `end` of the line, which count from 0.
    start: int
    end: int


def list_completions(
    project: Project, file: str, analysis: FileAnalysis | None, text: str, line: int, column: int
) -> list[Completion]:
    """Return the candidates at a position in `text`, counted from 1. The editor filters them by prefix."""
    lines, cursor = text.split("\n"), column - 1
    line_prefix = lines[line - 1][:cursor]
    path = _PARTIAL_PATH.search(line_prefix)
    assert path  # The pattern matches the empty string.
    *qualifiers, partial_name = path[0].strip("`").split(".")
    preceding_text = "\n".join([*lines[max(line - 2, 0) : line - 1], line_prefix[: path.start()]])
    is_call, is_table = (
        bool(keyword.search(preceding_text)) for keyword in (_ROUTINE_KEYWORD, _TABLE_KEYWORD)
    )
    completions = []
    if analysis and not is_call and not path[0].startswith("`"):
        offset = convert_to_sql_offset(analysis.owner, line, column)
        completions = [
            Completion(
                item.name,
                kind,
                format_type(item.type),
                item.description,
                item.name,
                cursor - len(partial_name),
                cursor,
            )
            for kind, item in _iter_local_names(analysis, offset, qualifiers)
            if qualifiers or not is_table or kind == "table"
        ]
    if qualifiers and completions:
        return list(dict.fromkeys(completions))
    kinds = ("procedure",) if is_call else ("table", "view", "table function") if is_table else ("function",)
    # An editor may have inserted the closing backtick already.
    end = cursor + (path[0].startswith("`") and lines[line - 1].startswith("`", cursor))
    for obj in (*project.relations.values(), *project.routines.values()):
        if obj.kind in kinds and (name := _format_reference(obj, file)):
            detail = format_arguments(obj.definition) if isinstance(obj.definition, Routine) else ""
            label, detail = f"{obj.name.dataset}.{obj.name.name}", f"{obj.domain} {obj.kind}{detail}"
            completions.append(
                Completion(label, obj.kind, detail, obj.definition.description, name, path.start(), end)
            )
    return list(dict.fromkeys(completions))


def _iter_local_names(
    analysis: FileAnalysis, offset: int, qualifiers: list[str]
) -> Iterator[tuple[str, Column]]:
    """Yield the kind of each name that can follow `qualifiers`, with its type and description."""
    if not (statement := find_statement(analysis, offset)):
        return
    tables = list_statement_tables(analysis.owner, statement)
    names = [("column", column) for table in tables for column in table.list_columns()]
    names += [
        (symbol.kind, Column(symbol.name, symbol.type)) for symbol in statement.local_symbols if symbol.type
    ]
    if analysis.owner.kind != "procedure" and isinstance(routine := analysis.owner.definition, Routine):
        names += [("variable", Column(item.name, item.type)) for item in routine.arguments if item.type]
    if not qualifiers:
        yield from names
        return
    aliased = [table.list_columns() for table in tables if table.alias == qualifiers[0].lower()]
    columns = aliased[0] if aliased else _list_fields((column for _, column in names), qualifiers[0])
    for qualifier in qualifiers[1:]:
        columns = _list_fields(columns, qualifier)
    yield from (("column", column) for column in columns)


def _list_fields(columns: Iterable[Column], name: str) -> list[Column]:
    return next((list(column.subfields) for column in columns if column.name.lower() == name.lower()), [])


def _format_reference(obj: ProjectObject, file: str) -> str | None:
    """Return the name of `obj` with its placeholder, as `file` would write it, or None if it cannot."""
    environment, file_domain = obj.project.environment, file.split("/")[2]
    if file_domain == COMMON:
        is_common = obj.file.split("/")[2] == COMMON
        return f"`${{project}}.{obj.name.dataset}.{obj.name.name}`" if is_common else None
    project = f"${{{obj.domain}}}" if obj.domain in environment.projects else obj.name.project
    return f"`{project}.{obj.name.dataset}.{obj.name.name}`"
