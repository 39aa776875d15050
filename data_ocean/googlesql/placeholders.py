"""The `${name}` syntax of SQL text. It is ignored in comments, and `$${name}` yields a literal `${name}`."""

import re
from collections.abc import Callable, Mapping

from data_ocean.googlesql.tokens import COMMENT_PATTERN, QUOTED_NAME_PATTERN, STRING_PATTERN

PLACEHOLDER = re.compile(r"\$\{([^}\n]*)\}")
_POSSIBLE_COMMENT = re.compile(r"(?:--|#)[^\n]*\$\{|/\*")


def substitute_placeholders(sql: str, resolve: Callable[[re.Match[str]], str]) -> str:
    """Replace each placeholder with `resolve(match)`, and remove the escapes. Comments are unchanged."""

    def substitute(match: re.Match[str]) -> str:
        is_escaped = sql.endswith("$", 0, match.start())
        return match[0][1:] if is_escaped else resolve(match)

    return _replace_outside_comments(sql, substitute)


def substitute_single_placeholder(sql: str, values: Mapping[str, str]) -> str | None:
    """The fast path of `substitute_placeholders`, for text whose only placeholder is one of `values`.

    Returns None if `sql` has several, an unknown one, an escape, or possibly one in a comment.
    """
    match = PLACEHOLDER.search(sql)
    if not match or match[1] not in values or "$${" in sql or sql.count("${") != sql.count(match[0]):
        return None
    return None if _POSSIBLE_COMMENT.search(sql) else sql.replace(match[0], values[match[1]])


def escape_placeholders(sql: str) -> str:
    """Return the text that `substitute_placeholders` turns back into `sql`."""
    return _replace_outside_comments(sql, lambda match: f"${match[0]}")


def _replace_outside_comments(sql: str, replace: Callable[[re.Match[str]], str]) -> str:
    if "${" not in sql:
        return sql
    comments = []
    if _POSSIBLE_COMMENT.search(sql):  # Most files need no lexing.
        lexemes = re.finditer(rf"({COMMENT_PATTERN})|{STRING_PATTERN}|{QUOTED_NAME_PATTERN}", sql)
        comments = [range(*lexeme.span()) for lexeme in lexemes if lexeme[1] and "${" in lexeme[1]]
    return PLACEHOLDER.sub(
        lambda match: match[0] if any(match.start() in comment for comment in comments) else replace(match),
        sql,
    )


def is_in_javascript_body(sql: str, offset: int) -> bool:
    """Return whether `offset` is in the code of a `LANGUAGE js` function, where `${x}` is also JavaScript."""
    keywords = r"(?i:\bLANGUAGE\s+js\b|\bAS\b|\bOPTIONS\b)|;"
    pattern = rf"{COMMENT_PATTERN}|{STRING_PATTERN}|{QUOTED_NAME_PATTERN}|(?P<keyword>{keywords})"
    is_javascript, last_keyword = False, ""
    for lexeme in re.finditer(pattern, sql):
        if lexeme.end() > offset:
            break
        if lexeme["keyword"]:
            last_keyword = lexeme["keyword"].split()[0].upper()
            is_javascript = last_keyword == "LANGUAGE" or (is_javascript and last_keyword != ";")
    return is_javascript and last_keyword == "AS"
