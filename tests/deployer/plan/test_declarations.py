"""Tables that a project reads and does not own."""

import pytest

from deployer.testing.cases import load_cases
from deployer.testing.scratch import ScratchWarehouse
from deployer.testing.steps import run_case
from warehouse import connect

FILE = "sql/declarations/crm-data/fivetran/deals.sql"
DECLARATION = "CREATE TABLE `crm-data.fivetran.deals` (id INT64, amount NUMERIC);\n"
CASE = """
steps:
- given: crm-data.fivetran.deals
  rows: [{id: 1, amount: 2}, {id: 2, amount: 3}]
- expect: DM.total
  rows: [{amount: 5}]
"""


@pytest.fixture
def project(project):
    project.write_file(FILE, DECLARATION)
    project.write_view("total", "SELECT SUM(amount) AS amount FROM `crm-data.fivetran.deals`")
    return project


def test_declared_table_is_created_empty_and_filled_by_given(project):
    project.apply_changes()
    assert project.query_records("SELECT * FROM DM.total") == [{"amount": None}]
    project.write_file("tests/cases/total.yaml", f"{CASE}---{CASE}")
    assert "2 passed, 0 failed" in project.run_deploy("test").stdout
    assert "CREATE TABLE" not in project.run_deploy("render").stdout


def test_undeclared_table_fails_with_the_path_of_its_declaration(project):
    (project.root / FILE).unlink()
    assert f"declare it in {FILE}." in project.run_deploy("apply", exit_code=1).stderr


def test_references_are_type_checked(project):
    assert "0 errors, 0 unchecked" in project.run_deploy("check").stdout
    project.edit_file(FILE, "amount NUMERIC", "amount DATE, p_value INT64")
    output = project.run_deploy("check", exit_code=1).stdout
    assert "total.sql:2:8: No matching signature for function SUM" in output
    assert "1 error," in output


def test_declared_columns_appear_in_lineage(project):
    assert "fivetran.deals.amount" in project.run_deploy("explain", "DM.total.amount").stdout
    assert "DM.total" in project.run_deploy("explain", "fivetran.deals").stdout
    project.run_deploy("report", "--out", project.root / "report.html")
    assert FILE in (project.root / "report.html").read_text()


def test_local_table_is_recreated_only_while_it_is_empty(project):
    project.apply_changes()
    project.edit_file(FILE, "id INT64", "id STRING")
    assert "recreated" in project.apply_changes().stdout
    project.run_deploy("sql", "INSERT `crm-data.fivetran.deals` (id) VALUES ('a')")
    project.edit_file(FILE, "id STRING", "id DATE")
    assert "is refused" in project.run_deploy("apply", exit_code=1).stderr


def test_prune_ignores_a_dataset_that_has_only_declarations(project):
    project.write_file("sql/declarations/shop/raw/t.sql", "CREATE TABLE `${shop}.raw.t` (n INT64)")
    project.apply_changes()
    project.run_deploy("sql", "CREATE VIEW raw.theirs AS SELECT 1 AS n")
    assert "its dataset has no files" in project.run_deploy("plan", "--prune", "--exit-code").stdout


def test_temporary_datasets_never_touch_the_declared_table(project):
    project.apply_changes()
    project.run_deploy("sql", "INSERT `crm-data.fivetran.deals` VALUES (7, 100)")
    project.write_file("tests/cases/total.yaml", CASE)
    definitions, [case] = project.load_definitions(), load_cases(project.root)
    with connect("local", project.root) as warehouse:
        with ScratchWarehouse(warehouse, definitions) as scratch:
            for _ in range(2):
                with scratch.isolate_case(drop_afterwards=False):
                    assert run_case(case, definitions, scratch) is None
                    assert warehouse.read_catalog("crm-data").datasets == {"fivetran"}
        assert warehouse.read_catalog("acme-shop-local").datasets == {"DM"}
        assert warehouse.query("SELECT id FROM `crm-data.fivetran.deals`").rows == [(7,)]


def test_adopt_declares_the_live_tables_that_scripts_read(project, tmp_path):
    project.run_deploy(
        "sql",
        "CREATE SCHEMA `erp-data.sap`; CREATE TABLE `erp-data.sap.orders` (id INT64 NOT NULL);"
        "CREATE SCHEMA raw; CREATE VIEW raw.rates AS SELECT 1.5 AS rate",
    )
    (script := tmp_path / "old.sql").write_text(
        "CREATE VIEW DM.v AS SELECT * FROM `erp-data.sap.orders`, raw.rates;\n"
        "CREATE PROCEDURE DM.p() BEGIN CREATE TABLE DM.own (n INT64); "
        "INSERT DM.own SELECT n FROM raw.gone; END"
    )
    result = project.run_deploy("adopt", script)
    assert result.stdout.splitlines()[2:] == [
        "sql/declarations/shop/raw/rates.sql",
        "sql/declarations/erp-data/sap/orders.sql",
    ]
    assert "raw.gone is not declared" in result.stderr and "DM.own" not in result.stderr
    text = (project.root / "sql/declarations/shop/raw/rates.sql").read_text()
    assert text == "CREATE TABLE `${shop}.raw.rates` (\n  rate FLOAT64\n);\n"
    (project.root / "sql/procedures/shop/DM/p.sql").unlink()
    assert "0 errors, 0 unchecked" in project.run_deploy("check").stdout


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (FILE, "CREATE TABLE `crm.fivetran.deals` (id INT64)", "Write `crm-data.fivetran.deals`"),
        (FILE, "CREATE VIEW `crm-data.fivetran.deals` AS SELECT 1 AS id", "Invalid declaration"),
        (FILE, DECLARATION.replace(";", " AS SELECT 1, 2"), "Invalid declaration"),
        ("sql/declarations/deals.sql", DECLARATION, "sql/declarations/PROJECT/DATASET/NAME.sql"),
        ("sql/declarations/shop/DM/total.sql", "CREATE TABLE DM.total (n INT64)", "is also defined by"),
    ],
)
def test_invalid_declaration_is_reported(project, file, text, message):
    project.write_file(file, text)
    assert message in project.run_deploy("plan", exit_code=1).stderr
