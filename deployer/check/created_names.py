"""Finds the names that an object creates, also where its SQL is dynamic or does not parse as a whole."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from data_ocean.catalog import QualifiedName
from data_ocean.errors import SqlError, WarehouseError
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.fragments import get_body_fragment, iter_fragments
from data_ocean.googlesql.parser import parse_ddl, parse_header
from data_ocean.googlesql.script import Sql, iter_statements
from data_ocean.googlesql.tokens import tokenize, unquote_literal
from deployer.project import ProjectObject
from deployer.project.statements import parse_procedure_body

_CREATE_KEYWORD = re.compile(r"\bCREATE\b", re.IGNORECASE)


@lru_cache(maxsize=8192)
def find_created_tables(text: str, project: str) -> tuple[QualifiedName, ...]:
    """Return the table or view of each CREATE header in `text`, which does not have to be valid SQL."""
    names = []
    for keyword in _CREATE_KEYWORD.finditer(text):
        with suppress(SqlError):
            result = parse_header(text, project, keyword.start())
            if result and result[0].object_kind.endswith(("TABLE", "VIEW")):
                names.append(result[1].name)
    return tuple(names)


def find_dynamic_tables(sql: str, project: str) -> Iterator[QualifiedName]:
    """Yield the tables and views that the string literals in `sql` create if they are executed."""
    for token in tokenize(sql):
        if token.kind == "string" and _CREATE_KEYWORD.search(token.text):
            with suppress(ValueError):  # The analyzer reports an invalid escape sequence.
                yield from find_created_tables(unquote_literal(token.text), project)


def collect_temporary_table_names(procedures: Iterable[ProjectObject]) -> set[str]:
    """Return the names of the temporary tables that any of `procedures` may create."""
    names = (name for procedure in procedures for name in find_created_tables(procedure.sql, ""))
    return {name.name for name in names if not name.dataset}


def list_cte_names(owner: ProjectObject) -> list[str]:
    """Return the names of the CTEs in the statements of `owner` that parse."""
    from data_ocean.googlesql import tree

    fragments, names = [get_body_fragment(owner.create)], []
    for statement in iter_statements(parse_procedure_body(owner)) if owner.kind == "procedure" else ():
        fragments += iter_fragments(statement)
        if isinstance(statement, Sql) and statement.kind == "CREATE":
            with suppress(WarehouseError):
                ddl = parse_ddl(owner.sql, owner.name.project, statement.source.offset, statement.source.end)
                fragments.append(get_body_fragment(ddl) if isinstance(ddl, Create) else None)
    for fragment in filter(None, fragments):
        with suppress(WarehouseError):
            nodes = tree.walk(fragment.parse(), subqueries=True)
            names += [name for node in nodes if isinstance(node, tree.Query) for name, _ in node.ctes]
    return names
