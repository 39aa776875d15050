"""Parses the `q` parameter of BMC Helix's REST API: comparisons, AND, OR and parentheses."""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_TOKEN = re.compile(r""""(?:[^"]|"")*"|'[^']*'|[<>!]=|\w+|\S""")


class Qualification(NamedTuple):
    matches: Callable[[Mapping[str, Any]], bool]
    min_time: int  # A lower bound for the modification time of any matching entry.


class UnknownFieldError(ValueError):
    def __init__(self, field: str) -> None:
        super().__init__(f"Field does not exist on current form: {field}")


def is_time_field(field: str) -> bool:
    return field.endswith(" Date")


class QualificationParser:
    """A recursive descent parser. It raises ValueError with the message that the server would send."""

    def __init__(self, text: str, fields: Collection[str], time_field: str) -> None:
        self._token_stack, self._fields, self._time_field = _TOKEN.findall(text)[::-1], fields, time_field

    def parse(self) -> Qualification:
        qualification = self._parse_or() if self._token_stack else Qualification(lambda _: True, 0)
        if self._token_stack:
            raise ValueError(f"Qualification line error at {self._token_stack[-1]}")
        return qualification

    def _accept_token(self, token: str) -> bool:
        return bool(self._token_stack and self._token_stack[-1].upper() == token and self._token_stack.pop())

    def _parse_or(self) -> Qualification:
        left = self._parse_and()
        if not self._accept_token("OR"):
            return left
        right = self._parse_or()
        return Qualification(
            lambda entry: left.matches(entry) or right.matches(entry), min(left.min_time, right.min_time)
        )

    def _parse_and(self) -> Qualification:
        left = self._parse_term()
        if not self._accept_token("AND"):
            return left
        right = self._parse_and()
        return Qualification(
            lambda entry: left.matches(entry) and right.matches(entry), max(left.min_time, right.min_time)
        )

    def _parse_term(self) -> Qualification:
        if self._accept_token("("):
            inner = self._parse_or()
            if not self._accept_token(")"):
                raise ValueError("Qualification line error: ) is missing")
            return inner
        name, symbol, literal = (self._token_stack.pop() if self._token_stack else "" for _ in range(3))
        if symbol not in OPERATORS or not re.fullmatch(r'(?s)".*"', literal):
            raise ValueError(f"Qualification line error at {name}")
        if (field := name.strip("'")) not in self._fields:
            raise UnknownFieldError(field)
        text, compare = literal[1:-1].replace('""', '"'), OPERATORS[symbol]
        value = int(text) if is_time_field(field) else text
        min_time = int(text) if field == self._time_field and symbol in ("=", ">", ">=") else 0
        return Qualification(
            lambda entry: entry[field] is not None and compare(entry[field], value), min_time
        )
