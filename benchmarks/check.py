"""`deploy check` on 150 views, beside `dbt compile` of dbt 2, with empty and with warm caches."""

import json
import re
import sys
from functools import partial
from pathlib import Path

from benchmarks.apply import VIEWS
from benchmarks.harness import (
    BIN_DIRECTORY,
    Timing,
    compute_median,
    install_peer,
    measure_candidates,
    print_timings,
    time_command,
)
from benchmarks.tools import write_files
from data_ocean.config.environment import load_environment

# Both tools run without a network. dbt would otherwise try to download a driver and to report usage.
_OFFLINE = ("unshare", "--net", "--map-root-user")


def create_view_project(directory: Path, views: dict[str, str]) -> None:
    """Write a project of only `views`. In a query, `<name>` stands for another view."""
    time_command(BIN_DIRECTORY / "deploy", "init", "--empty", directory)
    domain = next(iter(load_environment("local", directory).projects))
    for name, query in views.items():
        sql = re.sub(
            r"<(\w+)>", rf"`${{{domain}}}.bench.\1`", f"CREATE OR REPLACE VIEW <{name}> AS\n{query};\n"
        )
        write_files(directory, {f"sql/views/{domain}/bench/{name}.sql": sql})


def measure_deploy_check(directory: Path) -> list[Timing]:
    """Return the timings of a first and a second check."""
    create_view_project(directory, VIEWS)
    variables = {"XDG_CACHE_HOME": directory / ".cache"}
    timings = [
        time_command(*_OFFLINE, BIN_DIRECTORY / "deploy", "check", cwd=directory, env=variables)
        for _ in range(2)
    ]
    if any(f"Checked {len(VIEWS)} objects: 0 errors, 0 unchecked" not in timing.output for timing in timings):
        sys.exit(f"deploy check did not check every view: {timings}")
    return timings


def measure_dbt_compile(directory: Path) -> list[Timing]:
    """Return the timings of a first and a second compilation."""
    output = {"type": "duckdb", "path": "db.duckdb", "schema": "bench"}
    project = {"name": "bench", "profile": "bench", "flags": {"send_anonymous_usage_stats": False}}
    profiles = {"bench": {"target": "local", "outputs": {"local": output}}}
    models = {
        f"models/{name}.sql": re.sub(r"<(\w+)>", r"{{ ref('\1') }}", query) for name, query in VIEWS.items()
    }
    write_files(
        directory, {"dbt_project.yml": json.dumps(project), "profiles.yml": json.dumps(profiles), **models}
    )
    command = (*_OFFLINE, install_peer("dbt2") / "dbt", "compile", "--no-version-check", "--quiet")
    timings = [time_command(*command, cwd=directory, env={"HOME": directory}) for _ in range(2)]
    if (compiled_count := len(list(directory.glob("target/compiled/**/v_*.sql")))) != len(VIEWS):
        sys.exit(f"dbt compiled {compiled_count} of {len(VIEWS)} views.")
    return timings


def main() -> None:
    tools = {"deploy check": measure_deploy_check, "dbt 2 compile": measure_dbt_compile}
    warm_timings: dict[str, list[Timing]] = {name: [] for name in tools}

    def measure_first_run(name: str, directory: Path) -> Timing:
        first, second = tools[name](directory)
        warm_timings[name].append(second)
        return first

    print_timings(
        f"{len(VIEWS)} views, empty caches",
        measure_candidates({name: partial(measure_first_run, name) for name in tools}),
    )
    print_timings(
        f"{len(VIEWS)} views, warm caches",
        {name: compute_median(runs[1:]) for name, runs in warm_timings.items()},
    )
