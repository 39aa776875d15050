"""A text file that ends inside a row fails; one that only lacks its final line break loads."""

import gzip

import pytest

from tests.loaders.readers.support import read_content, read_error

COLUMNS = dict.fromkeys(("code", "label", "value"), "STRING")


def build_csv(values):
    """Return a file whose last column has `values`, without a final line break."""
    return "\n".join(["code,label,value", *(f"A{index},bolt,{value}" for index, value in enumerate(values))])


@pytest.mark.parametrize(
    "values",
    [
        ["123.45"] * 3,
        ["71.20", "-68.45", "1059.99"],
        [f"{number}.25" for number in range(100, 160)],
        ["2025-03-01 10:00:00", "2025-03-02 11:30:00", "2025-04-07 12:45:30"],
        ["000417", "000418", "000523"],
        ["MWh", "MWh", "MWh"],
        ["Open", "Closed"] * 15,
        ['"first"', '"second"'],
    ],
    ids=lambda values: values[-1],
)
def test_every_cut_inside_the_last_row_fails(values):
    content = build_csv(values)
    assert len(read_content(content, COLUMNS).rows) == len(values)
    row_start, cell_start = content.rindex("\n") + 1, content.rindex(",") + 1
    # A cut just before the last cell is detected only with 50 rows or more.
    ends = [end for end in range(row_start + 1, len(content)) if end != cell_start or len(values) > 50]
    for end in ends:
        assert f"line {len(values) + 1}" in read_error(content[:end], COLUMNS).message


@pytest.mark.parametrize(
    "values",
    [
        ["12"],
        ["10", "20", "1"],
        ["1.25", "2.75", "3.5"],
        ["10.5", "20.25", "1"],
        ["kg", "km", "k"],
        ["Lyon", "Oslo", ""],
        ["2025-03-01 10:00", "", "2025-03-01"],
    ],
    ids=str,
)
def test_complete_row_without_a_line_break_loads(values):
    assert [row[-1] for row in read_content(build_csv(values), COLUMNS).rows] == values


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n  "])
def test_short_row_with_a_line_break_loads(ending):
    assert read_content(f"code,label,value\nA1,bolt{ending}", COLUMNS).rows == [["A1", "bolt", ""]]


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode() + bytes(99),
    ],
    ids=["utf-8", "utf-16", "gzip", "padded with NUL"],
)
def test_short_last_row_fails_in_every_container(encode):
    assert read_error(encode("code,label,value\nA1,bolt,1\nA2,nu"), COLUMNS).message == (
        "is truncated: line 3 has no line break at its end, and it has 2 of 3 cells."
    )
