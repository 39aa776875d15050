"""The GoogleSQL lexer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from data_ocean.errors import SqlSyntaxError
from data_ocean.googlesql.literals import quote_identifier

_RESERVED_KEYWORDS_TEXT = """
    ALL AND ANY ARRAY AS ASC ASSERT_ROWS_MODIFIED AT BETWEEN BY CASE CAST COLLATE CONTAINS CREATE CROSS CUBE
    CURRENT DEFAULT DEFINE DESC DISTINCT ELSE END ENUM ESCAPE EXCEPT EXCLUDE EXISTS EXTRACT FALSE FETCH
    FOLLOWING FOR FROM FULL GROUP GROUPING GROUPS HASH HAVING IF IGNORE IN INNER INTERSECT INTERVAL INTO IS
    JOIN LATERAL LEFT LIKE LIMIT LOOKUP MERGE NATURAL NEW NO NOT NULL NULLS OF ON OR ORDER OUTER OVER
    PARTITION PRECEDING PROTO QUALIFY RANGE RECURSIVE RESPECT RIGHT ROLLUP ROWS SELECT SET SOME STRUCT
    TABLESAMPLE THEN TO TREAT TRUE UNBOUNDED UNION UNNEST USING WHEN WHERE WINDOW WITH WITHIN
"""
RESERVED_KEYWORDS = frozenset(_RESERVED_KEYWORDS_TEXT.split())

COMMENT_PATTERN = r"(?:--|\#)[^\n\r]*+|/\*(?s:.*?)\*/"
TRIVIA_PATTERN = rf"(?>(?:\s++|{COMMENT_PATTERN})*)"  # Whitespace and comments.
QUOTED_NAME_PATTERN = r"`(?>(?:[^`\\\n]++|\\.)*)`"
# Excludes the prefix: a raw string ends at the same quote as an ordinary one.
STRING_PATTERN = "|".join(
    rf"{quote}{{3}}(?>(?:[^{quote}\\]++|\\(?s:.)|{quote}(?!{quote}{quote}))*){quote}{{3}}"
    rf"|(?!{quote}{{3}}){quote}(?>(?:[^{quote}\\\n\r]++|\\.)*){quote}"
    for quote in "'\""
)
_TOKEN = re.compile(
    rf"""{TRIVIA_PATTERN}(?:
      (?P<string>(?i:rb|br|r|b)?(?:{STRING_PATTERN}))
    | (?P<word>[A-Za-z_][A-Za-z0-9_]*+)
    | (?P<quoted>{QUOTED_NAME_PATTERN})
    | (?P<number>0[xX][0-9a-fA-F]++|(?:[0-9]++\.?[0-9]*+|(?<![\w`)\]])\.[0-9]++)(?:[eE][+-]?[0-9]++)?)
    | (?P<system>@@[A-Za-z_]\w*+(?>(?:\.[A-Za-z_]\w*+)*))
    | (?P<parameter>@(?:[A-Za-z_]\w*+|{QUOTED_NAME_PATTERN})|\?)
    | (?P<symbol><=|<>|!=|\|\||\|>|=>|->|(?!/\*)[-+*/%&|^~<>=.,;:()\[\]{{}}@])
    | (?P<end>\Z)
    | (?P<bad>(?s:.)))""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_SIMPLE_ESCAPES = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))
_CONSTRUCT_BY_OPENER = {
    "'": "string literal",
    '"': "string literal",
    "`": "identifier literal",
    "/": "comment",
}


class Token(NamedTuple):
    """`>>`, `<<` and `>=` are two tokens each, because `>` also closes a type."""

    kind: str  # word, quoted, string, number, system, parameter, symbol or end
    text: str
    start: int
    end: int
    key: str  # The uppercase text of a word or symbol, otherwise "".


def get_line_and_column(text: str, offset: int) -> tuple[int, int]:
    """Return the line and column of an offset, both counted from 1."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def get_offset(text: str, line: int, column: int) -> int:
    """Return the offset of a line and column, both counted from 1."""
    return sum(len(preceding_line) + 1 for preceding_line in text.split("\n")[: line - 1]) + column - 1


def read_token(text: str, offset: int, end: int) -> Token:
    """Return the first token at or after `offset`, skipping whitespace and comments."""
    match = _TOKEN.match(text, offset, end)
    assert match and match.lastgroup  # The pattern's last two branches match anything.
    kind = match.lastgroup
    token_text, start = match[kind], match.start(kind)
    if kind == "bad":
        message = (
            f"Unclosed {_CONSTRUCT_BY_OPENER[token_text]}"
            if token_text in _CONSTRUCT_BY_OPENER
            else f"Illegal input character {token_text!a}"
        )
        raise SqlSyntaxError(f"Syntax error: {message}", *get_line_and_column(text, start))
    return Token(
        kind, token_text, start, match.end(), token_text.upper() if kind in ("word", "symbol") else ""
    )


def tokenize(text: str) -> Iterator[Token]:
    """Yield the tokens of `text`, without the end token. Raises SqlSyntaxError for invalid input."""
    offset = 0
    while (token := read_token(text, offset, len(text))).kind != "end":
        yield token
        offset = token.end


def unquote_literal(token_text: str) -> str:
    """Return the value of a string literal or quoted name. Raises ValueError for an invalid escape."""
    quoted = token_text.lstrip("rRbB")
    quote_length = 3 if quoted[:3] in ("'''", '"""') else 1
    content = re.sub(r"\r\n?", "\n", quoted[quote_length:-quote_length])
    is_raw = "r" in token_text[: -len(quoted)].lower()
    return content if is_raw else _ESCAPE.sub(_decode_escape, content)


def _decode_escape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape in _SIMPLE_ESCAPES:
        return _SIMPLE_ESCAPES[escape]
    if len(escape) > 1:
        code = int(escape, 8) if escape.isdigit() else int(escape[1:], 16)
        if code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return chr(code)
    raise ValueError(f"Illegal escape sequence: {match[0]}")


def quote_identifier_if_needed(name: str) -> str:
    """Return `name` as an identifier, in backticks only if it is reserved or has special characters."""
    is_valid_unquoted = name.isascii() and name.isidentifier() and name.upper() not in RESERVED_KEYWORDS
    return name if is_valid_unquoted else quote_identifier(name)
