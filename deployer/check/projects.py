"""Finds literal project ids of other environments, through which a deployment could modify production."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from data_ocean.config.environment import ENVIRONMENTS_FILE, Environment, list_environments, load_environment
from data_ocean.errors import ConfigError, SqlError
from data_ocean.googlesql.ddl import qualify_name
from data_ocean.googlesql.tokens import Token, tokenize
from deployer.check.diagnostics import DiagnosticCollector
from deployer.project import ProjectObject
from deployer.project.statements import find_target_offsets


def check_literal_project_ids(
    environment: Environment, objects: Iterable[ProjectObject], errors: DiagnosticCollector
) -> None:
    """Report each name that starts with a project id which only another environment uses.

    Reading a table that is declared under that project id is deliberate, and is not reported.
    """
    configuration = (environment.root / ENVIRONMENTS_FILE).read_bytes()
    owners = _index_other_projects(environment.root, tuple(environment.projects.values()), configuration)
    if not owners:
        return
    pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, owners))})`?\.`?(\w+)(?:`?\.`?(\w[\w-]*))?")
    for obj in objects:
        if not obj.is_declaration and any(project_id in obj.text for project_id in owners):
            with suppress(SqlError):  # The analyzer reports invalid SQL.
                for match in _find_names(obj, pattern):
                    environment_name, domain = owners[match[1]]
                    message = f"{match[1]} is a project of the environment {environment_name}."
                    hint = f"Write ${{{domain}}}, which is {environment.name}'s own project."
                    errors.add(obj, match.start(), message, hint)


@lru_cache(maxsize=1)  # A language server checks at every edit. `configuration` is only a cache key.
def _index_other_projects(
    root: Path, current_ids: tuple[str, ...], configuration: bytes
) -> Mapping[str, tuple[str, str]]:
    """Return the environment name and domain of each project id that is not one of `current_ids`."""
    owners: dict[str, tuple[str, str]] = {}
    for name in list_environments(root):
        with suppress(ConfigError):  # It is reported when that environment is used.
            for domain, project_id in load_environment(name, root).projects.items():
                if project_id not in current_ids:
                    owners.setdefault(project_id, (name, domain))
    return owners


def _find_names(obj: ProjectObject, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """Yield the matches in code, and in string literals if `obj` can execute them. Comments are skipped."""
    tokens = list(tokenize(obj.sql))
    has_dynamic_sql = any(token.key == "IMMEDIATE" for token in tokens)
    body_offset = obj.create.body.offset if obj.create.body else len(obj.sql)
    for match in pattern.finditer(obj.sql):
        token = _find_token_at(tokens, match.start())
        if not token or (token.kind == "string" and not (has_dynamic_sql and token.start > body_offset)):
            continue
        is_declared = match[3] and qualify_name(match.groups(), "") in obj.project.relations
        if not is_declared or token.kind == "string" or token.start in find_target_offsets(obj):
            yield match


def _find_token_at(tokens: list[Token], offset: int) -> Token | None:
    return next((token for token in tokens if token.start <= offset < token.end), None)
