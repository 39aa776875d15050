"""Finding the header, and feeds without one."""

import gzip

import pytest

from loaders.readers.grid import CellGrid
from loaders.readers.header import find_header
from tests.loaders.readers.support import SALES_HEADER, read_content, read_error


def test_extra_column_is_a_warning(project):
    result = project.land_file("sales", SALES_HEADER[:-1] + ",Région\n1,2024-01-31,1,,N\n")
    assert "no column for 'Région'" in result.stderr
    assert project.read_normalized_rows() == [["2", "1", "2024-01-31", "1", "", ""]]


def test_exact_alias_takes_precedence_over_a_normalized_one():
    aliases = {
        "OEE %": "ratio",
        "OEE": "count",
        "%": "share",
        "Amount": "net",
        "Amount#2": "gross",
        "A b": "c",
    }
    header = find_header([CellGrid([["", "oee", "Amount", "OEE  %", "%", "amount", "a-b", "A B"]])], aliases)
    assert header.column_indexes == {"count": 1, "net": 2, "ratio": 3, "share": 4, "gross": 5, "c": 7}


def test_unmatched_cells_are_quoted_only_in_the_hint():
    diagnostic = read_error("A1,label,SECRET\n")
    assert diagnostic.message == "the header in row 1 lacks 'code', 'amount'."
    assert diagnostic.hint.startswith("Its other columns are 'A1', 'SECRET'.")


@pytest.mark.parametrize("header", ["", "month\tstore_id\tvisits\n"])
def test_feed_without_a_header_assigns_columns_by_position(project, header):
    project.land_file("counts", header + "202401\t1,a\t5\n")
    assert [row[1:] for row in project.read_normalized_rows()] == [["202401", "1,a", "5", ""]]
    assert "first row has 2 cells" in project.land_file("counts", "202401\t1\n", exit_code=1).stderr


@pytest.mark.parametrize("content", [b"", b"\n", gzip.compress(b"")], ids=["empty", "blank", "gzip"])
def test_empty_file_of_a_feed_without_a_header_has_zero_rows(content):
    assert read_content(content, header=False).rows == []
