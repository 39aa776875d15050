"""Finds the tables, views and routines that a SQL text references, without building an AST.

This is a scanner rather than a use of the parser, for two reasons. Ordering a deployment needs the references
of every object, and parsing all their queries takes several times as long, which would slow down a first
apply. And a project may use valid syntax that the parser does not implement, such as TABLESAMPLE. A test
compares the scanner with the parser on every object of this repository.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from data_ocean.catalog import QualifiedName
from data_ocean.googlesql.ddl import qualify_name
from data_ocean.googlesql.tokens import COMMENT_PATTERN, QUOTED_NAME_PATTERN, STRING_PATTERN, TRIVIA_PATTERN

_IDENTIFIER = rf"(?:{QUOTED_NAME_PATTERN}|[A-Za-z_]\w*+)"
_DASHED_PROJECT = r"[a-z][a-z0-9]*+(?>(?:-[a-z0-9]++)+)(?=\.\w+\.)"
# A dotted name is one match. Comments, literals, parameters and field accesses match no group.
_LEXEME = re.compile(
    rf"""\s*+(?:{COMMENT_PATTERN}|{STRING_PATTERN}|[@.]++\w*+|\d\w*+
    | (?P<name>(?:{_DASHED_PROJECT}|{_IDENTIFIER})(?>(?:\s*+\.\s*+(?:{QUOTED_NAME_PATTERN}|\w++))*))
      (?P<call>(?={TRIVIA_PATTERN}\())?
    | (?P<symbol>\S))""",
    re.VERBOSE,
)
# After these keywords, `name (` starts a column list rather than a call.
_KEYWORDS_BEFORE_TARGET = {"INSERT", "INTO", "OVERWRITE", "TABLE", "VIEW", "EXISTS"}
_KEYWORDS_BEFORE_TABLE = {*_KEYWORDS_BEFORE_TARGET, "UPDATE", "DELETE", "MERGE", "USING", "COPY", "CLONE"}
_FROM_CLAUSE_TERMINATORS = {
    *("SELECT", "WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT", "SET", "WHEN", "INTO"),
    *("UNION", "INTERSECT", "EXCEPT", ";"),
}
_BUILTIN_NAMESPACES = {"SAFE", "NET", "ML", "AI", "BQ", "OBJ", "AEAD", "KEYS", "HLL_COUNT", "KLL_QUANTILES"}


class Reference(NamedTuple):
    name: QualifiedName
    offset: int
    is_routine: bool
    may_be_alias: bool  # True for `orders.items` in `FROM shop.orders, orders.items`.


def find_references(sql: str, project: str) -> Iterator[Reference]:
    """Yield each dotted name in `sql` at the position of a table or routine. `project` is the default."""
    clauses = [""]  # For each open bracket or CASE: "FROM", "EXTRACT" or "".
    previous_key = second_previous_key = ""
    aliases: set[str] = set()
    for match in _LEXEME.finditer(sql):
        name, call, symbol = match.groups()
        if not (name or symbol):
            continue
        key = symbol or name.upper()
        in_from = clauses[-1] == "FROM"
        if name and "." in name:
            path = tuple(part.strip() for part in name.replace("`", "").split("."))
            is_table = previous_key in _KEYWORDS_BEFORE_TABLE or (
                in_from and previous_key in ("FROM", "JOIN", ",", "(")
            )
            if call is not None and previous_key not in _KEYWORDS_BEFORE_TARGET:
                path = path[1:] if path[0].upper() == "SAFE" else path
                if len(path) > 1 and path[0].upper() not in _BUILTIN_NAMESPACES:
                    yield Reference(qualify_name(path, project), match.start("name"), True, False)
            elif is_table and "INFORMATION_SCHEMA" not in key and not path[-1].startswith("__TABLES"):
                may_be_alias = path[0].upper() in aliases
                yield Reference(qualify_name(path, project), match.start("name"), False, may_be_alias)
                aliases.add(path[-1].upper())
        elif key in ("(", "[", "CASE"):
            is_join = key == "(" and in_from and previous_key in ("FROM", "JOIN", "(")
            clauses.append("FROM" if is_join else "EXTRACT" if previous_key == "EXTRACT" else "")
        elif key in (")", "]", "END"):
            clauses = clauses[:-1] or [""]
        elif key == "FROM":
            if clauses[-1] == "EXTRACT" or (
                previous_key == "DISTINCT" and second_previous_key in ("IS", "NOT")
            ):
                key = ""
            else:
                clauses[-1] = key
        elif key in _FROM_CLAUSE_TERMINATORS:
            clauses[-1] = ""
        elif name and in_from:
            aliases.add(key.strip("`"))
        second_previous_key, previous_key = previous_key, key
