"""Times an apply of the project plus 150 views, against SQLMesh and dbt with the views alone."""

from functools import partial
from pathlib import Path

from benchmarks.harness import (
    Timing,
    compute_median,
    measure_candidates,
    print_timings,
    require_equal_results,
)
from benchmarks.tools import DbtProject, OceanProject, SqlMeshProject

LAYERS, WIDTH = 5, 30
# Each view joins two views of the previous layer.
VIEWS = {
    f"v_{layer}_{n}": "SELECT a.id, a.amount + COALESCE(b.amount, 0) AS amount\n"
    f"FROM <v_{layer - 1}_{n}> AS a\nLEFT JOIN <v_{layer - 1}_{(n + 1) % WIDTH}> AS b ON a.id = b.id"
    if layer
    else f"SELECT 1 AS id, {n} AS amount UNION ALL SELECT 2 AS id, {2 * n} AS amount"
    for layer in range(LAYERS)
    for n in range(WIDTH)
}
_TOTAL_QUERY = f"SELECT CAST(SUM(amount) AS INT) AS total FROM bench.v_{LAYERS - 1}_0"


def main() -> None:
    unchanged: dict[str, list[Timing]] = {}
    cached: dict[str, list[Timing]] = {}

    def measure_first_apply(
        name: str, project_class: type[OceanProject | SqlMeshProject | DbtProject], directory: Path
    ) -> Timing:
        tool = project_class(directory, VIEWS)
        timing = tool.apply()
        unchanged.setdefault(name, []).append(tool.apply())
        next(directory.glob("**/*.duckdb")).unlink()
        cached.setdefault(name, []).append(tool.apply())
        return timing._replace(output=tool.query_value(_TOTAL_QUERY))

    project_classes: dict[str, type[OceanProject | SqlMeshProject | DbtProject]] = {
        "deploy apply": OceanProject,
        "SQLMesh": SqlMeshProject,
        "dbt": DbtProject,
    }
    timings = measure_candidates(
        {
            name: partial(measure_first_apply, name, project_class)
            for name, project_class in project_classes.items()
        }
    )
    require_equal_results("a view's total", [timing.output for timing in timings.values()])
    print_timings("First apply, with empty caches", timings)
    for title, runs_by_tool in (
        ("First apply, with each tool's caches kept", cached),
        ("Unchanged apply", unchanged),
    ):
        print_timings(title, {name: compute_median(runs[1:]) for name, runs in runs_by_tool.items()})
