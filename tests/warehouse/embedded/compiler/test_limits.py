"""A script within a limit runs, and one beyond it is rejected, under caps on memory and CPU time."""

import json
import subprocess
import sys

from tests.warehouse.embedded.support import ROOT

RUNNER = """
import json, resource, sys
from pathlib import Path
from tests.warehouse.embedded.support import open_engine
from data_ocean.errors import WarehouseError

resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
with open_engine(Path(sys.argv[1])) as engine:
    engine.query("CREATE SCHEMA d; CREATE TABLE d.t AS SELECT 1 AS n")
    for script in json.load(sys.stdin):
        try:
            print(engine.query(script).rows)
        except WarehouseError as error:
            print(repr(str(error)))
"""


def build_function_chain(body, count):
    """Return a script of `count` functions. In `body`, `@` is replaced by the previous function's name."""
    bodies = ["x + 1", *(body.replace("@", f"f{n}") for n in range(count))]
    statements = (
        f"CREATE TEMP FUNCTION f{n}(x INT64) RETURNS INT64 AS ({sql});" for n, sql in enumerate(bodies)
    )
    return f"{''.join(statements)} SELECT f{count}(n) FROM d.t"


def build_view_chain(count):
    statements = (
        f"CREATE OR REPLACE VIEW d.v{n + 1} AS SELECT n FROM d.{f'v{n}' if n else 't'};" for n in range(count)
    )
    return f"{''.join(statements)} SELECT * FROM d.v{count}"


def build_nested_sql(opening, core, closing, count):
    return opening * count + core + closing * count


NESTING_ERROR = "nested more than 200 deep"
MAX_DEPTH_CALL = f"""
    CREATE PROCEDURE d.p(n INT64) OPTIONS (strict_mode = FALSE) BEGIN
      {build_nested_sql("BEGIN ", "IF n < 50 THEN CALL d.p(n + 1); ELSE SELECT n; END IF;", " END;", 45)}
    END;
    CALL d.p(1)"""
TRIPLE_USE_FUNCTION = "CREATE TEMP FUNCTION f(x INT64) AS ((SELECT x - x + x));"
VARIABLES = "".join(f"a{n + 1} AS a{n} - a{n} + a{n}, " for n in range(30))
CASES = [
    ("SELECT " + build_nested_sql("(", "1", ")", 190), "[(1,)]"),
    ("SELECT " + build_nested_sql("(", "1", ")", 100_000), NESTING_ERROR),
    ("SELECT n" + " + n" * 190 + " FROM d.t", "[(191,)]"),
    ("SELECT 1" + " + 1" * 201, NESTING_ERROR),
    ("SELECT " + "NOT " * 201 + "TRUE", NESTING_ERROR),
    ("SELECT s" + "[0]" * 201, NESTING_ERROR),
    (build_nested_sql("SELECT * FROM (", "SELECT 1", ")", 190), "[(1,)]"),
    (build_nested_sql("SELECT * FROM (", "SELECT 1", ")", 201), NESTING_ERROR),
    ("FROM d.t" + " |> WHERE TRUE" * 201, NESTING_ERROR),
    ("SELECT 1 FROM d.t" + ", d.t" * 101, "more than 100 joins"),
    ("SELECT 1 FROM d.t GROUP BY CUBE (n" + ", n" * 40 + ")", "At most 4096 grouping sets"),
    (
        "SELECT CAST(NULL AS " + build_nested_sql("STRUCT<", "INT64", ">", 31) + ")",
        "nested more than 30 deep",
    ),
    ("SELECT 1" + " " * 2**20, "The query is too large"),
    (build_nested_sql("BEGIN ", "SELECT 1;", " END;", 10_000), "nested more than 50 deep"),
    (MAX_DEPTH_CALL, "[(50,)]"),
    ("".join(f"DECLARE v{n} INT64;" for n in range(10_000)) + "SELECT v9999", "[(None,)]"),
    ("LOOP END LOOP", "100,000 loop iterations"),
    (build_view_chain(15), "[(1,)]"),
    (build_view_chain(16), "Too many levels of nested views"),
    # Inlined naively, these would have 3^30 terms.
    (build_function_chain("@(x + 1) - x + x", 30), "[(32,)]"),
    (build_function_chain("(SELECT @(x + x - x))", 30), "[(2,)]"),
    (TRIPLE_USE_FUNCTION + f"SELECT {build_nested_sql('f(', 'n', ')', 30)} FROM d.t", "[(1,)]"),
    (f"SELECT WITH(a0 AS n + 1, {VARIABLES} a30) FROM d.t", "[(2,)]"),
    # This one has 2^30 calls.
    (build_function_chain("@(x) - @(x)", 30), "expand to more than 50,000 terms"),
]


def test_limits_are_enforced_within_resource_caps(tmp_path):
    scripts = json.dumps([script for script, _ in CASES])
    command = [sys.executable, "-c", RUNNER, tmp_path]
    process = subprocess.run(command, input=scripts, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    pairs = zip(CASES, process.stdout.splitlines(), strict=True)
    assert [(script[:80], actual) for (script, expected), actual in pairs if expected not in actual] == []
