"""Limits on what BigQuery bills: the number of statements, and partition pruning."""

import json
import re

from benchmarks.statements import measure_demo_bills, record_bills
from deployer.commands.revert import command as revert_command
from tests.integration.pipelines.forecast_files import PLAN, land_issues
from warehouse.embedded.compiler import CompiledStatement, execute_statement
from warehouse.embedded.session import BoundStatement, Session

PARTITIONED_BY = {
    r"\.ODS\.": "meta_business_date",
    r"\.STG\.log_tables": "logged_at",
    r"\.STG\.run_jobs": "meta_start_date",
    r"\.STG\.rejected_rows": "rejected_at",
}


def iter_scans(node):
    if "Table" in node.get("extra_info", {}):
        yield node["extra_info"]
    for child in node["children"]:
        yield from iter_scans(child)


def explain_scans(connection, bound):
    explain = CompiledStatement(
        "SELECT", f"EXPLAIN (FORMAT JSON) {bound.compiled.sql}", bindings=bound.compiled.bindings
    )
    # Otherwise DuckDB would drop the filters that all of these few rows pass.
    connection.execute("SET disabled_optimizers = 'statistics_propagation'")
    plan = json.loads(execute_statement(connection, explain, bound.values.__getitem__).rows[0][1])
    connection.execute("RESET disabled_optimizers")
    return iter_scans(plan[0])


def test_idle_plans_run_three_statements_at_most_and_reads_of_ods_and_logs_prune(
    repository_project, monkeypatch
):
    reads, seen, run = [], set(), Session._run
    partitioned = re.compile(f'(FROM|JOIN) "[^"]*({"|".join(PARTITIONED_BY)})')

    reverts, run_revert = [], revert_command.callback

    def run_flagged_revert(**options):
        reverts.append(options)
        run_revert(**options)
        reverts.pop()

    # docs/cost.md lists two reads of whole tables: a revert, and the lookup of rejected keys.
    def run_and_inspect(session, step):
        if (
            isinstance(step, BoundStatement)
            and not reverts
            and "'earlier value'" not in step.compiled.sql
            and step.compiled.sql not in seen
            and partitioned.search(step.compiled.sql)
        ):
            seen.add(step.compiled.sql)
            reads.extend(
                (scan["Table"], column in str(scan.get("Filters")))
                for scan in explain_scans(session._get_connection(), step)
                for table, column in PARTITIONED_BY.items()
                if re.search(table, scan["Table"])
            )
        return run(session, step)

    monkeypatch.setattr(Session, "_run", run_and_inspect)
    monkeypatch.setattr(revert_command, "callback", run_flagged_revert)
    bills = measure_demo_bills()
    idle = {plan: len(bill.reads) for plan, (bill, _) in bills.items()}
    assert len(bills["PL_INDUS_IRM"][1].reads) <= 60
    assert len(bills["PL_DT_HELIX"][1].reads) <= 45
    assert idle.keys() == repository_project.pipelines.keys()
    assert set(idle.values()) <= {1, 2, 3}, idle
    assert len(reads) > 30
    # The report reads marketing's dashboard views, whose current rows may lie in any partition.
    unpruned = {re.search(r'"([\w-]+)', table)[1] for table, is_pruned in reads if not is_pruned}
    assert unpruned == {repository_project.environment.projects["marketing"]}


def test_a_loaded_plan_runs_as_many_statements_for_many_files_as_for_one(project):
    with record_bills() as bills:
        for days in [1], range(2, 30):
            land_issues(project, *days)
            project.run_deploy("run", PLAN)
    assert len(bills[0].reads) == len(bills[1].reads) > 10
