"""Analyzes one statement with ZetaSQL, against a catalog of the symbols that it references."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from data_ocean.googlesql.tokens import get_offset
from data_ocean.googlesql.types import Type
from data_ocean.zetasql import language
from data_ocean.zetasql.language import build_argument_proto, from_proto, to_proto
from data_ocean.zetasql.service import ZetaSqlError, messages, start_zetasql
from deployer.check.analysis import AnalysisRequest, AnalysisResult, Symbol
from deployer.check.limits import (
    find_conflicting_names,
    find_hidden_variables,
    find_violation,
    needs_node_locations,
)
from deployer.check.messages import parse_zetasql_error

_ERROR_LOCATION = re.compile(r" \[at (\d+):(\d+)\]")
# Valid in BigQuery, but not in the configuration of ZetaSQL that we use.
_PRIVACY_CLAUSE = re.compile(r"WITH\s+(?:AGGREGATION_THRESHOLD|DIFFERENTIAL_PRIVACY)\b", re.IGNORECASE)
_BUILTIN_DESCRIPTOR_POOL: dict[str, Any] = {"definitions": [{"builtin": {}}]}  # Enums, such as date parts.

_SymbolIndex = dict[tuple[str, str], Symbol]  # By kind and by name in ZetaSQL's catalog.


class ZetaSqlAnalyzer:
    """One ZetaSQL instance. Not thread-safe."""

    def __init__(self, log_progress: Callable[[str], None]) -> None:
        self._zetasql = start_zetasql(log_progress)
        self._catalog_id: int | None = None
        self._registered_symbols: _SymbolIndex = {}

    def analyze(
        self, request: AnalysisRequest, prefetch_symbols: Callable[[], Iterable[Symbol]]
    ) -> AnalysisResult:
        """Return the result type of `request.sql`, or its first error.

        If a new catalog must be registered, `prefetch_symbols()` are added to it for later requests.
        """
        # ZetaSQL counts a tab as several columns, and a carriage return as a line break.
        sql = request.sql.replace("\t", " ").replace("\r\n", " \n").replace("\r", "\n")
        proto = messages.AnalyzeRequest(sql_statement=sql, descriptor_pool_list=_BUILTIN_DESCRIPTOR_POOL)
        proto.options.CopyFrom(language.build_analyzer_options(with_system_variables="@@" in sql))
        proto.options.target_column_types.extend(map(to_proto, request.expected_types))
        if needs_node_locations(sql) or find_conflicting_names(request):
            proto.options.parse_location_record_type = "PARSE_LOCATION_RECORD_FULL_NODE_SCOPE"
        try:
            proto.registered_catalog_id = self._ensure_catalog(request, prefetch_symbols)
            statement = _unwrap_node(self._zetasql.call("Analyze", proto).resolved_statement)
        except ZetaSqlError as error:
            if error.is_crash:
                self._catalog_id = None
            return self._convert_error(sql, error)
        return find_violation(request, statement) or AnalysisResult(
            str(_extract_result_type(statement) or ""),
            hidden_variables=find_hidden_variables(request, statement),
        )

    def _convert_error(self, sql: str, error: ZetaSqlError) -> AnalysisResult:
        message, offset = str(error), 0
        suggestion = re.search(r"; Did you mean (\S+)\?", message)
        if suggestion and any(name == suggestion[1].lower() for _, name in self._registered_symbols):
            message = message.replace(suggestion[0], "")  # The symbol may belong to an earlier request.
        if location := _ERROR_LOCATION.search(message):
            offset = get_offset(sql, int(location[1]), int(location[2]))
            message = _ERROR_LOCATION.sub("", message)
        is_internal_error = error.is_crash or "Out of stack space" in message
        is_internal_error |= bool(_PRIVACY_CLAUSE.match(sql, offset))
        return parse_zetasql_error(message)._replace(offset=offset, is_internal_error=is_internal_error)

    def _ensure_catalog(
        self, request: AnalysisRequest, prefetch_symbols: Callable[[], Iterable[Symbol]]
    ) -> int:
        """Return the id of a registered catalog in which `request` sees exactly its own symbols.

        Registering a catalog takes as long as an analysis, so the current one is reused if possible.
        """
        required = _index_symbols(request.symbols)
        if self._catalog_id is not None:
            if self._is_catalog_reusable(request.sql, required):
                return self._catalog_id
            self._zetasql.call(
                "UnregisterCatalog", messages.UnregisterRequest(registered_id=self._catalog_id)
            )
            self._catalog_id = None
        self._registered_symbols = _index_symbols(prefetch_symbols()) | required
        proto = messages.RegisterCatalogRequest(descriptor_pool_list=_BUILTIN_DESCRIPTOR_POOL)
        proto.simple_catalog.CopyFrom(language.build_builtin_catalog())
        for symbol in self._registered_symbols.values():
            _add_symbol(proto.simple_catalog, symbol)
        catalog_id: int = self._zetasql.call("RegisterCatalog", proto).registered_id
        self._catalog_id = catalog_id
        return catalog_id

    def _is_catalog_reusable(self, sql: str, required: _SymbolIndex) -> bool:
        identifiers = set(re.findall(r"\w+", sql.lower()))
        visible_keys = {
            (kind, name): symbol.key
            for (kind, name), symbol in self._registered_symbols.items()
            if (kind, name) in required or name in identifiers
        }
        return visible_keys == {entry: symbol.key for entry, symbol in required.items()}


def _index_symbols(symbols: Iterable[Symbol]) -> _SymbolIndex:
    """Index `symbols` and their transitive dependencies."""
    index: _SymbolIndex = {}
    for symbol in symbols:
        index[symbol.kind, symbol.name.lower() if symbol.is_local else symbol.key] = symbol
        index.update(_index_symbols(symbol.dependencies))
    return index


def _add_symbol(root_catalog: Any, symbol: Symbol) -> None:
    """Add `symbol` to a SimpleCatalogProto: at its root if local, else in the subcatalog `symbol.key`."""
    catalog = root_catalog if symbol.is_local else root_catalog.catalog.add(name=symbol.key)
    fields = symbol.type.fields if symbol.type else ()
    columns = [{"name": name, "type": to_proto(data_type)} for name, data_type in fields]
    argument_names = [argument.name for argument in symbol.arguments]
    arguments = [build_argument_proto(argument.type, argument.name) for argument in symbol.arguments]
    if symbol.kind == "variable":
        catalog.constant.add(name_path=[symbol.name], type=to_proto(symbol.type), value={})
    elif symbol.kind in ("table", "view"):
        catalog.table.add(
            name=symbol.name, column=[{**column, "is_writable_column": True} for column in columns]
        )
    elif symbol.kind == "function":
        mode = "AGGREGATE" if symbol.is_aggregate else "SCALAR"
        function = catalog.custom_function.add(name_path=[symbol.name], mode=mode, group="UDF")
        for argument, proto in zip(symbol.arguments, arguments, strict=True):
            proto["options"]["is_not_aggregate"] = argument.mode == "NOT AGGREGATE"
        function.signature.add(argument=arguments, return_type=build_argument_proto(symbol.type))
        function.options.supports_safe_error_mode = False
        if symbol.body:
            function.group, function.parse_resume_location.input = "Templated_SQL_Function", symbol.body
            function.templated_sql_function_argument_name.extend(argument_names)
    else:
        return_type: dict[str, Any] = {"kind": "ARG_TYPE_RELATION"}
        function = catalog.custom_tvf.add(name_path=[symbol.name])
        if symbol.body:
            function.type, function.parse_resume_location.input = "TEMPLATED_SQL_TVF", symbol.body
            function.argument_name.extend(argument_names)
        else:
            function.type = "FIXED_OUTPUT_SCHEMA_TVF"
            return_type["options"] = {"relation_input_schema": {"column": columns}}
        function.signature.CopyFrom(type(function.signature)(argument=arguments, return_type=return_type))


def _unwrap_node(node: Any) -> Any:
    """Return the concrete resolved AST node inside nested `Any...Proto` wrappers."""
    while node.DESCRIPTOR.name.startswith("Any"):
        node = node.ListFields()[0][1]
    return node


def _extract_result_type(statement: Any) -> Type | None:
    """Return the return type or row type of a resolved statement, or None if it has neither."""
    if hasattr(statement, "return_type"):
        return from_proto(statement.return_type) if statement.HasField("return_type") else None
    for node in (statement.parent, statement):
        if columns := getattr(node, "column_definition_list", None):
            return Type("STRUCT", fields=tuple((column.name, from_proto(column.type)) for column in columns))
        if columns := getattr(node, "output_column_list", None):
            # ZetaSQL names an anonymous column $col1, $col2 and so on.
            fields = (
                ("" if output.name[0] == "$" else output.name, output.column.type) for output in columns
            )
            return Type("STRUCT", fields=tuple((name, from_proto(type_proto)) for name, type_proto in fields))
    return None
