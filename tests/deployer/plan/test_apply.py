import shutil
import subprocess
import sys
from contextlib import nullcontext
from threading import Barrier
from types import SimpleNamespace

import pytest

from data_ocean.errors import WarehouseError
from deployer.change import Action, Change
from deployer.plan.executor import apply_deployment
from deployer.plan.planner import DeploymentPlan
from warehouse.embedded.backend import EmbeddedWarehouse


def test_first_apply_follows_dependency_order_and_second_is_a_no_op(chain):
    assert "8 to create" in chain.run_deploy("plan").stdout
    assert "8 created" in chain.apply_changes().stdout
    assert chain.query_records("CALL DM.a(21); SELECT * FROM `${board}.DM.b`") == [{"n": 42}]
    assert chain.run_deploy("apply").output == "No changes: local matches the files.\n"


@pytest.mark.parametrize(
    ("edit", "expected_line"),
    [
        ("CREATE OR REPLACE VIEW DM.c AS SELECT n + 1 AS n FROM DM.d", "- SELECT n + 1 AS n FROM DM.d"),
        ("CREATE OR REPLACE PROCEDURE DM.a(p_n INT64) BEGIN SELECT 1; END", "+   INSERT DM.t"),
        ("CREATE OR REPLACE FUNCTION DM.f(x NUMERIC) AS (x * 2)", "- FUNCTION f(x NUMERIC)"),
        ("DROP FUNCTION DM.f; CREATE PROCEDURE DM.f() BEGIN SELECT 1; END", "- PROCEDURE f()"),
        ("ALTER VIEW DM.c SET OPTIONS (description = 'Mine')", "- description: 'Mine'"),
        ("DROP VIEW DM.d", "+ view acme-shop-local.DM.d"),
    ],
)
def test_drift_is_reported_and_reverted(chain, edit, expected_line):
    chain.run_deploy("apply")
    before = chain.read_catalog()
    chain.query_records(edit)
    assert expected_line in chain.run_deploy("plan", "--exit-code", exit_code=1).stdout
    chain.apply_changes()
    assert chain.read_catalog() == before


def test_whitespace_is_ignored_except_in_strings(project):
    project.write_view("v", "SELECT 'a b' AS s")
    project.apply_changes()
    project.write_view("v", "SELECT -- why\n  'a b'   AS s")
    project.run_deploy("plan", "--exit-code")
    project.write_view("v", "SELECT 'a  b' AS s")
    plan = project.run_deploy("plan", color=True).stdout
    assert "\x1b[31m- SELECT 'a b' AS s" in plan
    assert "\x1b[32m+ SELECT 'a  b' AS s" in plan


def test_the_column_list_of_a_view_is_compared(project):
    for column_list in ("a", "b", "b OPTIONS (description = 'B')", None):
        project.write_file(
            "sql/views/shop/DM/v.sql",
            f"CREATE VIEW DM.v {f'({column_list})' if column_list else ''} AS SELECT 1 AS n",
        )
        project.run_deploy("plan", "--exit-code", exit_code=1)
        project.apply_changes()
    assert project.query_records("SELECT * FROM DM.v") == [{"n": 1}]


def test_apply_interrupted_at_any_statement_is_completed_by_a_rerun(chain, monkeypatch, tmp_path):
    chain.run_deploy("apply")
    chain.query_records("CALL DM.a(1)")
    chain.write_table("t", "(m NUMERIC, -- renamed from n\n n INT64) OPTIONS (description = 'T')")
    assert "refreshed, as DM.t changes" in chain.run_deploy("plan").stdout
    shutil.copytree(chain.root / ".ocean", tmp_path / "before")
    execute, statements = EmbeddedWarehouse.execute, []

    def execute_until_limit(self, sql, *rest):
        statements.append(sql)
        if len(statements) > limit:
            raise WarehouseError("The connection broke.")
        return execute(self, sql, *rest)

    for limit in range(10):  # Three marks, four changes of the table, three refreshes.
        shutil.rmtree(chain.root / ".ocean")
        shutil.copytree(tmp_path / "before", chain.root / ".ocean")
        statements.clear()
        with monkeypatch.context() as patch:
            patch.setattr(EmbeddedWarehouse, "execute", execute_until_limit)
            assert "rerun `deploy apply`" in chain.run_deploy("apply", exit_code=1).stderr, limit
        chain.apply_changes()
        view = chain.read_catalog()["c"]
        assert ([column.name for column in view.columns], view.description) == (["m", "n"], "")
        assert chain.query_records("SELECT * FROM `${board}.DM.b`") == [{"m": "2", "n": None}]


def test_failure_has_a_location_and_blocks_only_dependents(chain):
    chain.write_view("d", "SELECT n,\n  nn FROM DM.t")
    failure = chain.run_deploy("apply", exit_code=1).stderr
    assert "sql/views/shop/DM/d.sql:3:3: " in failure
    assert "changes pending (3 to create)" in failure
    assert chain.read_catalog().keys() == {"a", "f", "t"}


@pytest.mark.parametrize(
    ("options", "stdin", "applies"),
    [([], "n\n", False), ([], "", False), ([], "y\n", True), (["--yes"], "", True)],
)
def test_protected_environment_requires_confirmation(chain, options, stdin, applies):
    result = chain.run_deploy("apply", "--env", "prod", *options, input=stdin, exit_code=int(not applies))
    assert ("Apply to prod?" in result.stderr) == (not options)
    chain.run_deploy("plan", "--env", "prod", "--exit-code", exit_code=int(not applies))


def test_independent_changes_run_concurrently_on_bigquery():
    all_started, events, plan = Barrier(3, timeout=30), [], DeploymentPlan()
    tables = plan.add_changes(
        Change(Action.CREATE, "table", name, steps=[all_started.wait]) for name in "abc"
    )
    plan.add_changes(
        [Change(Action.CREATE, "view", "above", steps=[lambda: events.append("sent")])], after=tables
    )
    remote = SimpleNamespace(environment=SimpleNamespace(is_local=False), batch_creates=nullcontext)
    apply_deployment(plan, remote, lambda change: events.append(change.target))
    assert (sorted(events[:3]), events[3:]) == (["a", "b", "c"], ["sent", "above"])


def test_no_op_apply_imports_no_slow_library(chain):
    chain.run_deploy("apply")
    command = [sys.executable, "-X", "importtime", "-c", "from deployer.cli import main; main()", "apply"]
    imports = subprocess.run([*command, "-C", chain.root], capture_output=True, text=True, check=True).stderr
    packages = {line.split("|")[-1].strip().split(".")[0] for line in imports.splitlines()}
    assert "deployer" in packages
    assert not packages & {"sqlglot", "rich", "google", "zetasql"}
