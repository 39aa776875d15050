"""The grammar of function calls, with their aggregate modifiers and window specifications."""

from abc import ABC, abstractmethod

from data_ocean.googlesql import tree
from data_ocean.googlesql.parser.terminals import TerminalParser
from data_ocean.googlesql.tree import Node
from data_ocean.googlesql.types import BOOL


class CallParser(TerminalParser, ABC):
    @abstractmethod
    def parse_expression(self) -> Node: ...

    def parse_call(self, call: tree.Call) -> Node:
        """Parse everything after a function's name into `call`, and return it."""
        self.expect("(")
        call.distinct = self.accept("DISTINCT")
        if self.matches("*") and call.path[-1].upper() == "COUNT" and not (call.distinct or call.arguments):
            call.arguments = [tree.Literal(self.advance().start, BOOL, True)]
        elif self.token.key not in (")", "IGNORE", "RESPECT", "HAVING", "ORDER", "LIMIT"):
            self.parse_comma_separated(lambda: self.parse_argument(call))
        if nulls := self.accept_any("IGNORE", "RESPECT"):
            self.expect("NULLS")
            call.nulls = nulls
        call.where = self.parse_optional_clause("WHERE")
        if self.accept("GROUP", "BY"):
            call.group_by = self.parse_comma_separated(self.parse_expression)
            call.group_filter = self.parse_optional_clause("HAVING")
        elif self.accept("HAVING"):
            call.having = (self.expect_any("MAX", "MIN"), self.parse_expression())
        call.order = self.parse_order_by()
        call.limit = self.parse_optional_clause("LIMIT")
        self.expect(")")
        call.over = self.parse_window() if self.accept("OVER") else None
        return call

    def parse_argument(self, call: tree.Call) -> None:
        """Parse one positional or named argument, and add it to `call`."""
        start = self.token.start
        if self.peek().key == "=>":
            name = self.parse_name().lower()
            self.advance()
            if name in call.named:
                raise self.make_error(f"Named argument {name} is given more than once", start)
            call.named[name] = self.parse_expression()
        elif call.named:
            raise self.make_error("A positional argument cannot follow a named one", start)
        else:
            call.arguments.append(self.parse_expression())

    def parse_optional_clause(self, keyword: str) -> Node | None:
        return self.parse_expression() if self.accept(keyword) else None

    def parse_order_by(self) -> list[tree.OrderItem]:
        if not self.accept("ORDER", "BY"):
            return []
        return self.parse_comma_separated(lambda: self.parse_sort_direction(self.parse_expression()))

    def parse_sort_direction(self, key: Node) -> tree.OrderItem:
        descending = self.accept_any("ASC", "DESC") == "DESC"
        nulls_first = self.expect_any("FIRST", "LAST") == "FIRST" if self.accept("NULLS") else not descending
        return tree.OrderItem(key, descending, nulls_first)

    def parse_window(self) -> tree.Window:
        if not self.accept("("):
            return tree.Window(self.parse_name().lower(), [], [], None)
        base = self.parse_name().lower() if self.is_at_name() else None
        partition = (
            self.parse_comma_separated(self.parse_expression) if self.accept("PARTITION", "BY") else []
        )
        order = self.parse_order_by()
        frame = None
        if unit := self.accept_any("ROWS", "RANGE"):
            has_end = self.accept("BETWEEN")
            start = self._parse_frame_bound()
            if has_end:
                self.expect("AND")
            frame = (
                unit,
                start,
                self._parse_frame_bound() if has_end else tree.FrameBound(None, "CURRENT ROW"),
            )
        self.expect(")")
        return tree.Window(base, partition, order, frame)

    def _parse_frame_bound(self) -> tree.FrameBound:
        if self.accept("CURRENT", "ROW"):
            return tree.FrameBound(None, "CURRENT ROW")
        offset = None if self.accept("UNBOUNDED") else self.parse_expression()
        direction = self.expect_any("PRECEDING", "FOLLOWING")
        return tree.FrameBound(offset, direction if offset else f"UNBOUNDED {direction}")
