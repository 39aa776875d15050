import shutil

from tests.deployer.output import list_planned_changes


def test_objects_without_a_file_are_reported_and_kept(chain):
    chain.run_deploy("apply")
    chain.query_records("CREATE TABLE DM.mine AS SELECT 1 AS n")
    shutil.rmtree(chain.root / "sql/views/board")
    plan = chain.run_deploy("plan", "--exit-code").stdout
    assert "? table acme-shop-local.DM.mine has no file" in plan
    assert "? view acme-board-local.DM.b has no file" in plan
    chain.apply_changes()
    assert chain.query_records("SELECT * FROM DM.mine") == [{"n": 1}]


def test_prune_drops_views_and_routines_but_never_tables(chain):
    chain.write_routine("TABLE FUNCTION", "g", "() AS SELECT n FROM DM.c")
    chain.write_table("retained", "(n INT64)")
    chain.run_deploy("apply")
    for directory in "views", "functions", "procedures":
        shutil.rmtree(chain.root / "sql" / directory)
    (chain.root / "sql/tables/shop/DM/t.sql").unlink()
    chain.query_records("DROP VIEW `${board}.DM.b`")
    assert "5 to drop" in chain.run_deploy("plan", "--prune", "--exit-code", exit_code=1).stdout
    assert "5 dropped" in chain.run_deploy("apply", "--prune").stdout
    assert chain.read_catalog().keys() == {"t", "retained"}
    assert "a table may hold data" in chain.run_deploy("plan", "--prune", "--exit-code").stdout


def test_prune_keeps_objects_that_a_remaining_definition_references(chain):
    chain.run_deploy("apply")
    shutil.rmtree(chain.root / "sql/views")  # The view in `board` stays: its dataset has no files.
    shutil.rmtree(chain.root / "sql/functions")
    plan = chain.run_deploy("plan", "--prune", "--exit-code").stdout
    for dependent in "acme-board-local.DM.b", "acme-shop-local.DM.c", "acme-shop-local.DM.a":
        assert f"not pruned: {dependent} references it" in plan
    chain.run_deploy("apply", "--prune", "--select", "board.DM.b")
    assert list_planned_changes(chain, "--prune") == {
        ("drop", "DM.c"),
        ("drop", "DM.d"),
        ("unmanaged", "DM.f"),
    }


def test_prune_keeps_a_function_until_its_live_caller_is_updated(chain):
    chain.run_deploy("apply")
    shutil.rmtree(chain.root / "sql/functions")
    chain.write_routine("PROCEDURE", "a", "(p_n INT64) BEGIN SELECT p_n; END")
    assert list_planned_changes(chain, "--prune", "--select", "DM.f") == {("unmanaged", "DM.f")}
    assert list_planned_changes(chain, "--prune") == {("update", "DM.a"), ("drop", "DM.f")}


def test_failed_apply_drops_nothing(chain):
    chain.run_deploy("apply")
    shutil.rmtree(chain.root / "sql/procedures")
    chain.write_view("invalid", "SELECT missing FROM DM.t")
    chain.run_deploy("apply", "--prune", exit_code=1)
    assert "a" in chain.read_catalog()


def test_prune_removes_a_feeds_staging_and_lock_tables_and_keeps_its_rows(feeds):
    feeds.run_deploy("apply")
    feeds.run_loaders("file", "returns", feeds.write_file("returns.csv", "id,amount\na,1\n"), "--run")
    feeds.query_records(
        "CREATE TABLE STG.STG_returns_history (id STRING); CREATE TABLE STG.lock_returns_log (id STRING)"
    )
    for file in (
        "config/feeds/returns.toml",
        "sql/tables/shop/ODS/returns.sql",
        "sql/views/shop/DM/returns.sql",
    ):
        (feeds.root / file).unlink()
    feeds.write_file("config/schedules.toml", '[plans.PL_orders]\ndomain = "shop"\n')
    feeds.run_deploy("apply", "--prune")
    remaining = {name for name in feeds.read_catalog() if "returns" in name}
    assert remaining == {"returns", "STG_returns_history", "lock_returns_log"}
    assert feeds.query_records("SELECT id FROM ODS.returns") == [{"id": "a"}]
