"""Legacy xls workbooks load the same values as xlsx workbooks, and xlsb workbooks are refused."""

import struct
from datetime import date
from io import BytesIO
from zipfile import ZipFile

import pytest
import xlwt

from tests.loaders.readers.support import PARTS, read_content, read_error


def build_xls(row, *, number_format="General", is_1904=False):
    """Return an xls file with a hidden tab, and a visible tab that has `row` below the header."""
    workbook, content = xlwt.Workbook(), BytesIO()
    workbook.dates_1904 = is_1904
    for name, cells in {"Hidden": ["old", "old", 0], "Parts": row}.items():
        sheet = workbook.add_sheet(name)
        sheet.visibility = int(name == "Hidden")
        for index, (column_name, value) in enumerate(zip(PARTS, cells, strict=True)):
            sheet.write(0, index, column_name)
            sheet.write(1, index, value, xlwt.easyxf(num_format_str=number_format))
    workbook.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("number_format", "number", "expected"),
    [("General", 417, "417"), ("000000", 417, "000417"), ("00000\\-0000", 21340417, "02134-0417")],
)
def test_padded_id_keeps_its_zeros(number_format, number, expected):
    content = build_xls([number, "Crème", 7], number_format=number_format)
    assert read_content(content).rows == [[expected, "Crème", "7"]]


@pytest.mark.parametrize(("is_1904", "serial"), [(True, 44268), (False, 45730)])
@pytest.mark.parametrize("number_format", ["General", "yyyy-mm-dd"])
def test_serial_date_uses_the_workbooks_date_system(is_1904, serial, number_format):
    content = build_xls(["A1", "bolt", serial], number_format=number_format, is_1904=is_1904)
    assert read_content(content, PARTS | {"amount": "DATE"}).rows == [["A1", "bolt", str(date(2025, 3, 14))]]


@pytest.mark.parametrize("result", [None, 0.0, 42.0])
def test_formula_loads_only_with_a_calculated_result(result):
    content = build_xls(["A1", "bolt", xlwt.Formula("6*7")])
    if result is not None:
        content = content.replace(b"\x03\x00\x00\x00\x00\x00\xff\xff", struct.pack("<d", result))
    if result:
        assert read_content(content).rows == [["A1", "bolt", "42"]]
    else:
        expected = "cell C2 of the tab 'Parts' has a formula that was never calculated."
        assert read_error(content).message == expected


def test_truncated_xls_is_refused():
    assert read_error(build_xls(["A1", "bolt", 1])[:1500]).message == "is not a readable workbook."


def test_xlsb_is_refused():
    with ZipFile(content := BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("xl/workbook.bin", b"\x83\x01\x00")
    assert read_error(content.getvalue()).message.startswith("is an xlsb workbook")
