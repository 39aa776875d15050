import pytest

from tests.deployer.output import list_planned_changes


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--select", "DM.c"], "c d t"),
        (["--select", "f", "DM.d"], "d f t"),
        (["--select", "f", "--select", "sql/tables/shop/DM/t.sql"], "f t"),
        (["--select", "board"], "b c d t"),
        (["--select", "shop"], "a c d f t"),
    ],
)
def test_selection_includes_dependencies(chain, options, expected):
    assert list_planned_changes(chain, *options) == {("create", f"DM.{name}") for name in expected.split()}
    chain.run_deploy("apply", *options)
    assert "matches the selected files" in chain.run_deploy("plan", "--exit-code", *options).stdout
    assert list_planned_changes(chain) == {("create", f"DM.{name}") for name in set("abcdft") - set(expected)}


def test_refused_table_does_not_block_other_selected_objects(chain):
    chain.run_deploy("apply")
    chain.write_table("t", "(other INT64)")
    chain.write_routine("FUNCTION", "f", "(x BIGINT) AS (x * 3)")
    assert "--select" in chain.run_deploy("apply", exit_code=1).stderr
    chain.run_deploy("apply", "--select", "DM.f")
    assert chain.query_records("SELECT DM.f(1) AS n") == [{"n": 3}]


def test_unselected_dependent_views_are_refreshed_but_not_updated(chain):
    chain.run_deploy("apply")
    chain.write_table("t", "(n INT64, added INT64)")
    chain.write_view("c", "SELECT *, 1 AS edited FROM DM.d")
    assert list_planned_changes(chain, "--select", "t") == {("update", "DM.t"), ("update", "DM.d")}
    chain.run_deploy("apply", "--select", "t")
    assert [column.name for column in chain.read_catalog()["d"].columns] == ["n", "added"]
    assert list_planned_changes(chain) == {("update", "DM.c"), ("update", "DM.b")}


@pytest.mark.parametrize("name", ["orders", "ODS.orders", "PL_orders"])
def test_feed_is_selected_together_with_its_table(feeds, name):
    created = {target for _, target in list_planned_changes(feeds, "--select", name)}
    assert {"ODS.orders", "STG.STG_orders", "STG.load_orders", "STG.batches"} <= created
    assert not [target for target in created if "returns" in target]


def test_selected_pipeline_loads_files(feeds):
    feeds.run_deploy("apply", "--select", "PL_orders")
    feeds.run_loaders("file", "orders", feeds.write_file("orders.csv", "id,amount\na,1\n"), "--run")
    assert feeds.query_records("SELECT id FROM ODS.orders") == [{"id": "a"}]


@pytest.mark.parametrize(("name", "message"), [("DM.tt", "Did you mean DM.t?"), ("DM.t.n", "is a column")])
def test_invalid_name_is_a_usage_error(chain, name, message):
    assert message in chain.run_deploy("apply", "--select", name, exit_code=2).stderr
    assert not chain.read_catalog()
