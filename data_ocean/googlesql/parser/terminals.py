"""The base of the query grammar: literals, aliases, table paths, source spans and the depth limit."""

import re
from collections.abc import Callable
from math import isinf
from typing import TypeVar

from data_ocean.errors import OceanError, UnsupportedError
from data_ocean.googlesql.limits import MAX_DEPTH, make_nesting_error
from data_ocean.googlesql.token_stream import TokenStream
from data_ocean.googlesql.tokens import read_token
from data_ocean.googlesql.tree import Literal, Node
from data_ocean.googlesql.types import BYTES, FLOAT64, INT64, STRING

NodeT = TypeVar("NodeT", bound=Node)

# Valid syntax that the parser does not implement, by the key of the token at which parsing stops.
_UNSUPPORTED_FEATURES = {
    "->": "lambdas",
    "@": "hints",
    "COLLATE": "COLLATE",
    "TABLESAMPLE": "TABLESAMPLE",
    "MATCH_RECOGNIZE": "MATCH_RECOGNIZE",
    "SYSTEM_TIME": "FOR SYSTEM_TIME AS OF",
    "DIFFERENTIAL_PRIVACY": "differential privacy",
    "AGGREGATION_THRESHOLD": "aggregation thresholds",
}
_BYTES_PREFIX = re.compile("(?i)r?b")


class TerminalParser(TokenStream):
    END_DESCRIPTION = "end of statement"

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.depth = 0  # The depth in the AST of the node being parsed.
        self._group_ends: dict[int, int] = {}

    def parse_complete(self, parse_node: Callable[[], Node]) -> Node:
        """Call `parse_node`, and require that it consumes all input but an optional semicolon."""
        node = parse_node()
        self.accept(";")
        if self.token.kind != "end":
            raise self.make_unexpected_error("end of input")
        return node

    def make_unexpected_error(self, expected: str = "") -> OceanError:
        if feature := _UNSUPPORTED_FEATURES.get(self.token.key):
            return UnsupportedError.for_feature(feature)
        return super().make_unexpected_error(expected)

    def increment_depth(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise make_nesting_error()

    def set_span(self, node: NodeT, start: int) -> NodeT:
        """Record that `node` covers the text from `start` to the last consumed token, and return it."""
        node.span = slice(start, self.consumed_offset)
        return node

    def find_group_end(self, start: int) -> int:
        """Return the offset after the `)` that matches the `(` at `start`, or the end of an unclosed text."""
        if start not in self._group_ends:
            open_offsets, offset = [start], start + 1
            while open_offsets and (token := read_token(self.text, offset, self.end)).kind != "end":
                offset = token.end
                if token.key == "(":
                    open_offsets.append(token.start)
                elif token.key == ")":
                    self._group_ends[open_offsets.pop()] = offset
            self._group_ends |= dict.fromkeys(open_offsets, self.end)
        return self._group_ends[start]

    def parse_alias(self) -> str | None:
        return self.parse_name() if self.accept("AS") or self.is_at_name() else None

    def parse_table_path(self) -> tuple[str, ...]:
        path = self.parse_path()
        if self.matches(".", "*") or (self.matches("*") and self.token.start == self.consumed_offset):
            raise UnsupportedError.for_feature("a wildcard table without backticks")
        return path

    def parse_number_literal(self, sign: int = 1) -> Literal:
        token = self.advance()
        if self.token.kind == "word" and self.token.start == token.end:
            raise self.make_syntax_error("Missing whitespace between literal and alias")
        if token.text.isdigit() or token.text[:2] in ("0x", "0X"):
            digits = token.text.lstrip("0")[:30] or "0"  # int() rejects very long input; 30 digits overflow.
            value = sign * (int(digits) if token.text.isdigit() else int(token.text, 16))
            if not -(2**63) <= value < 2**63:
                raise self.make_error(f"Invalid integer literal: {token.text}", token.start)
            return Literal(token.start, INT64, value)
        if isinf(float(token.text)):
            return Literal(token.start, FLOAT64, "-inf" if sign < 0 else "inf")
        # The value stays text, so that a coercion to NUMERIC keeps all of its digits.
        return Literal(token.start, FLOAT64, "-" * (sign < 0) + (token.text if float(token.text) else "0"))

    def parse_string_or_bytes_literal(self) -> Literal:
        tokens = self.read_string_tokens()
        start = tokens[0].start
        bytes_token_count = sum(bool(_BYTES_PREFIX.match(token.text)) for token in tokens)
        if not bytes_token_count:
            return Literal(start, STRING, "".join(self.unquote(token.text, token.start) for token in tokens))
        if bytes_token_count < len(tokens):
            raise self.make_syntax_error("string and bytes literals cannot be concatenated", start)
        # In Latin-1, each UTF-8 byte of the source and each escape sequence is exactly one character.
        chunks = (self.unquote(token.text.encode().decode("latin-1"), token.start) for token in tokens)
        try:
            return Literal(start, BYTES, "".join(chunks).encode("latin-1"))
        except UnicodeEncodeError:
            raise self.make_syntax_error("bytes cannot hold a Unicode escape", start) from None
