"""An environment: its projects, buckets, placeholders and source settings."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from data_ocean.catalog import QualifiedName
from data_ocean.config.section import Section
from data_ocean.errors import ConfigError, Diagnostic, Location, UsageError, format_suggestion
from data_ocean.googlesql.placeholders import (
    is_in_javascript_body,
    substitute_placeholders,
    substitute_single_placeholder,
)

ENVIRONMENTS_FILE = "config/environments.toml"


@dataclass(frozen=True)
class Environment:
    name: str
    root: Path  # The directory that contains sql/ and config/.
    home: Path  # The directory of the embedded warehouse and other local state.
    is_local: bool
    is_protected: bool  # `deploy apply` asks for confirmation.
    label: str  # The environment's name in source systems, such as PRE_PROD.
    location: str
    time_zone: str
    projects: Mapping[str, str]  # By domain.
    buckets: Mapping[str, str]  # By domain.
    bigquery: Section
    sources: Section
    requires_prefixes: bool = False  # The lint rule for the p_ and v_ prefixes of arguments and variables.

    def get_project(self, domain: str | None) -> str:
        """Return the project id of `domain`, or of the first domain if it is None."""
        if domain is None:
            return next(iter(self.projects.values()))
        if domain not in self.projects:
            hint = format_suggestion(domain, self.projects) or f"It has: {', '.join(self.projects)}."
            raise UsageError(Diagnostic(f"{ENVIRONMENTS_FILE} has no domain {domain}.", hint=hint))
        return self.projects[domain]

    def parse_object_name(self, text: str, domain: str | None = None) -> QualifiedName:
        """Parse `[DOMAIN.|PROJECT.]DATASET.NAME`. A name with two parts is in the project of `domain`."""
        match self.render(text).replace("`", "").rsplit(".", 2):
            case [dataset, name]:
                return QualifiedName(self.get_project(domain), dataset, name)
            case [project, dataset, name]:
                return QualifiedName(self.projects.get(project, project), dataset, name)
        raise UsageError(f"{text} lacks its dataset. Write DATASET.NAME.")

    @cached_property
    def placeholders(self) -> dict[str, str]:
        buckets = {f"{domain}_bucket": bucket for domain, bucket in self.buckets.items()}
        return {"env": self.name, "time_zone": self.time_zone, **self.projects, **buckets}

    def render(self, sql: str, extra: Mapping[str, str] | None = None, file: str = "<script>") -> str:
        """Return `sql` with every `${name}` substituted, in one pass. `extra` adds or overrides values.

        Raises ConfigError with one diagnostic, located in `file`, for each distinct unknown placeholder.
        """
        values = {**self.placeholders, **extra} if extra else self.placeholders
        if (rendered := substitute_single_placeholder(sql, values)) is not None:
            return rendered
        errors: dict[str, Diagnostic] = {}

        def resolve_placeholder(match: re.Match[str]) -> str:
            name = match[1]
            if name not in values and is_in_javascript_body(sql, match.start()):
                return match[0]
            if name not in values and name not in errors:
                hint = format_suggestion(name, values) or (
                    f"Add that domain to {ENVIRONMENTS_FILE}, or write ${match[0]} for the literal text."
                )
                location = Location.from_offset(file, sql, match.start())
                errors[name] = Diagnostic(f"unknown placeholder {match[0]}.", location, hint)
            return values.get(name, "")

        rendered = substitute_placeholders(sql, resolve_placeholder)
        if errors:
            raise ConfigError(*errors.values())
        return rendered


def list_environments(root: Path) -> list[str]:
    """Return the names of the environments of the project in `root`."""
    return list(Section.read(root, ENVIRONMENTS_FILE).get_section("environments").values)


def load_environment(name: str, root: str | Path = ".") -> Environment:
    """Return the environment `name` of the project in `root`: the top-level settings plus its overrides."""
    root = Path(root).resolve()
    file = Section.read(root, ENVIRONMENTS_FILE)
    file.allow("location", "time_zone", "bucket", "domains", "environments", "bigquery", "sources", "lint")
    environments = file.get_section("environments")
    if name not in environments.values:
        hint = format_suggestion(name, environments.values) or f"It has: {', '.join(environments.values)}."
        raise UsageError(Diagnostic(f"{ENVIRONMENTS_FILE} has no environment {name}.", hint=hint))
    overrides = environments.get_section(name)
    overrides.allow("engine", "protected", "label", "location", "bucket", "domains", "bigquery", "sources")
    merged = Section(_merge_tables(file.values, overrides.values), ENVIRONMENTS_FILE, root=root)
    domains = merged.get_section("domains")
    if not domains.values:
        raise file.build_error(
            "domains", 'is empty. Add a line such as sales = "my-project-${env}" under [domains].'
        )
    projects = {
        domain: project.replace("${env}", name) for domain, project in domains.get_string_mapping().items()
    }
    bucket = merged.require("bucket", str).replace("${env}", name)
    engine = overrides.get_choice(
        "engine", ("embedded", "bigquery"), "embedded" if name == "local" else "bigquery"
    )
    return Environment(
        name=name,
        root=root,
        home=Path(os.environ.get("OCEAN_HOME") or root / ".ocean").resolve(),
        is_local=engine == "embedded",
        is_protected=overrides.get("protected", name == "prod"),
        label=overrides.get("label", name.upper()),
        location=merged.require("location", str),
        time_zone=merged.get("time_zone", "UTC"),
        projects=projects,
        buckets={domain: bucket.replace("${project}", project) for domain, project in projects.items()},
        bigquery=merged.get_section("bigquery"),
        sources=merged.get_section("sources"),
        requires_prefixes=file.get_section("lint").allow("prefixes").get("prefixes", False),
    )


def _merge_tables(defaults: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge TOML tables recursively. `overrides` takes precedence."""
    merged = dict(defaults)
    for key, value in overrides.items():
        both_tables = isinstance(value, dict) and isinstance(defaults.get(key), dict)
        merged[key] = _merge_tables(defaults[key], value) if both_tables else value
    return merged
