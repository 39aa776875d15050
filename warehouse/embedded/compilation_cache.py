"""Compiles statements through an in-memory cache and the file cache.

An entry records every name lookup that the compiler made, with its result, and is reused only in a scope
where each lookup has the same result. All warehouses can therefore share the cache without invalidation.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from data_ocean.cache import FileCache, get_cache_directory, hash_source_files
from data_ocean.catalog import Column, QualifiedName, Routine, Table, View
from data_ocean.errors import SqlError, WarehouseError
from data_ocean.googlesql.token_stream import SourceSpan
from data_ocean.googlesql.types import Type
from warehouse.embedded import compiler
from warehouse.embedded.compiler import CompiledStatement, NameResolver, StoredTable
from warehouse.embedded.duck import duckdb
from warehouse.embedded.entries import compute_digest, to_stored_table
from warehouse.embedded.errors import NotFoundError, SqlNotFoundError
from warehouse.embedded.scope import ExecutionScope, is_virtual_relation
from warehouse.embedded.session import BoundStatement

SLOT_COUNT = 2048
SLOT_BYTES = 64 * 1024
MAX_STORED_SQL_LENGTH = 512 * 1024
MAX_MEMORY_ENTRIES = 4096

# The kind of name, the name or path, and the view or function whose body contains it.
NameLookup = tuple[
    Literal["relation", "function", "variable", "parameter", "system"], Any, QualifiedName | None
]
CompileFunction = Callable[[NameResolver], CompiledStatement]


class _CacheEntry(NamedTuple):
    compiled: CompiledStatement
    lookups: tuple[tuple[NameLookup, object], ...]  # Each lookup with the fingerprint of its result.


_memory_cache: dict[tuple[str, object], _CacheEntry] = {}
# By text without its project id: that project, the entry, and `_describe_portably` of each lookup.
_validated_entries: dict[str, tuple[str, _CacheEntry, list[object]]] = {}


def compile_statement(
    source: SourceSpan, scope: ExecutionScope, into: StoredTable | None = None
) -> BoundStatement:
    """Compile a query or DML statement and bind its values. With `into`, a query inserts into that table."""
    is_executed = scope.is_executed
    variant = (
        ("into", into.sql, into.definition.name, into.definition.columns)
        if into
        else ("statement", is_executed)
    )
    return _compile_and_bind(
        source,
        scope,
        variant,
        lambda resolver: compiler.compile_statement(source.text, resolver, into=into, runs=is_executed),
    )


def compile_expression(
    source: SourceSpan, scope: ExecutionScope, expected: Type | None = None
) -> BoundStatement:
    """Compile an expression, coerced to the type `expected` if there is one, and bind its values."""
    is_executed = scope.is_executed
    return _compile_and_bind(
        source,
        scope,
        (expected, is_executed),
        lambda resolver: compiler.compile_expression(source.text, resolver, expected, runs=is_executed),
    )


def run_cached_check(text: str, scope: ExecutionScope, check: Callable[[], None]) -> None:
    """Call `check`, which validates `text`, unless the cache records that it has already succeeded."""

    def run_check(_: NameResolver) -> CompiledStatement:
        check()
        return CompiledStatement("SELECT", "")

    _compile_and_bind(SourceSpan(text, 0, 1, 1), scope, "checked", run_check)


def get_engine_version() -> str:
    """Return a cache version that changes with DuckDB's version and with the engine's source code."""
    return duckdb.__version__ + hash_source_files(
        "warehouse/embedded/**/*.py", "data_ocean/googlesql/**/*.py", "data_ocean/catalog.py"
    )


def _compile_and_bind(
    source: SourceSpan, scope: ExecutionScope, variant: object, compile_source: CompileFunction
) -> BoundStatement:
    """`variant` identifies the arguments of `compile_source` other than the source text."""
    entry = _memory_cache.get((source.text, variant))
    if not entry or not _is_entry_valid(entry, scope):
        try:
            key = f"{variant!r} {source.text}"
            if scope.is_executed:
                entry = _load_or_compile(key, scope, compile_source)
            else:
                entry = _validate_once_for_all_projects(key, scope, compile_source)
        except SqlError as error:
            raise error.move_to(*source.to_absolute_position(error.line, error.column)) from None
        if len(_memory_cache) >= MAX_MEMORY_ENTRIES:
            _memory_cache.clear()
        _memory_cache[source.text, variant] = entry
    values = {binding: scope.get_binding_value(binding) for binding in entry.compiled.bindings}
    paths = [path for (kind, path, _), _ in entry.lookups if kind == "relation"]
    return BoundStatement(entry.compiled, values, bool(paths), any(map(is_virtual_relation, paths)))


def _validate_once_for_all_projects(
    key: str, scope: ExecutionScope, compile_source: CompileFunction
) -> _CacheEntry:
    """Reuse the validation of the same text in another project, if the objects it reads are equal too.

    The `common` objects exist in every project. The entry's SQL names the first one, and is never run.
    """
    portable_key = _remove_project(key, scope.project)
    if validated := _validated_entries.get(portable_key):
        project, entry, definitions = validated
        lookups = [_move_lookup(lookup, project, scope.project) for lookup, _ in entry.lookups]
        if definitions == [_describe_portably(lookup, scope) for lookup in lookups]:
            fingerprints = tuple((lookup, _compute_fingerprint(lookup, scope)) for lookup in lookups)
            return entry._replace(lookups=fingerprints)
    entry = _load_or_compile(key, scope, compile_source)
    if len(_validated_entries) >= MAX_MEMORY_ENTRIES:
        _validated_entries.clear()
    definitions = [_describe_portably(lookup, scope) for lookup, _ in entry.lookups]
    _validated_entries[portable_key] = scope.project, entry, definitions
    return entry


def _remove_project(text: str, project: str) -> str:
    """Remove `project` where it starts a quoted name, or the name in a catalog entry's JSON."""
    return text.replace(f"`{project}.", "`\0.").replace(f'["{project}"', '["\0"')


def _move_lookup(lookup: NameLookup, old_project: str, new_project: str) -> NameLookup:
    kind, name, owner = lookup
    if isinstance(name, tuple):
        name = (new_project, *name[1:]) if len(name) == 3 and name[0] == old_project else name
    return (
        kind,
        name,
        owner._replace(project=new_project) if owner and owner.project == old_project else owner,
    )


def _describe_portably(lookup: NameLookup, scope: ExecutionScope) -> object:
    """Like `_compute_fingerprint`, but equal for the copies of an object in different projects."""
    kind, name, owner = lookup
    catalog_entry = None
    with suppress(WarehouseError):
        if kind == "function":
            catalog_entry = scope.find_function_entry(name, owner)
        elif kind == "relation" and not is_virtual_relation(name):
            catalog_entry = scope.require_relation_entry(name, owner)
    return (
        _remove_project(catalog_entry.text, scope.project)
        if catalog_entry
        else _compute_fingerprint(lookup, scope)
    )


def _load_or_compile(key: str, scope: ExecutionScope, compile_source: CompileFunction) -> _CacheEntry:
    key = f"{scope.project} {key}"
    file_cache = FileCache(
        get_cache_directory("translations"),
        get_engine_version(),
        slot_count=SLOT_COUNT,
        slot_bytes=SLOT_BYTES,
    )
    stored_entries: Iterator[_CacheEntry] = file_cache.iter_values(key)
    for entry in stored_entries:
        if _is_entry_valid(entry, scope):
            return entry
    resolver = _RecordingResolver(scope)
    try:
        compiled = compile_source(resolver)
    except SqlError as error:
        if resolver.has_missing_relation:  # The compiler has added a position, but not kept the class.
            raise SqlNotFoundError(error.message, error.line, error.column) from None
        raise
    entry = _CacheEntry(
        compiled, tuple((lookup, _compute_fingerprint(lookup, scope)) for lookup in resolver.lookups)
    )
    if len(compiled.sql) <= MAX_STORED_SQL_LENGTH:
        file_cache.put(key, entry)
    return entry


def _is_entry_valid(entry: _CacheEntry, scope: ExecutionScope) -> bool:
    return all(_compute_fingerprint(lookup, scope) == fingerprint for lookup, fingerprint in entry.lookups)


def _compute_fingerprint(lookup: NameLookup, scope: ExecutionScope) -> object:
    """Return the digest of a catalog object or the type of a value, or None if the name does not resolve."""
    kind, name, owner = lookup
    try:
        if kind == "relation":
            if is_virtual_relation(name):
                return compute_digest(repr(scope.resolve_relation(name, owner)))
            return scope.require_relation_entry(name, owner).digest
        if kind == "function":
            catalog_entry = scope.find_function_entry(name, owner)
            return catalog_entry and catalog_entry.digest
        return scope.get_value_type(kind, name)
    except WarehouseError:
        return None


class _RecordingResolver:
    """A NameResolver that delegates to `scope` and records each lookup."""

    def __init__(self, scope: ExecutionScope) -> None:
        self.scope = scope
        self.lookups: dict[NameLookup, None] = {}  # An ordered set.
        self.has_missing_relation = False

    def resolve_relation(self, path: tuple[str, ...], owner: QualifiedName | None) -> StoredTable | View:
        self.lookups["relation", path, owner] = None
        try:
            relation = self.scope.resolve_relation(path, owner)
        except NotFoundError:
            self.has_missing_relation = True
            raise
        if self.scope.defined_object and isinstance(relation, View):
            return self._find_cached_view_schema(relation) or relation
        return relation

    def resolve_function(self, path: tuple[str, ...], owner: QualifiedName | None) -> Routine | None:
        self.lookups["function", path, owner] = None
        return self.scope.resolve_function(path, owner)

    def get_value_type(self, kind: Literal["variable", "parameter", "system"], name: str) -> Type | None:
        self.lookups[kind, name, None] = None
        return self.scope.get_value_type(kind, name)

    def _find_cached_view_schema(self, view: View) -> StoredTable | None:
        """Return a table with the columns of `view`, if this process has validated its query in this scope.

        Validating a definition needs only the columns of the views that it reads, not their expansion.
        """
        entry = None if view.columns else _memory_cache.get((view.query, ("statement", False)))
        if entry is None:
            return None
        lookups = tuple(
            ((kind, name, owner or view.name), fingerprint)
            for (kind, name, owner), fingerprint in entry.lookups
        )
        if not _is_entry_valid(entry._replace(lookups=lookups), self.scope):
            return None
        self.lookups |= dict.fromkeys(lookup for lookup, _ in lookups)
        return to_stored_table(Table(view.name, tuple(Column(*column) for column in entry.compiled.columns)))
