"""Runs the SQL cases for queries, DML, DDL and scripts."""

import random
import re

import pytest

from data_ocean.errors import SqlError
from data_ocean.googlesql.tokens import tokenize
from tests.warehouse.embedded.compiler.statement_cases import create_tables, read_cases, run_sql
from tests.warehouse.embedded.support import open_engine

QUERY_CASES, SCRIPT_CASES = read_cases("queries/*"), read_cases("scripts/*")


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with open_engine(tmp_path_factory.mktemp("statements")) as engine:
        create_tables(engine)
        yield engine


@pytest.mark.parametrize("case", QUERY_CASES + SCRIPT_CASES, ids=lambda case: case.id)
def test_sql_case(engine, case):
    if re.search(r"\bw\.|SCHEMA w", case.sql):  # Cases that write use the dataset `w`.
        engine.query("DROP SCHEMA IF EXISTS w CASCADE; CREATE SCHEMA w")
    actual = run_sql(engine, case.sql)
    if case.expected[0] == "=":
        assert actual == case.expected, case.sql
    else:
        assert actual[0] == case.expected[0] and case.expected[2:] in actual, f"{case.sql}\n{actual}"


@pytest.mark.parametrize("step", [12, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    "template",
    [
        "SELECT IFNULL(ARRAY_LENGTH(ARRAY_AGG(1)), 0) FROM ({}\n)",
        "SELECT IF(id > 0, ARRAY_LENGTH(ARRAY(SELECT DIV(1, 1) FROM ({}\n))), 0) FROM UNNEST([1]) id",
    ],
    ids=["exporting_row_order", "in_conditional_branch"],
)
def test_nested_query_keeps_its_row_count(engine, template, step):
    cases = [
        case for case in QUERY_CASES if case.expected[0] == "=" and not re.search(";|RECURSIVE", case.sql)
    ]
    mismatches = []
    for case in cases[::step]:
        row_count = case.expected.count(" | ")
        if (actual := run_sql(engine, template.format(case.sql))) != f"= f0_ INT64 | {row_count}":
            mismatches.append(f"{case.id}: {actual}")
    assert not mismatches, "\n".join(mismatches)


def test_invalid_unicode_error_has_location(engine):
    with pytest.raises(SqlError, match=r"not valid UTF-8 at \[1:9\]"):
        engine.query("SELECT '\udc80'")


@pytest.mark.parametrize("count", [200, pytest.param(5000, marks=pytest.mark.long)])
def test_mutated_statement_returns_result_or_located_error(engine, count):
    rng = random.Random(count)
    samples = [
        [token.text for token in tokenize(case.sql)]
        for case in QUERY_CASES + SCRIPT_CASES
        if not re.search(r"SCHEMA|\bw\b|LOOP|WHILE|GENERATE_ARRAY\(\d{5}", case.sql)
    ]
    outcome_kinds = set()
    for _ in range(count):
        tokens, donor = list(rng.choice(samples)), rng.choice(samples)
        start, donor_start = rng.randrange(len(tokens)), rng.randrange(len(donor))
        end = start + rng.choice([0, 1, 1, 2])
        tokens[start:end] = donor[donor_start : donor_start + rng.randrange(3)]
        sql = " ".join(tokens).replace("> =", ">=")
        actual = run_sql(engine, f"BEGIN TRANSACTION; {sql}" if "DECLARE" not in sql else sql)
        outcome_kinds.add(actual[0])
        assert actual[0] == "=" or re.search(r"at \[\d+:\d+\]$", actual), sql
        assert "DuckDB" not in actual, sql
    assert outcome_kinds >= {"=", "!"}


@pytest.mark.long
def test_zetasql_confirms_expected_outcomes_of_queries():
    """Cases marked `-- BigQuery` depend on behaviour that ZetaSQL's evaluator does not share."""
    from tests.warehouse.embedded.compiler.query_oracle import QueryOracle

    oracle = QueryOracle()
    cases = [case for case in QUERY_CASES if case.expected[0] != "?" and "-- BigQuery" not in case.sql]
    outcomes = [(case, oracle.run_query(case.sql)) for case in cases]
    mismatches = [
        (case, actual)
        for case, actual in outcomes
        if actual != case.expected and not actual[0] == case.expected[0] == "!"
    ]
    assert not mismatches, "\n".join(f"{case.id}: {actual}" for case, actual in mismatches)
    assert len(outcomes) > 500
