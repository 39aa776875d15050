"""The grammar of the procedural language. Queries, DML, DDL and expressions are kept as source spans."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from data_ocean.googlesql import script
from data_ocean.googlesql.limits import MAX_BLOCK_DEPTH
from data_ocean.googlesql.script import Body, Statement
from data_ocean.googlesql.token_stream import SourceSpan, TokenStream
from data_ocean.googlesql.types import read_type

_SQL_KIND_BY_FIRST_KEY = {
    **dict.fromkeys(("SELECT", "WITH", "FROM", "(", "@"), "QUERY"),
    **{key: key for key in (*script.DML, *script.DDL, "EXPORT", "GRANT", "REVOKE", "UNDROP")},
}
_LOOP_KEYWORDS = ("LOOP", "WHILE", "REPEAT", "FOR")


class _Label(NamedTuple):
    name: str | None
    is_loop: bool


class _BlockScope(NamedTuple):
    """What the enclosing blocks and loops declare, from the outermost to the innermost."""

    variables: tuple[Container[str], ...] = ()  # Lowercase names.
    labels: tuple[_Label, ...] = ()
    in_handler: bool = False
    depth: int = 0

    def add_label(self, name: str | None, *, is_loop: bool) -> "_BlockScope":
        return self._replace(labels=(*self.labels, _Label(name, is_loop)))

    def check_undeclared(self, name: str, source: SourceSpan) -> None:
        if any(name.lower() in names for names in self.variables):
            raise source.make_error(f"Variable '{name}' redeclaration")


class ScriptParser(TokenStream):
    def parse_script(self, declared_variables: Iterable[str]) -> Body:
        scope = _BlockScope((frozenset(name.lower() for name in declared_variables),))
        return self._parse_body(scope, (), allow_declare=True)

    def _parse_body(
        self, scope: _BlockScope, stop_keys: tuple[str, ...], allow_declare: bool = False
    ) -> Body:
        if scope.depth > MAX_BLOCK_DEPTH:
            raise self.make_error(f"Statements are nested more than {MAX_BLOCK_DEPTH} deep")
        declared_names: set[str] = set()
        scope = scope._replace(depth=scope.depth + 1, variables=(*scope.variables, declared_names))
        statements: list[Statement] = []
        while self.token.kind != "end" and self.token.key not in stop_keys:
            statement = self._parse_statement(scope)
            if not isinstance(statement, script.Declare):
                allow_declare = False
            elif allow_declare:
                for name in statement.names:
                    scope.check_undeclared(name, statement.source)
                    declared_names.add(name.lower())
            else:
                raise statement.source.make_error(
                    "Variable declarations are allowed only at the start of a block or script"
                )
            statements.append(statement)
            if self.token.kind != "end":
                self.expect(";")
        return tuple(statements)

    def _parse_statement(self, scope: _BlockScope) -> Statement:
        start, key = self.token.start, self.token.key
        if key in _SQL_KIND_BY_FIRST_KEY:
            if key == "CREATE":
                if self._skip_create_procedure(scope):
                    return script.Sql(self.make_span(start), key)
                self.seek(start)
            return script.Sql(self.skip_statement(), _SQL_KIND_BY_FIRST_KEY[key])
        label = self._parse_label(scope) if self.peek().key == ":" else None
        key = self.token.key
        if key in _LOOP_KEYWORDS:
            parse_loop = self._parse_for if key == "FOR" else self._parse_loop
            return parse_loop(start, label, scope.add_label(label, is_loop=True))
        if key == "BEGIN" and (label or self.peek().text.upper() not in ("TRANSACTION", ";", "")):
            return self._parse_block(start, label, scope.add_label(label, is_loop=False))
        if key in ("IF", "CASE"):
            return self._parse_if_or_case(start, scope)
        if key in ("BREAK", "LEAVE", "CONTINUE", "ITERATE", "RETURN"):
            return self._parse_jump(start, scope)
        return self._parse_simple_statement(start, scope)

    def _parse_label(self, scope: _BlockScope) -> str:
        start, label = self.token.start, self.parse_name().lower()
        if any(label == outer_label.name for outer_label in scope.labels):
            raise self.make_error(f"Label {label} already exists in an enclosing statement", start)
        self.expect(":")
        if self.token.key not in ("BEGIN", *_LOOP_KEYWORDS):
            raise self.make_unexpected_error("a block or loop after the label")
        return label

    def _skip_create_procedure(self, scope: _BlockScope) -> bool:
        """Consume a CREATE PROCEDURE, whose body contains semicolons. Return False for any other CREATE."""
        self.expect("CREATE")
        self.accept("OR", "REPLACE")
        if not self.accept("PROCEDURE"):
            return False
        self.accept("IF", "NOT", "EXISTS")
        self.parse_path()
        self.skip_expression("BEGIN")
        if self.token.key != "BEGIN":
            return False
        self._parse_block(self.token.start, None, _BlockScope(depth=scope.depth))
        return True

    def _parse_block(self, start: int, label: str | None, scope: _BlockScope) -> script.Block:
        self.expect("BEGIN")
        body, handler = self._parse_body(scope, ("EXCEPTION", "END"), allow_declare=True), None
        if self.accept("EXCEPTION"):
            self.expect("WHEN", "ERROR", "THEN")
            handler = self._parse_body(scope._replace(in_handler=True), ("END",))
        self._expect_end(label)
        return script.Block(self.make_span(start), label, body, handler)

    def _expect_end(self, label: str | None, *keys: str) -> None:
        """Consume END, `keys`, and an optional repetition of `label`."""
        self.expect("END", *keys)
        if label and self.token.kind in ("word", "quoted"):
            start = self.token.start
            if self.parse_name().lower() != label:
                raise self.make_error(f"Mismatched end label; expected {label}", start)

    def _parse_for(self, start: int, label: str | None, scope: _BlockScope) -> Statement:
        self.expect("FOR")
        variable = self.parse_name()
        scope.check_undeclared(variable, self.make_span(start))
        self.expect("IN")
        query = self.parse_parenthesized(self.skip_expression)
        self.expect("DO")
        body = self._parse_body(scope._replace(variables=(*scope.variables, {variable.lower()})), ("END",))
        self._expect_end(label, "FOR")
        return script.For(self.make_span(start), label, variable, query, body)

    def _parse_loop(self, start: int, label: str | None, scope: _BlockScope) -> Statement:
        keyword = self.advance().key
        condition = until = None
        if keyword == "WHILE":
            condition = self.skip_expression("DO")
            self.expect("DO")
        body = self._parse_body(scope, ("END", "UNTIL"))
        if keyword == "REPEAT":
            self.expect("UNTIL")
            until = self.skip_expression()
        self._expect_end(label, keyword)
        return script.Loop(self.make_span(start), label, body, condition, until)

    def _parse_if_or_case(self, start: int, scope: _BlockScope) -> script.If:
        keyword, subject = self.advance().key, None
        branch_keyword = "WHEN" if keyword == "CASE" else "ELSEIF"
        if keyword == "CASE":
            subject = None if self.matches("WHEN") else self.skip_expression("WHEN")
            self.expect("WHEN")
        branches: list[script.Branch] = []
        while not branches or self.accept(branch_keyword):
            condition = self.skip_expression("THEN")
            self.expect("THEN")
            branches.append(
                script.Branch(condition, self._parse_body(scope, (branch_keyword, "ELSE", "END")))
            )
        else_body = self._parse_body(scope, ("END",)) if self.accept("ELSE") else ()
        self._expect_end(None, keyword)
        return script.If(self.make_span(start), tuple(branches), else_body, subject)

    def _parse_jump(self, start: int, scope: _BlockScope) -> script.Jump:
        keyword = self.advance().key
        kind = {"LEAVE": "BREAK", "ITERATE": "CONTINUE"}.get(keyword, keyword)
        if kind == "RETURN":
            return script.Jump(self.make_span(start), kind, None)
        label = self.parse_name().lower() if self.token.kind in ("word", "quoted") else None
        if label is None and not any(is_loop for _, is_loop in scope.labels):
            raise self.make_error(f"{keyword} is only allowed inside of a loop body", start)
        if label and not any(
            name == label and (is_loop or kind == "BREAK") for name, is_loop in scope.labels
        ):
            raise self.make_error(f"{keyword} names no enclosing loop: label {label} not found", start)
        return script.Jump(self.make_span(start), kind, label)

    def _parse_simple_statement(self, start: int, scope: _BlockScope) -> Statement:
        """Parse a procedural statement that contains no other statement."""
        if keyword := self.accept_any("BEGIN", "COMMIT", "ROLLBACK"):
            self.accept("TRANSACTION")
            return script.Transaction(self.make_span(start), keyword)
        if self.accept("DECLARE"):
            names = self._parse_names()
            data_type = None if self.matches("DEFAULT") else read_type(self)
            default = self.skip_expression() if self.accept("DEFAULT") else None
            return script.Declare(self.make_span(start), names, data_type, default)
        if self.accept("SET"):
            return self._parse_set(start)
        if self.accept("CALL"):
            path = self.parse_path()
            arguments = self.parse_parenthesized_list(lambda: self.skip_expression(","), allow_empty=True)
            return script.Call(self.make_span(start), path, tuple(arguments))
        if self.accept("RAISE"):
            return self._parse_raise(start, scope)
        if self.accept("ASSERT"):
            condition = self.skip_expression("AS")
            description = self.parse_string() if self.accept("AS") else None
            return script.Assert(self.make_span(start), condition, description)
        if self.accept("EXECUTE", "IMMEDIATE"):
            sql = self.skip_expression("INTO", "USING")
            into = self._parse_names() if self.accept("INTO") else ()
            using = tuple(self.parse_comma_separated(self._parse_using_item)) if self.accept("USING") else ()
            return script.Execute(self.make_span(start), sql, into, using)
        raise self.make_unexpected_error("a statement")

    def _parse_set(self, start: int) -> script.Set:
        if is_tuple := self.matches("("):
            names = self.parse_parenthesized(self._parse_names)
        else:
            names = (self.advance().text if self.token.kind == "system" else self.parse_name(),)
        self.expect("=")
        value = self.skip_expression()
        return script.Set(self.make_span(start), names, value, is_tuple)

    def _parse_raise(self, start: int, scope: _BlockScope) -> script.Raise:
        message = None
        if self.accept("USING"):
            self.expect("MESSAGE", "=")
            message = self.skip_expression()
        elif not scope.in_handler:
            raise self.make_error("Cannot re-raise an existing exception outside of a handler", start)
        return script.Raise(self.make_span(start), message)

    def _parse_names(self) -> tuple[str, ...]:
        return tuple(self.parse_comma_separated(self.parse_name))

    def _parse_using_item(self) -> tuple[SourceSpan, str | None]:
        value = self.skip_expression(",", "AS")
        return value, self.parse_name() if self.accept("AS") else None
