def test_new_feed_column_gives_a_short_plan_with_only_its_own_dependents(feeds):
    feeds.write_view("report", "SELECT id FROM DM.orders")
    feeds.run_deploy("apply")
    feeds.edit_file("sql/tables/shop/ODS/orders.sql", "amount NUMERIC,", "amount NUMERIC, tax NUMERIC,")
    feeds.write_object("PROCEDURE", "shop.DM.unrelated", "() BEGIN SELECT 1; END")
    lines = feeds.run_deploy("plan").stdout.splitlines()
    assert "    + column tax NUMERIC" in lines
    assert any(
        line.startswith("~ view acme-shop-local.STG.V_typed_orders (generated for orders") for line in lines
    )
    assert len(lines) < 20
    assert not [line for line in lines if "returns" in line]
    assert len(feeds.run_deploy("plan", "--verbose").stdout.splitlines()) > 2 * len(lines)


def test_json_plan_describes_each_change(chain):
    chain.write_table("refused", "(a INT64, b INT64)")
    chain.run_deploy("apply")
    chain.write_table("refused", "(a INT64)")
    chain.write_routine("FUNCTION", "f", "(x BIGINT) AS (x * 3)")
    plan = chain.run_deploy_json("plan", "--exit-code", exit_code=1)
    changes = {change["action"]: change for change in plan.pop("changes")}
    assert plan == {
        "environment": "local",
        "has_changes": True,
        "summary": {
            "create": 0,
            "update": 1,
            "drop": 0,
            "refuse": 1,
            "note": 0,
            "unmanaged": 0,
            "skip": 0,
            "mismatch": 0,
        },
        "affected": ["acme-board-local.DM.b", *(f"acme-shop-local.DM.{name}" for name in "cdt")],
    }
    assert changes["update"] == {
        "action": "update",
        "kind": "function",
        "target": "acme-shop-local.DM.f",
        "file": "sql/functions/shop/DM/f.sql",
        "generated_for": None,
        "details": ["- x * 2", "+ x * 3"],
        "manual_sql": None,
    }
    chain.query_records(changes["refuse"]["manual_sql"])
    chain.apply_changes()
    assert chain.run_deploy_json("plan")["has_changes"] is False
