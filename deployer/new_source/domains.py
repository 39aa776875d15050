"""Adds the first domain to a project that has no objects yet."""

import re
from dataclasses import replace

from data_ocean.config.environment import ENVIRONMENTS_FILE, Environment
from data_ocean.errors import find_closest_match
from deployer.project import COMMON, Project

_DOMAINS_HEADER = re.compile(rb"(?m)^\[domains\].*\n")


def can_add_domain(project: Project, domain: str) -> bool:
    """Return whether `domain` may be added. In a non-empty project, it is probably a typo."""
    environment = project.environment
    if project.objects or find_closest_match(domain, (COMMON, "project", *environment.placeholders)):
        return False
    return bool(_DOMAINS_HEADER.search((environment.root / ENVIRONMENTS_FILE).read_bytes()))


def add_domain(environment: Environment, domain: str) -> Environment:
    """Return a copy of `environment` with `domain` as its first domain. No file is written."""
    project_id = _format_placeholder_project_id(domain).replace("${env}", environment.name)
    return replace(
        environment,
        projects={domain: project_id, **environment.projects},
        buckets={domain: project_id, **environment.buckets},
    )


def write_domain(environment: Environment, domain: str) -> None:
    """Insert `domain` first under `[domains]` in environments.toml, which makes it the default domain."""
    path = environment.root / ENVIRONMENTS_FILE
    line = f'{domain} = "{_format_placeholder_project_id(domain)}"\n'.encode()
    path.write_bytes(_DOMAINS_HEADER.sub(lambda header: header[0] + line, path.read_bytes(), count=1))


def _format_placeholder_project_id(domain: str) -> str:
    return f"your-{domain.lower().replace('_', '-')}-${{env}}"
