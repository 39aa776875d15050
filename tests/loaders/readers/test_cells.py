"""The text that typed cells are written as."""

from decimal import Decimal

import pytest

from loaders.readers.cells import DecimalText, format_cell


@pytest.mark.parametrize(
    ("cell", "data_type", "expected"),
    [
        (1.234, "NUMERIC", "1.234E0"),
        (1e-7, "FLOAT64", "0.0000001E0"),
        (Decimal("1.500"), "NUMERIC", "1.500E0"),
        (1e14, "STRING", "100000000000000"),
        (1.23456789012345e17, "STRING", "1.23456789012345E+17"),
        (123456789012345678, "STRING", "123456789012345678"),
        (45292.5, "TIMESTAMP", "2024-01-01 12:00:00"),
        (45292.49999999, "DATETIME", "2024-01-01 12:00:00"),
        (2024, "DATE", "2024"),
        (0.75, "TIME", "18:00:00"),
        (float("nan"), "NUMERIC", "nan"),
        (None, "DATE", ""),
        (DecimalText("1.234"), "NUMERIC", "1.234E0"),
        (DecimalText("1.5e-07"), "FLOAT64", "1.5e-07"),
        (DecimalText("19753"), "DATE", "19753"),
    ],
)
def test_typed_cell_is_formatted_unambiguously(cell, data_type, expected):
    assert format_cell(cell, data_type) == expected
