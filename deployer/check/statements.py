"""Checks single statements and expressions of an object against the symbols in scope."""

import re
from collections.abc import Callable, Collection, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from data_ocean.catalog import QualifiedName, Routine, Table, View
from data_ocean.errors import format_suggestion
from data_ocean.googlesql.ddl import Create, qualify_name
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import INT64, Type, parse_type, strip_type_parameters
from deployer.check.analysis import AnalysisRequest, AnalysisResult, Symbol, create_table_symbol
from deployer.check.analysis_cache import CachingAnalyzer
from deployer.check.created_names import collect_temporary_table_names, list_cte_names
from deployer.check.diagnostics import DiagnosticCollector
from deployer.check.messages import is_bigquery_only_function, translate_error
from deployer.check.names import RewrittenSql, rewrite_names
from deployer.project import ProjectObject

CreatedObjects = dict[QualifiedName, Symbol | None]  # None: the object exists, but its type is unknown.

_PSEUDO_COLUMNS = ("_PARTITIONTIME", "_PARTITIONDATE")
_MAX_CORRECTIONS = 20


class CheckedStatement(NamedTuple):
    """A statement or expression at `owner.sql[start:end]`, with what an editor needs to know about it."""

    start: int
    end: int
    rewritten: RewrittenSql
    request: AnalysisRequest
    local_symbols: tuple[Symbol, ...]  # The variables and temporary objects in scope.


@dataclass
class CheckContext:
    """The state that the checks of all objects share."""

    analyzer: CachingAnalyzer
    # Takes the referenced object and the referrer. Returns None if the type of the former is unknown.
    resolve_symbol: Callable[[ProjectObject, ProjectObject], Symbol | None]
    is_defined_by_invalid_file: Callable[[QualifiedName], bool]
    errors: DiagnosticCollector = field(default_factory=DiagnosticCollector)
    unchecked: DiagnosticCollector = field(default_factory=DiagnosticCollector)
    # Statements are recorded only for the objects that are keys of this dictionary.
    recorded_statements: dict[ProjectObject, list[CheckedStatement]] = field(default_factory=dict)


@dataclass
class StatementChecker:
    """Checks fragments of `owner.sql`. Every offset refers to that text."""

    context: CheckContext
    owner: ProjectObject
    variables: dict[str, Symbol | None] = field(default_factory=dict)  # By lowercase name.
    created_objects: CreatedObjects = field(default_factory=dict)  # Created by earlier statements.
    assigned_names: Collection[str] = ()  # The lowercase targets of the SET statement being checked.

    def report_error(self, offset: int, message: str, hint: str = "") -> None:
        self.context.errors.add(self.owner, offset, message, hint)

    def report_unchecked(self, offset: int, reason: str) -> None:
        self.context.unchecked.add(self.owner, offset, reason)

    def check_expression(
        self, source: SourceSpan, expected_type: Type | None = None, value_description: str = ""
    ) -> Type | None:
        """Check an expression and return its type, or None if it has an error.

        `value_description` is the subject of the message if the value does not coerce to `expected_type`.
        """
        # With the second column, `x FROM t` is a syntax error instead of a valid query.
        expected_types = (expected_type, INT64) if expected_type else ()
        prefix, suffix = "SELECT ", " AS _, 0"
        if expected_type and expected_type.fields and "NULL" in source.text.upper():
            # As an output column, ZetaSQL would type the NULL in `(x, NULL)` as INT64 before it coerces.
            prefix, suffix = (
                f"SELECT STRUCT<{strip_type_parameters(expected_type)}>(",
                f")[OFFSET(0)]{suffix}",
            )
        row_type = self.check_statement(
            source.offset, source.end, prefix, suffix, expected_types, value_description
        )
        return row_type.fields[0][1] if row_type else None

    def require_table(self, name: QualifiedName, offset: int) -> Symbol | None:
        """Return the symbol of the table or view `name`, or report it as unresolved and return None."""
        path = tuple(filter(None, name))
        if not (symbol := self._resolve_path(path, is_call=False)):
            self.report_unresolved_object("table", path, offset)
        return symbol

    def check_create(self, create: Create, name_end: int, end: int, is_local: bool = False) -> Symbol | None:
        """Check a CREATE statement from `name_end` to `end`. Return the new symbol, if its type is known."""
        definition, body = create.definition, create.body
        name = definition.name.name
        kind = definition.kind if isinstance(definition, Routine) else type(definition).__name__.upper()
        # ZetaSQL does not have the clauses of these three kinds, and only a query needs analysis.
        if isinstance(definition, Table) and definition.external:
            return create_table_symbol(definition)
        if isinstance(definition, Routine) and definition.connection:
            return Symbol("function", name, definition.returns, is_local, arguments=definition.arguments)
        if isinstance(definition, View) and definition.materialization and body:
            result_type = self.check_statement(body.offset, end, "CREATE VIEW _ AS ")
        else:
            is_aggregate = isinstance(definition, Routine) and definition.is_aggregate
            result_type = self.check_statement(
                name_end, end, f"CREATE {'AGGREGATE ' * is_aggregate}{kind} _ "
            )
        if isinstance(definition, Table):
            declared_symbol = create_table_symbol(definition, is_local)
            return declared_symbol or (result_type and Symbol("table", name, result_type, is_local))
        if not isinstance(definition, Routine):
            return result_type and Symbol("view", name, result_type)
        assert body
        arguments = definition.arguments
        symbol = Symbol(
            kind.lower(),
            name,
            definition.returns or result_type,
            is_local,
            arguments=arguments,
            is_aggregate=is_aggregate,
        )
        if any(argument.type and argument.type.name == "TABLE" for argument in arguments):
            return None
        if all(argument.type for argument in arguments) or definition.language != "SQL":
            return symbol if symbol.type else None
        self.report_unchecked(
            body.offset, f"{name} takes ANY TYPE, so its body is checked only at each call."
        )
        rewritten = rewrite_names(self.owner.sql, body.offset, body.end, self._resolve_path)
        return replace(
            symbol, type=definition.returns, body=rewritten.sql, dependencies=tuple(rewritten.source_names)
        )

    def check_statement(
        self,
        start: int,
        end: int,
        prefix: str = "",
        suffix: str = "",
        expected_types: tuple[Type, ...] = (),
        value_description: str = "",
    ) -> Type | None:
        """Check `prefix + owner.sql[start:end] + suffix`, and return its row or result type if it is known.

        An analyzer stops at the first error. After a misspelled name, the statement is analyzed again with
        the suggested name, so that one run reports all the misspellings.
        """
        rewritten = rewrite_names(self.owner.sql, start, end, self._resolve_path, prefix, suffix)
        if (statements := self.context.recorded_statements.get(self.owner)) is not None:
            request, local_symbols = self._build_request(rewritten, ()), tuple(self._iter_local_symbols())
            statements.append(CheckedStatement(start, end, copy(rewritten), request, local_symbols))
        corrections: dict[str, str] = {}
        for _ in range(_MAX_CORRECTIONS):
            request = self._build_request(rewritten, expected_types)
            result = self.context.analyzer.analyze(request, self._iter_owner_symbols)
            if not result.error:
                self._report_hidden_variables(result, rewritten, corrections.values())
                row_type = parse_type(result.type) if result.type else None
                if row_type and any(name.lower() in corrections.values() for name, _ in row_type.fields):
                    return None  # The name of an output column is a guess.
                return row_type
            unresolved_name = result.unresolved_name
            if corrections and not unresolved_name:
                break  # A wrong correction may have caused this error.
            offset = rewritten.map_to_source(result.offset)
            if self._report_missing_symbol(result, offset):
                break
            visible_names = self._collect_visible_names(rewritten)
            error = translate_error(result, rewritten.source_names, visible_names, value_description)
            if unresolved_name.lower() not in corrections:
                self.report_error(offset, error.message, error.hint)
            if not (
                error.correction and rewritten.replace_name(result.offset, unresolved_name, error.correction)
            ):
                break
            corrections[unresolved_name.lower()] = error.correction.lower()
        return None

    def report_unresolved_object(self, kind: str, path: tuple[str, ...], offset: int) -> None:
        """Report why `path` is not a usable table, function, table function or procedure (`kind`)."""
        project = self.owner.project
        name = qualify_name(path, self.owner.name.project)
        short_name = ".".join(path[-2:])
        namespace = project.relations if kind == "table" else project.routines
        existing = namespace.get(name)
        is_rewritten = path[0].startswith("#")  # It resolved to a symbol, but of another kind.
        if kind == "function" and self.owner.sql[offset : offset + 5].upper() == "SAFE." and path[1:]:
            self.report_error(offset, "BigQuery allows SAFE. only before a built-in function.")
        elif is_rewritten or (existing and kind not in ("table", existing.kind)):
            self.report_error(offset, f"{name.name} is not a {kind}.", "Check its CREATE statement.")
        elif "INFORMATION_SCHEMA" in ".".join(path).upper() or re.search(r"\*$|^__TABLES", name.name):
            self.report_unchecked(offset, f"The columns of {short_name} are not defined in sql/.")
        elif existing or name in self.created_objects or self.context.is_defined_by_invalid_file(name):
            self.report_unchecked(
                offset, f"The statement references {short_name}, which could not be checked."
            )
        elif name.dataset and name.project not in project.environment.projects.values():
            self.report_unchecked(offset, f"The statement references {name}, whose project is not a domain.")
        else:
            hint = self._suggest_object(kind, name, namespace)
            self.report_error(offset, f"{kind.capitalize()} not found: {short_name}.", hint)

    def _build_request(self, rewritten: RewrittenSql, expected_types: tuple[Type, ...]) -> AnalysisRequest:
        identifiers = set(re.findall(r"\w+", rewritten.sql.lower()))
        local_symbols = [
            symbol for symbol in self._iter_local_symbols() if symbol.name.lower() in identifiers
        ]
        return AnalysisRequest(rewritten.sql, (*rewritten.source_names, *local_symbols), expected_types)

    def _iter_local_symbols(self) -> Iterator[Symbol]:
        symbols = (*self.created_objects.values(), *self.variables.values())
        return (symbol for symbol in symbols if symbol and symbol.is_local)

    def _iter_owner_symbols(self) -> Iterator[Symbol]:
        """Yield the local symbols, and the symbols that any statement of `owner` references."""
        yield from self._iter_local_symbols()
        for dependency in self.owner.dependencies:
            if symbol := self.context.resolve_symbol(dependency, self.owner):
                yield symbol

    def _collect_visible_names(self, rewritten: RewrittenSql) -> set[str]:
        """Return the names of the local symbols, and of the columns and fields of the symbols in use."""
        local_symbols = list(self._iter_local_symbols())
        names = {symbol.name for symbol in local_symbols}
        queue = [symbol.type for symbol in (*rewritten.source_names, *local_symbols) if symbol.type]
        for data_type in queue:
            names.update(name for name, _ in data_type.fields)
            queue += (
                [data_type.element]
                if data_type.element
                else [field_type for _, field_type in data_type.fields]
            )
        return names

    def _resolve_path(self, path: tuple[str, ...], is_call: bool) -> Symbol | None:
        name, project = qualify_name(path, self.owner.name.project), self.owner.project
        if name in self.created_objects:
            return self.created_objects[name]
        referenced = (is_call and project.routines.get(name)) or project.relations.get(name)
        return self.context.resolve_symbol(referenced, self.owner) if referenced else None

    def _report_hidden_variables(
        self, result: AnalysisResult, rewritten: RewrittenSql, guessed_names: Collection[str]
    ) -> None:
        for offset, name in result.hidden_variables:
            from deployer.check.hidden_variables import is_deliberate_reference

            is_deliberate = is_deliberate_reference(rewritten.sql, offset, name, self.assigned_names)
            if not is_deliberate and name.lower() not in guessed_names:
                message = (
                    f"{name} is both a column and a variable or argument here. BigQuery reads the column."
                )
                hint = "Rename the variable, or qualify the column with its table's alias."
                self.report_error(rewritten.map_to_source(offset), message, hint)

    def _report_missing_symbol(self, result: AnalysisResult, offset: int) -> bool:
        """Report an internal error, or a name that has no symbol. Return False for other errors."""
        unresolved_name = result.unresolved_name
        is_untyped_variable = self.variables.get(unresolved_name.lower(), True) is None
        if is_untyped_variable or unresolved_name.upper() in _PSEUDO_COLUMNS:
            self.report_unchecked(offset, f"The type of {unresolved_name} is unknown.")
            return True
        if result.is_internal_error:
            self.report_unchecked(offset, "ZetaSQL could not analyze this statement.")
            return True
        if not result.missing_object:
            return False
        kind, path = result.missing_object
        if kind != "table" and is_bigquery_only_function(path):
            self.report_unchecked(offset, f"ZetaSQL does not support BigQuery's {'.'.join(path).upper()}.")
        elif (
            kind == "function"
            and len(path) == 1
            and QualifiedName("", "", path[0]) not in self.created_objects
        ):
            return False  # A misspelled built-in function, for which the analyzer has its own suggestion.
        else:
            self.report_unresolved_object(kind, path, offset)
        return True

    def _suggest_object(
        self, kind: str, name: QualifiedName, namespace: dict[QualifiedName, ProjectObject]
    ) -> str:
        """Return the hint for the unresolved `name`."""

        def format_reference(candidate: QualifiedName) -> str:
            if candidate.project in (name.project or self.owner.name.project, ""):
                return f"{candidate.dataset}.{candidate.name}".lstrip(".")
            if namespace[candidate].domain not in self.owner.project.environment.projects:
                return candidate.sql
            return f"`${{{namespace[candidate].domain}}}.{candidate.dataset}.{candidate.name}`"

        short_name = f"{name.dataset}.{name.name}".lstrip(".")
        temporary_names = (created for created in self.created_objects if not created.dataset)
        candidates = [format_reference(candidate) for candidate in (*namespace, *temporary_names)]
        if matches := [candidate for candidate in candidates if candidate.lower() == short_name.lower()]:
            return f"Did you mean {matches[0]}? Names of datasets, tables and routines are case-sensitive."
        if matches := [
            candidate for candidate in candidates if candidate.strip("`").endswith(f".{name.name}")
        ]:
            return f"Did you mean {min(matches, key=len)}?"
        if name.dataset or kind != "table":
            default_hint = f"No file under sql/ creates it in {name.project or 'any dataset'}."
            default_hint += " If it is not yours, declare it under sql/declarations/." * (kind == "table")
            return format_suggestion(short_name, candidates) or default_hint
        routines = self.owner.project.routines.values()
        if self.owner.kind == "procedure" and name.name in collect_temporary_table_names(routines):
            return "If a caller creates it, BigQuery needs OPTIONS (strict_mode = FALSE) on this procedure."
        cte_names = list_cte_names(self.owner)
        return (
            format_suggestion(short_name, {*candidates, *cte_names} - {short_name})
            or "Qualify it with its dataset."
        )
