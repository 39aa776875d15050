"""How an apply reports BigQuery jobs that fail."""

import pytest

from data_ocean.errors import WarehouseError
from deployer.change import Action, Change
from deployer.plan.display import format_failures
from deployer.plan.resolvers.steps import build_create_step
from deployer.project.loader import load_project
from sandbox.google.api import ApiError
from sandbox.google.bigquery import Outcome


def test_failures_that_differ_only_in_job_id_are_grouped(project, warehouse, google):
    project.write_file("sql/views/shop/DM/v.sql", "CREATE VIEW DM.v AS SELECT 1 AS n")
    (view,) = load_project(warehouse.environment).objects
    failures = []
    for target in ("first.DM.v", "second.DM.v"):
        google.bigquery.outcomes = [Outcome(error=ApiError(400, "invalidQuery", "Invalid view."))]
        with pytest.raises(WarehouseError, match=r"v\.sql: Invalid view\. \(job ") as raised:
            build_create_step(warehouse, view)()
        failures.append((Change(Action.CREATE, "view", target), raised.value))
    assert str(failures[0][1]) != str(failures[1][1])
    assert list(format_failures(failures))[1:] == ["  So did second.DM.v."]
