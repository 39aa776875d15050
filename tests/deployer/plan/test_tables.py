import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_ocean.googlesql.types import Type
from deployer.plan.resolvers.columns import is_lossless_widening
from tests.deployer.output import extract_manual_sql

BEFORE = "(id INT64 NOT NULL, code STRING(5), amount NUMERIC(6, 2), day DATE) PARTITION BY day"
ROW = {"id": 1, "code": "007", "amount": "12.5", "day": "2024-01-31"}


@pytest.fixture
def sales(project):
    project.write_table("sales", BEFORE)
    project.run_deploy("apply")
    project.query_records("INSERT DM.sales VALUES (1, '007', 12.5, '2024-01-31')")
    return project


def edit_table(project, old, new):
    assert old in BEFORE
    project.write_table("sales", BEFORE.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "expected_line", "changed"),
    [
        ("code", "note STRING, tags ARRAY<STRING>, code", "+ column note STRING", {"note": None, "tags": []}),
        ("code", "n INT64 DEFAULT 5 OPTIONS (description = 'N'), code", "default of n", {"n": None}),
        ("id INT64", "id NUMERIC", "id: INT64 -> NUMERIC", {"id": "1"}),
        ("NUMERIC(6, 2)", "DECIMAL(9, 3)", "NUMERIC(6, 2) -> NUMERIC(9, 3)", {}),
        ("STRING(5)", "STRING", "STRING(5) -> STRING", {}),
        (" NOT NULL", "", "id may now be NULL", {}),
        ("DATE)", 'DATE OPTIONS (description = "It\'s\\n`x`"))', "+ description of day", {}),
        ("BY day", "BY day CLUSTER BY code, id", "clustering: none -> code, id", {}),
        ("BY day", "BY day OPTIONS (description = 'S', labels = [('a', 'b')])", "+ description: 'S'", {}),
    ],
)
def test_safe_change_keeps_the_rows(sales, old, new, expected_line, changed):
    edit_table(sales, old, new)
    assert expected_line in sales.run_deploy("plan", "--exit-code", exit_code=1).stdout
    assert sales.query_records("SELECT * FROM DM.sales") == [ROW]
    sales.apply_changes()
    assert sales.query_records("SELECT * FROM DM.sales") == [ROW | changed]


def test_descriptions_defaults_and_clustering_can_be_removed(sales):
    edit_table(
        sales,
        "DATE) PARTITION BY day",
        "DATE DEFAULT CURRENT_DATE() OPTIONS (description = 'D'))"
        " PARTITION BY day CLUSTER BY id OPTIONS (description = 'T', friendly_name = 'F')",
    )
    original = sales.read_catalog()["sales"]
    sales.apply_changes()
    assert sales.read_catalog()["sales"] != original
    sales.write_table("sales", BEFORE)
    sales.apply_changes()
    assert sales.read_catalog()["sales"] == original


def test_renames_keep_the_values_even_in_a_chain(sales):
    sales.write_table(
        "sales",
        """(
          code INT64 NOT NULL,  -- renamed from id
          label STRING,  -- renamed from code
          id STRING,
          amount NUMERIC(6, 2),
          day DATE
        ) PARTITION BY day""",
    )
    sales.apply_changes()
    assert sales.query_records("SELECT code, label, id FROM DM.sales") == [
        {"code": 1, "label": "007", "id": None}
    ]


def test_columns_cannot_swap_names(project):
    project.write_table("t", "(a INT64, b INT64)")
    project.apply_changes()
    project.write_table("t", "(b INT64, -- renamed from a\n a INT64 -- renamed from b\n)")
    assert "Circular `renamed from`" in project.run_deploy("apply", exit_code=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("code STRING(5), ", "", "column code STRING(5) is not in sql/tables/shop/DM/sales.sql"),
        ("id INT64", "id FLOAT64", "column id: INT64 -> FLOAT64"),
        ("STRING(5)", "INT64", "column code: STRING(5) -> INT64"),
        ("STRING(5)", "STRING(4)", "column code: STRING(5) -> STRING(4)"),
        ("(6, 2)", "(6, 3)", "column amount: NUMERIC(6, 2) -> NUMERIC(6, 3)"),
        ("day DATE) PARTITION BY day", "sold DATE -- renamed from day\n) PARTITION BY sold", "column day"),
        (", day DATE) PARTITION BY day", ")", "column day DATE is not in"),
        ("BY day", "BY day OPTIONS (partition_expiration_days = 36500)", "would delete rows"),
    ],
)
def test_lossy_change_aborts_the_apply_and_offers_a_working_migration(sales, old, new, reason):
    edit_table(sales, old, new)
    sales.write_table("another", "(n INT64)")
    before = sales.read_catalog()
    refusal = sales.run_deploy("apply", exit_code=1).stderr
    assert reason in refusal
    assert reason in sales.run_deploy("plan", "--exit-code", exit_code=1).stdout
    assert (sales.read_catalog(), sales.query_records("SELECT * FROM DM.sales")) == (before, [ROW])
    sales.query_records(extract_manual_sql(refusal))
    sales.apply_changes()
    assert sales.query_records("SELECT COUNT(*) AS n FROM DM.sales") == [{"n": 1}]


@pytest.mark.parametrize(
    ("old", "new"), [("STRING(5)", "STRING(5) NOT NULL"), ("BY day", "BY DATE_TRUNC(day, MONTH)")]
)
def test_harmless_difference_is_a_note_with_a_working_migration(sales, old, new):
    edit_table(sales, old, new)
    plan = sales.run_deploy("plan", "--exit-code", "--verbose").stdout
    assert "# table acme-shop-local.DM.sales is left as it is" in plan
    assert "No changes" in sales.run_deploy("apply").stdout
    sales.query_records(extract_manual_sql(plan))
    sales.apply_changes()
    assert "left as it is" not in sales.run_deploy("plan").stdout
    assert (
        sales.query_records("SELECT * FROM DM.sales")
        == sales.query_records("SELECT * FROM DM.sales_old")
        == [ROW]
    )


def test_a_new_required_column_is_added_as_nullable(sales):
    edit_table(sales, "code", "batch STRING NOT NULL, code")
    assert "column batch allows NULL" in sales.apply_changes().stderr
    assert sales.query_records("SELECT * FROM DM.sales") == [ROW | {"batch": None}]


def test_type_aliases_case_and_column_order_are_not_differences(sales):
    sales.write_file(
        "sql/tables/shop/DM/sales.sql",
        """create or replace table DM.sales ( -- a comment
          DAY date, `id` integer not null, amount decimal(6,2), /* text */ code string(5),
        ) partition by DAY options (require_partition_filter = false)""",
    )
    assert sales.run_deploy("plan").stdout == "No changes: local matches the files.\n"
    sales.apply_changes()
    assert sales.query_records("SELECT * FROM DM.sales") == [ROW]


def test_a_table_never_becomes_a_view_but_a_view_may_become_a_table(sales):
    (sales.root / "sql/tables/shop/DM/sales.sql").unlink()
    view = sales.write_view("sales", "SELECT 1 AS n")
    sales.query_records(extract_manual_sql(sales.run_deploy("apply", exit_code=1).stderr))
    sales.apply_changes()
    assert sales.query_records("SELECT * FROM DM.sales_old") == [ROW]
    view.unlink()
    sales.write_table("sales", "(n INT64)")
    sales.apply_changes()
    assert sales.query_records("SELECT * FROM DM.sales") == []


def test_a_seeded_table_is_seeded_once(project):
    project.write_table("lock", "(n INT64) AS SELECT 1 AS n")
    project.apply_changes()
    project.query_records("UPDATE DM.lock SET n = 2 WHERE TRUE")
    project.write_table("lock", "(n INT64, m INT64) AS SELECT 1 AS n, 1 AS m")
    project.apply_changes()
    assert project.query_records("SELECT * FROM DM.lock") == [{"n": 2, "m": None}]


@given(*[st.integers(1, 29), st.integers(0, 9)] * 2)
def test_widening_preserves_precision_and_scale(old_digits, old_scale, new_digits, new_scale):
    old = Type("NUMERIC", parameters=(old_digits + old_scale, old_scale))
    new = Type("NUMERIC", parameters=(new_digits + new_scale, new_scale))
    largest = (10 ** (old_digits + old_scale) - 1) * 10**new_scale
    fits = largest % 10**old_scale == 0 and largest // 10**old_scale < 10 ** (new_digits + new_scale)
    assert is_lossless_widening(old, new) == fits
