"""The grammar of INSERT, UPDATE, DELETE, TRUNCATE and MERGE."""

from data_ocean.googlesql import tree
from data_ocean.googlesql.parser.headers import read_header
from data_ocean.googlesql.parser.pipes import PipeParser
from data_ocean.googlesql.script import DML
from data_ocean.googlesql.tokens import RESERVED_KEYWORDS
from data_ocean.googlesql.tree import Node


class DmlParser(PipeParser):
    def parse_statement(self) -> Node:
        """Parse a DML statement or a query."""
        start = self.token.start
        header = read_header(self) if self.token.key in DML else None
        if header is None:
            return self.parse_query()
        verb, path = header.verb, self.parse_table_name()
        alias = None if verb in ("INSERT", "TRUNCATE") else self.parse_alias()
        target = self.set_span(tree.TableReference(path.start, path, alias), path.start)
        if verb == "MERGE":
            return self.set_span(self._parse_merge(start, target), start)
        statement = self._parse_new_values(tree.DmlStatement(start, verb, target))
        if verb == "INSERT" and not statement.rows:
            statement.source = self.parse_query()
        if verb == "UPDATE" and self.accept("FROM"):
            statement.source = self.parse_from_clause()
        if verb in ("UPDATE", "DELETE"):
            if self.token.kind == "end" or self.matches(";"):
                raise self.make_error(f"{verb} must have a WHERE clause", start)
            self.expect("WHERE")
            statement.where = self.parse_expression()
        return self.set_span(statement, start)

    def _parse_new_values(self, statement: tree.DmlStatement) -> tree.DmlStatement:
        """Parse an UPDATE's SET clause or an INSERT's columns and VALUES into `statement`, and return it."""
        if statement.verb == "UPDATE":
            self.expect("SET")
            statement.assignments = self.parse_comma_separated(self._parse_assignment)
        elif statement.verb == "INSERT":
            if self.matches("(") and self.peek().key != "(" and self.peek().key not in RESERVED_KEYWORDS:
                statement.columns = self.parse_parenthesized_list(self.parse_name)
            if self.accept("VALUES"):
                statement.rows = self.parse_comma_separated(
                    lambda: self.parse_parenthesized_list(self._parse_value_or_default)
                )
        return statement

    def _parse_value_or_default(self) -> Node | None:
        return None if self.accept("DEFAULT") else self.parse_expression()

    def _parse_assignment(self) -> tuple[tree.Path, Node | None]:
        start, names = self.token.start, [self.parse_name()]
        while self.accept("."):
            names.append(self.parse_name(allow_reserved=True))
        path = self.set_span(tree.Path(start, tuple(names)), start)
        self.expect("=")
        return path, self._parse_value_or_default()

    def _parse_merge(self, start: int, target: tree.TableReference) -> Node:
        self.expect("USING")
        source = self.parse_from_item()
        self.expect("ON")
        merge = tree.Merge(start, target, source, self.parse_expression(), [])
        while not merge.clauses or self.matches("WHEN"):
            merge.clauses.append(self._parse_when_clause(target))
        return merge

    def _parse_when_clause(self, target: tree.TableReference) -> tuple[str, tree.DmlStatement]:
        self.expect("WHEN")
        match_kind = "NOT MATCHED" if self.accept("NOT") else "MATCHED"
        self.expect("MATCHED")
        if match_kind != "MATCHED" and self.accept("BY") and self.expect_any("SOURCE", "TARGET") == "SOURCE":
            match_kind += " BY SOURCE"
        condition = self.parse_optional_clause("AND")
        self.expect("THEN")
        start = self.token.start
        verb = self.expect_any(*(("INSERT",) if match_kind == "NOT MATCHED" else ("UPDATE", "DELETE")))
        action = self._parse_new_values(tree.DmlStatement(start, verb, target, condition))
        if verb == "INSERT" and len(action.rows) != 1:
            self.expect("ROW")
        return match_kind, self.set_span(action, start)
