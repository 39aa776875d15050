"""Workbooks load the values that the spreadsheet application displays."""

import re
from datetime import date, datetime
from decimal import Decimal
from io import BytesIO
from zipfile import ZipFile

import pytest
import xlsxwriter

from tests.loaders.readers.support import (
    PARTS,
    SALES_HEADER,
    build_workbook,
    edit_zip_member,
    read_content,
    read_error,
)

SHEET = "xl/worksheets/sheet1.xml"
# Equivalent ways in which programs write a worksheet's XML.
XML_DIALECTS = {
    "plain": lambda xml: xml + "\n",
    "prefixed tags": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "no cell references": lambda xml: re.sub(r' r="\w+"', "", xml),
    "single quotes": lambda xml: xml.replace('"', "'"),
    "wrong dimension": lambda xml: re.sub(r'ref="A1:\w+"', 'ref="A1"', xml),
}


def build_parts_workbook(code="A1", label="bolt", amount=1, *, number_format=None, result=0, **options):
    """Return an xlsx with one data row. `number_format` applies to all of it; `result` is for a formula."""
    with xlsxwriter.Workbook(content := BytesIO(), options) as workbook:
        sheet = workbook.add_worksheet("Parts")
        sheet.write_row("A1", list(PARTS))
        cell_format = workbook.add_format({"num_format": number_format}) if number_format else None
        for index, value in enumerate([code, label, amount]):
            formula_result = [result] if str(value).startswith("=") else []
            sheet.write(1, index, value, cell_format, *formula_result)
    return content.getvalue()


def build_ods(*rows):
    """Return an OpenDocument spreadsheet with the header of PARTS and `rows` of cell XML."""
    namespaces = {
        name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("office", "table", "text")
    }
    namespaces["calcext"] = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
    declarations = " ".join(f'xmlns:{name}="{uri}"' for name, uri in namespaces.items())
    header = "".join(map(build_ods_cell, PARTS))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in (header, *rows))
    with ZipFile(content := BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {declarations}><office:body><office:spreadsheet>"
            f'<table:table table:name="Parts">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return content.getvalue()


def build_ods_cell(text, attributes='office:value-type="string"'):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def test_workbook_loads_displayed_values(project):
    with xlsxwriter.Workbook(content := BytesIO(), {"date_1904": True}) as workbook:
        sheet = workbook.add_worksheet()
        day, padded, percent = (
            workbook.add_format({"num_format": code}) for code in ("d/m/yy", "000000", "0%")
        )
        sheet.write_row("A1", SALES_HEADER.strip().split(","))
        for row, store in enumerate([42, "123456789012345678", 123456789012345678, 9], 1):
            sheet.write(row, 0, store, padded if row == 1 else None)
            sheet.write(row, 1, date(2024, 2, 1), day)
        sheet.write("C2", 0.85, percent)
        sheet.write_formula("C3", "=C2*2", None, 1.7)
        sheet.write_formula("C5", "=NA()", None, "#N/A")
        sheet.write_string("D2", "=1+1")
        sheet.write_blank("XFD1048576", None, percent)
    project.land_file("sales", content.getvalue(), "--run")

    assert project.query_rows("SELECT store_id, sold_on, amount, note FROM ODS.ODS_sales ORDER BY 1") == [
        ("000042", date(2024, 2, 1), Decimal("0.85"), "=1+1"),
        ("123456789012345678", date(2024, 2, 1), Decimal("1.7"), None),
    ]
    rejected = project.query_rows("SELECT line, value FROM STG.rejected_rows ORDER BY line")
    assert rejected == [(4, "1.23456789012346E+17"), (5, "#N/A")]


def test_typed_cells_ignore_the_format_settings(project):
    settings = '[format]\ndecimal = ","\ndate_order = "MDY"\n[headers]'
    project.edit_file("config/feeds/sales.toml", "[headers]", settings)
    project.apply_changes()
    rows = [
        [],
        [None, "Store", "Journée", "Amount", "Note"],
        [None, 7.0, datetime(2024, 2, 1), 1.234, 2.5, None, "remark"],
        [None, "008", 45292, 0.1 + 0.2, True],
        [None, 9, date(2024, 2, 1), "#DIV/0!"],
    ]
    result = project.land_file("sales", build_workbook([["Read me"]], rows), "--run", name="sales.xlsx")

    assert project.query_rows(
        "SELECT store_id, sold_on, amount, note FROM ODS.ODS_sales ORDER BY sold_on"
    ) == [
        ("008", date(2024, 1, 1), Decimal("0.3"), "TRUE"),
        ("7", date(2024, 2, 1), Decimal("1.234"), "2.5"),
    ]
    assert project.query_rows("SELECT line, value FROM STG.rejected_rows") == [(5, "#DIV/0!")]
    assert "column G has values but no header" in result.stderr


@pytest.mark.parametrize("dialect", XML_DIALECTS)
def test_padded_id_keeps_its_zeros_in_every_xml_dialect(dialect):
    content = edit_zip_member(build_parts_workbook(417, number_format="000000"), SHEET, XML_DIALECTS[dialect])
    assert read_content(content).rows == [["000417", "bolt", "1"]]


@pytest.mark.parametrize(
    ("number_format", "number", "expected"),
    [
        (r"00000\-0000", 21340417, "02134-0417"),
        ('0#" "##" "##" "##" "##', 472123456, "04 72 12 34 56"),
        ('"FR"0000', 12, "FR0012"),
        ("[$-409]00000;@", 2134, "02134"),
        ("000", 12345, "12345"),
        ("000", 1.5, "1.5"),
        ("#,##0.00", 1200, "1200"),
        ('0" kg"', 12, "12"),
    ],
)
def test_identifier_format_applies_only_to_string_columns(number_format, number, expected):
    [[code, _, amount]] = read_content(
        build_parts_workbook(number, amount=number, number_format=number_format)
    ).rows
    assert (code, float(amount)) == (expected, number)


@pytest.mark.parametrize(("is_1904", "serial"), [(True, 44268), (False, 45730)])
def test_serial_date_uses_the_workbooks_date_system(is_1904, serial):
    content = build_parts_workbook(amount=serial, date_1904=is_1904)
    assert read_content(content, PARTS | {"amount": "DATE"}).rows == [["A1", "bolt", "2025-03-14"]]


@pytest.mark.parametrize("dialect", XML_DIALECTS)
@pytest.mark.parametrize("stored_result", ["<v>0</v>", "<v></v>", "<v/>", ""])
def test_uncalculated_formula_fails_the_file(dialect, stored_result):
    def edit_sheet(xml):
        return XML_DIALECTS[dialect](xml.replace("</f><v>0</v>", f"</f>{stored_result}"))

    content = edit_zip_member(build_parts_workbook(amount="=6*7"), SHEET, edit_sheet)
    assert (
        read_error(content).message == "cell C2 of the tab 'Parts' has a formula that was never calculated."
    )


def test_calculated_zero_and_empty_string_load():
    content = build_parts_workbook(label='=""', amount="=1-1")
    content = edit_zip_member(content, "xl/workbook.xml", lambda xml: xml.replace(' fullCalcOnLoad="1"', ""))
    content = edit_zip_member(
        content, SHEET, lambda xml: xml.replace('"B2"><f>""</f><v>0</v>', '"B2" t="str"><f>""</f><v></v>')
    )
    assert read_content(content).rows == [["A1", "", "0"]]


def test_uncalculated_formula_in_another_tab_is_ignored():
    content = build_workbook([["=1+1"]], [list(PARTS), ["A1", "bolt", 1]])
    assert read_content(content).rows == [["A1", "bolt", "1"]]


def test_escaped_control_character_is_decoded():
    label = "two\r\nlines of Order_x0020_Date"
    assert read_content(build_parts_workbook(label=label)).rows == [["A1", label, "1"]]


def test_rows_after_a_gap_keep_their_numbers():
    content = build_workbook([list(PARTS), *[[]] * 700, ["A1", "bolt", 1]])
    assert read_content(content).line_numbers == [702]


def test_corrupt_worksheet_fails_the_file():
    content = edit_zip_member(build_parts_workbook(), SHEET, lambda xml: xml[: xml.index("</sheetData>") - 9])
    assert read_error(content).message == "is not a readable workbook."


def test_ods_error_cell_and_padded_id_load_as_displayed():
    error = 'office:value-type="string" office:string-value="" calcext:value-type="error"'
    padded_id = build_ods_cell("000417", 'office:value-type="float" office:value="417"')
    content = build_ods(
        padded_id + "<table:table-cell/>" + build_ods_cell("#DIV/0!", error),
        build_ods_cell("A2") + build_ods_cell("Err:502", f'{error} table:number-columns-repeated="2"'),
    )
    assert read_content(content).rows == [["000417", "", "#DIV/0!"], ["A2", "#VALUE!", "#VALUE!"]]


def test_ods_uncalculated_formula_fails_the_file():
    content = build_ods(build_ods_cell("A1") * 2 + '<table:table-cell table:formula="of:=6*7"/>')
    assert "cell C2 of the tab 'Parts' has a formula" in read_error(content).message
