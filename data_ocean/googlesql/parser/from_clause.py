"""The grammar of the FROM clause: tables, table functions, UNNEST, joins, PIVOT and UNPIVOT."""

from data_ocean.errors import UnsupportedError
from data_ocean.googlesql import tree
from data_ocean.googlesql.limits import MAX_JOINS
from data_ocean.googlesql.parser.expressions import ExpressionParser
from data_ocean.googlesql.tree import Node


class FromClauseParser(ExpressionParser):
    def parse_from_clause(self, *, allow_commas: bool = True) -> Node:
        start, depth, has_comma = self.token.start, self.depth, False
        left = self.parse_from_item()
        while True:
            is_comma = allow_commas and self.accept(",")
            kind = "CROSS" if is_comma else self.accept_join_kind()
            if not kind:
                break
            if self.depth - depth >= MAX_JOINS:
                raise UnsupportedError.for_feature(f"more than {MAX_JOINS} joins in one FROM clause")
            has_comma = has_comma or is_comma
            if has_comma and kind in ("RIGHT", "FULL"):
                raise self.make_syntax_error(f"{kind} JOIN after a comma needs parentheses")
            left = self.parse_join(kind, left)
            while self.token.key in ("ON", "USING"):
                left = self._parse_deferred_join_condition(left)
            self.set_span(left, start)
        self.depth = depth
        return left

    def accept_join_kind(self) -> str | None:
        """Consume keywords up to JOIN if they come next, and return INNER, CROSS, LEFT, RIGHT or FULL."""
        kind = self.token.key
        if kind in ("INNER", "CROSS", "LEFT", "RIGHT", "FULL") and self.accept(kind, "JOIN"):
            return kind
        if kind in ("LEFT", "RIGHT", "FULL") and self.accept(kind, "OUTER", "JOIN"):
            return kind
        return "INNER" if self.accept("JOIN") else None

    def parse_join(self, kind: str, left: Node) -> tree.Join:
        self.increment_depth()
        join = tree.Join(self.token.start, kind, left, self.parse_from_item(), None, [])
        return join if kind == "CROSS" else self._parse_join_condition(join)

    def _parse_join_condition(self, join: tree.Join) -> tree.Join:
        join.on = self.parse_optional_clause("ON")
        join.using = (
            self.parse_parenthesized_list(self.parse_name) if not join.on and self.accept("USING") else []
        )
        return join

    def _parse_deferred_join_condition(self, root: tree.Join) -> tree.Join:
        """Parse `ON y` in `a JOIN b JOIN c ON x ON y`, and return the tree `a JOIN (b JOIN c ON x) ON y`.

        The condition belongs to the last join in `root` that has none.
        """
        parent, join = root, root.left
        while isinstance(join, tree.Join):
            if not (join.on or join.using or join.kind == "CROSS"):
                parent.left, join.right = join.right, root
                return self._parse_join_condition(join)
            parent, join = join, join.left
        raise self.make_unexpected_error()

    def parse_from_item(self) -> Node:
        start = self.token.start
        node = self.set_span(self._parse_table_expression(), start)
        if isinstance(node, tree.Unnest):
            return node
        if self.token.key in ("PIVOT", "UNPIVOT"):
            node = self.set_span(self.parse_pivot_or_unpivot(node), start)
        if self.matches("FOR", "SYSTEM_TIME"):
            self.advance()
            raise self.make_unexpected_error()
        return node

    def _parse_table_expression(self) -> Node:
        start = self.token.start
        if self.accept("UNNEST", "("):
            array = self.parse_expression()
            self.expect(")")
            return tree.Unnest(start, array, self._parse_table_alias(), self._parse_offset_alias())
        if query := self.accept_subquery():
            return tree.TableReference(start, query, self._parse_table_alias())
        if self.accept("("):
            self.increment_depth()
            join = self.parse_from_clause(allow_commas=False)
            if not isinstance(join, tree.Join):
                raise self.make_unexpected_error("JOIN")
            self.expect(")")
            return join
        path = self.parse_table_name()
        relation = self._parse_table_function_call(path) if self.matches("(") else path
        alias = self._parse_table_alias()
        if offset_alias := self._parse_offset_alias():
            return tree.Unnest(start, path, alias or path.names[-1], offset_alias)
        return tree.TableReference(start, relation, alias)

    def parse_table_name(self) -> tree.Path:
        start = self.token.start
        return self.set_span(tree.Path(start, self.parse_table_path()), start)

    def _parse_table_function_call(self, path: tree.Path) -> tree.Call:
        call = tree.Call(path.start, path.names, [])

        def parse_table_function_argument() -> None:
            start, precedes_name = self.token.start, self.peek().kind in ("word", "quoted")
            if precedes_name and self.matches("MODEL"):
                raise UnsupportedError.for_feature(f"a model as an argument of {'.'.join(call.path)}")
            if precedes_name and self.accept("TABLE"):
                body = tree.FromQuery(start, tree.TableReference(start, self.parse_table_name(), None))
                call.arguments.append(tree.Subquery(start, "TABLE", tree.Query(start, body)))
            else:
                self.parse_argument(call)

        self.parse_parenthesized_list(parse_table_function_argument, allow_empty=True)
        return self.set_span(call, path.start)

    def _parse_table_alias(self) -> str | None:
        is_operator = self.token.key in ("PIVOT", "UNPIVOT", "MATCH_RECOGNIZE")
        return None if is_operator and self.peek().key in ("(", "INCLUDE", "EXCLUDE") else self.parse_alias()

    def _parse_offset_alias(self) -> str | None:
        return self.parse_alias() or "offset" if self.accept("WITH", "OFFSET") else None

    def parse_pivot_or_unpivot(self, source: Node) -> Node:
        keyword = self.advance()
        parse_operator = self._parse_pivot if keyword.key == "PIVOT" else self._parse_unpivot
        return parse_operator(keyword.start, source)

    def _parse_pivot(self, start: int, source: Node) -> Node:
        def parse_aliased_expression() -> tree.SelectItem:
            return tree.SelectItem(self.parse_expression(), self.parse_alias())

        self.expect("(")
        aggregates = self.parse_comma_separated(parse_aliased_expression)
        self.expect("FOR")
        key = self.parse_comparison_operand()
        self.expect("IN")
        values = self.parse_parenthesized_list(parse_aliased_expression)
        self.expect(")")
        return tree.Pivot(start, source, aggregates, key, values, self._parse_table_alias())

    def _parse_unpivot(self, start: int, source: Node) -> Node:
        def parse_column_names() -> list[str]:
            return (
                self.parse_parenthesized_list(self.parse_name) if self.matches("(") else [self.parse_name()]
            )

        def parse_column_group() -> tuple[list[str], Node | None]:
            names = parse_column_names()
            has_label = self.accept("AS") or self.token.kind in ("string", "number")
            return names, self.parse_expression() if has_label else None

        include_nulls = self.accept_phrase("EXCLUDE NULLS", "INCLUDE NULLS") == "INCLUDE NULLS"
        self.expect("(")
        value_columns = parse_column_names()
        self.expect("FOR")
        label_column = self.parse_name()
        self.expect("IN")
        groups = self.parse_parenthesized_list(parse_column_group)
        self.expect(")")
        alias = self._parse_table_alias()
        return tree.Unpivot(start, source, include_nulls, value_columns, label_column, groups, alias)
