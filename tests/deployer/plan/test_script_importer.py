import pytest

SCRIPT = """CREATE SCHEMA IF NOT EXISTS `legacy-prod.sales`;
-- One row per order.
create table if not exists `legacy-prod`.sales.orders (id INT64, note STRING);  -- Trailing.

/* Semicolons; in a comment. */
CREATE OR REPLACE PROCEDURE legacy-prod.sales.add_order(id INT64)
BEGIN
  CREATE TEMP TABLE staged AS SELECT id AS order_id;
  INSERT `legacy-prod.sales.orders` (id, note) SELECT order_id, 'a;${b}' FROM staged;
END;
CALL sales.add_order(1);
CREATE VIEW sales.shared AS SELECT id FROM `acme-board-prod.DM.stores`
"""


@pytest.fixture
def adopt_scripts(project, tmp_path):
    def adopt(files, *options, exit_code=0):
        for name, content in files.items():
            (path := tmp_path / "legacy" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return project.run_deploy("adopt", tmp_path / "legacy", *options, exit_code=exit_code)

    return adopt


def test_scripts_are_split_into_deployable_files_with_placeholders(project, adopt_scripts):
    files = {
        "all.sql": SCRIPT,
        "board/stores.SQL": "\ufeffCREATE TABLE `acme-board-prod.DM.stores` (id INT64)\r\n",
    }
    result = adopt_scripts(files, "--domain", "shop")
    assert result.stdout.split() == [
        "sql/tables/shop/sales/orders.sql",
        "sql/procedures/shop/sales/add_order.sql",
        "sql/views/shop/sales/shared.sql",
        "sql/tables/board/DM/stores.sql",
    ]
    assert "all.sql:11:1: skipped: `CALL" in result.stderr
    assert (project.root / "sql/tables/shop/sales/orders.sql").read_text() == (
        "-- One row per order.\n"
        "create table if not exists `${shop}.sales.orders` (id INT64, note STRING);  -- Trailing.\n"
    )
    assert "-prod" not in project.run_deploy("render").stdout
    project.apply_changes()
    assert project.query_records("CALL sales.add_order(7); SELECT * FROM sales.orders") == [
        {"id": 7, "note": "a;${b}"}
    ]
    assert "Nothing to adopt" in adopt_scripts(files, "--domain", "shop").stdout


def test_unknown_project_needs_a_domain(project, adopt_scripts):
    assert (
        "legacy-prod, which no environment has. Pass --domain"
        in adopt_scripts({"a.sql": SCRIPT}, exit_code=1).stderr
    )
    assert not (project.root / "sql").exists()


def test_dataset_with_the_name_of_the_project_is_not_replaced(project, adopt_scripts):
    adopt_scripts(
        {"a.sql": "CREATE VIEW acme.acme.v AS SELECT acme.n, '`acme.' FROM acme.t AS acme, acme.acme.u"},
        "--domain",
        "shop",
    )
    text = (project.root / "sql/views/shop/acme/v.sql").read_text()
    assert text.endswith("SELECT acme.n, '`${shop}.' FROM acme.t AS acme, ${shop}.acme.u;\n")


@pytest.mark.parametrize(
    ("script", "warning"),
    [
        ("CREATE TABLE d.t AS SELECT 1 AS n", "a.sql:1:1: skipped: table t has no column list"),
        ("CREATE VIEW v AS SELECT 1 AS n", "Pass --dataset"),
        ("CREATE TEMP FUNCTION f() AS (1)", "is not a statement that a file"),
        ("SELECT 1;\nCREATE TABLE d.t (n INTEGR)", "a.sql:2:21: skipped: Type not found"),
        ("SELECT 'unclosed", "a.sql:1:8: skipped: the whole file"),
        ("CREATE VIEW `d.x/y` AS SELECT 1 AS n", "not a valid file name"),
        (b"\xff", "not valid UTF-8"),
    ],
)
def test_unusable_statement_is_reported_and_other_files_are_imported(adopt_scripts, script, warning):
    result = adopt_scripts({"a.sql": script, "b.sql": "CREATE VIEW d.valid AS SELECT 1 AS n"})
    assert warning in result.stderr
    assert result.stdout.split() == ["sql/views/shop/d/valid.sql"]


def test_existing_file_is_never_overwritten(project, adopt_scripts):
    existing = project.write_view("v", "SELECT 0 AS n")
    script = "CREATE VIEW v AS SELECT 1 AS n; CREATE VIEW w AS SELECT 2 AS n; CREATE TABLE w (n INT64)"
    result = adopt_scripts({"a.sql": script}, "--dataset", "DM")
    assert "v.sql exists and differs" in result.stderr
    assert "DM.w is also defined at" in result.stderr
    assert "SELECT 0" in existing.read_text()
