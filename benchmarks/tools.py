"""Writes the same views as a project of each tool, with that tool's fastest documented settings.

In a query, `<name>` is a reference to another view of the project.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from benchmarks.harness import BIN_DIRECTORY, Timing, install_peer, time_command
from data_ocean.config.environment import load_environment


def write_files(directory: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def _render_references(query: str, replacement: str) -> str:
    return re.sub(r"<(\w+)>", replacement, query)


class OceanProject:
    """The default `deploy init` project plus `views`. Its caches start empty, as the peers' do."""

    def __init__(self, directory: Path, views: Mapping[str, str]) -> None:
        self.directory = directory
        self.run_command("init", ".")
        self.domain = next(iter(load_environment("local", directory).projects))
        prefix = f"${{{self.domain}}}.bench"
        for name, query in views.items():
            sql = _render_references(f"CREATE OR REPLACE VIEW <{name}> AS\n{query};\n", rf"`{prefix}.\1`")
            write_files(directory, {f"sql/views/{self.domain}/bench/{name}.sql": sql})

    def run_command(self, *arguments: str) -> Timing:
        env = {"OCEAN_HOME": self.directory / ".ocean", "XDG_CACHE_HOME": self.directory / ".cache"}
        return time_command(BIN_DIRECTORY / "deploy", *arguments, cwd=self.directory, env=env)

    def apply(self) -> Timing:
        return self.run_command("apply")

    def query_value(self, query: str) -> str:
        return self.run_command("sql", "--format", "csv", query).output.split()[-1]


class _PeerProject:
    name: str
    directory: Path

    def query_value(self, query: str) -> str:
        script = f"import duckdb; print(duckdb.connect('db.duckdb').sql({query!r}).fetchall()[0][0])"
        return time_command(
            install_peer(self.name) / "python", "-c", script, cwd=self.directory
        ).output.strip()


class DbtProject(_PeerProject):
    name = "dbt"

    def __init__(self, directory: Path, views: Mapping[str, str]) -> None:
        self.directory = directory
        output = {"type": "duckdb", "path": "db.duckdb", "schema": "bench", "threads": 2}
        project = {"name": "bench", "profile": "bench", "flags": {"send_anonymous_usage_stats": False}}
        profiles = {"bench": {"target": "local", "outputs": {"local": output}}}
        write_files(directory, {"dbt_project.yml": json.dumps(project), "profiles.yml": json.dumps(profiles)})
        write_files(
            directory,
            {
                f"models/{name}.sql": _render_references(query, r"{{ ref('\1') }}")
                for name, query in views.items()
            },
        )

    def run_command(self, *arguments: str) -> Timing:
        speed_options = ("--no-write-json", "--no-version-check", "--log-level-file", "none")
        return time_command(install_peer("dbt") / "dbt", *arguments, *speed_options, cwd=self.directory)

    def apply(self) -> Timing:
        return self.run_command("run", "--quiet")


class SqlMeshProject(_PeerProject):
    name = "sqlmesh"

    def __init__(self, directory: Path, views: Mapping[str, str]) -> None:
        self.directory = directory
        config = {
            "gateways": {"local": {"connection": {"type": "duckdb", "database": "db.duckdb"}}},
            "model_defaults": {"dialect": "duckdb"},
            "disable_anonymized_analytics": True,
        }
        write_files(directory, {"config.yaml": json.dumps(config)})
        for name, query in views.items():
            model = _render_references(f"MODEL (name <{name}>, kind VIEW);\n{query}\n", r"bench.\1")
            write_files(directory, {f"models/{name}.sql": model})

    def run_command(self, *arguments: str) -> Timing:
        return time_command(install_peer("sqlmesh") / "sqlmesh", *arguments, cwd=self.directory)

    def apply(self) -> Timing:
        return self.run_command(
            "plan", "--auto-apply", "--no-prompts", "--skip-tests", "--skip-linter", "--no-diff"
        )
