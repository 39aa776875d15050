"""Runs the cases in examples/, one per line, written as `expression ==> expected`.

`expected` is a Python literal with strings for dates, times and decimals, or `error: message`, or
`unsupported: message`. The id of a case is its file and line, so `-k "[scalars:12]"` selects one.
"""

from ast import literal_eval
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import pytest

from tests.warehouse.embedded.compiler.functions.engines import evaluate_embedded

EXAMPLES = [
    pytest.param(*line.split(" ==> "), id=f"{path.stem}:{line_number}")
    for path in sorted(Path(__file__).with_name("examples").glob("*.txt"))
    for line_number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
    if line and not line.startswith("#")
]


def normalize_value(value):
    if isinstance(value, list | tuple):
        return type(value)(map(normalize_value, value))
    if isinstance(value, Decimal):
        return f"{value:f}"
    return str(value) if isinstance(value, date | time) else value


@pytest.mark.parametrize(("sql", "expected"), EXAMPLES)
def test_expression_returns_expected_result(sql, expected):
    result = evaluate_embedded(sql)
    status, _, message = expected.partition(": ")
    if status in ("error", "unsupported"):
        assert result.status == status, result
        assert message in result.value
    else:
        assert repr(normalize_value(result.value)) == repr(literal_eval(expected))
