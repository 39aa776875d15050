"""Analyzes one statement with the embedded engine's typed compiler, which starts much faster than ZetaSQL."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from data_ocean.catalog import Argument, Column, QualifiedName, Routine, Table, View
from data_ocean.errors import SqlError, UnsupportedError, WarehouseError
from data_ocean.googlesql import tree
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.parser import parse_ddl, parse_expression, parse_statement
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.schema import parse_string_option, validate_table
from data_ocean.googlesql.tokens import get_offset, read_token
from data_ocean.googlesql.types import Type
from data_ocean.zetasql.system_variables import SYSTEM_VARIABLE_TYPES
from deployer.check.analysis import AnalysisRequest, AnalysisResult, Symbol, describe_omitted_columns
from deployer.check.messages import QUERY_PARAMETER_ERROR
from warehouse.embedded.compiler.analysis import analyze_node
from warehouse.embedded.compiler.coercion import can_coerce, coerce_value, contains_type
from warehouse.embedded.compiler.contract import ColumnReference, StoredTable
from warehouse.embedded.compiler.errors import InvalidQueryError, UnresolvedNameError
from warehouse.embedded.compiler.typed_sql import Field

_Path = tuple[str, ...]


def analyze_with_compiler(request: AnalysisRequest) -> AnalysisResult:
    """Return the result type of `request.sql`, its first error, or a result that `is_unsupported`."""
    return _RequestAnalyzer(request).analyze()


def list_column_references(request: AnalysisRequest) -> list[ColumnReference]:
    """Return the column references in `request.sql` with their types, or none if it has an error."""
    analyzer = _RequestAnalyzer(request)
    analyzer.analyze()
    return analyzer.column_references


class _AnalysisError(Exception):
    def __init__(self, result: AnalysisResult) -> None:
        self.result = result


class _SymbolResolver:
    """The compiler's `NameResolver`, over the symbols of one request."""

    def __init__(self, symbols: Sequence[Symbol]) -> None:
        self.variables = {symbol.name.lower(): symbol.type for symbol in symbols if symbol.kind == "variable"}
        self.requested_paths: set[_Path] = set()
        self._symbols: dict[tuple[bool, _Path], Symbol] = {}  # By whether it is called, and by path.
        queue = [symbol for symbol in symbols if symbol.kind != "variable"]
        for symbol in queue:
            path = (symbol.name.lower(),) if symbol.is_local else (symbol.key, symbol.name.lower())
            self._symbols[symbol.kind.endswith("function"), path] = symbol
            queue += symbol.dependencies

    def find_symbol(self, path: _Path, *, is_call: bool) -> Symbol | None:
        return self._symbols.get((is_call, tuple(part.lower() for part in path)))

    def _look_up(self, path: _Path, owner: QualifiedName | None, *, is_call: bool) -> Symbol | None:
        self.requested_paths.add(path)
        symbol = self.find_symbol(path, is_call=is_call)
        if owner and not symbol:  # The body of a table function that `resolve_function` has built.
            symbol = self.find_symbol(path, is_call=True)
        if owner and not symbol:
            raise UnsupportedError.for_feature("an unknown object in the body of a templated function")
        return symbol

    def resolve_relation(self, path: _Path, owner: QualifiedName | None) -> StoredTable | View:
        symbol = self._look_up(path, owner, is_call=False)
        if not (symbol and symbol.type):
            raise WarehouseError(f"Table not found: {'.'.join(path)}")
        columns = tuple(Column(name, data_type) for name, data_type in symbol.type.fields)
        return StoredTable(Table(QualifiedName("", "", ".".join(path)), columns), "t")

    def resolve_function(self, path: _Path, owner: QualifiedName | None) -> Routine | None:
        if not (symbol := self._look_up(path, owner, is_call=True)):
            return None
        name = QualifiedName("", "", ".".join(path))
        if symbol.kind == "function" and not symbol.is_aggregate:
            return Routine(name, "FUNCTION", symbol.arguments, symbol.body or "NULL", symbol.type)
        if symbol.kind == "table function":
            body = symbol.body or f"SELECT * FROM {name.sql}"
            return Routine(
                name, "TABLE FUNCTION", symbol.arguments, body, symbol.type if symbol.body else None
            )
        raise UnsupportedError.for_feature("a user-defined aggregate function")

    def get_value_type(self, kind: Literal["variable", "parameter", "system"], name: str) -> Type | None:
        if kind == "parameter":
            return None
        return (self.variables if kind == "variable" else SYSTEM_VARIABLE_TYPES).get(name)


class _RequestAnalyzer:
    def __init__(self, request: AnalysisRequest) -> None:
        self._request, self._sql = request, request.sql
        self._resolver = _SymbolResolver(request.symbols)
        self.column_references: list[ColumnReference] = []

    def analyze(self) -> AnalysisResult:
        try:
            if self._sql.startswith("CREATE "):
                result_type = self._analyze_create()
            else:
                result_type = self._analyze_statement()
        except (UnsupportedError, RecursionError):
            return AnalysisResult(is_unsupported=True)
        except _AnalysisError as error:
            return error.result
        if result_type and contains_type(result_type, "SKETCH"):  # The engine's own type for some BYTES.
            return AnalysisResult(is_unsupported=True)
        hidden_variables = {
            (reference.offset, reference.names[0])
            for reference in self.column_references
            if reference.is_unqualified and reference.names[0].lower() in self._resolver.variables
        }
        return AnalysisResult(str(result_type or ""), hidden_variables=tuple(sorted(hidden_variables)))

    def _analyze_statement(self) -> Type | None:
        if read_token(self._sql, 0, len(self._sql)).key == "EXPORT":
            raise UnsupportedError.for_feature("EXPORT")
        fields = self._analyze_text(self._sql, 0, is_expression=False)
        expected_types = self._request.expected_types
        if expected_types and len(fields) != len(expected_types):
            raise _AnalysisError(AnalysisResult(error="Syntax error: Expected one expression"))
        for (_, value), expected_type in zip(fields, expected_types, strict=False):
            if not can_coerce(value, expected_type):
                mismatch = (str(value.type), str(expected_type))
                raise _AnalysisError(AnalysisResult(error="Type mismatch", type_mismatch=mismatch))
            self._require_coercion(Field("", value), expected_type, 0, "")
        return _build_row_type(fields) if fields else None

    def _analyze_create(self) -> Type | None:
        try:
            create = parse_ddl(self._sql, "")
        except SqlError:
            create = None
        if not isinstance(create, Create) or create.unsupported_features:
            raise UnsupportedError.for_feature("this CREATE statement")
        self._require_valid_options(create)
        if isinstance(create.definition, Routine):
            return self._analyze_routine(create, create.definition)
        columns = create.definition.columns
        for column in columns:
            self._analyze_default(column)
        if not create.body:
            return None
        fields = self._analyze_query(create)
        names = [name for name, _ in create.view_columns] or [column.name for column in columns]
        if names and len(names) != len(fields):
            message = f"{len(names)} columns are listed, but the query has {len(fields)}"
            raise _AnalysisError(AnalysisResult(error=message, offset=create.body.offset))
        for field, column in zip(fields, columns, strict=False):
            message = f"Column {column.name} has type {{target}}, but the query returns {{source}}"
            self._require_coercion(field, column.type, create.body.offset, message)
        if names:
            fields = [Field(name, value) for name, (_, value) in zip(names, fields, strict=True)]
        self._require_column_names(fields, create.body.offset)
        self._require_valid_layout(create, fields)
        return _build_row_type(fields)

    def _analyze_routine(self, create: Create, routine: Routine) -> Type | None:
        assert create.body
        if routine.is_aggregate or any(map(_is_table, routine.arguments)):
            raise UnsupportedError.for_feature("this kind of routine")
        if routine.language != "SQL":
            return routine.returns
        is_function, offset = routine.kind == "FUNCTION", create.body.offset
        if not all(argument.type for argument in routine.arguments):
            self._parse_text(create.body.text, offset, is_expression=is_function)
            return routine.returns
        self._resolver.variables |= {argument.name.lower(): argument.type for argument in routine.arguments}
        if is_function:
            [field] = self._analyze_text(create.body.text, offset, is_expression=True)
            message = "Function declared to return {target} but the function body produces type {source}"
            self._require_coercion(field, routine.returns or field.value.type, offset, message)
            return routine.returns or field.value.type
        fields = self._analyze_query(create)
        self._require_column_names(fields, offset)
        fields_by_name = {field.name.lower(): field for field in fields}
        for name, data_type in routine.returns.fields if routine.returns else ():
            if name.lower() not in fields_by_name:
                message = f"Required column {name} is not among the query's columns"
                raise _AnalysisError(AnalysisResult(error=message, offset=offset))
            message = f"Column {name} has type {{source}}, not {{target}}"
            self._require_coercion(fields_by_name[name.lower()], data_type, offset, message)
        return routine.returns or _build_row_type(fields)

    def _analyze_query(self, create: Create) -> list[Field]:
        assert create.body
        if fields := self._analyze_text(create.body.text, create.body.offset, is_expression=False):
            return fields
        raise _AnalysisError(
            AnalysisResult(error="Syntax error: Expected a query", offset=create.body.offset)
        )

    def _analyze_default(self, column: Column) -> None:
        if column.default:
            offset = self._sql.find(column.default, self._sql.upper().find("DEFAULT"))
            [field] = self._analyze_text(column.default, offset, is_expression=True)
            if field.value.has_subquery:
                raise _AnalysisError(
                    AnalysisResult(error="A DEFAULT cannot contain a subquery", offset=offset)
                )
            message = f"The DEFAULT of column {column.name} must be {{target}}, but this is {{source}}"
            self._require_coercion(field, column.type, offset, message)

    def _require_valid_options(self, create: Create) -> None:
        """Leave an invalid option to ZetaSQL, because `create.options` has no source positions."""
        for sql in create.options.values():
            if parse_string_option(sql) is None:
                try:
                    analyze_node(parse_expression(sql), self._resolver)
                except (InvalidQueryError, SqlError):
                    raise UnsupportedError.for_feature(f"the option value {sql}") from None

    def _require_valid_layout(self, create: Create, fields: Sequence[Field]) -> None:
        """Check the partitioning and clustering of a table whose columns come from its query."""
        table = create.definition
        if isinstance(table, Table) and not table.columns and (table.partition_by or table.cluster_by):
            try:
                validate_table(
                    replace(table, columns=tuple(Column(name, value.type) for name, value in fields))
                )
            except WarehouseError as error:
                raise _AnalysisError(AnalysisResult(error=str(error))) from None

    def _require_column_names(self, fields: Sequence[Field], offset: int) -> None:
        names: set[str] = set()
        for position, (name, _) in enumerate(fields, 1):
            if not name or name.lower() in names:
                message = f"Duplicate column name: {name}" if name else f"Column {position} has no name"
                raise _AnalysisError(AnalysisResult(error=message, offset=offset))
            names.add(name.lower())

    def _require_coercion(self, field: Field, target: Type, offset: int, message: str) -> None:
        try:
            coerce_value(field.value, target, message)
        except InvalidQueryError as error:
            raise _AnalysisError(AnalysisResult(error=error.message, offset=offset)) from None

    def _parse_text(self, text: str, offset: int, *, is_expression: bool) -> tree.Node:
        try:
            return (parse_expression if is_expression else parse_statement)(text)
        except SqlError as error:
            error_offset = offset + get_offset(text, error.line, error.column)
            raise _AnalysisError(AnalysisResult(error=error.message, offset=error_offset)) from None

    def _analyze_text(self, text: str, offset: int, *, is_expression: bool) -> list[Field]:
        """Analyze `text`, which starts at `offset` in the request. Raises _AnalysisError."""
        root = self._parse_text(text, offset, is_expression=is_expression)
        try:
            fields, references = analyze_node(root, self._resolver)
        except InvalidQueryError as error:
            result = self._convert_error(error, root, text)
            raise _AnalysisError(result._replace(offset=offset + result.offset)) from None
        if message := next(self._find_write_violations(root), None):
            raise _AnalysisError(AnalysisResult(error=message, offset=offset))
        # A node that the compiler has synthesized, for a pipe operator or a PIVOT, is not in the text.
        self.column_references += (
            reference._replace(offset=offset + reference.offset)
            for reference in references
            if text.startswith((reference.names[0], f"`{reference.names[0]}"), reference.offset)
        )
        return fields

    def _find_write_violations(self, root: tree.Node) -> Iterator[str]:
        if isinstance(root, tree.DmlStatement | tree.Merge) and isinstance(root.target.relation, tree.Path):
            target = self._resolver.find_symbol(root.target.relation.names, is_call=False)
            assert target
            if target.kind == "view":
                yield Restriction.WRITE_TO_VIEW.format_message(name=target.name)
            for statement in (
                [clause for _, clause in root.clauses] if isinstance(root, tree.Merge) else [root]
            ):
                if message := describe_omitted_columns(target, statement.columns or ()):
                    yield message

    def _convert_error(self, error: InvalidQueryError, root: tree.Node, text: str) -> AnalysisResult:
        offset = error.offset or 0
        result = AnalysisResult(error=error.message, offset=offset)
        if isinstance(error, UnresolvedNameError):
            result = AnalysisResult(
                error=error.summary,
                offset=_find_name(text, error.name, offset),
                unresolved_name=error.name,
                suggestion=error.suggestion or "",
            )
        elif error.offset is None and isinstance(root, tree.DmlStatement) and root.verb == "INSERT":
            inserted = root.source or next((value for row in root.rows for value in row if value), root)
            return result._replace(offset=inserted.start)
        elif text.startswith("@", offset) and not text.startswith("@@", offset):
            return result._replace(error=QUERY_PARAMETER_ERROR)
        for kind, node, path in _iter_object_references(root):
            looked_up_path = path[1:] if path[0].upper() == "SAFE" else path
            symbol = self._resolver.find_symbol(looked_up_path, is_call=kind != "table")
            is_resolved = symbol and kind in ("table", symbol.kind)
            if node.start == offset and looked_up_path in self._resolver.requested_paths and not is_resolved:
                return result._replace(offset=offset, missing_object=(kind, path))
        return result


def _iter_object_references(root: tree.Node) -> Iterator[tuple[str, tree.Node, _Path]]:
    """Yield the kind, node and path of each table, table function and function in `root`, parents first."""
    table_calls = set()
    for node in tree.walk(root, subqueries=True):
        match node:
            case tree.TableReference(relation=tree.Path(names=path) as relation):
                yield "table", relation, path
            case tree.TableReference(relation=tree.Call(path=path) as call):
                table_calls.add(call.start)
                yield "table function", call, path
            case tree.Call(path=path) if node.start not in table_calls:
                yield "function", node, path


def _find_name(text: str, name: str, start: int) -> int:
    """Return the offset of the first identifier `name` at or after `start`, or else `start`."""
    with suppress(SqlError):
        token = read_token(text, start, len(text))
        while token.kind != "end":
            if token.text.strip("`").lower() == name.lower():
                return token.start
            token = read_token(text, token.end, len(text))
    return start


def _build_row_type(fields: Sequence[Field]) -> Type:
    return Type("STRUCT", fields=tuple((name, value.type) for name, value in fields))


def _is_table(argument: Argument) -> bool:
    return argument.type is not None and argument.type.name == "TABLE"
