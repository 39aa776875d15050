"""Tracks brackets, blocks and statement boundaries, to compute indentation and recognize keywords.

It works on tokens rather than on the AST, so it also accepts incomplete statements and placeholders.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from data_ocean.googlesql.tokens import RESERVED_KEYWORDS, Token

INDENT_WIDTH = 2

# Words that are keywords only at the start of a statement. Elsewhere they can be identifiers.
_LEADING_KEYWORDS = frozenset(
    """ALTER ASSERT BEGIN BREAK CALL COMMIT CONTINUE DATA DECLARE DELETE DROP ELSEIF ERROR EXCEPTION EXECUTE
    FUNCTION IMMEDIATE INSERT ITERATE LEAVE LOAD LOOP MESSAGE OVERWRITE PROCEDURE RAISE REPEAT REPLACE RETURN
    ROLLBACK SCHEMA TABLE TEMP TEMPORARY TRANSACTION TRUNCATE UNTIL UPDATE VIEW WHILE""".split()  # noqa: SIM905
)
_KEYWORDS_BEFORE_NAME = (
    "TABLE",
    "VIEW",
    "FUNCTION",
    "PROCEDURE",
    "INTO",
    "INSERT",
    "UPDATE",
    "CALL",
    "REFERENCES",
)
_TYPES = frozenset(
    """BIGNUMERIC BOOL BYTES DATE DATETIME FLOAT64 GEOGRAPHY INT64 JSON NUMERIC STRING TIME
    TIMESTAMP""".split()  # noqa: SIM905
)
# A word that is a keyword if this key follows it.
_KEYWORD_PAIRS = {
    *((word, "(") for word in ("OPTIONS", "VALUES", "FILES", "PIVOT", "UNPIVOT")),
    *(("MATCHED", word) for word in ("THEN", "AND", "BY")),
    ("CLUSTER", "BY"),
}
_BLOCK_KEYWORDS = ("BEGIN", "IF", "LOOP", "WHILE", "FOR", "REPEAT")
_BRANCH_KEYWORDS = ("ELSE", "ELSEIF", "EXCEPTION", "UNTIL")
_KEYWORDS_BEFORE_STATEMENT = ("THEN", "ELSE", "DO")


@dataclass
class _Frame:
    opener: str  # A bracket, CASE, or a block's first word. Empty for the file.
    indent: int  # Of the line that opened it.
    contains_statements: bool = False
    has_declarations: bool = False  # It is a list of `name TYPE` items, or a CAST.
    source_indents: list[int] = field(default_factory=list)  # The stack of source indents inside it.


class NestingTracker:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self._frames = [_Frame("", -INDENT_WIDTH, contains_statements=True)]
        self._indent = 0
        self._statement_keys: list[str] = []  # Of the current statement, outside brackets.
        self._defined_functions = {
            self._get_key(index + 1) for index in range(len(tokens)) if self._get_key(index) == "FUNCTION"
        }

    def _get_key(self, index: int) -> str:
        return self._tokens[index].key if 0 <= index < len(self._tokens) else ""

    def start_line(self, index: int, source_indent: int) -> tuple[int, int]:
        """Return the indent of the line that starts with token `index`, and that of the comments above it.

        The enclosing frame sets the base. Each increase of `source_indent` within it adds one level.
        """
        frame, key = self._frames[-1], self._get_key(index)
        inner_indent = frame.indent + INDENT_WIDTH
        if (
            self._statement_keys
            and self._tokens[index - 1].text.startswith("${")
            and len(self._statement_keys) == 1
        ):
            self._statement_keys = []  # That placeholder stands for whole statements.
        ends_header = key in ("THEN", "DO") and self._statement_keys[:1] != ["MERGE"]
        starts_branch = ends_header if self._statement_keys else key in _BRANCH_KEYWORDS
        if frame.opener and (key in (")", "]", "END") or (frame.opener in _BLOCK_KEYWORDS and starts_branch)):
            self._indent = frame.indent
            return frame.indent, inner_indent
        if frame.contains_statements and frame.opener != "CASE" and not self._statement_keys:
            frame.source_indents.clear()
        while frame.source_indents and frame.source_indents[-1] > source_indent:
            frame.source_indents.pop()
        if not frame.source_indents or frame.source_indents[-1] < source_indent:
            frame.source_indents.append(source_indent)
        self._indent = inner_indent + INDENT_WIDTH * (len(frame.source_indents) - 1)
        return self._indent, self._indent

    def advance(self, index: int) -> bool:
        """Consume token `index`, and return whether it must be uppercase."""
        token, frame = self._tokens[index], self._frames[-1]
        key, previous_key = token.key, self._get_key(index - 1)
        if previous_key == ".":
            key = ""
        is_keyword = bool(key) and token.kind == "word" and "$" not in token.text and self._is_keyword(index)
        is_first = frame.contains_statements and not self._statement_keys
        if frame.contains_statements:
            self._statement_keys.append(key)
        if key in ("(", "["):
            self._frames.append(
                _Frame(key, self._indent, has_declarations=self._is_declaration_list_start(previous_key))
            )
        elif key in (")", "]", "END"):
            if frame.opener:
                self._frames.pop()
        elif key == "CASE" and previous_key != "END":
            self._frames.append(_Frame(key, self._indent, contains_statements=is_first))
        elif self._is_block_start(index, is_first):
            self._frames.append(_Frame(key, self._indent, contains_statements=True))
            self._statement_keys = [key] if key in ("IF", "WHILE", "FOR") else []
            return True
        elif frame.contains_statements and self._is_statement_end(key):
            self._statement_keys = []
            return key == "DO" or is_keyword
        return is_keyword

    def _is_declaration_list_start(self, previous_key: str) -> bool:
        is_header = self._frames[-1].contains_statements and "AS" not in self._statement_keys
        return previous_key in ("CAST", "SAFE_CAST") or (is_header and self._statement_keys[:1] == ["CREATE"])

    def _is_block_start(self, index: int, is_first: bool) -> bool:
        if self._get_key(index) == "BEGIN" and self._frames[-1].contains_statements:
            is_body = self._statement_keys[0] == "CREATE" and "PROCEDURE" in self._statement_keys
            return (is_first or is_body) and self._get_key(index + 1) not in ("TRANSACTION", ";")
        return is_first and self._get_key(index) in _BLOCK_KEYWORDS

    def _is_statement_end(self, key: str) -> bool:
        header_keywords = ("IF", "ELSEIF", "ELSE", "EXCEPTION", "WHILE", "FOR", "CASE", "WHEN")
        return key in (";", ":") or (
            key in _KEYWORDS_BEFORE_STATEMENT and self._statement_keys[0] in header_keywords
        )

    def _is_keyword(self, index: int) -> bool:
        """Return False for an ambiguous word, because the case of an identifier must not change."""
        token, frame = self._tokens[index], self._frames[-1]
        key, previous_key, next_key = token.key, self._get_key(index - 1), self._get_key(index + 1)
        if next_key == "." or self._is_in_dashed_name(index):
            return key == "SAFE" and self._get_key(index + 3) == "("
        if key in RESERVED_KEYWORDS:
            return True
        if previous_key in _KEYWORDS_BEFORE_NAME or (previous_key == "EXISTS" and frame.contains_statements):
            return (previous_key, key) == ("TABLE", "FUNCTION")
        if (key, next_key) in _KEYWORD_PAIRS or (key in ("FIRST", "LAST") and previous_key == "NULLS"):
            return True
        if self._get_key(index - 2) == "INTERVAL" and self._tokens[index - 1].kind == "number":
            return True
        if key in ("OUT", "INOUT") and frame.has_declarations and "PROCEDURE" in self._statement_keys:
            return True
        if frame.contains_statements and key in _LEADING_KEYWORDS:
            is_leading = all(
                word in _LEADING_KEYWORDS or word in RESERVED_KEYWORDS for word in self._statement_keys
            )
            is_action = previous_key == "THEN" and self._statement_keys[:1] == ["MERGE"]
            if is_action or (
                is_leading and {"SELECT", "DECLARE", "SET", "WITH", "FROM"}.isdisjoint(self._statement_keys)
            ):
                return True
        if key in _TYPES and self._is_type(index):
            return True
        if key == "RETURNS":
            return (
                previous_key == ")"
                and self._statement_keys[:1] == ["CREATE"]
                and "AS" not in self._statement_keys
            )
        return (
            next_key == "("
            and self._tokens[index + 1].start == token.end
            and key not in self._defined_functions
        )

    def _is_type(self, index: int) -> bool:
        previous_key = self._get_key(index - 1)
        if previous_key == "RETURNS" or (previous_key == "<" and self._get_key(index - 2) == "ARRAY"):
            return True
        if index + 1 < len(self._tokens) and self._tokens[index + 1].kind == "string":
            return True
        frame = self._frames[-1]
        has_declarations = frame.has_declarations or (
            frame.contains_statements and self._statement_keys[:1] == ["DECLARE"]
        )
        follows_name = (
            self._tokens[index - 1].kind in ("word", "quoted") and previous_key not in RESERVED_KEYWORDS
        )
        return has_declarations and (
            previous_key == "AS" or (follows_name and previous_key not in ("DECLARE", "OUT", "INOUT"))
        )

    def _is_in_dashed_name(self, index: int) -> bool:
        """Return whether token `index` is part of a project id such as my-new-project.DM.sales."""
        tokens = self._tokens
        while self._get_key(index + 1) == "-" and index + 2 < len(tokens):
            if tokens[index].end != tokens[index + 2].start - 1:
                return False
            index += 2
            if self._get_key(index + 1) == "." or tokens[index].text.endswith("."):
                return True
        return False
