"""Runs every check on every object of a project."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

import click

from data_ocean.cache import get_cache_directory
from data_ocean.catalog import QualifiedName, Table
from data_ocean.config.pipelines import SCHEDULES_FILE
from data_ocean.errors import ConfigError, Diagnostic, SqlError
from data_ocean.googlesql.script import Body, Sql
from data_ocean.googlesql.token_stream import TokenStream
from deployer.check import rules
from deployer.check.analysis import Symbol, create_table_symbol, hash_values
from deployer.check.analysis_cache import CachingAnalyzer
from deployer.check.diagnostics import sort_diagnostics
from deployer.check.policies import check_policies, check_policy_writers
from deployer.check.procedures import ProcedureChecker, is_non_strict
from deployer.check.projects import check_literal_project_ids
from deployer.check.restrictions import check_restrictions
from deployer.check.statements import CheckContext, CheckedStatement, StatementChecker
from deployer.check.transactions import check_transactions
from deployer.project import COMMON, Project, ProjectObject
from deployer.project.statements import find_statement_target, parse_procedure_body

_GENERATED_NAME = re.compile(r"STG\..*|\w+\.(?:apply_.*|V_.*_spans)")
_MAX_THREADS = 4


class CheckResult(NamedTuple):
    errors: list[Diagnostic]
    unchecked: list[Diagnostic]  # Statements that cannot be analyzed offline, with the reason.


def check_project(project: Project, *, strict: bool = False) -> CheckResult:
    """Check `project`. The errors include `project.diagnostics`. Slow steps are announced on stderr.

    With `strict`, ZetaSQL analyzes every statement, instead of only those that the compiler does not support.
    """
    analyzer = create_analyzer(project, lambda message: click.echo(message, err=True), strict=strict)
    return ProjectChecker(project, analyzer, project.objects).check_all()


def require_valid_project(project: Project) -> None:
    """Raise ConfigError with every error that `deploy check --strict` would report."""
    if errors := check_project(project, strict=True).errors:
        raise ConfigError("`deploy check --strict` failed, so nothing was changed:", *errors)


def create_analyzer(
    project: Project, log_progress: Callable[[str], None], *, strict: bool = False
) -> CachingAnalyzer:
    cache_directory = get_cache_directory("analysis")
    return CachingAnalyzer(cache_directory, project.environment.root, log_progress, is_strict=strict)


class ProjectChecker:
    """Runs one check. `objects` are in topological order, and include their own dependencies."""

    def __init__(self, project: Project, analyzer: CachingAnalyzer, objects: Sequence[ProjectObject]) -> None:
        self._project, self._objects = project, objects
        self._context = CheckContext(analyzer, self._resolve_symbol, self._is_defined_by_invalid_file)
        self._topological_indexes = {obj: index for index, obj in enumerate(objects)}
        self._symbol_getters: dict[ProjectObject, Callable[[], Symbol | None]] = {}
        self._resolved_objects: set[ProjectObject] = set()
        self._table_symbols = {
            obj: create_table_symbol(obj.definition) for obj in objects if isinstance(obj.definition, Table)
        }

    def check_all(self) -> CheckResult:
        """Check every object and the configuration, and save the analyzer's cache."""
        project = self._project
        try:
            errors, unchecked = self._check_objects(self._objects)
        finally:
            self._context.analyzer.save_results()
        all_errors = [*rules.filter_load_errors(project), *check_policy_writers(project), *errors]
        if project.feeds or (project.environment.root / SCHEDULES_FILE).exists():  # These import the loaders.
            from deployer.check.cron import check_cron_lines
            from deployer.check.sources import check_feed_options

            all_errors += [*check_cron_lines(project), *check_feed_options(project)]
        return CheckResult(sort_diagnostics(all_errors), unchecked)

    def check_object(self, obj: ProjectObject) -> tuple[CheckResult, list[CheckedStatement]]:
        """Check only `obj`, for an editor. Also returns each of its statements with the symbols in scope."""
        statements = self._context.recorded_statements[obj] = []
        errors, unchecked = (
            [diagnostic for diagnostic in diagnostics if diagnostic.file == obj.file]
            for diagnostics in self._check_objects([obj])
        )
        return CheckResult(errors, unchecked), statements

    def get_symbol(self, obj: ProjectObject) -> Symbol | None:
        """Return the symbol of a table, view or function that the check has reached, if its type is known."""
        return self._symbol_getters[obj]() if obj in self._symbol_getters else None

    def _check_objects(self, selected: Sequence[ProjectObject]) -> CheckResult:
        project, errors = self._project, self._context.errors
        bodies = self._parse_procedures()
        job_errors, skipped_procedures = rules.check_job_procedures(project)
        procedure_checker = ProcedureChecker(
            self._context,
            {procedure: body for procedure, body in bodies.items() if procedure not in skipped_procedures},
        )
        procedures = [obj for obj in selected if obj in bodies]
        strict_procedures = [procedure for procedure in procedures if not is_non_strict(procedure)]
        if self._context.analyzer.is_strict:
            self._analyze_concurrently(procedure_checker, strict_procedures)
        else:
            self._analyze_sequentially(procedure_checker, strict_procedures)
        # A non-strict procedure is checked at each call. Check the uncalled ones now, callers first.
        for procedure in reversed(procedures):
            if not procedure_checker.is_checked(procedure):
                procedure_checker.check_procedure(procedure)
        if selected is self._objects:
            check_policies(project, self._context)
        for obj in selected:
            rules.check_column_names(obj, self.get_symbol(obj), errors)
            rules.check_object(obj, bodies.get(obj, ()), errors)
            check_restrictions(obj, bodies.get(obj, ()), errors)
        check_literal_project_ids(project.environment, selected, errors)
        rules.check_view_depth(self._objects, errors)
        check_transactions(project, bodies, errors)
        return CheckResult([*job_errors, *errors.deduplicate()], self._context.unchecked.deduplicate())

    def _parse_procedures(self) -> dict[ProjectObject, Body]:
        bodies = {}
        for procedure in (obj for obj in self._objects if obj.kind == "procedure"):
            try:
                bodies[procedure] = parse_procedure_body(procedure)
            except SqlError as error:
                self._context.errors.add_sql_error(procedure, error)
        return bodies

    def _analyze_sequentially(self, checker: ProcedureChecker, procedures: Sequence[ProjectObject]) -> None:
        symbols: dict[ProjectObject, Symbol | None] = {}
        for obj in self._objects:
            if obj.kind != "procedure":
                symbols[obj] = self._check_changed_definition(obj, symbols)
                self._symbol_getters[obj] = partial(symbols.get, obj)
        for procedure in procedures:
            checker.check_procedure(procedure)

    def _analyze_concurrently(self, checker: ProcedureChecker, procedures: Sequence[ProjectObject]) -> None:
        """Use a thread pool, which speeds up only ZetaSQL, because it releases the GIL."""
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
        try:
            # A task waits only for tasks that were submitted before it, so the pool cannot deadlock.
            for obj in self._objects:
                if obj.kind != "procedure":
                    self._symbol_getters[obj] = pool.submit(self._check_definition, obj).result
            list(pool.map(checker.check_procedure, procedures))
            for get_symbol in self._symbol_getters.values():
                get_symbol()
        finally:
            pool.shutdown(cancel_futures=True)

    def _check_changed_definition(
        self, obj: ProjectObject, symbols: Mapping[ProjectObject, Symbol | None]
    ) -> Symbol | None:
        """Check `obj`, unless it had no diagnostics with the same SQL and the same dependencies."""
        context = self._context
        inputs = [(target.name, symbol.key) for target in obj.dependencies if (symbol := symbols.get(target))]
        key = hash_values(obj.sql, obj.name, inputs)
        if obj not in context.recorded_statements and (symbol := context.analyzer.valid_definitions.get(key)):
            return symbol
        diagnostic_count = len(context.errors) + len(context.unchecked)
        self._resolved_objects.clear()
        symbol = self._check_definition(obj)
        is_key_complete = self._resolved_objects.issubset(obj.dependencies)
        if symbol and is_key_complete and len(context.errors) + len(context.unchecked) == diagnostic_count:
            context.analyzer.valid_definitions.put(key, symbol)
        return symbol

    def _check_definition(self, obj: ProjectObject) -> Symbol | None:
        """Check the CREATE statement of a table, view or function, and return its symbol if it is known."""
        statement = TokenStream(obj.sql).skip_statement()
        if target := find_statement_target(Sql(statement, "CREATE"), obj):
            return StatementChecker(self._context, obj).check_create(obj.create, target.end, statement.end)
        return None

    def _resolve_symbol(self, referenced: ProjectObject, referrer: ProjectObject) -> Symbol | None:
        self._resolved_objects.add(referenced)
        if referenced not in self._topological_indexes:
            return None  # A name that looks like an object, but that `referrer` does not depend on.
        if referenced in self._table_symbols:
            return self._table_symbols[referenced]
        is_back_edge = self._topological_indexes[referenced] >= self._topological_indexes[referrer]
        if referenced.kind == "procedure" or (is_back_edge and referrer.kind != "procedure"):
            return None  # A back edge is part of a cycle: waiting for its future would deadlock.
        return self._symbol_getters[referenced]()

    def _is_defined_by_invalid_file(self, name: QualifiedName) -> bool:
        projects = self._project.environment.projects
        for path in (PurePosixPath(diagnostic.file) for diagnostic in self._project.diagnostics):
            if path.suffix == ".sql" and (path.parent.name, path.stem) == (name.dataset, name.name):
                domain = path.parent.parent.name
                if domain == COMMON or projects.get(domain, name.project) == name.project:
                    return True
            # If a configuration file is invalid, the generated objects and `common` may be missing.
            if path.suffix != ".sql" and _GENERATED_NAME.fullmatch(f"{name.dataset}.{name.name}"):
                return True
        return False
