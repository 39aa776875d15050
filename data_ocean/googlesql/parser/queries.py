"""The grammar of queries: WITH, set operations, SELECT and GROUP BY."""

from abc import abstractmethod
from collections.abc import Callable
from itertools import combinations

from data_ocean.googlesql import tree
from data_ocean.googlesql.limits import MAX_GROUPING_SETS
from data_ocean.googlesql.parser.expressions import is_at_set_operator
from data_ocean.googlesql.parser.from_clause import FromClauseParser
from data_ocean.googlesql.token_stream import T
from data_ocean.googlesql.tree import Node

_KEYS_AFTER_SELECT_LIST = {"FROM", ")", ";", "|>", "ORDER", "LIMIT", "WINDOW", "GROUP"}


class QueryParser(FromClauseParser):
    @abstractmethod
    def parse_pipe_operator(self, source: Node) -> Node: ...

    def parse_query(self) -> tree.Query:
        start, depth = self.token.start, self.depth
        self.increment_depth()
        has_ctes = self.accept("WITH")
        recursive = has_ctes and self.accept("RECURSIVE")
        ctes = self.parse_comma_separated(self.parse_cte) if has_ctes else []
        if self.accept("FROM"):
            query = tree.Query(start, tree.FromQuery(start, self.parse_from_clause()))
        else:
            query = self.parse_limit(tree.Query(start, self._parse_set_operation(), self.parse_order_by()))
        if self.matches("|>"):
            body: Node = query.body if isinstance(query.body, tree.FromQuery) else query
            while self.accept("|>"):
                self.increment_depth()
                body = self.parse_pipe_operator(body)
            query = tree.Query(start, body)
        query.ctes, query.recursive, self.depth = ctes, recursive, depth
        return self.set_span(query, start)

    def parse_limit(self, query: tree.Query) -> tree.Query:
        """Parse an optional LIMIT and OFFSET into `query`, and return it."""
        query.limit = self.parse_optional_clause("LIMIT")
        query.offset = query.limit and self.parse_optional_clause("OFFSET")
        return query

    def parse_cte(self) -> tuple[str, tree.Query]:
        name = self.parse_name()
        self.expect("AS")
        return name, self.parse_subquery()

    def parse_subquery(self) -> tree.Query:
        if query := self.accept_subquery():
            return query
        raise self.make_unexpected_error("a query in parentheses")

    def _parse_set_operation(self) -> Node:
        start = self.token.start
        first_operand = self.accept_subquery() or self._parse_select()
        if not is_at_set_operator(self):
            return first_operand
        operator = self.parse_set_operator()
        operands = [first_operand, self.accept_subquery() or self._parse_select()]
        while is_at_set_operator(self):
            operator_start = self.token.start
            if self.parse_set_operator() != operator:
                raise self.make_syntax_error("Different set operations need parentheses", operator_start)
            operands.append(self.accept_subquery() or self._parse_select())
        return self.set_span(tree.SetOperation(first_operand.start, *operator, operands), start)

    def parse_set_operator(self) -> tuple[str, tree.ByName | None]:
        """Parse a set operator. Return its name, such as UNION ALL, and its BY NAME or CORRESPONDING mode."""

        def parse_column_list(keyword: str) -> list[str]:
            return self.parse_parenthesized_list(self.parse_name) if self.accept(keyword) else []

        mode = self.accept_any("INNER", "LEFT", "FULL")
        if mode != "INNER" and self.accept("OUTER"):
            mode = mode or "FULL"
        operator = self.expect_any("UNION", "INTERSECT", "EXCEPT")
        operator += " " + self.expect_any(*(("ALL", "DISTINCT") if operator == "UNION" else ("DISTINCT",)))
        if self.accept("BY", "NAME"):
            return operator, tree.ByName(mode or "STRICT", parse_column_list("ON"))
        mode = mode or self.accept_any("STRICT")
        if self.accept("CORRESPONDING"):
            return operator, tree.ByName(mode or "INNER", parse_column_list("BY"))
        if mode:
            raise self.make_unexpected_error("BY NAME or CORRESPONDING")
        return operator, None

    def _parse_select(self) -> Node:
        select = self.parse_select_clause()
        select.source = self.parse_from_clause() if self.accept("FROM") else None
        select.where = self.parse_optional_clause("WHERE")
        select.group_by = self.parse_group_by(self.parse_expression) if self.accept("GROUP", "BY") else None
        select.having = self.parse_optional_clause("HAVING")
        select.qualify = self.parse_optional_clause("QUALIFY")
        select.windows = self.parse_window_clause()
        return self.set_span(select, select.start)

    def parse_select_clause(self) -> tree.Select:
        start = self.token.start
        self.expect("SELECT")
        if self.matches("WITH") and self.peek().key != "(":  # Such as SELECT WITH DIFFERENTIAL_PRIVACY.
            self.advance()
            raise self.make_unexpected_error()
        distinct = self.accept_any("ALL", "DISTINCT") == "DISTINCT"
        select_as = self.expect_any("STRUCT", "VALUE") if self.accept("AS") else None
        return tree.Select(
            start, self.parse_list_with_trailing_comma(self.parse_select_item), distinct, select_as
        )

    def parse_list_with_trailing_comma(self, parse_item: Callable[[], T]) -> list[T]:
        items = [parse_item()]
        while self.accept(",") and not (
            self.token.key in _KEYS_AFTER_SELECT_LIST or self.token.kind == "end" or is_at_set_operator(self)
        ):
            items.append(parse_item())
        return items

    def parse_select_item(self) -> tree.SelectItem:
        start = self.token.start
        expression = None if self.accept("*") else self.parse_expression()
        if expression and not self.accept(".", "*"):
            return tree.SelectItem(expression, self.parse_alias())
        excepted: list[str] = []
        if self.matches("EXCEPT", "("):
            self.advance()
            excepted = self.parse_parenthesized_list(self.parse_name)
        replaced = self.parse_parenthesized_list(self._parse_replacement) if self.accept("REPLACE") else []
        return tree.SelectItem(self.set_span(tree.Star(start, expression, excepted, replaced), start), None)

    def _parse_replacement(self) -> tree.SelectItem:
        expression = self.parse_expression()
        self.accept("AS")
        return tree.SelectItem(expression, self.parse_name())

    def parse_window_clause(self) -> dict[str, tree.Window]:
        windows: dict[str, tree.Window] = {}
        while self.accept("," if windows else "WINDOW"):
            start, name = self.token.start, self.parse_name().lower()
            self.expect("AS")
            window = self.parse_window()
            if name in windows:
                raise self.make_error(f"Duplicate window alias {name}", start)
            if window.base and window.base not in windows:
                raise self.make_error(f"Unrecognized window alias {window.base}", start)
            windows[name] = window
        return windows

    def parse_group_by(self, parse_key: Callable[[], Node]) -> tree.GroupBy:
        """Parse what follows GROUP BY. `parse_key` parses one item of a plain list of keys."""
        if self.accept("ALL"):
            return tree.GroupBy(None)
        if self.accept("(", ")"):
            return tree.GroupBy([])
        keys: list[Node] = []
        grouping_sets: list[list[int]] = []
        if self.accept("GROUPING", "SETS"):
            self.parse_parenthesized_list(lambda: self._parse_grouping_element(keys, grouping_sets))
        elif self.token.key in ("ROLLUP", "CUBE"):
            self._parse_grouping_element(keys, grouping_sets)
        else:
            return tree.GroupBy(self.parse_comma_separated(parse_key))
        return tree.GroupBy(keys, grouping_sets)

    def _parse_grouping_element(self, keys: list[Node], grouping_sets: list[list[int]]) -> None:
        """Parse a ROLLUP, CUBE or single set. Append its keys to `keys` and its sets to `grouping_sets`."""
        kind = self.accept_any("ROLLUP", "CUBE")
        if not kind:
            grouping_sets.append([] if self.accept("(", ")") else self._parse_key_group(keys))
            return
        groups = self.parse_parenthesized_list(lambda: self._parse_key_group(keys))
        set_count = 2 ** len(groups) if kind == "CUBE" else len(groups) + 1
        if len(grouping_sets) + set_count > MAX_GROUPING_SETS:
            raise self.make_error(
                f"At most {MAX_GROUPING_SETS} grouping sets are allowed", self.consumed_offset - 1
            )
        for size in range(len(groups), -1, -1):
            for subset in combinations(groups, size) if kind == "CUBE" else [tuple(groups[:size])]:
                grouping_sets.append([index for group in subset for index in group])

    def _parse_key_group(self, keys: list[Node]) -> list[int]:
        """Parse a key or a tuple of keys, append them to `keys`, and return their indexes."""
        node, first_index = self.parse_expression(), len(keys)
        if isinstance(node, tree.Struct) and node.fields and node.fields[0].alias == "":
            keys.extend(item.expression for item in node.fields)
        else:
            keys.append(node)
        return list(range(first_index, len(keys)))
