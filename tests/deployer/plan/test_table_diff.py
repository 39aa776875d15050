"""Nested fields, keys, seeds, expirations and extra columns, on the embedded engine."""

import pytest

from tests.deployer.output import extract_manual_sql

ADDRESS = "STRUCT<city STRING, country STRING>"
OSLO = {"city": "Oslo", "country": "NO"}


@pytest.fixture
def stores(project):
    write_stores(project, ADDRESS)
    project.run_deploy("apply")
    project.query_records("INSERT DM.stores VALUES (1, ('Oslo', 'NO'), [('Oslo', 'NO')]), (2, NULL, [])")
    return project


def write_stores(project, address):
    project.write_table("stores", f"(id INT64, address {address}, history ARRAY<{address}>)")


def assert_addresses(project, expected):
    assert project.query_records("SELECT * FROM DM.stores ORDER BY id") == [
        {"id": 1, "address": expected, "history": [expected]},
        {"id": 2, "address": None, "history": []},
    ]


def test_appended_field_and_nested_description_are_applied_in_place(stores):
    stores.write_view("v", "SELECT * FROM DM.stores")
    stores.run_deploy("apply")
    write_stores(stores, "STRUCT<city STRING OPTIONS (description = 'C'), country STRING, zips ARRAY<INT64>>")
    output = stores.apply_changes().stdout
    for line in "+ column history.zips ARRAY<INT64>", "+ description of address.city: 'C'", "refreshed":
        assert line in output
    assert_addresses(stores, OSLO | {"zips": []})
    assert stores.read_catalog()["stores"].columns[1].subfields[0].description == "C"


@pytest.mark.parametrize(
    ("address", "reason", "expected"),
    [
        ("STRUCT<country STRING, city STRING>", "the order of fields changes", OSLO),
        ("STRUCT<city STRING, zip STRING, country STRING>", "can only append fields", OSLO | {"zip": None}),
        ("STRUCT<country STRING>", "column address.city STRING is not in", {"country": "NO"}),
        (
            "STRUCT<town STRING, -- renamed from city\n country STRING>",
            "rename",
            {"town": "Oslo", "country": "NO"},
        ),
        ("STRUCT<city ARRAY<STRING>, country STRING>", "STRING -> ARRAY<STRING>", OSLO | {"city": ["Oslo"]}),
        ("STRING", "-> STRING", '{"city":"Oslo","country":"NO"}'),
    ],
)
def test_other_nested_change_is_refused_and_migrated_by_name(stores, address, reason, expected):
    write_stores(stores, address)
    refusal = stores.run_deploy("apply", exit_code=1).stderr
    assert reason in refusal
    stores.query_records(extract_manual_sql(refusal))
    stores.apply_changes()
    assert_addresses(stores, expected)
    assert stores.query_records("SELECT address FROM DM.stores_old WHERE id = 1") == [{"address": OSLO}]


def test_nested_fields_cannot_swap_names(stores):
    write_stores(
        stores, "STRUCT<city STRING, -- renamed from country\n country STRING -- renamed from city\n>"
    )
    assert "Circular `renamed from`" in stores.run_deploy("plan", exit_code=1).stderr


def test_referenced_table_is_created_first(project):
    project.write_table("a", "(z_id INT64 REFERENCES DM.z (id) NOT ENFORCED)")
    project.write_table("z", "(id INT64 PRIMARY KEY NOT ENFORCED)")
    output = project.apply_changes().stdout
    assert output.index("DM.z") < output.index("DM.a")


def test_keys_are_added_changed_and_removed(project):
    project.write_table("parent", "(id INT64 PRIMARY KEY NOT ENFORCED)")
    foreign_key = "CONSTRAINT fk FOREIGN KEY (b) REFERENCES DM.parent (id) NOT ENFORCED"
    for columns, expected in [
        ("a INT64, b INT64", ((), [])),
        ("a INT64 PRIMARY KEY NOT ENFORCED, b INT64", (("a",), [])),
        (f"a INT64, b INT64, PRIMARY KEY (a, b) NOT ENFORCED, {foreign_key}", (("a", "b"), ["fk"])),
        ("c NUMERIC PRIMARY KEY NOT ENFORCED, -- renamed from a\n b INT64", (("c",), [])),
        ("c NUMERIC, b INT64", ((), [])),
    ]:
        project.write_table("t", f"({columns})")
        project.run_deploy("plan", "--exit-code", exit_code=1)
        project.apply_changes()
        table = project.read_catalog()["t"]
        assert (table.primary_key, [key.name for key in table.foreign_keys]) == expected


@pytest.mark.parametrize(("first_statement", "expected"), [(0, 2), (-1, 1)])
def test_changed_seed_is_noted_until_the_offered_sql_is_run(project, first_statement, expected):
    project.write_table("t", "(n INT64) OPTIONS (labels = [('team', 'a')]) AS SELECT 1 AS n")
    project.apply_changes()
    project.write_table("t", "(n INT64) OPTIONS (labels = [('team', 'a')]) AS SELECT /* Same. */ 1  AS n")
    assert project.run_deploy_json("plan")["changes"] == []
    project.write_table("t", "(n INT64) OPTIONS (labels = [('team', 'a')]) AS SELECT 2 AS n")
    assert "its AS SELECT has changed" in project.apply_changes().stderr
    sql = extract_manual_sql(project.run_deploy("plan", "--verbose").stdout)
    project.query_records("\n".join(sql.splitlines()[first_statement:]))
    assert "AS SELECT" not in project.run_deploy("plan", "--exit-code").stdout
    assert project.query_records("SELECT n FROM DM.t") == [{"n": expected}]


@pytest.mark.parametrize(
    ("timestamp", "actions"),
    [("2999-01-01T01:00:00+01:00", []), ("2999-06-01", ["update"]), ("2998-01-01 00:00:00 UTC", ["refuse"])],
)
def test_expiration_timestamp_is_compared_by_value(project, timestamp, actions):
    project.write_table("t", "(n INT64) OPTIONS (expiration_timestamp = TIMESTAMP '2999-01-01 00:00:00 UTC')")
    project.run_deploy("apply")
    project.write_table("t", f"(n INT64) OPTIONS (expiration_timestamp = TIMESTAMP '{timestamp}')")
    assert [change["action"] for change in project.run_deploy_json("plan")["changes"]] == actions


def test_extra_columns_and_fields_are_kept_on_request(project):
    project.write_table("t", "(a INT64, extra INT64 NOT NULL, s STRUCT<extra INT64, b INT64>)")
    project.run_deploy("apply")
    project.query_records("INSERT DM.t VALUES (1, 2, (3, 4))")
    project.write_table("t", "(a INT64, s STRUCT<b INT64>)")
    assert "--allow-extra-columns" in project.run_deploy("apply", exit_code=1).stderr
    assert "column s.extra is not in the file" in project.run_deploy("apply", "--allow-extra-columns").stderr
    project.run_deploy("plan", "--allow-extra-columns", "--exit-code")
    assert project.query_records("INSERT DM.t (a) VALUES (5); SELECT * FROM DM.t ORDER BY a") == [
        {"a": 1, "extra": 2, "s": {"extra": 3, "b": 4}},
        {"a": 5, "extra": None, "s": None},
    ]


def test_feed_keeps_loading_after_a_column_is_reverted_and_restored(feeds):
    def load_csv(text):
        feeds.run_loaders("file", "orders", feeds.write_file("orders.csv", text), "--run")

    file, original, extended = "sql/tables/shop/ODS/orders.sql", "id STRING,", "id STRING, tax INT64,"
    feeds.edit_file(file, original, extended)
    feeds.run_deploy("apply", "--select", "PL_orders")
    load_csv("id,amount,tax\na,1,7\n")
    feeds.edit_file(file, extended, original)
    feeds.run_deploy("apply", "--select", "PL_orders", "--allow-extra-columns")
    load_csv("id,amount\nb,2\n")
    feeds.edit_file(file, original, extended)
    feeds.run_deploy("apply", "--select", "PL_orders")
    load_csv("id,amount,tax\nc,3,9\n")
    assert [row["tax"] for row in feeds.query_records("SELECT tax FROM ODS.orders ORDER BY id")] == [
        7,
        None,
        9,
    ]
