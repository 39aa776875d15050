"""The grammar of pipe operators."""

from collections.abc import Callable
from typing import Any

from data_ocean.errors import UnsupportedError
from data_ocean.googlesql import tree
from data_ocean.googlesql.parser.expressions import is_at_set_operator
from data_ocean.googlesql.parser.queries import QueryParser
from data_ocean.googlesql.tree import Node
from data_ocean.googlesql.types import INT64

_OrderedItem = tuple[tree.SelectItem, tree.OrderItem | None]


class PipeParser(QueryParser):
    def parse_pipe_operator(self, source: Node) -> Node:
        """Parse the operator after `source |>`."""
        start = self.token.start
        pipe_input = tree.PipeInput(start)
        if is_at_set_operator(self):
            operator, by_name = self.parse_set_operator()
            operands = [source, *self.parse_comma_separated(self.parse_subquery)]
            return tree.Query(start, tree.SetOperation(start, operator, by_name, operands))
        if kind := self.accept_join_kind():
            return tree.Pipe(start, source, "JOIN", self.parse_join(kind, pipe_input))
        operator = self.token.key
        return tree.Pipe(start, source, operator, self._parse_pipe_step(pipe_input))

    def _parse_pipe_step(self, pipe_input: tree.PipeInput) -> Any:
        start, key = pipe_input.start, self.token.key
        if self.matches("ORDER", "BY"):
            return self.parse_order_by()
        if key == "LIMIT":
            return self.parse_limit(tree.Query(start, pipe_input))
        if key == "SELECT":
            return self._parse_named_windows(self.parse_select_clause())
        if key in ("PIVOT", "UNPIVOT"):
            return self.parse_pivot_or_unpivot(pipe_input)
        if key in ("CALL", "WINDOW"):
            raise UnsupportedError.for_feature(f"the pipe operator {key}")
        parse_list = self.parse_list_with_trailing_comma
        operand_parsers: dict[str, Callable[[], Any]] = {
            "EXTEND": lambda: self._parse_named_windows(
                tree.Select(start, parse_list(self.parse_select_item))
            ),
            "SET": lambda: parse_list(self._parse_set_item),
            "DROP": lambda: parse_list(self.parse_name),
            "RENAME": lambda: parse_list(self._parse_rename_item),
            "AS": self.parse_name,
            "WHERE": self.parse_expression,
            "AGGREGATE": lambda: self._parse_aggregate(start),
            "DISTINCT": lambda: None,
            "WITH": lambda: tree.Query(start, pipe_input, ctes=self.parse_comma_separated(self.parse_cte)),
        }
        if self.accept_any(*operand_parsers):
            return operand_parsers[key]()
        raise self.make_unexpected_error("a pipe operator")

    def _parse_named_windows(self, select: tree.Select) -> tree.Select:
        select.windows = self.parse_window_clause()
        return select

    def _parse_set_item(self) -> tree.SelectItem:
        name = self.parse_name()
        self.expect("=")
        return tree.SelectItem(self.parse_expression(), name)

    def _parse_rename_item(self) -> tuple[str, str]:
        old_name = self.parse_name()
        self.accept("AS")
        return old_name, self.parse_name()

    def _parse_aggregate(self, start: int) -> tree.Query:
        """Parse AGGREGATE into the equivalent SELECT: grouping keys, then aggregates, with their order."""
        keys: list[_OrderedItem] = []

        def parse_key() -> Node:
            keys.append(self._parse_ordered_item(order_by_keys))
            return keys[-1][0].expression

        aggregates = (
            [] if self.matches("GROUP") else self.parse_list_with_trailing_comma(self._parse_ordered_item)
        )
        group_by = tree.GroupBy([])
        if self.accept("GROUP"):
            order_by_keys = self.accept("AND", "ORDER")
            self.expect("BY")
            if self.matches("ALL"):
                raise self.make_unexpected_error()
            group_by = self.parse_group_by(parse_key)
        if group_by.sets:
            all_keys = group_by.keys or []
            unique_keys = [key for index, key in enumerate(all_keys) if key not in all_keys[:index]]
            keys = [(tree.SelectItem(key, None), None) for key in unique_keys]
        order = [
            order_item._replace(key=tree.Literal(start, INT64, ordinal))
            for ordinal, (_, order_item) in enumerate(keys + aggregates, 1)
            if order_item
        ]
        select = tree.Select(start, [item for item, _ in keys + aggregates], group_by=group_by)
        return tree.Query(start, select, order)

    def _parse_ordered_item(self, always_ordered: bool = False) -> _OrderedItem:
        item = self.parse_select_item()
        is_ordered = always_ordered or self.token.key in ("ASC", "DESC")
        return item, self.parse_sort_direction(item.expression) if is_ordered else None
