"""`--select` and `--prune` against BigQuery's APIs."""

import pytest

PARENT = "projects/shop-dev/locations/europe-west1"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["update"]),
        (["--prune"], ["drop"]),
        (["--prune", "--select", "shop"], ["drop"]),
        (["--prune", "--select", "board"], []),
        (["--prune", "--select", "DM.t"], []),
    ],
)
def test_obsolete_schedule_is_changed_only_within_the_selection(project, google, options, expected):
    project.write_table("t", "(n INT64)")
    google.transfers.add(PARENT, {"displayName": "data-ocean: OLD", "dataSourceId": "scheduled_query"}, "x")
    changes = project.run_deploy_json("plan", *options)["changes"]
    assert [change["action"] for change in changes if change["kind"] == "schedule"] == expected


def test_unselected_project_is_not_read(project, google):
    project.write_table("t", "(n INT64)")
    project.write_object("TABLE", "board.DM.u", " (n INT64)")
    assert "+ table shop-dev.DM.t" in project.run_deploy("plan", "--select", "shop").stdout
    assert not google.find_requests("board-dev")
