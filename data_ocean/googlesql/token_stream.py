"""The base of every parser: a stream of tokens, with the grammar of names, paths, strings and lists."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from data_ocean.errors import OceanError, SqlError, SqlSyntaxError
from data_ocean.googlesql.tokens import (
    QUOTED_NAME_PATTERN,
    RESERVED_KEYWORDS,
    STRING_PATTERN,
    TRIVIA_PATTERN,
    Token,
    get_line_and_column,
    read_token,
    unquote_literal,
)

T = TypeVar("T")

# Group 1 is SQL up to the next comment or semicolon.
_CODE_AND_TRIVIA = re.compile(
    rf"((?>(?:[^'\"`#/;-]++|{STRING_PATTERN}|{QUOTED_NAME_PATTERN}|/(?!\*)|-(?!-))*)){TRIVIA_PATTERN}"
)
# Paths are matched in the text, because the tokens of `my-project-1.d` are `my - project - 1. d`.
_FIRST_PATH_SEGMENT = re.compile(rf"({QUOTED_NAME_PATTERN}|\w++(?>(?:-\w++)*))", re.ASCII)
_NEXT_PATH_SEGMENT = re.compile(rf"{TRIVIA_PATTERN}\.{TRIVIA_PATTERN}({QUOTED_NAME_PATTERN}|\w++)", re.ASCII)
_CLOSING_KEYS = {"(": ")", "[": "]", "CASE": "END"}


class SourceSpan(NamedTuple):
    """A slice of a SQL text, from its first token to its last, and its position in that text."""

    text: str
    offset: int
    line: int
    column: int

    @property
    def end(self) -> int:
        return self.offset + len(self.text)

    def to_absolute_position(self, line: int, column: int) -> tuple[int, int]:
        """Convert a line and column within this span to a line and column within the enclosing text."""
        return self.line + line - 1, column + self.column - 1 if line == 1 else column

    def make_error(self, message: str) -> SqlError:
        return SqlError(message, self.line, self.column)

    def make_syntax_error(self, message: str) -> SqlSyntaxError:
        return SqlSyntaxError(f"Syntax error: {message}", self.line, self.column)


class TokenStream:
    """Reads the tokens of `text[start:end]` on demand. Offsets and error positions refer to all of `text`.

    `token` is the current token, and `consumed_offset` is the end of the last consumed one. A `key` argument
    is compared with `Token.key`: an uppercase keyword or a symbol.
    """

    END_DESCRIPTION = "end of script"

    def __init__(self, text: str, start: int = 0, end: int | None = None) -> None:
        self.text = text
        self.end = len(text) if end is None else end
        # The position of the last span, from which the next span's line is counted.
        self._span_offset, self._span_line = 0, 1
        self.seek(start)

    def seek(self, offset: int) -> None:
        """Make the first token at or after `offset` the current token."""
        self.consumed_offset = offset
        self.token = read_token(self.text, offset, self.end)
        self._lookahead: list[Token] = []

    def advance(self) -> Token:
        """Consume the current token and return it."""
        token = self.token
        self.consumed_offset = token.end
        self.token = self._lookahead.pop(0) if self._lookahead else read_token(self.text, token.end, self.end)
        return token

    def peek(self, distance: int = 1) -> Token:
        """Return the token `distance` (at least 1) tokens after the current one, without consuming it."""
        lookahead = self._lookahead
        while len(lookahead) < distance:
            lookahead.append(
                read_token(self.text, (lookahead[-1] if lookahead else self.token).end, self.end)
            )
        return lookahead[distance - 1]

    def matches(self, key: str, *next_keys: str) -> bool:
        """Return whether the upcoming tokens have these keys."""
        return self.token.key == key and all(
            self.peek(distance).key == next_key for distance, next_key in enumerate(next_keys, 1)
        )

    def accept(self, key: str, *next_keys: str) -> bool:
        """Consume the upcoming tokens if they have these keys, and return whether they did."""
        if self.token.key != key or (next_keys and not self.matches(key, *next_keys)):
            return False
        for _ in range(1 + len(next_keys)):
            self.advance()
        return True

    def accept_any(self, *keys: str) -> str | None:
        """Consume the current token and return its key, if that is one of `keys`."""
        return self.advance().key if self.token.key in keys else None

    def accept_phrase(self, *phrases: str) -> str | None:
        """Consume and return the first of `phrases`, such as "DROP COLUMN", that matches."""
        return next((phrase for phrase in phrases if self.accept(*phrase.split())), None)

    def expect(self, *keys: str) -> None:
        """Consume a sequence of tokens with these keys, or raise SqlSyntaxError."""
        for key in keys:
            self.expect_any(key)

    def expect_any(self, *keys: str) -> str:
        """Consume one token whose key is in `keys` and return the key, or raise SqlSyntaxError."""
        if self.token.key not in keys:
            descriptions = (f"keyword {key}" if key[0].isalpha() else f'"{key}"' for key in keys)
            raise self.make_unexpected_error(" or ".join(descriptions))
        return self.advance().key

    def make_error(self, message: str, offset: int | None = None) -> SqlError:
        """Return an error at `offset`, by default at the current token."""
        return SqlError(message, *self._get_position(offset))

    def make_syntax_error(self, message: str, offset: int | None = None) -> SqlSyntaxError:
        """Return a syntax error at `offset`, by default at the current token."""
        return SqlSyntaxError(f"Syntax error: {message}", *self._get_position(offset))

    def make_unexpected_error(self, expected: str = "") -> OceanError:
        """Return the error for the current token. `expected` describes what the grammar allows instead."""
        actual = self.END_DESCRIPTION if self.token.kind == "end" else f'"{self.token.text[:40]}"'
        return self.make_syntax_error(
            f"Expected {expected} but got {actual}" if expected else f"Unexpected {actual}"
        )

    def _get_position(self, offset: int | None) -> tuple[int, int]:
        return get_line_and_column(self.text, self.token.start if offset is None else offset)

    def make_span(self, start: int) -> SourceSpan:
        """Return the span from `start` to the end of the last consumed token."""
        if start >= self._span_offset:
            self._span_line += self.text.count("\n", self._span_offset, start)
        else:
            self._span_line -= self.text.count("\n", start, self._span_offset)
        self._span_offset = start
        column = start - self.text.rfind("\n", 0, start)
        return SourceSpan(self.text[start : self.consumed_offset], start, self._span_line, column)

    def is_at_name(self) -> bool:
        token = self.token
        return token.kind == "quoted" or (token.kind == "word" and token.key not in RESERVED_KEYWORDS)

    def parse_name(self, *, allow_reserved: bool = False) -> str:
        """Parse one identifier, and return it unquoted. A reserved keyword is allowed after a dot."""
        token = self.token
        if not (self.is_at_name() or (allow_reserved and token.kind == "word")):
            raise self.make_unexpected_error("a name")
        if token.text == "``":
            raise self.make_syntax_error("Invalid empty identifier")
        self.advance()
        return self.unquote(token.text, token.start) if token.kind == "quoted" else token.text

    def parse_path(self) -> tuple[str, ...]:
        """Parse the dotted name of a table or routine in any quoting: my-project.d.t, `my-project.d`.t."""
        if not self.is_at_name():
            raise self.make_unexpected_error("a name")
        start = end = self.token.start
        parts: list[str] = []
        match = _FIRST_PATH_SEGMENT.match(self.text, start, self.end)
        while match:
            segment, end = match[1], match.end()
            parts += (self.unquote(segment, start) if segment[0] == "`" else segment).split(".")
            match = _NEXT_PATH_SEGMENT.match(self.text, end, self.end)
        if not all(parts):
            raise self.make_syntax_error(f"Invalid empty identifier in {self.text[start:end]}")
        self.seek(end)
        return tuple(parts)

    def read_string_tokens(self) -> list[Token]:
        """Consume the adjacent string tokens that together form one literal."""
        if self.token.kind != "string":
            raise self.make_unexpected_error("a string literal")
        tokens = [self.advance()]
        while self.token.kind == "string":
            if self.token.start == self.consumed_offset:
                raise self.make_syntax_error("A quote inside a string is written \\', not ''")
            tokens.append(self.advance())
        return tokens

    def parse_string(self) -> str:
        """Parse a string literal and return its value."""
        return "".join(self.unquote(token.text, token.start) for token in self.read_string_tokens())

    def unquote(self, token_text: str, offset: int) -> str:
        """Return the value of a string or quoted name. An invalid escape is a syntax error at `offset`."""
        try:
            return unquote_literal(token_text)
        except ValueError as error:
            raise self.make_syntax_error(str(error), offset) from None

    def parse_comma_separated(self, parse_item: Callable[[], T]) -> list[T]:
        items = [parse_item()]
        while self.accept(","):
            items.append(parse_item())
        return items

    def parse_parenthesized(self, parse_item: Callable[[], T]) -> T:
        self.expect("(")
        item = parse_item()
        self.expect(")")
        return item

    def parse_parenthesized_list(self, parse_item: Callable[[], T], *, allow_empty: bool = False) -> list[T]:
        self.expect("(")
        items = [] if allow_empty and self.token.key == ")" else self.parse_comma_separated(parse_item)
        self.expect(")")
        return items

    def skip_expression(self, *stop_keys: str) -> SourceSpan:
        """Consume an expression without parsing it, and return its span.

        It ends at one of `stop_keys` outside brackets and CASE, at an unmatched closing bracket or END, or
        at the end of the statement.
        """
        start, previous_key = self.token.start, ""
        closing_keys: list[str] = []
        while self.token.kind != "end" and self.token.key != ";":
            key = "" if previous_key == "." and self.token.kind == "word" else self.token.key
            if not closing_keys and (key in stop_keys or key in (")", "]", "END")):
                break
            if key in _CLOSING_KEYS:
                closing_keys.append(_CLOSING_KEYS[key])
            elif key == "<" and previous_key in ("ARRAY", "STRUCT", "RANGE"):
                closing_keys.append(">")
            elif key == ">" and closing_keys[-1:] == [">"]:
                closing_keys.pop()
            elif key in (")", "]", "END"):
                if key != closing_keys[-1]:
                    break
                closing_keys.pop()
            previous_key = key
            self.advance()
        if closing_keys:
            raise self.make_unexpected_error(f'"{closing_keys[-1]}"')
        if self.token.start == start:
            raise self.make_unexpected_error("an expression")
        return self.make_span(start)

    def skip_statement(self) -> SourceSpan:
        """Consume everything before the next semicolon without tokenizing it, and return its span."""
        start = offset = code_end = self.token.start
        while (match := _CODE_AND_TRIVIA.match(self.text, offset, self.end)) and match.end() > offset:
            if match[1]:
                code_end = offset + len(match[1].rstrip())
            offset = match.end()
        if code_end == start:
            raise self.make_unexpected_error("a query")
        self.seek(code_end)  # Raises if the match stopped at an unclosed string, name or comment.
        return self.make_span(start)
