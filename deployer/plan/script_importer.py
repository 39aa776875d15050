"""Splits plain .sql files into one file for each object (`deploy adopt PATH`)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from data_ocean.catalog import QualifiedName, Routine, Table
from data_ocean.cli.group import print_warning
from data_ocean.config.environment import Environment, list_environments, load_environment
from data_ocean.errors import ConfigError, Diagnostic, Location, SqlError
from data_ocean.googlesql.ddl import Create, CreateSchema
from data_ocean.googlesql.parser import parse_ddl, parse_script
from data_ocean.googlesql.placeholders import escape_placeholders
from data_ocean.googlesql.script import Sql
from data_ocean.googlesql.token_stream import SourceSpan, TokenStream
from data_ocean.googlesql.tokens import COMMENT_PATTERN
from deployer.plan.importer import VALID_FILE_NAME, insert_placeholders
from deployer.project import get_object_kind, get_object_path

# The rest of a statement's last line: its semicolon, and a trailing comment.
_STATEMENT_END = re.compile(rf"(?:(?:\s|{COMMENT_PATTERN})*?;)?[ \t]*((?:--|#)[^\n]*)?")


class _Statement(NamedTuple):
    create: Create
    location: Location
    before_name: str  # From the end of the previous statement, so with the leading comments.
    after_name: str


class ScriptImporter:
    """Imports the CREATE statements of SQL scripts. Whatever it skips is reported as a warning.

    `domain` and `dataset` are for names that lack these parts. If `domain` is set, it also replaces the
    project that the scripts create objects in, where no environment has that project.
    """

    def __init__(self, environment: Environment, domain: str | None, dataset: str | None) -> None:
        self._environment, self._domain, self._dataset = environment, domain, dataset
        self._placeholders: dict[str, str] = {}  # By project id or bucket name, of all environments.
        self._imported: dict[tuple[bool, QualifiedName], Location] = {}  # Keyed by (is_routine, name).
        self.skipped_count = 0
        for name in list_environments(environment.root):
            other = load_environment(name, environment.root)
            for known in sorted(
                other.projects.keys() & environment.projects, key=lambda key: (key == domain, key)
            ):
                self._placeholders[other.projects[known]] = known
                self._placeholders.setdefault(other.buckets[known], f"{known}_bucket")

    def import_path(self, path: Path) -> Iterator[str]:
        """Import the file `path`, or every .sql file under it. Yield the path of each written file."""
        files = sorted(path.rglob("[!.]*.[sS][qQ][lL]")) if path.is_dir() else [path]
        if not files:
            raise ConfigError(f"{path} contains no .sql files.")
        statements = [statement for file in files if file.is_file() for statement in self._read_script(file)]
        project_ids = {statement.create.definition.name.project for statement in statements}
        self._map_unknown_projects(sorted(project_ids - {"", *self._placeholders}))
        for statement in statements:
            if file := self._write_object(statement):
                yield file

    def _map_unknown_projects(self, project_ids: list[str]) -> None:
        if self._domain and len(project_ids) == 1:
            self._placeholders[project_ids[0]] = self._domain
        elif project_ids:
            hint = "Add a domain for each to config/environments.toml."
            if len(project_ids) == 1:
                hint = "Pass --domain to name the domain that replaces it."
            message = f"The scripts create objects in {', '.join(project_ids)}, which no environment has."
            raise ConfigError(Diagnostic(message, hint=hint))

    def _read_script(self, path: Path) -> Iterator[_Statement]:
        try:
            text = path.read_text(encoding="utf-8-sig")
            script = parse_script(text)
        except UnicodeDecodeError:
            self._skip(Location(str(path)), "the file is not valid UTF-8.")
            return
        except SqlError as error:
            self._skip(Location(str(path), error.line, error.column), f"the whole file. {error.message}")
            return
        start = 0
        for node in script:
            span = node.source
            location = Location(str(path), span.line, span.column)
            ending = _STATEMENT_END.match(text, span.end)
            assert ending
            if create := self._parse_create(text, span, location, isinstance(node, Sql)):
                name_start, name_end = _find_name(text, span, get_object_kind(create.definition))
                suffix = f";  {ending[1]}\n" if ending[1] else ";\n"
                yield _Statement(
                    create, location, text[start:name_start].lstrip(), text[name_end : span.end] + suffix
                )
            start = ending.end()

    def _parse_create(self, text: str, span: SourceSpan, location: Location, is_sql: bool) -> Create | None:
        statement = None
        if is_sql and span.text[:6].upper() == "CREATE":
            try:
                statement = parse_ddl(text, "", span.offset, span.end)
            except SqlError as error:
                self._skip(Location(location.file, error.line, error.column), error.message)
                return None
        if isinstance(statement, Create) and not statement.temporary:
            return statement
        if not isinstance(statement, CreateSchema) or statement.options:  # An apply creates the datasets.
            keywords = " ".join(span.text.split()[:3])[:40]
            self._skip(location, f"`{keywords}` is not a statement that a file under sql/ can hold.")
        return None

    def _write_object(self, statement: _Statement) -> str | None:
        definition, environment = statement.create.definition, self._environment
        project_id, dataset, name = definition.name
        domain = self._placeholders.get(project_id) or self._domain or next(iter(environment.projects))
        dataset = dataset or self._dataset or ""
        key = isinstance(definition, Routine), QualifiedName(domain, dataset, name)
        if isinstance(definition, Table) and not (definition.columns or definition.external):
            hint = f"Add one, or adopt the live table with `deploy adopt {domain}.{dataset or 'DATASET'}`."
            self._skip(statement.location, f"table {name} has no column list. {hint}")
        elif not dataset:
            self._skip(statement.location, f"{name} has no dataset. Pass --dataset.")
        elif not (VALID_FILE_NAME.fullmatch(dataset) and VALID_FILE_NAME.fullmatch(name)):
            self._skip(statement.location, f"{dataset}.{name} is not a valid file name.")
        elif first_source := self._imported.get(key):
            self._skip(statement.location, f"{dataset}.{name} is also defined at {first_source}.")
        else:
            self._imported[key] = statement.location
            before, after = (
                insert_placeholders(escape_placeholders(text), self._placeholders)
                for text in (statement.before_name, statement.after_name)
            )
            file = get_object_path(replace(definition, name=QualifiedName("", dataset, name)), domain)
            content = f"{before}`${{{domain}}}.{dataset}.{name}`{after}"
            return self._write_file(file, content, statement.location)
        return None

    def _write_file(self, file: str, content: str, source: Location) -> str | None:
        path = self._environment.root / file
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
            return file
        if path.read_text(encoding="utf-8-sig", errors="replace") != content:
            self._skip(source, f"{file} exists and differs.")
        return None

    def _skip(self, location: Location, reason: str) -> None:
        self.skipped_count += 1
        print_warning(f"{location}: skipped: {reason}")


def _find_name(text: str, span: SourceSpan, kind: str) -> tuple[int, int]:
    """Return the start and end offsets of the object's name in a CREATE statement."""
    tokens = TokenStream(text, span.offset, span.end)
    while tokens.advance().key != kind.upper().split()[-1]:
        pass
    tokens.accept("IF", "NOT", "EXISTS")
    start = tokens.token.start
    tokens.parse_path()
    return start, tokens.consumed_offset
