"""The grammar of expressions, parsed by precedence climbing."""

from abc import abstractmethod

from data_ocean.googlesql import tree
from data_ocean.googlesql.limits import MAX_DEPTH, make_nesting_error
from data_ocean.googlesql.parser.calls import CallParser
from data_ocean.googlesql.token_stream import TokenStream
from data_ocean.googlesql.tree import Node, Operator
from data_ocean.googlesql.types import BOOL, INT64, SCALARS, read_type

_OR, _AND, _NOT, _COMPARISON, _UNARY = 1, 2, 3, 4, 11
_PRECEDENCE = {
    "OR": _OR,
    "AND": _AND,
    **dict.fromkeys(
        ("=", "!=", "<>", "<", "<=", ">", ">=", "LIKE", "BETWEEN", "IN", "IS", "NOT"), _COMPARISON
    ),
    **{"|": 5, "^": 6, "&": 7, "<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "||": 10},
}
_TWO_TOKEN_OPERATORS = ("<<", ">>", ">=")
_CONSTANTS = {"NULL": (INT64, None), "TRUE": (BOOL, True), "FALSE": (BOOL, False)}
_LITERAL_TYPES = {
    *("DATE", "TIME", "DATETIME", "TIMESTAMP"),
    *("NUMERIC", "DECIMAL", "BIGNUMERIC", "BIGDECIMAL", "JSON"),
}
_RESERVED_FUNCTION_NAMES = {"IF", "LEFT", "RIGHT", "GROUPING", "COLLATE", "RANGE"}
_SUBSCRIPT_KEYWORDS = ("OFFSET", "ORDINAL", "SAFE_OFFSET", "SAFE_ORDINAL")


def is_at_set_operator(stream: TokenStream) -> bool:
    """Return whether UNION, INTERSECT or EXCEPT comes next, optionally after a mode such as LEFT OUTER."""
    distance = int(stream.token.key in ("INNER", "LEFT", "FULL"))
    distance += (stream.peek() if distance else stream.token).key == "OUTER"
    return (stream.peek(distance) if distance else stream.token).key in ("UNION", "INTERSECT", "EXCEPT")


class ExpressionParser(CallParser):
    @abstractmethod
    def parse_query(self) -> tree.Query: ...

    def parse_expression(self, outer_precedence: int = 0) -> Node:
        """Parse an expression whose operators all have a precedence above `outer_precedence`."""
        start, depth = self.token.start, self.depth
        self.increment_depth()
        left = self.set_span(self._parse_unary(outer_precedence), start)
        follows_comparison = False
        while (precedence := _PRECEDENCE.get(operator := self._peek_operator(), 0)) > outer_precedence:
            self.increment_depth()
            if precedence == _COMPARISON and follows_comparison:
                raise self.make_syntax_error("Comparisons must be parenthesized to be chained")
            self.advance()
            if operator in _TWO_TOKEN_OPERATORS:
                self.advance()
            if follows_comparison := precedence == _COMPARISON:
                left = self.set_span(self._parse_comparison(left, operator), start)
                continue
            operands = [left, self.parse_expression(precedence)]
            while operator in ("AND", "OR", "||") and self.accept(operator):
                operands.append(self.parse_expression(precedence))
            left = self.set_span(Operator(left.start, operator, operands), start)
        self.depth = depth
        return left

    def parse_comparison_operand(self) -> Node:
        return self.parse_expression(_COMPARISON)

    def _peek_operator(self) -> str:
        token = self.token
        if token.key in ("<", ">") and self.peek().start == token.end:
            operator = token.key + self.peek().key
            if operator in _TWO_TOKEN_OPERATORS:
                return operator
        return token.key

    def _parse_unary(self, outer_precedence: int) -> Node:
        start = self.token.start
        if outer_precedence <= _NOT and self.accept("NOT"):
            return Operator(start, "NOT", [self.parse_expression(_NOT)])
        if sign := self.accept_any("-", "+", "~"):
            if sign == "-" and self.token.kind == "number":
                return self.parse_number_literal(-1)
            return Operator(start, sign, [self.parse_expression(_UNARY)])
        node = self._parse_primary()
        while self.token.key == "[" or self._is_at_field_access():
            self.set_span(node, start)
            if self.advance().key == ".":
                node = self._parse_field_or_chained_call(node)
            else:
                has_keyword = self.token.key in _SUBSCRIPT_KEYWORDS and self.peek().key == "("
                operator = f"[{self.advance().key}]" if has_keyword else "[]"
                node = Operator(start, operator, [node, self.parse_expression()])
                self.expect("]")
            self.increment_depth()
        return node

    def _is_at_field_access(self) -> bool:
        return self.token.key == "." and self.peek().key != "*"

    def _parse_field_or_chained_call(self, base: Node) -> Node:
        """Parse what follows `base.`. A chained call takes `base` as its first argument."""
        start = self.token.start
        if self.matches("("):
            return self.parse_call(tree.Call(start, self.parse_parenthesized(self.parse_table_path), [base]))
        name = self.parse_name(allow_reserved=True)
        if self.matches("("):
            return self.parse_call(tree.Call(start, (name,), [base]))
        return tree.FieldAccess(start, base, name)

    def _parse_comparison(self, left: Node, operator: str) -> Node:
        """Parse the rest of a comparison. The first token of `operator` has been consumed."""
        is_negated = operator == "NOT" or (operator == "IS" and self.accept("NOT"))
        if operator == "NOT":
            operator = self.expect_any("LIKE", "BETWEEN", "IN")
        start = left.start
        node: Node
        if operator == "IS" and self.accept("DISTINCT", "FROM"):
            node = Operator(start, "IS DISTINCT FROM", [left, self.parse_comparison_operand()])
        elif operator == "IS":
            node = Operator(start, f"IS {self.expect_any('NULL', 'TRUE', 'FALSE', 'UNKNOWN')}", [left])
        elif operator == "BETWEEN":
            lower_bound = self.parse_comparison_operand()
            self.expect("AND")
            node = Operator(start, operator, [left, lower_bound, self.parse_comparison_operand()])
        elif operator == "IN" and self.accept("UNNEST"):
            node = Operator(start, "IN UNNEST", [left, self.parse_parenthesized(self.parse_expression)])
        elif operator == "IN" and (query := self.accept_subquery()):
            node = tree.Subquery(start, "IN", query, left)
        elif operator == "IN":
            node = Operator(start, operator, [left, *self.parse_parenthesized_list(self.parse_expression)])
        elif operator == "LIKE" and (quantifier := self.accept_any("ANY", "SOME", "ALL")):
            return self._parse_quantified_like(left, quantifier, is_negated)
        else:
            node = Operator(start, operator.replace("<>", "!="), [left, self.parse_comparison_operand()])
        return Operator(start, "NOT", [node]) if is_negated else node

    def _parse_quantified_like(self, left: Node, quantifier: str, is_negated: bool) -> Node:
        """Parse the patterns of LIKE ANY or LIKE ALL. A list becomes an OR or AND of single comparisons."""
        start = left.start
        if self.accept("UNNEST"):
            operator = f"{'NOT ' * is_negated}LIKE {'ALL' if quantifier == 'ALL' else 'ANY'}"
            return Operator(start, operator, [left, self.parse_parenthesized(self.parse_expression)])
        if self._is_at_subquery():
            raise self.make_unexpected_error("a list of patterns or UNNEST")
        patterns = self.parse_parenthesized_list(self.parse_expression)
        comparisons: list[Node] = [Operator(start, "LIKE one", [left, pattern]) for pattern in patterns]
        if is_negated:
            comparisons = [Operator(start, "NOT", [comparison]) for comparison in comparisons]
        return Operator(start, "AND" if quantifier == "ALL" else "OR", comparisons)

    def accept_subquery(self) -> tree.Query | None:
        """Parse a parenthesized query if one comes next."""
        return self.parse_parenthesized(self.parse_query) if self._is_at_subquery() else None

    def _is_at_subquery(self) -> bool:
        if self.token.key != "(":
            return False
        distance = 1
        while (token := self.peek(distance)).key == "(":
            if distance > MAX_DEPTH:
                raise make_nesting_error()
            # `((SELECT 1) + 1)` is an expression, and `((SELECT 1) LIMIT 1)` is a query.
            remainder = TokenStream(self.text, self.find_group_end(token.start), self.end)
            if remainder.token.key not in (")", "ORDER", "LIMIT", "|>") and not is_at_set_operator(remainder):
                return False
            distance += 1
        return token.key in ("SELECT", "FROM") or (token.key == "WITH" and self.peek(distance + 1).key != "(")

    def _parse_primary(self) -> Node:
        token = self.token
        start, key = token.start, token.key
        if token.kind == "number":
            return self.parse_number_literal()
        if token.kind == "string":
            return self.parse_string_or_bytes_literal()
        if token.kind in ("parameter", "system"):
            return tree.Parameter(start, self.advance().text)
        if key in _CONSTANTS:
            return tree.Literal(start, *_CONSTANTS[self.advance().key])
        if key in _LITERAL_TYPES and self.peek().kind == "string":
            self.advance()
            literal = self.parse_string_or_bytes_literal()
            if key == "JSON":
                return tree.Call(start, ("PARSE_JSON",), [literal])
            return tree.Cast(start, literal, SCALARS[key])
        if key == "(":
            return self._parse_parenthesized_expression()
        if key in ("EXISTS", "ARRAY") and self.peek().key == "(":
            self.advance()
            if query := self.accept_subquery():
                return tree.Subquery(start, key, query)
            raise self.make_unexpected_error("a subquery")
        if key in ("CAST", "SAFE_CAST") and self.peek().key == "(":
            return self._parse_cast()
        if key in ("[", "ARRAY"):
            return self._parse_array()
        if key == "STRUCT":
            return self._parse_struct()
        if self.accept("CASE"):
            return self._parse_case(start)
        if self.accept("EXTRACT", "("):
            return self._parse_extract(start)
        if self.accept("WITH", "("):
            return self._parse_with_expression()
        if self.accept("INTERVAL"):
            count, part = self.parse_expression(), self.parse_name().upper()
            return tree.Interval(start, count, part, self.parse_name().upper() if self.accept("TO") else None)
        if self.matches("RANGE", "<"):
            range_type = read_type(self)
            if self.token.kind != "string":
                raise self.make_unexpected_error("a string literal")
            return tree.Cast(start, self.parse_string_or_bytes_literal(), range_type)
        return self._parse_path_or_call()

    def _parse_parenthesized_expression(self) -> Node:
        """Parse a scalar subquery, a grouped expression, or a tuple (a STRUCT of anonymous fields)."""
        start = self.token.start
        if query := self.accept_subquery():
            return tree.Subquery(start, "SCALAR", query)
        items = self.parse_parenthesized_list(self.parse_expression)
        return (
            items[0]
            if len(items) == 1
            else tree.Struct(start, [tree.SelectItem(item, "") for item in items], None)
        )

    def _parse_cast(self) -> Node:
        keyword = self.advance()
        self.expect("(")
        operand = self.parse_expression()
        self.expect("AS")
        cast = tree.Cast(keyword.start, operand, read_type(self), safe=keyword.key == "SAFE_CAST")
        if self.accept("FORMAT"):
            cast.format = [self.parse_expression(), *self._parse_time_zone()]
        self.expect(")")
        return cast

    def _parse_time_zone(self) -> list[Node]:
        return [self.parse_expression()] if self.accept("AT", "TIME", "ZONE") else []

    def _parse_array(self) -> Node:
        start = self.token.start
        data_type = read_type(self) if self.matches("ARRAY", "<") else None
        self.accept("ARRAY")
        self.expect("[")
        elements = [] if self.matches("]") else self.parse_comma_separated(self.parse_expression)
        self.expect("]")
        return tree.Array(start, elements, data_type)

    def _parse_struct(self) -> Node:
        start = self.token.start
        data_type = None if self.matches("STRUCT", "(") else read_type(self)
        self.accept("STRUCT")

        def parse_field() -> tree.SelectItem:
            value = self.parse_expression()
            return tree.SelectItem(value, self.parse_name() if not data_type and self.accept("AS") else None)

        return tree.Struct(start, self.parse_parenthesized_list(parse_field, allow_empty=True), data_type)

    def _parse_case(self, start: int) -> Node:
        operands = [] if self.matches("WHEN") else [self.parse_expression()]
        operator = "CASE value" if operands else "CASE"
        while len(operands) < 2 or self.matches("WHEN"):
            for keyword in ("WHEN", "THEN"):
                self.expect(keyword)
                operands.append(self.parse_expression())
        operands.append(self.parse_optional_clause("ELSE") or tree.Literal(start, INT64, None))
        self.expect("END")
        return Operator(start, operator, operands)

    def _parse_extract(self, start: int) -> Node:
        part = self.parse_expression()
        self.expect("FROM")
        arguments = [self.parse_expression(), part, *self._parse_time_zone()]
        self.expect(")")
        return tree.Call(start, ("EXTRACT",), arguments)

    def _parse_with_expression(self) -> Node:
        """Parse the rest of `WITH(a AS x, b AS y, body)` into one nested node per variable."""
        if self.peek().key != "AS":
            body = self.parse_expression()
            self.expect(")")
            return body
        start, name = self.token.start, self.parse_name()
        self.expect("AS")
        self.increment_depth()
        value = self.parse_expression()
        self.expect(",")
        return tree.WithExpression(start, name, value, self._parse_with_expression())

    def _parse_path_or_call(self) -> Node:
        start = self.token.start
        if self.token.key in _RESERVED_FUNCTION_NAMES and self.peek().key == "(":
            names = [self.advance().key]
        elif self.is_at_name():
            names = [self.parse_name()]
        else:
            raise self.make_unexpected_error()
        while self._is_at_field_access():
            self.advance()
            names.append(self.parse_name(allow_reserved=True))
        if self.matches("("):
            return self.parse_call(tree.Call(start, tuple(".".join(names).split(".")), []))
        return tree.Path(start, tuple(names))
