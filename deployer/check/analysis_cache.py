"""Selects the analyzer for each statement, and caches the results. Analyzers are imported on a miss."""

import threading
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Generic, TypeVar

from data_ocean.cache import FileCache, hash_source_files
from deployer.check.analysis import AnalysisRequest, AnalysisResult, Symbol

T = TypeVar("T")

# A change to one of these files invalidates the cache.
_SHARED_SOURCES = ("deployer/check/*.py", "data_ocean/googlesql/**/*.py", "data_ocean/zetasql/*.py")
_COMPILER_SOURCES = ("warehouse/embedded/compiler/**/*.py", "data_ocean/catalog.py")
_MAX_UNUSED_RESULTS = 10_000
_MAX_UNUSED_PROJECT_RESULTS = 1_000
_MISSES_BEFORE_PROGRESS_MESSAGE = 50  # About one second of analysis by ZetaSQL.


class _ResultCache(Generic[T]):
    """Results by content hash, stored as one entry `key` of `file_cache`."""

    def __init__(self, file_cache: FileCache, key: str, max_unused_results: int) -> None:
        self._file_cache, self._key, self._max_unused_results = file_cache, key, max_unused_results
        self._stored_results = self._load_results()
        self._used_results: dict[str, T] = {}

    def get(self, key: str) -> T | None:
        result = self._used_results.get(key) or self._stored_results.get(key)
        return self.put(key, result) if result else None

    def put(self, key: str, result: T) -> T:
        self._used_results[key] = result
        return result

    def get_or_compute(self, key: str, compute: Callable[[], T]) -> T:
        return self.get(key) or self.put(key, compute())

    def save_results(self) -> None:
        """Write the cache if it has new results. Results that this run did not use are evicted first."""
        if not self._used_results.keys() <= self._stored_results.keys():
            # Reload, because a concurrent check may have saved its results.
            unused = [entry for entry in self._load_results().items() if entry[0] not in self._used_results]
            self._stored_results = self._used_results | dict(unused[: self._max_unused_results])
            self._file_cache.put(self._key, self._stored_results)
        self._used_results = {}

    def _load_results(self) -> dict[str, T]:
        return self._file_cache.get(self._key) or {}


class CachingAnalyzer:
    """Asks the compiler first, and ZetaSQL only if the compiler does not support the statement.

    With `is_strict`, ZetaSQL analyzes every statement, and its result overrides the compiler's.
    Thread-safe: each thread that needs ZetaSQL starts its own instance.
    """

    def __init__(
        self, cache_directory: Path, root: Path, log_progress: Callable[[str], None], *, is_strict: bool
    ) -> None:
        self.is_strict = is_strict
        self._cache_directory, self._log_progress = cache_directory, log_progress
        self._thread_local = threading.local()
        self._start_lock = threading.Lock()
        self._miss_counter = count(1)
        # The compiler's results are cheap to recompute, so a project loads only its own.
        version = hash_source_files(*_SHARED_SOURCES, *_COMPILER_SOURCES)
        self._compiler_results = _ResultCache[AnalysisResult](
            FileCache(cache_directory / "compiler", version), str(root), _MAX_UNUSED_PROJECT_RESULTS
        )
        # The symbol of each table, view and function that has passed its check.
        self.valid_definitions = _ResultCache[Symbol](
            FileCache(cache_directory / "definitions", version), str(root), _MAX_UNUSED_PROJECT_RESULTS
        )
        self._zetasql_results = self._open_zetasql_cache() if is_strict else None

    def analyze(
        self, request: AnalysisRequest, prefetch_symbols: Callable[[], Iterable[Symbol]]
    ) -> AnalysisResult:
        """Return the result for `request`. `prefetch_symbols` lists what later requests may reference."""
        key = request.cache_key
        result = self._compiler_results.get_or_compute(key, lambda: _run_compiler(request))
        if not (self.is_strict or result.is_unsupported):
            return result
        self._zetasql_results = self._zetasql_results or self._open_zetasql_cache()
        reference = self._zetasql_results.get_or_compute(
            key, lambda: self._run_zetasql(request, prefetch_symbols)
        )
        if result.is_unsupported or result.error:
            return reference
        return reference._replace(hidden_variables=result.hidden_variables)

    def save_results(self) -> None:
        self._compiler_results.save_results()
        self.valid_definitions.save_results()
        if self._zetasql_results:
            self._zetasql_results.save_results()

    def _open_zetasql_cache(self) -> _ResultCache[AnalysisResult]:
        import zetasql

        version = zetasql.__version__ + hash_source_files(*_SHARED_SOURCES)
        return _ResultCache(
            FileCache(self._cache_directory, version, slot_count=8), "results", _MAX_UNUSED_RESULTS
        )

    def _run_zetasql(
        self, request: AnalysisRequest, prefetch_symbols: Callable[[], Iterable[Symbol]]
    ) -> AnalysisResult:
        if not hasattr(self._thread_local, "analyzer"):
            with self._start_lock:
                from deployer.check.zetasql_analyzer import ZetaSqlAnalyzer

                self._thread_local.analyzer = ZetaSqlAnalyzer(self._log_progress)
        if next(self._miss_counter) == _MISSES_BEFORE_PROGRESS_MESSAGE:
            self._log_progress("Analyzing SQL that is not cached yet. Later checks analyze only changes.")
        result: AnalysisResult = self._thread_local.analyzer.analyze(request, prefetch_symbols)
        return result


def _run_compiler(request: AnalysisRequest) -> AnalysisResult:
    from deployer.check.compiler_analyzer import analyze_with_compiler

    return analyze_with_compiler(request)
