import json
import random
from collections import Counter

import pytest


@pytest.fixture
def run_compare(project):
    def create_and_compare(old, new, *options, exit_code=1):
        project.query_rows(
            f"CREATE OR REPLACE TABLE DM.old AS {old}; CREATE OR REPLACE TABLE DM.new_ AS {new}"
        )
        return project.run_deploy_json(
            "compare", "DM.old", "industrial.DM.new_", *options, exit_code=exit_code
        )[2:]

    return create_and_compare


def build_rows_query(values):
    cells = ", ".join(
        f"({', '.join('NULL' if value is None else repr(value) for value in row)})" for row in values
    )
    return f"SELECT * FROM UNNEST(ARRAY<STRUCT<id INT64, site STRING, price INT64>>[{cells}])"


def test_reports_missing_rows_and_differing_columns_with_examples(run_compare, project):
    old, new = [(1, "a", 1), (2, "b", None), (None, "c", 3)], [(2, "b", 5), (None, "c", 3), (4, "d", 4)]
    findings = run_compare(build_rows_query(old), build_rows_query(new), "--key", "id")
    assert [
        (finding["finding"], finding["column"], json.loads(finding["key"]), finding["old"], finding["new"])
        for finding in findings
    ] == [
        ("only in old", None, {"id": "1"}, None, None),
        ("only in new", None, {"id": "4"}, None, None),
        ("differs", "price", {"id": "2"}, None, "5"),
    ]
    text = project.run_deploy("compare", "DM.old", "DM.new_", "--key", "ID,site", exit_code=1).stdout
    assert "price differs: 1\n" in text
    assert "NULL -> '5'" in text


def test_equal_values_of_other_types_and_meta_columns_are_not_differences(run_compare):
    old = "SELECT 1 AS id, 1.5 AS price, DATE '2026-01-01' AS day, [1] AS tags, 'x' AS meta_run_id, 1 AS note"
    new = "SELECT '1' AS id, NUMERIC '1.50' AS price, TIMESTAMP '2026-01-01' AS day, [1] AS tags"
    assert run_compare(old, new, "--key", "id", "--ignore", "note", exit_code=0) == []
    assert [(finding["finding"], finding["column"]) for finding in run_compare(old, new, "--key", "id")] == [
        ("column only in old", "note")
    ]


def test_unknown_key_column_gets_a_suggestion(run_compare, project):
    run_compare(build_rows_query([]), build_rows_query([]), "--key", "id", exit_code=0)
    assert (
        "Did you mean site?"
        in project.run_deploy("compare", "DM.old", "DM.new_", "--key", "sit", exit_code=2).stderr
    )


@pytest.mark.parametrize("seed", range(4))
def test_counts_agree_with_plain_python_even_for_repeated_keys(run_compare, seed):
    choose = random.Random(seed).choice
    old, new = ([(choose([None, *range(8)]), "a", choose([None, 1, 2])) for _ in range(20)] for _ in range(2))
    removed, added = (
        Counter(row[0] for row in (Counter(a) - Counter(b)).elements()) for a, b in [(old, new), (new, old)]
    )
    expected = {"only in old": removed - added, "only in new": added - removed, "differs": removed & added}
    findings = {
        finding["finding"]: finding["rows"]
        for finding in run_compare(build_rows_query(old), build_rows_query(new), "--key", "id")
    }
    assert findings == {kind: keys.total() for kind, keys in expected.items() if keys}


def test_where_and_round_exclude_other_periods_and_float_noise(run_compare):
    old = "SELECT 1 AS id, 0.1 + 0.2 AS price UNION ALL SELECT 2, -0.00001 UNION ALL SELECT 3, 1"
    new = "SELECT 1 AS id, NUMERIC '0.3' AS price UNION ALL SELECT 2, 0"
    findings = run_compare(old, new, "--key", "id", "--where", "id < 3 -- Talend kept more.")
    assert {(finding["finding"], finding["rows"]) for finding in findings} == {("differs", 2)}
    assert run_compare(old, new, "--key", "id", "--where", "id < 3", "--round", 4, exit_code=0) == []


def test_repeated_key_and_unreadable_table_are_reported(run_compare, project):
    run_compare(build_rows_query([(1, "a", 1), (1, "b", 1)]), build_rows_query([(1, "a", 1)]), "--key", "id")
    warnings = project.run_deploy("compare", "DM.old", "DM.new_", "--key", "id", exit_code=1).stderr
    assert "DM.old repeats a key in 1 of its rows" in warnings
    assert "new_" not in warnings
    assert (
        "Cannot read"
        in project.run_deploy("compare", "DM.old", "DM.missing", "--key", "id", exit_code=1).stderr
    )
