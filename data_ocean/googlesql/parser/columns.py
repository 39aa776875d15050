"""The grammar of column definitions and OPTIONS lists."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from data_ocean.catalog import Column, ForeignKey
from data_ocean.googlesql.ddl import qualify_name
from data_ocean.googlesql.literals import quote_string
from data_ocean.googlesql.schema import parse_string_option
from data_ocean.googlesql.token_stream import SourceSpan, TokenStream
from data_ocean.googlesql.types import SCALARS, Type, read_type

_RENAME_COMMENT = re.compile(
    r"[^\S\n]*(?=--|#)[^\n]*?(?:--|#)[ \t]*renamed[ \t]+from:?[ \t]+`?(\w+)", re.IGNORECASE
)
_NO_ATTRIBUTES = Column("", Type(""))


class ColumnParser(TokenStream):
    """Collects in `unsupported_features` the clauses that the embedded engine does not implement."""

    def __init__(self, text: str, default_project: str, start: int = 0, end: int | None = None) -> None:
        super().__init__(text, start, end)
        self.default_project = default_project
        self.unsupported_features: list[str] = []
        self.primary_key: tuple[str, ...] = ()
        self.foreign_keys: list[ForeignKey] = []
        self.libraries: list[str] = []

    def parse_columns(self) -> tuple[Column, ...]:
        """Parse a parenthesized column list. Its keys are collected in `primary_key` and `foreign_keys`."""
        columns: list[Column] = []
        self.expect("(")
        while not self.accept(")"):
            is_key = self.matches("PRIMARY", "KEY") or self.matches("FOREIGN", "KEY")
            if is_key or (self.token.key == "CONSTRAINT" and self.peek().key not in SCALARS):
                self._parse_constraint()
            else:
                columns.append(self.parse_column())
            if self.token.key != ")":
                self.expect(",")
        return tuple(columns)

    def parse_column(self) -> Column:
        column = self.parse_column_type(self.parse_name())
        comment_offsets = [self.consumed_offset]  # Where a `-- renamed from` comment may follow.
        while True:
            if self.accept("NOT", "NULL"):
                column = replace(column, required=True)
            elif self.accept("DEFAULT"):
                column = replace(column, default=self.skip_expression(",", "NOT", "OPTIONS").text)
            elif self.token.key == "OPTIONS":
                comment_offsets.append(self.peek().end)
                column = self._parse_column_options(column)
            elif self.token.key in ("PRIMARY", "REFERENCES", "CONSTRAINT"):
                self._parse_constraint(column.name)
            else:
                break
            comment_offsets.append(self.consumed_offset)
        return self._add_old_name(column, comment_offsets)

    def parse_column_type(self, name: str) -> Column:
        """Parse a type, and return the column `name` with its collation and its nested fields' attributes."""
        attributes: list[Column] = []  # One for each nested type, in post-order.
        data_type = read_type(
            self, lambda is_nested: attributes.append(self._parse_type_attributes(is_nested))
        )
        return _attach_attributes(name, data_type, iter(attributes))

    def _parse_type_attributes(self, is_nested: bool) -> Column:
        attributes = _NO_ATTRIBUTES
        if self.accept("COLLATE"):
            attributes = replace(attributes, collation=self.parse_string())
            if attributes.collation:
                self.unsupported_features.append("COLLATE")
        if not is_nested:
            return attributes
        if self.accept("NOT", "NULL"):
            attributes = replace(attributes, required=True)
        attributes = self._parse_column_options(attributes)
        return self._add_old_name(attributes, [self.consumed_offset])

    def _parse_column_options(self, column: Column) -> Column:
        options = self.parse_options()
        rounding_mode = (parse_string_option(options.get("rounding_mode")) or "").upper() or None
        if rounding_mode == "ROUND_HALF_EVEN":
            self.unsupported_features.append("rounding_mode")
        description = parse_string_option(options.get("description")) or ""
        return replace(column, description=description, rounding_mode=rounding_mode)

    def _parse_constraint(self, column_name: str | None = None) -> None:
        """Parse a key: a table constraint, or an attribute of the column `column_name`."""

        def parse_column_names() -> tuple[str, ...]:
            return tuple(self.parse_parenthesized_list(self.parse_name))

        start, name = self.token.start, self.parse_name() if self.accept("CONSTRAINT") else ""
        if self.accept("PRIMARY", "KEY"):
            if self.primary_key:
                raise self.make_error("A table can have only one PRIMARY KEY", start)
            self.primary_key = (column_name,) if column_name else parse_column_names()
        else:
            if not column_name:
                self.expect("FOREIGN", "KEY")
            columns = (column_name,) if column_name else parse_column_names()
            self.expect("REFERENCES")
            offset, table = self.token.start, qualify_name(self.parse_path(), self.default_project)
            key = ForeignKey(columns, table, parse_column_names(), name, offset)
            if len(key.columns) != len(key.referenced_columns):
                raise self.make_error("A foreign key must reference as many columns as it has", start)
            self.foreign_keys.append(key)
        self.expect("NOT", "ENFORCED")

    def _add_old_name(self, column: Column, comment_offsets: list[int]) -> Column:
        after_comma = [self.token.end] if self.token.key == "," else []
        old_name = self._find_old_name([*comment_offsets, *after_comma])
        return replace(column, renamed_from=old_name) if old_name else column

    def _find_old_name(self, comment_offsets: Iterable[int]) -> str | None:
        """Return OLD from a `-- renamed from OLD` comment directly after one of `comment_offsets`."""
        for offset in comment_offsets:
            if match := _RENAME_COMMENT.match(self.text, offset):
                return match[1]
        return None

    def parse_options(self) -> dict[str, str]:
        """Parse an optional `OPTIONS (...)`, and return each value's canonical SQL by lowercase name."""
        options: dict[str, str] = {}

        def parse_option() -> None:
            start, name = self.token.start, self.parse_name().lower()
            if name in options and name != "library":
                raise self.make_error(f"Duplicate option: {name}", start)
            self.expect("=")
            if name == "library":
                self.libraries += self._parse_library_uris()
                options[name] = f"[{', '.join(map(quote_string, self.libraries))}]"
            elif self.token.kind == "string" and self.peek().key in (",", ")"):
                options[name] = quote_string(self.parse_string())
            else:
                options[name] = self.normalize_expression(self.skip_expression(","))
            if name == "description" and parse_string_option(options[name]) is None:
                raise self.make_error("A description must be a string literal", start)

        if self.accept("OPTIONS"):
            self.parse_parenthesized_list(parse_option, allow_empty=True)
        return options

    def _parse_library_uris(self) -> list[str]:
        """Parse the value of a `library` option. BigQuery accepts one string or an array, and repeats."""
        if not self.accept("["):
            return [self.parse_string()]
        uris = [] if self.matches("]") else self.parse_comma_separated(self.parse_string)
        self.expect("]")
        return uris

    def normalize_expression(self, span: SourceSpan) -> str:
        """Return the expression at `span` with canonical quoting, spacing and constants, for comparison."""
        stream = TokenStream(self.text, span.offset, span.end)
        sql = ""
        while (token := stream.token).kind != "end":
            if token.kind == "string":
                value = stream.parse_string()
                while stream.peek().kind == "string" and stream.accept("||"):
                    value += stream.parse_string()
                token_text = quote_string(value)
            else:
                token_text = token.key if token.key in ("TRUE", "FALSE", "NULL") else token.text
                token_text = re.sub(r"^(\d+)\.0*$", r"\1", token_text)
                stream.advance()
            omit_space = (
                not sql or sql[-1] in "([" or token_text in ",)]" or (token_text == "(" and sql[-1] != ",")
            )
            sql += token_text if omit_space else f" {token_text}"
        return sql


def _attach_attributes(name: str, data_type: Type, attributes: Iterator[Column]) -> Column:
    """Build the column `name` from `data_type`, consuming its nested types' attributes in post-order."""
    if data_type.element:
        element = _attach_attributes(name, data_type.element, attributes)
        return replace(
            next(attributes), name=name, type=data_type, collation=element.collation, fields=element.fields
        )
    fields = [
        _attach_attributes(field_name, field_type, attributes) for field_name, field_type in data_type.fields
    ]
    column = next(attributes)
    if column is _NO_ATTRIBUTES and not fields:
        return Column(name, data_type)
    return replace(column, name=name, type=data_type).with_subfields(fields)
