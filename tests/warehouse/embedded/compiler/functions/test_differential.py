"""A generated expression has the same type, and the same value or an error, in the engine and in ZetaSQL."""

from random import Random

import pytest

from data_ocean.googlesql.types import FLOAT64, INT64
from tests.warehouse.embedded.compiler.functions.comparison import Comparison, classify_results
from tests.warehouse.embedded.compiler.functions.engines import Result
from tests.warehouse.embedded.compiler.functions.generator import CaseGenerator

FAMILIES = list(CaseGenerator(Random(0)).list_families())


def assert_family_matches_zetasql(evaluator, family, seed, fraction, row_count):
    rng = Random(f"{family} {seed}")
    generator = CaseGenerator(rng)
    recipes = generator.list_families()[family]
    comparison = Comparison(evaluator, rng, row_count)
    for recipe in rng.sample(recipes, round(fraction * len(recipes))):
        comparison.compare_case(generator.generate_case(*recipe))
    print(family, dict(comparison.outcome_counts))
    assert not comparison.mismatches, "\n".join(comparison.mismatches)
    assert comparison.outcome_counts["match"] >= 0.9 * comparison.outcome_counts.total() > 0


@pytest.mark.parametrize("family", FAMILIES)
def test_sampled_signatures_match_zetasql(evaluators, family):
    assert_family_matches_zetasql(evaluators[0], family, seed=0, fraction=0.15, row_count=8)


@pytest.mark.long
@pytest.mark.parametrize("family", FAMILIES)
def test_all_signatures_match_zetasql(evaluators, family):
    assert_family_matches_zetasql(evaluators[0], family, seed=1, fraction=1, row_count=16)


@pytest.mark.parametrize(
    "actual",
    [
        Result("value", 2, INT64),
        Result("value", 1.0, FLOAT64),
        Result("value", None, INT64),
        Result("error", "overflow"),
    ],
)
def test_different_value_type_or_status_is_a_mismatch(actual):
    assert classify_results("ABS(1)", actual, Result("value", 1, INT64)) == "mismatch"
