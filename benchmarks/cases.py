"""Times 40 SQL unit tests of a view against SQLMesh and dbt, and the company's own test cases."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    BIN_DIRECTORY,
    Timing,
    measure_candidates,
    print_timings,
    require_equal_results,
    time_command,
)
from benchmarks.tools import DbtProject, OceanProject, SqlMeshProject, write_files

CASE_COUNT = 40
_PASSED = re.compile(r"(\d+) passed|Ran `(\d+)` Tests|PASS=(\d+)")
TABLES = {
    "orders": {"id": "INT64", "customer_id": "INT64", "amount": "INT64"},
    "customers": {"id": "INT64", "country": "STRING"},
}
VIEWS = {
    f"sales_{n}": f"SELECT c.country, COUNT(*) AS orders, SUM(o.amount) + {n} AS total\n"
    "FROM <orders> AS o INNER JOIN <customers> AS c ON c.id = o.customer_id\n"
    "WHERE o.amount > 0 GROUP BY c.country"
    for n in range(CASE_COUNT)
}
INPUT_ROWS = {
    "orders": [{"id": n, "customer_id": n % 2, "amount": 10 * n} for n in range(5)],
    "customers": [{"id": 0, "country": "FR"}, {"id": 1, "country": "IT"}],
}
EXPECTED_ROWS = {
    view: [{"country": "FR", "orders": 2, "total": 60 + n}, {"country": "IT", "orders": 2, "total": 40 + n}]
    for n, view in enumerate(VIEWS)
}
# For the peers, a table is a model that selects its columns.
_MODELS = VIEWS | {
    table: "SELECT " + ", ".join(f"CAST(NULL AS {kind}) AS {name}" for name, kind in columns.items())
    for table, columns in TABLES.items()
}


def prepare_ocean_tests(directory: Path) -> Callable[[], Timing]:
    tool = OceanProject(directory, VIEWS)
    for table, columns in TABLES.items():
        column_list = ", ".join(f"{name} {type_name}" for name, type_name in columns.items())
        sql = f"CREATE TABLE `${{{tool.domain}}}.bench.{table}` ({column_list});\n"
        write_files(directory, {f"sql/tables/{tool.domain}/bench/{table}.sql": sql})
    inputs = [{"given": f"bench.{table}", "rows": rows} for table, rows in INPUT_ROWS.items()]
    for view, rows in EXPECTED_ROWS.items():
        case = {"steps": [*inputs, {"expect": f"bench.{view}", "rows": rows}]}
        write_files(directory, {f"tests/cases/bench/{view}.yaml": json.dumps(case)})
    return partial(tool.run_command, "test", "bench/")


def prepare_sqlmesh_tests(directory: Path) -> Callable[[], Timing]:
    tool = SqlMeshProject(directory, _MODELS)
    inputs = {f"bench.{table}": rows for table, rows in INPUT_ROWS.items()}
    tests = {
        f"test_{view}": {"model": f"bench.{view}", "inputs": inputs, "outputs": {"query": rows}}
        for view, rows in EXPECTED_ROWS.items()
    }
    write_files(directory, {"tests/test_sales.yaml": json.dumps(tests)})
    return partial(tool.run_command, "test")


def prepare_dbt_tests(directory: Path) -> Callable[[], Timing]:
    tool = DbtProject(directory, _MODELS)
    inputs = [{"input": f"ref('{table}')", "rows": rows} for table, rows in INPUT_ROWS.items()]
    tests = [
        {"name": f"test_{view}", "model": view, "given": inputs, "expect": {"rows": rows}}
        for view, rows in EXPECTED_ROWS.items()
    ]
    write_files(directory, {"models/tests.yml": json.dumps({"unit_tests": tests})})
    tool.apply()
    return partial(tool.run_command, "test")


def main() -> None:
    def measure_second_run(prepare_tests: Callable[[Path], Callable[[], Timing]], directory: Path) -> Timing:
        run_tests = prepare_tests(directory)
        run_tests()
        return run_tests()

    preparers = {
        "deploy test": prepare_ocean_tests,
        "SQLMesh": prepare_sqlmesh_tests,
        "dbt": prepare_dbt_tests,
    }
    timings = measure_candidates(
        {name: partial(measure_second_run, prepare_tests) for name, prepare_tests in preparers.items()}
    )
    passed = [_PASSED.findall(timing.output + timing.errors) for timing in timings.values()]
    require_equal_results(
        "the tests that passed", [str(CASE_COUNT), *("".join(matches[-1]) for matches in passed)]
    )
    print_timings(f"{CASE_COUNT} SQL test cases", timings)
    company_timings = measure_candidates(
        {"deploy test": lambda _: time_command(BIN_DIRECTORY / "deploy", "test")}
    )
    print_timings(company_timings["deploy test"].output.splitlines()[-1], company_timings)
