"""Caches the parse result of each SQL text of a project, since every command reads all of them."""

from typing import NamedTuple

from data_ocean.cache import FileCache, get_cache_directory, hash_source_files
from data_ocean.config.environment import Environment
from data_ocean.googlesql.ddl import Create, Ddl
from data_ocean.googlesql.parser import parse_ddl
from deployer.project.references import Reference, find_references

_PARSER_SOURCES = (
    "data_ocean/googlesql/**/*.py",
    "data_ocean/catalog.py",
    "deployer/project/references.py",
    "deployer/project/parse_cache.py",
)


class ParseResult(NamedTuple):
    statement: Ddl
    references: list[Reference]


def parse_definition(sql: str, project: str) -> ParseResult:
    statement = parse_ddl(sql, project)
    body = statement.body if isinstance(statement, Create) else None
    return ParseResult(statement, list(find_references(body.text, project)) if body else [])


class ParseCache:
    def __init__(self, environment: Environment) -> None:
        self._cache = FileCache(get_cache_directory("parsed"), hash_source_files(*_PARSER_SOURCES))
        self._key = f"{environment.root.resolve()} {environment.name}"
        self._cached: dict[tuple[str, str], ParseResult] = self._cache.get(self._key) or {}
        self._used: dict[tuple[str, str], ParseResult] = {}

    def parse(self, sql: str, project: str) -> ParseResult:
        parsed = self._cached.get((sql, project)) or parse_definition(sql, project)
        self._used[sql, project] = parsed
        return parsed

    def save(self) -> None:
        if self._used.keys() - self._cached.keys():
            self._cache.put(self._key, self._used)
